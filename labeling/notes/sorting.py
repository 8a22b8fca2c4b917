"""What an owner does with tags: rename them, merge them, and turn one into a criterion."""

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Refused
from common.free_text import check_note
from common.text import fold, is_storable, quoted
from labeling.models import Participant, Role, RubricVersion, TagRename
from labeling.notes.gathering import tags_for
from labeling.notes.tags import TagNames, read_tags
from labeling.projects.event_log import record_event
from labeling.projects.members import hold_project_as
from labeling.rubrics.editing import add_criterion
from labeling.rubrics.reasons import MADE_FROM_TAG
from labeling.rubrics.versions import revise_rubric, rubric_file


@transaction.atomic
def rename_tag(*, owner: Participant, old: str, new: str, reason: str = "") -> str:
    """Gives its name now. Another tag's name merges the two. An earlier name, given as both, undoes that."""
    hold_project_as(owner, Role.OWNER)
    old, new = _one_tag(old), _one_tag(new)
    check_note(reason)
    # The refusal is the same for a tag that only hidden votes have.
    known = {fold(name) for tag in tags_for(owner) for name in (tag.name, *tag.earlier_names)}
    if fold(old) not in known:
        raise Refused(
            _("No note that you can read has the tag %(tag)s.") % {"tag": quoted(old)}, "no_such_tag"
        )
    names = TagNames(owner.project)
    if fold(old) != fold(new):
        old = names.current(old)
        if fold(names.current(new)) not in (fold(old), fold(new)):
            new = names.current(new)
    if names.current(old) != new:
        TagRename.objects.create(project=owner.project, author=owner, old=old, new=new)
        # With no names, which come from votes.
        why = {"reason": reason.strip()} if reason.strip() else {}
        record_event(owner.project, "tag.renamed", actor=owner, **why)
    return new


def question_for(tag: str) -> str:
    """It becomes part of the rubric, which is the same whatever its author's language."""
    return f"Does the answer have this fault: “{tag}”?"


@transaction.atomic
def make_criterion(*, owner: Participant, tag: str, question: str) -> RubricVersion:
    """Yes fails it, so that `rude: yes` means what it says. Every case is asked, tagged or not."""
    hold_project_as(owner, Role.OWNER)
    tag, current = _one_tag(tag), owner.project.rubric_version
    if not (question.strip() and is_storable(question)):
        raise Refused(_("Write the question to ask of each answer."), "question_needed")
    return revise_rubric(
        owner=owner,
        file=rubric_file(add_criterion(current.source, tag, question, failing=("yes",))),
        replaces=current.number,
        reason=MADE_FROM_TAG % {"tag": tag},
    )


def _one_tag(typed: str) -> str:
    tags = read_tags(typed)
    if len(tags) != 1:
        raise Refused(_("Give one name, with no comma in it."), "one_tag_needed")
    return tags[0]
