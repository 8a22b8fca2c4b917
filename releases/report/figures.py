"""An evaluation's figures, from what the judge made of each case."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from django.utils.translation import gettext as _

from common.text import fold
from judging.models import JudgeVersion
from judging.verdicts.results import NO_RESULT, results_of
from labeling.cases.metadata import Slicing
from labeling.models import Case
from labeling.visibility import tuning_cases
from releases.evaluations.baselines import Baseline, past_answers_of
from releases.evaluations.case_outcomes import judge_case
from releases.evaluations.matching import (
    PAST_ANSWER,
    CaseKey,
    Matcher,
    answer_hash_of,
    case_key,
    past_answers_in,
)
from releases.models import Evaluation, source_of
from releases.report.schema import (
    FORMAT,
    EvaluationReport,
    EvaluationSlice,
    Judged,
    JudgeFacts,
    Lengths,
    MeanScore,
    PastCases,
    Rejections,
    Stage,
)
from releases.review.peoples_stages import reviewed_stages, worse_stage
from releases.review.regression_set import regression_cases
from stats.rates import Rate, grouped_rate
from stats.regression import Difference, LossTest, loss_test, paired_difference
from stats.scales import mean_difference


@dataclass(frozen=True)
class ComparedCase:
    """A case, with what only the figures need. `match` is the same case in the baseline."""

    pk: int
    group: str
    metadata: dict[str, Any]
    models: set[str]
    match: CaseKey | None
    has_answers: bool
    judged: Judged
    is_withdrawn: bool = False


def compared_cases(evaluation: Evaluation) -> list[ComparedCase]:
    return compare(evaluation)[0]


def compare(
    evaluation: Evaluation, baseline: Baseline | None = None
) -> tuple[list[ComparedCase], Baseline | None]:
    """Its cases, and what they are compared with. Give a `baseline` that is not in the database."""
    version = evaluation.version
    kept, kept_before = _kept_answers(evaluation)
    baseline = baseline or Baseline.stored_for(evaluation, kept)
    earlier = baseline.cases if baseline else {}
    matcher = Matcher(earlier)
    results = results_of(version, evaluation.cases, up_to=evaluation.conclusion.last_verdict)
    tuned = {
        key for keys in tuning_cases(evaluation.project).values_list("text_key", "group_key") for key in keys
    }
    entries = []
    for case in evaluation.cases.order_by("pk").iterator():
        key, result = case_key(case), results.get(case.pk, NO_RESULT)
        match = matcher.find(key)
        before = earlier[match] if match else None
        # Without an input or a group, a case's group is only its id.
        keys = {case.text_key, case.group_key} if case.group or case.parts.opening else {case.text_key}
        judged = judge_case(
            version, case, result, earlier=before.side if before else None, tuned=not tuned.isdisjoint(keys)
        )
        # A past case stays one even if the product does not write `past_answer` back.
        bad = [*past_answers_in(case), *kept_before.get(key.unprefixed, ())]
        if before:
            bad += before.past_answers
        if bad or case.pk in kept:
            judged = replace(
                judged,
                is_past=bool(bad),
                repeats_past=answer_hash_of(case) in bad,
                past_answers=past_answers_of(case, kept),
            )
        has_answers = bool(result.answers) or any(own.answers for _member, own in result.members)
        entries.append(
            ComparedCase(
                case.pk,
                case.group_key,
                case.metadata,
                result.models,
                match,
                has_answers,
                judged,
                case.is_withdrawn,
            )
        )
    return entries, baseline


def summarise(
    evaluation: Evaluation,
    entries: Sequence[ComparedCase],
    judge: JudgeFacts,
    *,
    baseline: Baseline | None,
    hidden: Collection[int],
    found_elsewhere: Mapping[int, Stage] | None = None,
) -> EvaluationReport:
    """Without the audit, the review and the gates."""
    sides = {entry.pk: entry.judged.candidate for entry in entries}
    ended = {pk: side.stage for pk, side in sides.items()} | reviewed_stages(evaluation, sides)
    for pk, stage in (found_elsewhere or {}).items():
        if pk in ended:
            ended[pk] = worse_stage(ended[pk], stage)
    name, missing = None, []
    if baseline:
        all_are_past = all(entry.judged.is_past for entry in entries)
        name = baseline.name
        missing = baseline.missing({entry.match for entry in entries}, all_are_past=all_are_past)
    withdrawn = sum(entry.is_withdrawn for entry in entries)
    entries = [
        entry for entry in entries if entry.pk in hidden or not _is_left_out(entry, ended[entry.pk])
    ] or entries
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
        baseline=_("the baseline") if is_pairwise else name,
        total=len(cases),
        stages={stage: stages[stage] for stage in Stage},
        unscored_causes=dict(
            Counter(filter(None, (case.candidate.unscored_cause for case in cases))).most_common()
        ),
        new_critical=sum(case.is_new_critical for case in cases),
        tuned=sum(case.tuned for case in cases),
        hidden=len(entries) - len(shown),
        withdrawn=withdrawn,
        not_in_baseline=sum(entry.match is None for entry in entries) if baseline else 0,
        missing=missing,
        loss_test=_loss_test(compared) if compared else None,
        rejections=_rejections(entries, ended),
        past=_past_cases(entries, ended, hidden),
        unscored_in_baseline=sum(
            case.change is None and case.candidate.accepted is not None for case in cases if case.baseline
        ),
        unexplained=_count_unexplained(evaluation.version, entries),
        pass_rate=_pass_rate(entries),
        baseline_pass_rate=_baseline_pass_rate(compared) if compared and not is_pairwise else None,
        difference=_difference(entries),
        scores=list(_mean_scores(entries)),
        flip_rate=grouped_rate(flips) if is_pairwise and evaluation.version.kind.has_opinion else None,
        flip_budget=evaluation.version.definition.budgets.flips,
        lengths=_lengths(compared) if compared else None,
        slices=list(_slices(shown)),
        cases=[entry.judged for entry in shown],
    )


def _is_left_out(entry: ComparedCase, ended: Stage) -> bool:
    """Mending never earns a pass, so a withdrawn answer leaves the figures only if nothing is against it."""
    case = entry.judged
    is_clean = case.candidate.stage == ended == Stage.ACCEPTED and not (case.is_past or case.flipped)
    is_no_loss = case.baseline is None or (case.change is not None and case.change >= 0)
    return entry.is_withdrawn and is_clean and is_no_loss


def _kept_answers(evaluation: Evaluation) -> tuple[dict[int, str], dict[CaseKey, list[str]]]:
    """The hashes of the regression set's answers: by case, and by key for those of earlier evaluations."""
    by_case, by_key = {}, defaultdict(list)
    for past in regression_cases(evaluation.project).iterator():
        case = past.case
        by_case[case.pk] = answer_hash_of(case)
        # With no input, an id may be no more than a row's number.
        if _came_before(case, evaluation) and case.parts.input:
            by_key[case_key(case).unprefixed].append(by_case[case.pk])
    return by_case, by_key


