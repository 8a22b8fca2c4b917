"""What each item of a checklist does to good and bad answers."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import comb, fsum
from typing import Self

import numpy as np

from stats.rates import RISK, Rate, grouped_rate

FEWEST_CASES = 30
FEWEST_OF_A_CLASS = 5


@dataclass(frozen=True, slots=True)
class Row:
    """One labelled answer. A `barred` one is rejected by something other than the items."""

    good: bool
    group: Hashable
    failed: frozenset[str] = frozenset()
    unanswered: frozenset[str] = frozenset()
    barred: bool = False


@dataclass(frozen=True)
class Rule:
    """Rejects at one critical failure, or at more than `max_failures` of the others."""

    items: frozenset[str]
    critical: frozenset[str] = frozenset()
    max_failures: int = 0

    def accepts(self, row: Row) -> bool | None:
        """None is unscored."""
        if row.barred:
            return False
        if not self.items.isdisjoint(row.unanswered):
            return None
        failed = row.failed & self.items
        return failed.isdisjoint(self.critical) and len(failed) <= self.max_failures

    def without(self, items: Collection[str]) -> Self:
        return replace(self, items=self.items.difference(items))


@dataclass(frozen=True)
class TwoRates:
    good_passed: Rate
    bad_caught: Rate
    unscored: int

    @property
    def can_tell(self) -> bool:
        sizes = (self.good_passed.n, self.bad_caught.n)
        return sum(sizes) >= FEWEST_CASES and min(sizes) >= FEWEST_OF_A_CLASS


class Advice(StrEnum):
    CANNOT_TELL = "cannot_tell"
    UNTESTED = "untested"
    KEEP = "keep"
    HARMLESS = "harmless"
    REMOVE = "remove"
    FROZEN = "frozen"
    COSTLY = "costly"
    NOT_SHOWN = "not_shown_to_beat_chance"


@dataclass(frozen=True)
class ItemFigures:
    """`unique_false_fails` are the good answers that would pass without the item."""

    catch_credit: float
    false_fails: float
    unique_catches: int
    unique_false_fails: int
    fails_bad: Rate
    fails_good: Rate
    p_value: float | None
    advice: Advice


@dataclass(frozen=True)
class JointCatch:
    """None of these items has a unique catch, yet without them all so many bad answers would pass."""

    items: list[str]
    catches: int


def two_rates(rows: Sequence[Row], rule: Rule) -> TwoRates:
    scored = [(row, accepted) for row in rows if (accepted := rule.accepts(row)) is not None]
    return TwoRates(
        good_passed=grouped_rate((accepted, row.group) for row, accepted in scored if row.good),
        bad_caught=grouped_rate((not accepted, row.group) for row, accepted in scored if not row.good),
        unscored=len(rows) - len(scored),
    )


def predicted_pass_rate(rows: Sequence[Row], rule: Rule) -> float | None:
    """Of good answers, if each item failed them at its own rate, independently of the others."""
    good = [row for row in rows if row.good and rule.accepts(row) is not None]
    if not (asked := [row for row in good if not row.barred]):
        return 0.0 if good else None
    failures = Counter(item for row in asked for item in row.failed & rule.items)
    # The chance of each number of failures, with no critical one among them.
    chances = np.array([len(asked) / len(good)])
    for item in sorted(failures):
        share = failures[item] / len(asked)
        chances = np.convolve(chances, [1 - share, 0 if item in rule.critical else share])
    return float(chances[: rule.max_failures + 1].sum())


def shapley_shares(failed: frozenset[str], rule: Rule) -> dict[str, float]:
    """Each failing item's chance, in a random order of the items, of being the one that rejects.

    An ordinary item is that one when exactly `max_failures` others come before it, none of them critical.
    The critical items share what is left.
    """
    failed &= rule.items
    critical, allowed = failed & rule.critical, rule.max_failures
    ordinary = len(failed) - len(critical)
    each = 0.0
    if ordinary > allowed:
        each = comb(ordinary - 1, allowed) / (comb(len(failed) - 1, allowed) * len(failed))
    return {item: (1 - ordinary * each) / len(critical) if item in critical else each for item in failed}


def item_figures(rows: Sequence[Row], rule: Rule, item: str, *, is_frozen: bool = False) -> ItemFigures:
    """The item must be one of the rule's. An answer that a check rejects earns it nothing."""
    verdicts = [(row, accepted) for row in rows if (accepted := rule.accepts(row)) is not None]
    asked = [row for row, _accepted in verdicts if not row.barred]
    failing = [row for row in asked if item in row.failed]
    others = rule.without([item])
    tipped = [row for row in failing if others.accepts(row) and not rule.accepts(row)]
    passed = tipped + [row for row, accepted in verdicts if accepted]
    unique = Counter(row.good for row in tipped)
    patterns = Counter((row.good, row.failed) for row in failing)

    def credit(of_good: bool) -> float:
        return fsum(
            count * shapley_shares(failed, rule)[item]
            for (good, failed), count in patterns.items()
            if good == of_good
        )

    figures = ItemFigures(
        catch_credit=credit(False),
        false_fails=credit(True),
        unique_catches=unique[False],
        unique_false_fails=unique[True],
        fails_bad=grouped_rate((item in row.failed, row.group) for row in asked if not row.good),
        fails_good=grouped_rate((item in row.failed, row.group) for row in asked if row.good),
        p_value=_fails_bad_more_often(passed, item),
        advice=Advice.CANNOT_TELL,
    )
    scored = Counter(row.good for row, _accepted in verdicts)
    if scored.total() < FEWEST_CASES or min(scored[True], scored[False]) < FEWEST_OF_A_CLASS:
        return figures
    # In whole numbers, so that a tie is no gain.
    gains_more = unique[False] * scored[True] > unique[True] * scored[False]
    advice = _advise(figures, gains_more=gains_more)
    return replace(figures, advice=Advice.FROZEN if is_frozen and advice == Advice.REMOVE else advice)


