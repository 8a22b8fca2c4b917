"""Judge versions side by side, on the same dev cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import QuerySet

from judging.models import JudgeVersion
from judging.runs.completion import Unfinished, unfinished_versions
from judging.verdicts.results import results_of, results_of_each
from judging.verdicts.showings import record_showing
from labeling.models import Case, Project
from labeling.visibility import cases_with_open_verdicts
from reports.calibration import rates, reliability
from reports.calibration.schema import Usage
from reports.calibration.scored_cases import ScoredCase, gather, with_results
from stats.paired import PairedTest, sign_flip
from stats.rates import Rate


@dataclass(frozen=True)
class Standing:
    version: JudgeVersion
    false_accept_rate: Rate
    false_reject_rate: Rate
    unscored_rate: Rate
    usage: Usage | None
    unfinished: Unfinished | None = None


@dataclass(frozen=True)
class Comparison:
    """Over the cases that both scored. A gain is a case that `after` gets right and `before` got wrong."""

    before: Standing
    after: Standing
    overall: PairedTest
    on_bad: PairedTest
    on_good: PairedTest
    fixed: list[ScoredCase]
    broke: list[ScoredCase]
    only_before: int
    only_after: int


def compare_versions(before: JudgeVersion, after: JudgeVersion) -> Comparison:
    old, new = _judged(before.project, [before, after])
    both = [(one, other) for one, other in zip(old, new, strict=True) if one.cell and other.cell]
    changes = [
        (int(other.accepted == other.good) - int(one.accepted == one.good), other) for one, other in both
    ]

    def test(*classes: bool) -> PairedTest:
        return sign_flip((change, case.group) for change, case in changes if case.good in classes)

    return Comparison(
        before=_standing(before, [one for one, _other in both], old),
        after=_standing(after, [other for _one, other in both], new),
        overall=test(False, True),
        on_bad=test(False),
        on_good=test(True),
        fixed=[case for change, case in changes if change > 0],
        broke=[case for change, case in changes if change < 0],
        only_before=sum(bool(case.cell) for case in old) - len(both),
        only_after=sum(bool(case.cell) for case in new) - len(both),
    )


def standings(project: Project) -> list[Standing]:
    versions = list(project.judgeversions.select_related("rubric_version").order_by("name", "number"))
    cases = _shown_cases(project, versions)
    labelled = gather(project, cases)
    judged = [with_results(labelled, results) for results in results_of_each(versions, cases)]
    unfinished = unfinished_versions(versions)
    return [
        replace(_standing(version, cases, cases), unfinished=unfinished.get(version.pk))
        for version, cases in zip(versions, judged, strict=True)
    ]


def _shown_cases(project: Project, versions: Sequence[JudgeVersion]) -> QuerySet[Case]:
    cases = cases_with_open_verdicts(project)
    record_showing(versions, cases)
    return cases


def _judged(project: Project, versions: Sequence[JudgeVersion]) -> list[list[ScoredCase]]:
    cases = _shown_cases(project, versions)
    labelled = gather(project, cases)
    return [with_results(labelled, results_of(version, cases)) for version in versions]


def _standing(
    version: JudgeVersion, compared: Sequence[ScoredCase], all_cases: Sequence[ScoredCase]
) -> Standing:
    return Standing(
        version=version,
        false_accept_rate=rates.false_accept_rate(compared),
        false_reject_rate=rates.false_reject_rate(compared),
        unscored_rate=rates.unscored_rate(all_cases),
        usage=reliability.usage(all_cases),
    )
