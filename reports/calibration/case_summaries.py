"""Single cases, as a report lists them."""

from collections.abc import Iterator, Sequence

from common.batches import batches
from common.db.raw_reads import decoded, raw_columns
from judging.models import JudgeVersion
from judging.verdicts.results import NO_RESULT, Result, results_of
from labeling.cases.fields import CaseContent
from labeling.cases.notes import notes_on
from labeling.models import Case
from labeling.rubrics.definition import Rubric
from reports.calibration.schema import CaseSummary
from reports.calibration.scored_cases import ScoredCase


def describe_cases(cases: Sequence[ScoredCase], rubric: Rubric) -> Iterator[CaseSummary]:
    for batch in batches(cases):
        content = dict(Case.objects.filter(pk__in=[case.pk for case in batch]).values_list("pk", "content"))
        notes = notes_on(content.keys())
        for case in batch:
            failed = rubric.failed(case.label or {})
            yield _summary(
                case.id, CaseContent(content[case.pk]), failed, case.result, notes.get(case.pk, [])
            )


def describe_judged(version: JudgeVersion, keys: Sequence[int]) -> Iterator[CaseSummary]:
    """The same from cases' keys, which ascend. One that has lost its label meanwhile is left out."""
    rubric = version.project.rubric
    for batch in batches(keys):
        cases = Case.objects.filter(pk__in=batch, label__isnull=False)
        pks, ids, labels, contents = raw_columns(
            cases.order_by("pk"), "pk", "external_id", "label", "content"
        )
        results, notes = results_of(version, cases), notes_on(pks)
        for pk, case_id, label, content in zip(pks, ids, decoded(labels), decoded(contents), strict=True):
            result = results.get(pk, NO_RESULT)
            yield _summary(case_id, CaseContent(content), rubric.failed(label), result, notes.get(pk, []))


def _summary(
    case_id: str, content: CaseContent, failed: list[str], result: Result, notes: list[str]
) -> CaseSummary:
    return CaseSummary(
        case=case_id,
        input=content.opening,
        answer=content.judged,
        baseline=content.baseline,
        failed=failed,
        explanation=result.explanation,
        notes=notes,
        explained_by_jurat=result.is_explained_by_jurat,
    )
