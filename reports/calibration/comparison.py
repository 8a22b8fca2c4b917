"""Judge versions side by side, on the same dev cases."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from django.db.models import QuerySet

from common.db.raw_reads import raw_rows
from judging.models import JudgeVersion
from judging.runs.completion import Unfinished, unfinished_versions
from judging.verdicts.outlines import outlines_of
from judging.verdicts.results import results_of
from judging.verdicts.showings import record_showing, unspent_by_showing
from labeling.models import Case, Project
from labeling.rubrics.additions import Addition
from labeling.visibility import cases_with_open_verdicts, tuning_cases
from reports.calibration import reliability
from reports.calibration.rates import Outcomes
from reports.calibration.scored_cases import ScoredCase, gather, gather_before, with_results, without_examples
from stats.paired import PairedTest, sign_flip
from stats.patterns import Counts, Flags, numbered
from stats.rates import Rate


@dataclass(frozen=True)
class Standing:
    version: JudgeVersion
    false_accept_rate: Rate
    false_reject_rate: Rate
    unscored_rate: Rate
    deferred_rate: Rate
    cost: float | None
    unfinished: Unfinished | None = None

    @property
    def is_over_budget(self) -> bool:
        budgets = self.version.definition.budgets
        return any(
            (getattr(self, f"{name}_rate").value or 0) > (getattr(budgets, name) or 1)
            for name in ("false_accept", "false_reject", "unscored", "deferred")
        )


@dataclass(frozen=True)
class Comparison:
    """Over the cases that both scored. A gain is a mistake of `before` that `after` does not make.

    With `criteria_left_out`, experts are being handed the cases, so `fixed` and `broke` name none.
    """

    before: Standing
    after: Standing
    overall: PairedTest
    on_bad: PairedTest
    on_good: PairedTest
    fixed: list[ScoredCase]
    broke: list[ScoredCase]
    only_before: int
    only_after: int
    criteria_left_out: list[str]


def compare_versions(before: JudgeVersion, after: JudgeVersion) -> Comparison:
    addition = _addition_since_both(before, after)
    old, new = _judged(before.project, [before, after], addition)
    both = [(one, other) for one, other in zip(old, new, strict=True) if one.is_scored and other.is_scored]
    changes = [(one.is_mistake - other.is_mistake, other) for one, other in both]

    named = [] if addition else changes

    def test(*classes: bool) -> PairedTest:
        return sign_flip((change, case.group) for change, case in changes if case.good in classes)

    return Comparison(
        before=_standing(before, [one for one, _other in both], old),
        after=_standing(after, [other for _one, other in both], new),
        overall=test(False, True),
        on_bad=test(False),
        on_good=test(True),
        fixed=[case for change, case in named if change > 0],
        broke=[case for change, case in named if change < 0],
        only_before=sum(case.is_scored for case in old) - len(both),
        only_after=sum(case.is_scored for case in new) - len(both),
        criteria_left_out=addition.criteria if addition else [],
    )


def standings(project: Project, versions: Sequence[JudgeVersion]) -> list[Standing]:
    unfinished, rows = unfinished_versions(versions), []
    cases = shown_cases(project, versions)
    labelled = LabelledCases(project, cases)
    for version, outline in zip(versions, outlines_of(versions, cases, labelled.keys), strict=True):
        if addition := Addition.since(project, version.rubric_version):
            counted = gather_before(addition, tuning_cases(project), version)
            row = _standing(version, counted, counted)
        else:
            kept = labelled.apart_from(version.example_ids)
            outcomes = labelled.judged(outline.says).among(kept)
            row = _standing_on(version, outcomes, outcomes, outline.mean_cost(kept))
        rows.append(replace(row, unfinished=unfinished.get(version.pk)))
    return rows


class LabelledCases:
    """Only what totals need of them."""

    def __init__(self, project: Project, cases: QuerySet[Case]) -> None:
        rows = list(raw_rows(cases.order_by("pk").values_list("pk", "external_id", "group_key", "label")))
        self.keys, self.ids, self.group_keys, labels = ([row[column] for row in rows] for column in range(4))
        accepts = {text: project.rubric.accepts(json.loads(text)) for text in set(labels)}
        self.good = np.array([accepts[text] is True for text in labels], dtype=np.bool_)
        self.bad = np.array([accepts[text] is False for text in labels], dtype=np.bool_)
        self.groups = numbered(self.group_keys)

    def apart_from(self, examples: Collection[str]) -> Flags:
        return ~np.fromiter(map(examples.__contains__, self.ids), dtype=np.bool_)

    def judged(self, says: Counts) -> Outcomes:
        return Outcomes(self.good, self.bad, says, self.groups)


def shown_cases(project: Project, versions: Sequence[JudgeVersion]) -> QuerySet[Case]:
    cases = cases_with_open_verdicts(project)
    record_showing(versions, cases)
    return cases


def _addition_since_both(before: JudgeVersion, after: JudgeVersion) -> Addition | None:
    """A version that answers an added criterion cannot be scored on labels that lack it."""
    one, other = (Addition.since(version.project, version.rubric_version) for version in (before, after))
    return other if one and other and one.criteria == other.criteria else None


def _judged(
    project: Project, versions: Sequence[JudgeVersion], addition: Addition | None
) -> list[list[ScoredCase]]:
    cases = without_examples(shown_cases(project, versions), versions)
    if addition:
        cases = without_examples(
            unspent_by_showing(versions, addition.among(tuning_cases(project))), versions
        )
    labelled = gather_before(addition, cases) if addition else gather(project, cases)
    return [with_results(labelled, results_of(version, cases)) for version in versions]


def _standing(
    version: JudgeVersion, compared: Sequence[ScoredCase], all_cases: Sequence[ScoredCase]
) -> Standing:
    usage = reliability.usage(verdict for case in all_cases for verdict in case.result.all_verdicts)
    return _standing_on(version, Outcomes.of(compared), Outcomes.of(all_cases), usage.cost if usage else None)


def _standing_on(
    version: JudgeVersion, compared: Outcomes, all_cases: Outcomes, cost: float | None
) -> Standing:
    return Standing(
        version=version,
        false_accept_rate=compared.false_accept_rate,
        false_reject_rate=compared.false_reject_rate,
        unscored_rate=all_cases.unscored_rate,
        deferred_rate=all_cases.deferred_rate,
        cost=cost,
    )
