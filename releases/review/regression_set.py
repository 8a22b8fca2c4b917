"""Learning from a reviewed case: as a dev case for the judge, or in the regression set for the product."""

import json
from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.limits import MAX_ID_CHARACTERS
from common.files.source_file import TextFile
from common.language.english import in_english
from common.text import fold
from labeling.cases.content import comparable_text
from labeling.cases.fields import CONVERSATION, INPUT, CaseContent
from labeling.cases.images import with_image_data
from labeling.cases.mending import latest_revisions
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter
from labeling.labels.refresh_status import record_of
from labeling.models import Case, Participant, Project
from labeling.projects.event_log import record_event
from labeling.visibility import is_split
from labeling.voting.sightings import record_sightings
from releases.evaluations.matching import PAST_ANSWER
from releases.models import PastCase, ReviewTask, Source, source_of
from releases.report.schema import Stage
from releases.review.hiding import withheld_cases
from releases.review.peoples_stages import peoples_stage
from reports.exams.seen_cases import HELD_BACK


def is_reviewed(source: Source, case: Case) -> bool:
    """By a reviewer, by an owner's waiver, or in the audit."""
    return case.pk not in withheld_cases(source) and (case.label is not None or case.reviews.exists())


def is_cleared(source: Source, case: Case) -> bool:
    """People have overturned its fail or accepted it, and nobody finds it bad."""
    action = ReviewTask.objects.filter(case=case).values_list("action", flat=True).first()
    return peoples_stage(source, case.label, action) == Stage.ACCEPTED


def dev_copy_of(project: Project, case: Case) -> Case | None:
    return (
        latest_revisions(project.every_case)
        .filter(text_key=case.text_key)
        .exclude(split__in=HELD_BACK)
        .first()
    )


def copy_to_dev(*, case: Case, actor: Participant) -> Case:
    """An audited case brings its label. A review answers too little for one, so others go for votes."""
    source, project = source_of(case), actor.project
    _check_reviewed(source, case)
    if _is_held_back(project, case):
        raise Refused(
            _("This case's group is held back to test judges, so it cannot go to dev."), "held_back"
        )
    if copy := dev_copy_of(project, case):
        return copy
    row = _as_row(source, case) | ({"split": Case.Split.DEV} if is_split(project) else {})
    name = f"{source.id_prefix}mistake.jsonl"
    import_entries(CaseImporter(project, TextFile(name, json.dumps(row).encode())), actor=actor)
    copy = project.cases.get(external_id=row["id"])
    for person in project.participants.filter(sightings__case=case):
        record_sightings(person, [copy.pk])
    # The label itself is in the words of its day, which may since have been renamed.
    answers = record_of(project, case).agreed(project.rubric.questions) if case.label else {}
    if project.rubric.accepts(answers) is not None and not source.version.is_outdated:
        with in_english():
            label = {"case": row["id"], "reason": _("From the audit of %(name)s.") % {"name": source.name}}
        import_entries(
            LabelImporter(project, TextFile(name, json.dumps(label | answers).encode())), actor=actor
        )
    record_event(project, "mistake.copied", actor=actor, **source.in_log)
    return copy


@transaction.atomic
def keep_for_regression(*, case: Case, actor: Participant) -> None:
    source = source_of(case)
    _check_reviewed(source, case)
    if is_cleared(source, case):
        raise Refused(
            _("People found nothing wrong with this answer, so it is not for the regression set."),
            "not_a_mistake",
        )
    if PastCase.objects.get_or_create(project=source.project, case=case)[1]:
        record_event(source.project, "mistake.kept", actor=actor, **source.in_log)


@transaction.atomic
def drop_from_regression(*, case: Case, actor: Participant) -> None:
    if actor.project.past_cases.filter(case=case).delete()[0]:
        record_event(actor.project, "mistake.dropped", actor=actor)


def regression_cases(project: Project) -> QuerySet[PastCase]:
    """Those that were kept, but for any that people have cleared since."""
    kept = project.past_cases.order_by("pk")
    rows = list(kept.values_list("pk", "case__case_set", "case__label", "case__review_task__action"))
    if not rows:
        return kept.none()
    sets = kept.values("case__case_set")
    evaluations = project.evaluations.filter(case_set__in=sets).select_related("version__rubric_version")
    starts = project.watchstarts.filter(case_set__in=sets).select_related(
        "manifest__exam__version__rubric_version"
    )
    found: list[Source] = [*evaluations, *starts]
    sources = {one.case_set_id: one for one in found}
    cleared = [
        pk
        for pk, case_set, label, action in rows
        if peoples_stage(sources[case_set], label, action) == Stage.ACCEPTED
    ]
    return kept.exclude(pk__in=cleared).select_related(
        "case__case_set__evaluation__project",
        "case__case_set__watch_start__watch",
        "case__case_set__watch_start__project",
    )


def regression_lines(project: Project) -> Iterator[str]:
    """JSON Lines for a product to answer afresh, so the answer that was bad is `past_answer`.

    A case keeps its id, unless an earlier line has taken that.
    """
    taken: set[str] = set()
    for past in regression_cases(project).filter(case__is_erased=False).iterator():
        row = _as_row(source_of(past.case), past.case)
        if past.case.external_id not in taken:
            row["id"] = past.case.external_id
        while row["id"] in taken:
            row["id"] = source_of(past.case).id_prefix + row["id"]
        taken.add(row["id"])
        if CONVERSATION in row:
            row.setdefault(INPUT, past.case.parts.opening)
        row[PAST_ANSWER] = row.pop(past.case.parts.judged_field)
        yield json.dumps(with_image_data(project.pk, row), ensure_ascii=False) + "\n"


def _as_row(source: Source, case: Case) -> dict[str, Any]:
    metadata = {
        name: value for name, value in case.metadata.items() if fold(name) not in ("split", PAST_ANSWER)
    }
    prefix = source.id_prefix
    is_short = len(prefix + case.external_id) <= MAX_ID_CHARACTERS
    group = {"group": case.group} if case.group else {}
    return {
        "id": prefix + (case.external_id if is_short else case.text_key),
        **group,
        **case.content,
        **metadata,
    }


def _check_reviewed(source: Source, case: Case) -> None:
    if case.is_withdrawn:
        raise Refused(_("This case has been withdrawn."), "withdrawn")
    if not is_reviewed(source, case):
        raise Refused(_("Nobody has reviewed this case yet."), "not_reviewed")


def _is_held_back(project: Project, case: Case) -> bool:
    """Two files may name one question's group differently, so the same input counts too."""
    held = project.every_case.filter(split__in=HELD_BACK)
    asked = comparable_text(case.parts.opening)
    is_grouped = Q(group_key=case.group_key) if case.group else Q(pk=None)
    return held.filter(is_grouped | Q(text_key=case.text_key)).exists() or (
        bool(asked)
        and any(
            comparable_text(CaseContent(one).opening) == asked
            for one in held.values_list("content", flat=True).iterator()
        )
    )
