"""Changing the rubric. A clarification or rename keeps the votes; a change of meaning asks a question again.

Nothing that people said is edited. It is read through the versions, so going back brings labels back.
"""

import difflib
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.batches import batches
from common.errors import Conflict, Refused
from common.files.source_file import MAX_DOCUMENT_BYTES, TextFile
from common.free_text import check_reason
from common.language.formats import numeral
from common.text import listed, quoted
from labeling.labels.refresh_status import records_of, settle, settle_again, team_of
from labeling.labels.status_rule import standing_of
from labeling.models import Case, Participant, Project, Role, RubricVersion
from labeling.projects.backlog import (
    planned_change,
)
from labeling.projects.event_log import record_event
from labeling.projects.members import hold_project_as, require_role
from labeling.rubrics.definition import Rubric
from labeling.rubrics.renames import Renames, changes_between, check_names_are_free
from labeling.splits.placing import check_anchors
from labeling.voting.sightings import record_counts_seen


@dataclass(frozen=True)
class Effect:
    """What saving a version would do to the cases' labels."""

    sent_back: int = 0
    brought_back: int = 0

    def __str__(self) -> str:
        sent = ngettext(
            "This sends %(count)s label back to be decided again.",
            "This sends %(count)s labels back to be decided again.",
            self.sent_back,
        )
        sentences = [
            sent % {"count": numeral(self.sent_back)} if self.sent_back else _("This sends no label back.")
        ]
        if self.brought_back:
            brought = ngettext(
                "%(count)s case that has no label now gets one.",
                "%(count)s cases that have no label now get one.",
                self.brought_back,
            )
            sentences.append(brought % {"count": numeral(self.brought_back)})
        return " ".join(sentences)


def revise_rubric(
    *,
    owner: Participant,
    file: TextFile,
    replaces: int,
    reason: str,
    new_meaning: Collection[str] = (),
    renames: Renames | None = None,
) -> RubricVersion:
    """`replaces` is the version that was edited, and `new_meaning` names the criteria to ask again."""
    owner.project.reread_rubric()
    _check_latest(owner.project, replaces)
    return save_version(draft_revision(owner.project, file, new_meaning, renames), owner=owner, reason=reason)


def restore_rubric(*, owner: Participant, number: int, replaces: int, reason: str) -> RubricVersion:
    owner.project.reread_rubric()
    _check_latest(owner.project, replaces)
    return save_version(draft_restoration(owner.project, number), owner=owner, reason=reason)


def draft_revision(
    project: Project, file: TextFile, new_meaning: Collection[str] = (), renames: Renames | None = None
) -> RubricVersion:
    """The next version, unsaved."""
    old, rubric = project.rubric_version, Rubric.parse(file)
    if unknown := set(new_meaning) - rubric.topics.keys():
        raise Refused(
            _("The rubric has no criterion %(name)s.") % {"name": listed(map(quoted, sorted(unknown)))},
            "no_such_criterion",
        )
    changes = {change.name: change for change in changes_between(old.rubric, rubric, renames)}
    draft = RubricVersion(project=project, number=old.number + 1, source=file.open().read(), meanings={})
    for name in rubric.questions:
        change = changes[rubric.topic_of(name)]
        if change.must_ask_again or change.name in new_meaning:
            draft.meanings[name] = draft.number
            continue
        was = f"{name.removesuffix(change.name)}{change.was}"
        draft.meanings[name], first_name = old.identity_of(was)
        first_labels = {label: old.first_label(was, before) for label, before in change.labels_were.items()}
        labels = {label: first for label, first in first_labels.items() if label != first}
        if labels or first_name != name:
            draft.first_names[name] = {"name": first_name, "labels": labels}
    draft.meaning_since = old.meaning_since if _rule_of(draft) == _rule_of(old) else draft.number
    if draft.first_names != old.first_names:
        check_names_are_free(draft)
    return draft


def draft_restoration(project: Project, number: int) -> RubricVersion:
    """The next version, unsaved, which says and means what that one did."""
    current = project.rubric_version
    if not 1 <= number <= current.number:
        raise Refused(_("The rubric has no version %(number)d.") % {"number": number}, "no_such_version")
    earlier = current.numbered(number)
    return RubricVersion(
        project=project,
        number=current.number + 1,
        source=earlier.source,
        meanings=earlier.meanings,
        meaning_since=earlier.meaning_since,
        first_names=earlier.first_names,
        restores=number,
    )


