"""Which dev cases serve which end, and whether a rewritten prompt is better. No database."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from common.text import digest
from judging.judges.definition import JudgeDefinition
from judging.models import Fault
from reports.calibration import rates
from reports.calibration.scored_cases import ScoredCase
from stats.paired import sign_flip
from stats.rates import RISK, Rate

# Of a hundred groups, so many are for learning and for picking. The rest are for the check.
LEARN, PICK = 40, 25
MOST_TO_LEARN, MOST_TO_PICK, MOST_TO_CHECK = 200, 100, 400
# The exact test takes whole numbers, so the ratio of the two errors' weights is rounded.
FINEST_WEIGHT = 12
HEAVIEST_WEIGHT = 100


@dataclass(frozen=True)
class Parts:
    """The rewriting model reads the first. The second picks among its prompts. The third is used once."""

    learn: list[ScoredCase]
    pick: list[ScoredCase]
    check: list[ScoredCase]

    @classmethod
    def of(cls, cases: Sequence[ScoredCase], examples: set[str]) -> Self:
        """A group's part never changes, so no later search learns from what an earlier one checked on."""
        told = {case.group for case in cases if case.id in examples}
        learn, pick, check = [], [], []
        for case in sorted(cases, key=lambda case: digest(["improve", case.group])):
            if case.id in examples:
                continue
            place = int(digest(["part", case.group]), 16) % 100
            if place < LEARN or case.group in told:
                learn.append(case)
            elif place < LEARN + PICK:
                pick.append(case)
            else:
                check.append(case)
        return cls(learn[:MOST_TO_LEARN], pick[:MOST_TO_PICK], check[:MOST_TO_CHECK])

    @property
    def are_usable(self) -> bool:
        return all({case.good for case in part} == {True, False} for part in vars(self).values())


@dataclass(frozen=True)
class Gain:
    """Of the same cases under two prompts. `weighted` is above 0 where the new one's errors weigh less."""

    fixed: list[ScoredCase]
    broke: list[ScoredCase]
    weighted: int
    p_value: float | None
    lets_more_through: bool
    false_accepts: tuple[Rate, Rate]
    false_rejects: tuple[Rate, Rate]
    failed_calls: int

    @property
    def is_shown(self) -> bool:
        return self.p_value is not None and self.p_value <= RISK and not self.lets_more_through


def is_right(case: ScoredCase) -> bool:
    """No verdict is no gain, or a prompt could win by answering nothing."""
    return case.accepted == case.good


def weights(cases: Sequence[ScoredCase], definition: JudgeDefinition) -> dict[bool | None, int]:
    """Of an error on a good and on a bad answer: by the judge's `costs`, or else alike for the two rates."""
    count, ratio = Counter(case.good for case in cases), 1.0
    if costs := definition.costs:
        ratio = costs.false_accept * costs.bad_share / (costs.false_reject * (1 - costs.bad_share))
    ratio *= max(count[True], 1) / max(count[False], 1)
    heavier = Fraction(min(max(ratio, 1 / ratio), HEAVIEST_WEIGHT)).limit_denominator(FINEST_WEIGHT)
    return {ratio < 1: heavier.numerator, ratio >= 1: heavier.denominator}


def gain_between(
    before: Sequence[ScoredCase], after: Sequence[ScoredCase], definition: JudgeDefinition
) -> Gain:
    # A failed call says nothing of a prompt, and an outage under the old one would pass for a gain.
    pairs = [pair for pair in zip(before, after, strict=True) if not any(map(_call_failed, pair))]
    failed_calls = len(before) - len(pairs)
    before, after = [old for old, _new in pairs], [new for _old, new in pairs]
    weight = weights(before, definition)
    changes = [(is_right(new) - is_right(old), new) for old, new in pairs]
    old_rate, new_rate = rates.false_accept_rate(before), rates.false_accept_rate(after)
    budget = definition.budgets.false_accept
    return Gain(
        fixed=[case for change, case in changes if change > 0],
        broke=[case for change, case in changes if change < 0],
        weighted=sum(change * weight[case.good] for change, case in changes),
        p_value=sign_flip((change * weight[case.good], case.group) for change, case in changes).p_gain,
        lets_more_through=(
            budget is not None and new_rate.count > old_rate.count and (new_rate.value or 0) > budget
        ),
        false_accepts=(old_rate, new_rate),
        false_rejects=(rates.false_reject_rate(before), rates.false_reject_rate(after)),
        failed_calls=failed_calls,
    )


def _call_failed(case: ScoredCase) -> bool:
    return case.result.unscored_cause == Fault.ERROR