def joint_catches(rows: Sequence[Row], rule: Rule) -> list[JointCatch]:
    """Most catches first."""
    caught = Counter(
        row.failed & rule.items for row in rows if not (row.good or row.barred) and rule.accepts(row) is False
    )

    def passes(failed: frozenset[str], removed: Collection[str]) -> bool:
        return bool(rule.accepts(Row(False, None, failed.difference(removed))))

    spare = rule.items - {item for failed in caught for item in failed if passes(failed, [item])}
    groups = {failed & spare for failed in caught if passes(failed, spare)}
    found = [
        JointCatch(sorted(group), sum(count for failed, count in caught.items() if passes(failed, group)))
        for group in groups
        if not any(other < group for other in groups)
    ]
    return sorted(found, key=lambda one: (-one.catches, one.items))


def _fails_bad_more_often(rows: Sequence[Row], item: str) -> float | None:
    """Fisher's exact test, one-sided. None without answers of both classes."""
    table = Counter((row.good, item in row.failed) for row in rows)
    bad, good = (table[is_good, True] + table[is_good, False] for is_good in (False, True))
    if not (bad and good):
        return None
    # It takes most of a second to load.
    from scipy.stats import hypergeom

    return float(
        hypergeom.sf(table[False, True] - 1, bad + good, bad, table[False, True] + table[True, True])
    )


def _advise(figures: ItemFigures, *, gains_more: bool) -> Advice:
    beats_chance = figures.p_value is not None and figures.p_value <= RISK
    if not (figures.fails_bad.count or figures.fails_good.count):
        return Advice.UNTESTED
    if beats_chance and gains_more:
        return Advice.KEEP
    if not figures.fails_good.count:
        return Advice.HARMLESS
    if figures.false_fails and not figures.unique_catches:
        return Advice.REMOVE
    if beats_chance:
        return Advice.COSTLY if figures.unique_false_fails else Advice.HARMLESS
    return Advice.NOT_SHOWN