def effect_of(draft: RubricVersion, *, reader: Participant | None = None) -> Effect:
    """Worked out as saving would, case by case. A `reader` has then seen counts of labels."""
    project = draft.project
    if draft.accepts_like(project.rubric_version):
        return Effect()
    if reader:
        record_counts_seen(reader)
    team, sent_back, brought_back = team_of(project), 0, 0
    statuses = dict(_cases_in_use(project).values_list("pk", "status"))
    calibrating = set(project.cases.values_list("pk", flat=True))
    for batch in batches(statuses):
        for case_id, record in records_of(draft, batch).items():
            if case_id in calibrating:
                record.needed = min(record.needed, project.votes_per_case)
            had_label = statuses[case_id] == Case.Status.SETTLED
            has_label = standing_of(record, draft, team).label is not None
            sent_back += had_label and not has_label
            brought_back += has_label and not had_label
    return Effect(sent_back, brought_back)


def save_version(draft: RubricVersion, *, owner: Participant | None, reason: str) -> RubricVersion:
    """No owner means the operator."""
    project = draft.project
    check_reason(reason)
    if owner:
        require_role(owner, Role.OWNER)
    with planned_change(project, partial(_check_draft, draft)):
        if owner:
            hold_project_as(owner, Role.OWNER)
        old = project.rubric_version
        draft.reason = reason
        draft.save()
        if draft.restores:
            record_event(
                project, "rubric.restored", actor=owner, version=draft.number, restores=draft.restores
            )
        else:
            record_event(
                project, "rubric.revised", actor=owner, version=draft.number, asked_again=asked_again(draft)
            )
        if not draft.accepts_like(old):
            settle_again(project, _cases_in_use(project), settle_under_new_meaning)
        elif draft.first_names != old.first_names:
            settle_again(project, _cases_in_use(project))
    project.reread_rubric()
    return draft


def settle_under_new_meaning(project: Project, case_ids: list[int]) -> None:
    """A job. A case that was finished with more votes than are now asked for needs no more than those."""
    finished_with_more = project.cases.filter(pk__in=case_ids, votes_needed__gt=project.votes_per_case)
    finished_with_more.update(votes_needed=project.votes_per_case)
    settle(project, case_ids)


def _check_draft(draft: RubricVersion) -> None:
    project = draft.project
    old = project.rubric_version
    _check_latest(project, draft.number - 1)
    is_same_text = draft.source.splitlines() == old.source.splitlines()
    if is_same_text and (draft.restores is None or draft.accepts_like(old)):
        raise Refused(_("Nothing has changed."), "no_change")
    check_anchors(project, draft.rubric)


def asked_again(version: RubricVersion) -> list[str]:
    """The criteria to which it gave a meaning."""
    names = (name for name, since in version.meanings.items() if since == version.number)
    return sorted({version.rubric.topic_of(name) for name in names})


def renamed_in(version: RubricVersion) -> list[tuple[str, str]]:
    """The old and the new name of each criterion and label that the version before called otherwise."""
    before, pairs = version.numbered(max(version.number - 1, 1)), []
    for old, new in version.names_from(before.number).items():
        pairs.append((before.rubric.topic_of(old), version.rubric.topic_of(new)))
        for label in before.rubric.questions[old].choices:
            pairs.append((label, version.still_valid({old: label}, before.number)[new]))
    return [(old, new) for old, new in dict.fromkeys(pairs) if old != new]


def rubric_file(source: str) -> TextFile:
    """As it came in a form or a request."""
    if len(data := source.encode()) > MAX_DOCUMENT_BYTES:
        raise Refused(
            _("The rubric is larger than the limit of %(limit)d MB.")
            % {"limit": MAX_DOCUMENT_BYTES // 1024**2},
            "too_large",
        )
    return TextFile(_("Rubric"), data)


def diff_lines(old: str, new: str) -> list[tuple[str, str]]:
    """Each line near a change, with its mark: `-`, `+`, a space, or `@` for a gap."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=3))[3:]
    return [(line[:1], "" if line.startswith("@") else line[1:]) for line in lines]


def _check_latest(project: Project, replaces: int) -> None:
    if replaces != project.rubric_version.number:
        raise Conflict(
            _("The rubric is at version %(number)d now. Check your edit against that.")
            % {"number": project.rubric_version.number},
            "changed_meanwhile",
        )


def _cases_in_use(project: Project) -> QuerySet[Case]:
    """A finished audit stays as it was: its labels belong to the rubric that its judge was frozen on."""
    return project.asked_cases.filter(Q(case_set=project.calibration_set) | Q(status__in=Case.UNSETTLED))


def _rule_of(version: RubricVersion) -> object:
    """All that decides accept or reject, whatever the questions and their labels are called."""
    failing = {
        version.identity_of(name): (
            {version.first_label(name, label) for label in criterion.failing_choices},
            criterion.critical,
        )
        for name, criterion in version.rubric.questions.items()
    }
    return failing, version.rubric.accept.max_failures
