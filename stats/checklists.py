"""What each item of a checklist does to good and bad answers."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import comb, fsum
from typing import Self, TypeVar

import numpy as np

from stats.patterns import Counts, Flags, firsts, numbered
from stats.rates import RISK, Rate, rate_among

T = TypeVar("T")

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


@dataclass(frozen=True, eq=False)
class Rows:
    """Many rows. Each is the one of `kinds` that its number names, in a group of its own."""

    kinds: Sequence[Row]
    numbers: Counts
    groups: Counts

    @classmethod
    def of(cls, rows: "Rows | Sequence[Row]") -> "Rows":
        if isinstance(rows, Rows):
            return rows
        numbers = numbered((row.good, row.failed, row.unanswered, row.barred) for row in rows)
        return cls([rows[first] for first in firsts(numbers)], numbers, numbered(row.group for row in rows))

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Row]:
        for kind, group in zip(self.each(lambda kind: kind), self.groups.tolist(), strict=True):
            yield Row(kind.good, group, kind.failed, kind.unanswered, kind.barred)

    def each(self, read: Callable[[Row], T]) -> list[T]:
        """What is read of each row, without regard to its group."""
        return list(map(list(map(read, self.kinds)).__getitem__, self.numbers.tolist()))

    def where(self, holds: Callable[[Row], object]) -> Flags:
        return np.array([bool(holds(kind)) for kind in self.kinds], dtype=np.bool_)[self.numbers]

    def counted(self, among: Flags) -> list[tuple[Row, int]]:
        """The kinds of those rows, with how many there are of each."""
        counts = np.bincount(self.numbers[among]).tolist()
        return [(kind, count) for kind, count in zip(self.kinds, counts, strict=False) if count]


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


def two_rates(rows: Rows | Sequence[Row], rule: Rule) -> TwoRates:
    rows = Rows.of(rows)
    good, (accepted, scored) = rows.where(lambda row: row.good), _verdicts(rows, rule)
    return TwoRates(
        good_passed=rate_among(accepted, scored & good, rows.groups),
        bad_caught=rate_among(~accepted, scored & ~good, rows.groups),
        unscored=int((~scored).sum()),
    )


def predicted_pass_rate(rows: Rows | Sequence[Row], rule: Rule) -> float | None:
    """Of good answers, if each item failed them at its own rate, independently of the others."""
    rows = Rows.of(rows)
    good = rows.counted(rows.where(lambda row: row.good and rule.accepts(row) is not None))
    if not (asked := sum(count for row, count in good if not row.barred)):
        return 0.0 if good else None
    failures: Counter[str] = Counter()
    for row, count in good:
        if not row.barred:
            failures.update(dict.fromkeys(row.failed & rule.items, count))
    # The chance of each number of failures, with no critical one among them.
    chances = np.array([asked / sum(count for _row, count in good)])
    for item in sorted(failures):
        share = failures[item] / asked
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


def item_figures(
    rows: Rows | Sequence[Row], rule: Rule, item: str, *, is_frozen: bool = False
) -> ItemFigures:
    """The item must be one of the rule's. An answer that a check rejects earns it nothing."""
    rows = Rows.of(rows)
    is_good, fails = rows.where(lambda row: row.good), rows.where(lambda row: item in row.failed)
    accepted, is_scored = _verdicts(rows, rule)
    asked = is_scored & ~rows.where(lambda row: row.barred)
    tipped = asked & fails & ~accepted & rows.where(rule.without([item]).accepts)
    unique = {good: int((tipped & (is_good == good)).sum()) for good in (False, True)}
    patterns: Counter[tuple[bool, frozenset[str]]] = Counter()
    for row, count in rows.counted(asked & fails):
        patterns[row.good, row.failed] += count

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
        fails_bad=rate_among(fails, asked & ~is_good, rows.groups),
        fails_good=rate_among(fails, asked & is_good, rows.groups),
        p_value=_fails_bad_more_often(fails[tipped | accepted], is_good[tipped | accepted]),
        advice=Advice.CANNOT_TELL,
    )
    scored = {good: int((is_scored & (is_good == good)).sum()) for good in (False, True)}
    if sum(scored.values()) < FEWEST_CASES or min(scored[True], scored[False]) < FEWEST_OF_A_CLASS:
        return figures
    # In whole numbers, so that a tie is no gain.
    gains_more = unique[False] * scored[True] > unique[True] * scored[False]
    advice = _advise(figures, gains_more=gains_more)
    return replace(figures, advice=Advice.FROZEN if is_frozen and advice == Advice.REMOVE else advice)


def joint_catches(rows: Rows | Sequence[Row], rule: Rule) -> list[JointCatch]:
    """Most catches first."""
    rows = Rows.of(rows)
    is_caught = rows.where(lambda row: not (row.good or row.barred) and rule.accepts(row) is False)
    caught: Counter[frozenset[str]] = Counter()
    for row, count in rows.counted(is_caught):
        caught[row.failed & rule.items] += count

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


def _verdicts(rows: Rows, rule: Rule) -> tuple[Flags, Flags]:
    """Which rows are accepted, and which are scored."""
    verdicts = list(map(rule.accepts, rows.kinds))
    accepted = np.array([bool(verdict) for verdict in verdicts], dtype=np.bool_)
    scored = np.array([verdict is not None for verdict in verdicts], dtype=np.bool_)
    return accepted[rows.numbers], scored[rows.numbers]


def _fails_bad_more_often(fails: Flags, is_good: Flags) -> float | None:
    """Fisher's exact test, one-sided. None without answers of both classes."""
    bad, good = int((~is_good).sum()), int(is_good.sum())
    if not (bad and good):
        return None
    # It takes most of a second to load.
    from scipy.stats import hypergeom

    return float(hypergeom.sf(int(fails[~is_good].sum()) - 1, bad + good, bad, int(fails.sum())))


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
