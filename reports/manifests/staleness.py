"""Telling when a passed exam no longer speaks for its judge, and which stored replies no longer do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from common.text import listed, quoted
from judging.judges.sources import source_has_changed
from judging.models import JudgeVersion, WatchModel
from judging.runs.answering_models import exchanges_outside_watches, first_verdict_of, last_exchange_of
from labeling.models import Case, Project
from reports.calibration.schema import Report
from reports.canaries.wording import tally_in_words
from reports.models import Canary, CanaryResult, Exam
from stats.budgets import Outcome
from stats.canaries import TRIPPING_CHANGES, Health


@dataclass(frozen=True)
class Contradiction:
    """An audit has found a version worse than its exam allowed. `last_verdict` ends what it audited."""

    # None for a watch's alarm.
    evaluation: int | None
    version: JudgeVersion
    last_verdict: int
    findings: list[str]


def staleness_of(exam: Exam) -> list[str]:
    """Why its pass, and any manifest of it, no longer speaks for the judge. Nothing, while it does."""
    return staleness_by_exam(exam.project, [exam]).get(exam.pk, [])


def staleness_by_exam(project: Project, exams: Sequence[Exam]) -> dict[int, list[str]]:
    """The reasons for each of these exams that did not fail, by primary key. More take no more queries."""
    passed = [exam for exam in exams if exam.outcome != Outcome.FAIL]
    if not passed:
        return {}
    versions = {one.pk: one for one in project.judgeversions.select_related("rubric_version")}
    failed = project.exams.filter(outcome=Outcome.FAIL).order_by("number")
    last_failed = dict(failed.values_list("version", "number"))
    examined = {_model_of(one) for exam in passed for one in versions[exam.version_id].speakers}
    alike = {pk: _model_of(one) for pk, one in versions.items() if _model_of(one) in examined}
    answers = _latest_answers(list(alike), passed)
    watched = list(WatchModel.objects.filter(version__in=list(alike)))
    contradictions = _contradictions_in(project)
    trips, lost = list(_trips_in(project)), _with_lost_canaries(project)

    def reasons(exam: Exam) -> Iterator[str]:
        version = versions[exam.version_id]
        if version.is_outdated:
            yield _change_of_meaning(version)
        if version.has_lost_text:
            yield _("Its prompt held the text of a case that has been erased.")
        if any(map(source_has_changed, version.speakers)):
            yield _("The source of its function has changed.")
        for speaker in version.speakers:
            own = [one for one in answers if alike[one["call__run__version"]] == _model_of(speaker)]
            in_watches = [one for one in watched if alike[one.version_id] == _model_of(speaker)]
            yield from _change_of_model(exam, own, in_watches)
        if trip := _first_trip(trips, exam, version):
            yield tally_in_words(trip.asked.run.version, trip.tally)
        if exam.pk in lost:
            yield _too_many_erased()
        if last_failed.get(version.pk, 0) > exam.number:
            yield _("The same version has since failed exam %(number)d.") % {
                "number": last_failed[version.pk]
            }
        for found in contradictions:
            if _answers_alike(found.version, version) and exam.after_verdict < found.last_verdict:
                yield from found.findings

    return {exam.pk: list(reasons(exam)) for exam in passed}


def last_outdated_verdict(version: JudgeVersion) -> int:
    """Only later verdicts may serve an exam: these came before a change of model or a contradicting audit.

    Canaries that trip show a change too. It goes by the model's name, since the cache shares replies among
    judges and connections.
    """
    project = version.project
    if version.kind.is_called:
        related = [one for one in project.judgeversions.all() if _calls_same_model(one, version)]
    else:
        related = list(version.siblings)
    marks = [found.last_verdict for found in _contradictions_in(project) if found.version in related]
    marks += _trips_in(project).filter(asked__run__version__in=related).values_list("last_verdict", flat=True)
    marks += map(last_outdated_verdict, version.members)
    return max([*marks, *_verdicts_before_changes_of_model(related)], default=0)


def trip_of(exam: Exam) -> CanaryResult | None:
    """The first that shows a change of a model which answered in this exam."""
    return _first_trip(_trips_in(exam.project), exam, exam.version)


def canaries_are_lost(exam: Exam) -> str:
    """Empty while a check could still find them steady. An erased one counts as a failed call."""
    return _too_many_erased() if exam.pk in _with_lost_canaries(exam.project) else ""


def last_verdict_of_changed_model(exam: Exam) -> int:
    """Between a trip and a new exam, a stale judge may have explored. No release may use those replies."""
    earlier = _trips_in(exam.project).filter(last_verdict__lte=exam.after_verdict)
    speakers = exam.version.speakers
    if any(_calls_same_model(trip.asked.run.version, one) for trip in earlier for one in speakers):
        return exam.last_verdict
    return 0


def _trips_in(project: Project) -> QuerySet[CanaryResult]:
    trips = CanaryResult.objects.filter(project=project, outcome=Health.TRIPPED)
    return trips.select_related("asked__exam", "asked__run__version").order_by("pk")


def _first_trip(trips: Iterable[CanaryResult], exam: Exam, version: JudgeVersion) -> CanaryResult | None:
    """Old canaries say nothing of an exam that was taken afresh after a change."""
    for trip in trips:
        is_same_model = _model_of(trip.asked.run.version) in map(_model_of, version.speakers)
        if is_same_model and exam.after_verdict <= trip.asked.exam.after_verdict:
            return trip
    return None


def _with_lost_canaries(project: Project) -> set[int]:
    erased = Canary.objects.filter(project=project, case__is_erased=True)
    counts = erased.values_list("manifest__exam", "judge").annotate(count=Count("pk"))
    return {exam for exam, _judge, count in counts if count >= TRIPPING_CHANGES}


def _too_many_erased() -> str:
    return _("So many of its canaries have been erased that the rest cannot show that it is unchanged.")


def _contradictions_in(project: Project) -> list[Contradiction]:
    found: list[Contradiction] = import_string(settings.JURAT_AUDIT_CONTRADICTIONS)(project)
    return found


def _model_of(version: JudgeVersion) -> tuple[object, object]:
    return version.definition.connection, version.definition.model or version.source_hash


def _calls_same_model(one: JudgeVersion, other: JudgeVersion) -> bool:
    if not other.definition.model:
        return _model_of(one) == _model_of(other)
    return one.kind.is_called and one.definition.model == other.definition.model


def _answers_alike(one: JudgeVersion, other: JudgeVersion) -> bool:
    """Another budget or name is still the same judge. Imported judges have only their names to differ by."""
    if one.kind.can_run or one.members:
        return one.answers_digest == other.answers_digest
    return one.family == other.family


def _latest_answers(versions: Sequence[int], exams: Sequence[Exam]) -> list[dict[str, Any]]:
    """For each version and model that answered it outside a watch: its last exchange, and by each exam."""
    before = {
        f"before_{exam.pk}": Max("pk", filter=Q(call__verdict__lte=exam.last_verdict), default=0)
        for exam in exams
    }
    exchanges = exchanges_outside_watches(versions)
    return list(exchanges.values("call__run__version", "model").annotate(last=Max("pk"), **before))


def _verdicts_before_changes_of_model(versions: Sequence[JudgeVersion]) -> Iterator[int]:
    """For each run on test cases after which a model answered that it never met: the last verdict till then.

    An endpoint may take turns among several models, and that is no change.
    """
    watched = list(WatchModel.objects.filter(version__in=versions))
    answers = list(
        exchanges_outside_watches([one.pk for one in versions])
        .values("call__run", "call__run__connection", "call__run__last_verdict", "model")
        .annotate(
            last=Max("pk"),
            first_verdict=Min("call__verdict"),
            last_verdict=Max("call__verdict", default=0),
            on_test_cases=Count("pk", filter=Q(call__case__split=Case.Split.TEST)),
        )
    )
    for run in {one["call__run"] for one in answers if one["on_test_cases"]}:
        own = [one for one in answers if one["call__run"] == run]
        met, ended = {"", *(one["model"] for one in own)}, max(one["last"] for one in own)
        connection, began = own[0]["call__run__connection"], own[0]["call__run__last_verdict"]
        firsts = [
            one["first_verdict"]
            for one in answers
            if one["call__run__connection"] == connection and one["model"] not in met and one["last"] > ended
        ]
        firsts += [
            first_verdict_of(one, after_exchange=ended, after_verdict=began)
            for one in watched
            if one.connection_id == connection and one.model not in met and one.last_exchange > ended
        ]
        if firsts:
            yield max(one["last_verdict"] for one in own)
            yield min(filter(None, firsts), default=1) - 1


def _change_of_meaning(version: JudgeVersion) -> str:
    current, pinned = version.project.rubric_version, version.rubric_version.number
    changed = {
        current.rubric.topic_of(name) for name in current.meanings if not current.means_the_same(name, pinned)
    }
    number = min(one.number for one in current.so_far() if one.number > pinned and one.accepts_like(current))
    if not changed:
        return _("Version %(number)d of the rubric changed its meaning: the accept rule.") % {
            "number": number
        }
    text = _("Version %(number)d of the rubric changed its meaning: %(criteria)s.")
    return text % {"number": number, "criteria": listed(sorted(changed))}


def _change_of_model(
    exam: Exam, answers: Sequence[Mapping[str, Any]], watched: Sequence[WatchModel]
) -> Iterator[str]:
    examined = Report.from_json(exam.stored_report).judge.answered_by
    lasts = [
        *((one["model"], one["last"]) for one in answers),
        *((one.model, one.last_exchange) for one in watched),
    ]
    if not (unexamined := [(model, last) for model, last in lasts if model not in ("", *examined)]):
        return
    # An exam may count stored answers, so the model can have changed before it was taken.
    as_examined = [one[f"before_{exam.pk}"] for one in answers if one["model"] in (examined or [""])]
    as_examined += [
        last_exchange_of(one, up_to_verdict=exam.last_verdict)
        for one in watched
        if one.model in (examined or [""]) and one.after_verdict < exam.last_verdict
    ]
    if others := sorted({model for model, last in unexamined if last > max(as_examined, default=0)}):
        if examined:
            text = _("Another model has answered since the exam: %(new_model)s, where it was %(old_model)s.")
        else:
            text = _("Another model has answered since the exam: %(new_model)s, where it was an unnamed one.")
        yield text % {"new_model": listed(map(quoted, others)), "old_model": listed(map(quoted, examined))}
