"""An evaluation's figures, from what the judge made of each case."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from judging.models import JudgeVersion
from judging.results import NO_RESULT, results_of
from labeling.metadata import Slicing
from labeling.models import Case
from labeling.visibility import tuning_cases
from releases.data import (
    FORMAT,
    EvaluationReport,
    EvaluationSlice,
    Judged,
    JudgeFacts,
    Lengths,
    MeanScore,
    Side,
    Stage,
)
from releases.models import Evaluation
from releases.outcomes import input_hash, judge_case, side_of
from stats.rates import Rate, grouped_rate
from stats.regression import Difference, paired_difference
from stats.scales import mean_difference

# By a case's id and the hash of its input.
Earlier = Mapping[tuple[str, str], Side]


@dataclass(frozen=True)
class Entry:
    """A case, with what only the figures need. `is_matched` says that the baseline has it too."""

    pk: int
    group: str
    metadata: dict[str, Any]
    models: set[str]
    is_matched: bool
    has_answers: bool
    judged: Judged


def entries_of(evaluation: Evaluation, earlier: Earlier | None = None) -> list[Entry]:
    """`earlier` stands in for a baseline that is not in the database."""
    version, last_verdict = evaluation.version, evaluation.conclusion.last_verdict
    if evaluation.baseline_set_id:
        earlier = _sides(version, evaluation.baseline_set_id, last_verdict)
    results = results_of(version, evaluation.cases, up_to=last_verdict)
    tuned = {
        key for keys in tuning_cases(evaluation.project).values_list("text_key", "group_key") for key in keys
    }
    entries = []
    for case in evaluation.cases.order_by("pk").iterator():
        result, before = results.get(case.pk, NO_RESULT), (earlier or {}).get(_key(case))
        # Without an input or a group, a case's group is only its id.
        keys = {case.text_key, case.group_key} if case.group or case.content.get("input") else {case.text_key}
        judged = judge_case(version, case, result, earlier=before, tuned=not tuned.isdisjoint(keys))
        models = {model for verdict in result.verdicts for model in verdict.model.split(", ") if model}
        entries.append(
            Entry(
                case.pk,
                case.group_key,
                case.metadata,
                models,
                earlier is None or bool(before),
                bool(result.answers),
                judged,
            )
        )
    return entries


def summarise(
    evaluation: Evaluation,
    entries: Sequence[Entry],
    judge: JudgeFacts,
    *,
    baseline: str | None,
    hidden: Collection[int],
    earlier_ids: Iterable[str] = (),
) -> EvaluationReport:
    """Without the audit, the review and the gates. `earlier_ids` are of a baseline not in the database."""
    if evaluation.baseline_set_id:
        earlier_ids = Case.objects.filter(case_set=evaluation.baseline_set_id).values_list(
            "external_id", flat=True
        )
    is_pairwise = evaluation.version.questions.is_pairwise
    cases, shown = [entry.judged for entry in entries], [entry for entry in entries if entry.pk not in hidden]
    stages = Counter(case.candidate.stage for case in cases)
    compared = [entry for entry in entries if entry.judged.change is not None]
    flips = [(entry.judged.flipped, entry.group) for entry in entries if entry.judged.flipped is not None]
    return EvaluationReport(
        format=FORMAT,
        name=evaluation.name,
        judge=judge,
        is_pairwise=is_pairwise,
        baseline=baseline,
        total=len(cases),
        stages={stage: stages[stage] for stage in Stage},
        unscored_causes=dict(
            Counter(filter(None, (case.candidate.unscored_cause for case in cases))).most_common()
        ),
        new_critical=sum(case.is_new_critical for case in cases),
        tuned=sum(case.tuned for case in cases),
        hidden=len(entries) - len(shown),
        not_in_baseline=sum(not entry.is_matched for entry in entries),
        only_in_baseline=len({*earlier_ids} - {case.id for case in cases}),
        unscored_in_baseline=sum(
            case.change is None and case.candidate.accepted is not None for case in cases if case.baseline
        ),
        unexplained=_count_unexplained(evaluation.version, entries),
        pass_rate=_pass_rate(entries),
        baseline_pass_rate=_baseline_pass_rate(compared) if compared and not is_pairwise else None,
        difference=_difference(entries),
        scores=list(_mean_scores(entries)),
        flip_rate=grouped_rate(flips)
        if is_pairwise and not evaluation.version.definition.is_checks_alone
        else None,
        flip_budget=evaluation.version.definition.budgets.flips,
        lengths=_lengths(compared) if compared else None,
        slices=list(_slices(shown)),
        cases=[entry.judged for entry in shown],
    )


def _key(case: Case) -> tuple[str, str]:
    return case.external_id, input_hash(case.content)


def _sides(version: JudgeVersion, case_set: int, last_verdict: int) -> Earlier:
    cases = Case.objects.filter(case_set=case_set)
    results = results_of(version, cases, up_to=last_verdict)
    return {
        _key(case): side_of(version, results.get(case.pk, NO_RESULT), case.content)
        for case in cases.iterator()
    }


def _count_unexplained(version: JudgeVersion, entries: Sequence[Entry]) -> int:
    """A bare verdict or score does not say whether a critical criterion was what failed."""
    if version.definition.is_checks_alone or not any(
        one.critical for one in version.questions.criteria.values()
    ):
        return 0
    return sum(entry.judged.candidate.stage == Stage.REJECTED and not entry.has_answers for entry in entries)


def _pass_rate(entries: Sequence[Entry]) -> Rate:
    verdicts = ((entry.judged.candidate.accepted, entry.group) for entry in entries)
    return grouped_rate((accepted, group) for accepted, group in verdicts if accepted is not None)


def _baseline_pass_rate(compared: Sequence[Entry]) -> Rate:
    return grouped_rate(
        (bool(one.judged.baseline and one.judged.baseline.accepted), one.group) for one in compared
    )


def _difference(entries: Sequence[Entry]) -> Difference | None:
    return paired_difference(
        [(one.judged.change, one.group) for one in entries if one.judged.change is not None]
    )


def _mean_scores(entries: Sequence[Entry]) -> Iterator[MeanScore]:
    for name in dict.fromkeys(name for entry in entries for name in entry.judged.candidate.scores):
        scored = [entry for entry in entries if name in entry.judged.candidate.scores]
        pairs = [
            (baseline.scores[name], entry.judged.candidate.scores[name], entry.group)
            for entry in scored
            if (baseline := entry.judged.baseline) and name in baseline.scores
        ]
        if pairs:
            mean, before = fmean(pair[1] for pair in pairs), fmean(pair[0] for pair in pairs)
            yield MeanScore(name, len(pairs), mean, before, mean_difference(pairs))
        else:
            yield MeanScore(
                name, len(scored), fmean(one.judged.candidate.scores[name] for one in scored), None, None
            )


def _lengths(compared: Sequence[Entry]) -> Lengths:
    rows = [
        (case.candidate, case.baseline, case.change, entry.group)
        for entry in compared
        if (case := entry.judged).baseline and case.change is not None
    ]
    # Long answers that fail critically would mask a judge that prefers length wherever it is free to.
    decided = [
        ((now.length > before.length) == (change > 0), group)
        for now, before, change, group in rows
        if change and now.length != before.length and not (now.is_critical or before.is_critical)
    ]
    means = (fmean(row[0].length for row in rows), fmean(row[1].length for row in rows))
    return Lengths(*means, grouped_rate(decided))


def _slices(entries: Sequence[Entry]) -> Iterator[EvaluationSlice]:
    for field, values in Slicing(entry.metadata for entry in entries).fields.items():
        for value, positions in values.items():
            if len(positions) < len(entries):
                part = [entries[position] for position in positions]
                critical = sum(entry.judged.candidate.is_critical for entry in part)
                yield EvaluationSlice(field, value, _pass_rate(part), _difference(part), critical)
