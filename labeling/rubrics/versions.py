"""Changing the rubric. A clarification keeps the votes; a change of meaning asks that question again."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from common.errors import Conflict, Refused
from common.files.source_file import MAX_DOCUMENT_BYTES, TextFile
from common.free_text import check_reason
from common.text import listed, quoted
from labeling.labels.refresh_status import settle_again
from labeling.models import Case, Participant, Role, RubricVersion
from labeling.projects.event_log import record_event
from labeling.projects.members import hold_project_as
from labeling.rubrics.definition import Rubric
from labeling.splits.locks import check_anchors


@dataclass(frozen=True)
class Change:
    """To one criterion. Where the old votes no longer fit its answers, asking again is not a choice."""

    name: str
    edited: bool
    must_ask_again: bool


def changes_between(old: Rubric, new: Rubric) -> list[Change]:
    if old.kind != new.kind:
        raise Refused(
            _("A project's cases are pointwise or pairwise for good, so `kind` cannot change."),
            "kind_is_fixed",
        )
    changes = []
    for name, criterion in new.topics.items():
        before = old.topics.get(name)
        edited = before is None or before.model_dump() != criterion.model_dump()
        changes.append(Change(name, edited, before is None or set(before.choices) != set(criterion.choices)))
    return changes


@transaction.atomic
def revise_rubric(
    *, owner: Participant, file: TextFile, replaces: int, reason: str, new_meaning: Collection[str] = ()
) -> RubricVersion:
    """`replaces` is the version that was edited, and `new_meaning` names the criteria to ask again."""
    project = owner.project
    rubric, source = Rubric.parse(file), file.open().read()
    check_reason(reason)
    hold_project_as(owner, Role.OWNER)
    old = project.rubric_version
    if replaces != old.number:
        raise Conflict(
            _("The rubric is at version %d now. Check your edit against that.") % old.number,
            "changed_meanwhile",
        )
    if unknown := set(new_meaning) - rubric.topics.keys():
        raise Refused(
            _("The rubric has no criterion %s.") % listed(map(quoted, sorted(unknown))), "no_such_criterion"
        )
    asked_again = {
        *new_meaning,
        *(change.name for change in changes_between(old.rubric, rubric) if change.must_ask_again),
    }
    if source.splitlines() == old.source.splitlines():
        raise Refused(_("Nothing has changed."), "no_change")

    check_anchors(project, rubric)

    number = old.number + 1
    version = RubricVersion.objects.create(
        project=project,
        number=number,
        source=source,
        reason=reason,
        meanings={
            name: number if rubric.topic_of(name) in asked_again else old.meanings[name]
            for name in rubric.questions
        },
        meaning_since=number
        if asked_again or _rule_of(rubric) != _rule_of(old.rubric)
        else old.meaning_since,
    )
    record_event(project, "rubric.revised", actor=owner, version=number, asked_again=sorted(asked_again))
    if version.meaning_since == number:
        # A case that was finished with more votes than are now asked for needs no more than those again.
        project.cases.filter(votes_needed__gt=project.votes_per_case).update(
            votes_needed=project.votes_per_case
        )
        # A finished audit stays as it was: its labels belong to the rubric that its judge was frozen on.
        in_use = Q(case_set=project.calibration_set) | Q(status__in=Case.UNSETTLED)
        settle_again(project, project.asked_cases.filter(in_use))
    project.reread_rubric()
    return version


def rubric_file(source: str) -> TextFile:
    """As it came in a form or a request."""
    if len(data := source.encode()) > MAX_DOCUMENT_BYTES:
        raise Refused(
            _("The rubric is larger than the limit of %d MB.") % (MAX_DOCUMENT_BYTES // 1024**2), "too_large"
        )
    return TextFile(_("Rubric"), data)


def diff_lines(old: str, new: str) -> list[tuple[str, str]]:
    """Each line near a change, with its mark: `-`, `+`, a space, or `@` for a gap."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=3))[3:]
    return [(line[:1], "" if line.startswith("@") else line[1:]) for line in lines]


def _rule_of(rubric: Rubric) -> object:
    """All that decides accept or reject, given the answers."""
    failing = {
        name: (criterion.failing_choices, criterion.critical) for name, criterion in rubric.questions.items()
    }
    return failing, rubric.accept.max_failures