def _came_before(case: Case, evaluation: Evaluation) -> bool:
    source = source_of(case)
    if isinstance(source, Evaluation):
        return source.number < evaluation.number
    return case.watched.received_at < evaluation.created_at


def _loss_test(compared: Sequence[ComparedCase]) -> LossTest:
    """Only an accepted answer can be lost. A pair's baseline is accepted unless it fails critically."""
    at_stake = {one.group for one in compared if one.judged.baseline and one.judged.baseline.accepted}
    return loss_test([(one.judged.change or 0, one.group) for one in compared], at_stake)


def _rejections(entries: Sequence[ComparedCase], ended: Mapping[int, Stage]) -> Rejections:
    rejected = [entry.judged for entry in entries if ended[entry.pk] == Stage.REJECTED]
    changes = Counter(case.change for case in rejected if not case.candidate.accepted)
    return Rejections(changes[None], changes[-1], changes[0], escaped=len(rejected) - changes.total())


def _past_cases(
    entries: Sequence[ComparedCase], ended: Mapping[int, Stage], hidden: Collection[int]
) -> PastCases | None:
    past = [entry for entry in entries if entry.judged.is_past]
    failed, undecided = [], 0
    for entry in past:
        if entry.pk in hidden:
            undecided += 1
        elif entry.judged.repeats_past or ended[entry.pk] not in (
            Stage.ACCEPTED,
            Stage.UNSCORED,
            Stage.DEFERRED,
        ):
            failed.append(entry.judged.id)
        elif ended[entry.pk] != Stage.ACCEPTED:
            undecided += 1
    return PastCases(len(past), failed, undecided) if past else None


def _count_unexplained(version: JudgeVersion, entries: Sequence[ComparedCase]) -> int:
    """A bare verdict or score does not say whether a critical criterion was what failed."""
    if not version.kind.has_opinion or not any(one.critical for one in version.questions.criteria.values()):
        return 0
    return sum(entry.judged.candidate.stage == Stage.REJECTED and not entry.has_answers for entry in entries)


def _pass_rate(entries: Sequence[ComparedCase]) -> Rate:
    """A deferred answer has not passed."""
    stages = ((entry.judged.candidate.stage, entry.group) for entry in entries)
    return grouped_rate(
        (stage == Stage.ACCEPTED, group) for stage, group in stages if stage != Stage.UNSCORED
    )


def _baseline_pass_rate(compared: Sequence[ComparedCase]) -> Rate:
    return grouped_rate(
        (bool(one.judged.baseline and one.judged.baseline.accepted), one.group) for one in compared
    )


def _difference(entries: Sequence[ComparedCase]) -> Difference | None:
    return paired_difference(
        [(one.judged.change, one.group) for one in entries if one.judged.change is not None]
    )


def _mean_scores(entries: Sequence[ComparedCase]) -> Iterator[MeanScore]:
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


def _lengths(compared: Sequence[ComparedCase]) -> Lengths:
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


def _slices(entries: Sequence[ComparedCase]) -> Iterator[EvaluationSlice]:
    for field, values in Slicing(entry.metadata for entry in entries).fields.items():
        if fold(field) == PAST_ANSWER:
            continue
        for value, positions in values.items():
            if len(positions) < len(entries):
                part = [entries[position] for position in positions]
                critical = sum(entry.judged.candidate.is_critical for entry in part)
                yield EvaluationSlice(field, value, _pass_rate(part), _difference(part), critical)
