"""Which dev cases could be a judge's canaries, and what it should say of each if it has not changed."""

from dataclasses import dataclass

from django.db.models import QuerySet

from common.text import digest
from judging.llm.call_requests import run_checks
from judging.models import JudgeVersion, Verdict
from judging.verdicts.results import Result, results_of
from labeling.models import Case
from labeling.visibility import cases_with_open_verdicts
from reports.calibration.schema import Report
from reports.canaries.asking import says_of
from reports.models import Exam
from stats.canaries import CANARIES, SPARES, balanced, can_trip
from stats.panel_rule import Says


@dataclass(frozen=True)
class Candidates:
    """`expected` has the best first. It is what the judge said by the time of its exam.

    A later verdict could be a changed model's, so for the cases in `by_label` the label stands in.
    """

    expected: dict[int, Says]
    by_label: set[int]


def judges_to_watch(version: JudgeVersion) -> list[JudgeVersion]:
    """Those that call a model or a service. A function is known by its source."""
    return [one for one in version.speakers if one.kind.is_called and not one.source_hash]


def cases_to_ask(exam: Exam) -> dict[JudgeVersion, list[int]]:
    """For each judge that has enough rejected dev cases."""
    chosen = {}
    for judge in judges_to_watch(exam.version):
        found = candidates_among(cases_with_open_verdicts(exam.project), judge, exam)
        if can_trip(asked := balanced(found.expected, CANARIES + SPARES)):
            chosen[judge] = list(asked)
    return chosen


def candidates_among(cases: QuerySet[Case], judge: JudgeVersion, exam: Exam) -> Candidates:
    examined = {*Report.from_json(exam.stored_report).judge.answered_by}
    results = results_of(judge, cases, after=exam.after_verdict, up_to=exam.last_verdict)
    # A prompt's own examples are answered from the prompt, by any model.
    labelled = cases.filter(label__isnull=False, is_erased=False).exclude(external_id__in=judge.example_ids)
    ranked, by_label = [], set()
    for pk, case_id, label in labelled.values_list("pk", "external_id", "label"):
        is_good, result = exam.project.rubric.accepts(label or {}), results.get(pk)
        drawn = digest(["canary", judge.definition.seed, case_id])
        if result and not _is_firm(result):
            continue
        if result and result.models <= examined:
            # A case that it gets wrong is more likely one that it could decide either way.
            ranked.append((int(result.accepted != is_good), drawn, pk, result.says))
        elif is_good is not None:
            ranked.append((2, drawn, pk, says_of(is_good)))
            by_label.add(pk)
    expected: dict[int, Says] = {}
    counts = {Says.ACCEPT: 0, Says.REJECT: 0}
    for _rank, _drawn, pk, says in sorted(ranked):
        if counts[says] < CANARIES + SPARES and not (pk in by_label and _is_barred(judge, pk)):
            expected[pk] = says
            counts[says] += 1
    return Candidates(expected, by_label)


def _is_firm(result: Result) -> bool:
    """The model itself decided it, and has never wavered."""
    return result.accepted is not None and not (
        result.is_barred or result.flipped or len({*result.repeats}) > 1
    )


def _is_barred(judge: JudgeVersion, case: int) -> bool:
    """A check rejects it, so no change of the model could show on it."""
    if not judge.definition.checks.names:
        return False
    return Verdict(failed_checks=run_checks(judge, Case.objects.get(pk=case).content)).is_barred
