"""An evaluation's figures, from what the judge made of each case."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean

from judging.models import JudgeVersion
from releases.evaluations.comparisons import Columns, ComparedCase
from releases.report.results import Results
from releases.report.schema import (
    ACCEPTS,
    CRITICAL_STAGES,
    FORMAT,
    OWN_BASELINE,
    EvaluationReport,
    EvaluationSlice,
    JudgeFacts,
    Lengths,
    MeanScore,
    PastCases,
    Rejections,
    Stage,
)
from releases.review.peoples_stages import reviewed_stages, worse_stage
from stats.rates import Counts, Rate, grouped_rate, numbered, rate_among
from stats.regression import Difference, LossTest, loss_test, paired_difference
from stats.scales import mean_difference


def _pass_rate(columns: Columns, part: Counts) -> Rate:
    """Of the cases at these places. A deferred answer has not passed."""
    return rate_among(columns.is_accepted[part], columns.is_scored[part], columns.groups[part])


def _baseline_pass_rate(columns: Columns, part: Counts) -> Rate:
    return rate_among(columns.was_accepted[part], columns.is_compared[part], columns.groups[part])


def _difference(columns: Columns, part: Counts) -> Difference | None:
    compared = part[columns.is_compared[part]]
    return paired_difference(columns.changes[compared], numbered(columns.groups[compared]))


def summarise(
    results: Results,
    judge: JudgeFacts,
    *,
    hidden: Collection[int] = (),
    found_elsewhere: Mapping[int, Stage] | None = None,
) -> tuple[EvaluationReport, list[ComparedCase]]:
    """A report without its cases, the audit, the review and the gates. And the cases that it may list."""
    evaluation, baseline = results.evaluation, results.baseline_name
    ended = {case.pk: case.stage for case in results.cases}
    ended |= reviewed_stages(evaluation, set(results.comparison.otherwise_rejected))
    for pk, stage in (found_elsewhere or {}).items():
        if pk in ended:
            ended[pk] = worse_stage(ended[pk], stage)
    may_leave = results.withdrawn.difference(hidden, results.bad_answers)
    cases = [
        case for case in results.cases if not (case.pk in may_leave and _is_clean(case, ended[case.pk]))
    ] or results.cases
    is_pairwise = evaluation.version.questions.is_pairwise
    shown = [case for case in cases if case.pk not in hidden]
    stages, columns = Counter(case.stage for case in cases), results.comparison.columns
    places = columns.places_of(cases)
    compared = [case for case in cases if case.change is not None]
    flips = [(case.flipped, case.group) for case in cases if case.flipped is not None]
    report = EvaluationReport(
        format=FORMAT,
        name=evaluation.name,
        judge=judge,
        is_pairwise=is_pairwise,
        baseline=OWN_BASELINE if is_pairwise else baseline,
        total=len(cases),
        stages={stage: stages[stage] for stage in Stage},
        unscored_causes=dict(
            Counter(case.unscored_cause for case in cases if case.unscored_cause).most_common()
        ),
        new_critical=sum(case.is_new_critical for case in cases),
        tuned=len(results.tuned.intersection(case.pk for case in cases)),
        hidden=len(cases) - len(shown),
        withdrawn=len(results.withdrawn),
        not_in_baseline=0 if baseline is None else sum(not case.is_in_baseline for case in cases),
        missing=results.missing(),
        loss_test=_loss_test(compared) if compared else None,
        rejections=_rejections(cases, ended),
        past=_past_cases(results, ended, hidden),
        unscored_in_baseline=sum(
            case.accepted is not None for case in cases if case.change is None and case.baseline_stage
        ),
        unexplained=_count_unexplained(evaluation.version, cases),
        pass_rate=_pass_rate(columns, places),
        baseline_pass_rate=_baseline_pass_rate(columns, places) if compared and not is_pairwise else None,
        difference=_difference(columns, places),
        scores=list(_mean_scores(cases)),
        flip_rate=grouped_rate(flips) if is_pairwise and evaluation.version.kind.has_opinion else None,
        flip_budget=evaluation.version.definition.budgets.flips,
        lengths=_lengths(compared) if compared else None,
        slices=list(_slices(results, shown)),
    )
    return report, shown


def _is_clean(case: ComparedCase, ended: Stage) -> bool:
    """Mending never earns a pass, so a withdrawn answer leaves the figures only if nothing is against it."""
    is_no_loss = case.baseline_stage is None or (case.change is not None and case.change >= 0)
    return case.stage == ended == Stage.ACCEPTED and not case.flipped and is_no_loss


def _loss_test(compared: Sequence[ComparedCase]) -> LossTest:
    """Only an accepted answer can be lost. A pair's baseline is accepted unless it fails critically."""
    at_stake = {case.group for case in compared if case.baseline_stage == Stage.ACCEPTED}
    return loss_test([(case.change or 0, case.group) for case in compared], at_stake)


def _rejections(cases: Sequence[ComparedCase], ended: Mapping[int, Stage]) -> Rejections:
    rejected = [case for case in cases if ended[case.pk] == Stage.REJECTED]
    changes = Counter(case.change for case in rejected if not case.accepted)
    return Rejections(changes[None], changes[-1], changes[0], escaped=len(rejected) - changes.total())


def _past_cases(results: Results, ended: Mapping[int, Stage], hidden: Collection[int]) -> PastCases | None:
    past = [case for case in results.cases if case.pk in results.bad_answers]
    failed, undecided = [], 0
    for case in past:
        if case.pk in hidden:
            undecided += 1
        elif results.repeats_past(case) or ACCEPTS.get(ended[case.pk]) is False:
            failed.append(case.id)
        elif ended[case.pk] != Stage.ACCEPTED:
            undecided += 1
    return PastCases(len(past), failed, undecided) if past else None


def _count_unexplained(version: JudgeVersion, cases: Sequence[ComparedCase]) -> int:
    """A bare verdict or score does not say whether a critical criterion was what failed."""
    if not version.kind.has_opinion or not any(one.critical for one in version.questions.criteria.values()):
        return 0
    return sum(case.stage == Stage.REJECTED for case in cases if not case.has_answers)


def _mean_scores(cases: Sequence[ComparedCase]) -> Iterator[MeanScore]:
    for name in dict.fromkeys(name for case in cases for name in case.scores):
        scored = [case for case in cases if name in case.scores]
        pairs = [
            (case.baseline_scores[name], case.scores[name], case.group)
            for case in scored
            if name in case.baseline_scores
        ]
        if pairs:
            mean, before = fmean([pair[1] for pair in pairs]), fmean([pair[0] for pair in pairs])
            yield MeanScore(name, len(pairs), mean, before, mean_difference(pairs))
        else:
            yield MeanScore(name, len(scored), fmean([case.scores[name] for case in scored]), None, None)


def _lengths(compared: Sequence[ComparedCase]) -> Lengths:
    # Long answers that fail critically would mask a judge that prefers length wherever it is free to.
    decided = [
        ((case.length > case.baseline_length) == (case.change > 0), case.group)
        for case in compared
        if case.change
        and case.length != case.baseline_length
        and not (case.stage in CRITICAL_STAGES or case.baseline_stage in CRITICAL_STAGES)
    ]
    means = fmean([case.length for case in compared]), fmean([case.baseline_length for case in compared])
    return Lengths(*means, grouped_rate(decided))


def _slices(results: Results, cases: Sequence[ComparedCase]) -> Iterator[EvaluationSlice]:
    columns = results.comparison.columns
    places = columns.places_of(cases)
    for field, value, members in results.slices(cases):
        if len(members) < len(cases):
            part = places[members]
            critical = int(columns.is_critical[part].sum())
            yield EvaluationSlice(
                field, value, _pass_rate(columns, part), _difference(columns, part), critical
            )
