"""Searching judges, panels and bands for what meets the budgets with the least work for people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from stats.panel_rule import Says, panel_says
from stats.rates import RISK, Counts, Floats, rate_of_cases

LARGEST_PANEL = 3
FOLDS = 5
# A band's two ends are chosen among so many of a judge's scores.
BAND_STEPS = 25
_Z = NormalDist().inv_cdf(1 - RISK)


@dataclass(frozen=True)
class Contender:
    """What one judge `Says` of each case. Where it has `scores`, higher is better, and NaN is none."""

    says: Counts
    scores: Floats | None = None
    cost: float = 0


@dataclass(frozen=True)
class Limits:
    false_accept: float
    false_reject: float
    unscored: float
    deferred: float


@dataclass(frozen=True)
class Combination:
    """`members` are places among the contenders. A `band` counts one's scores: reject below, accept from."""

    members: tuple[int, ...]
    accept: int = 1
    reject: int = 1
    band: tuple[float, float] | None = None

    def says(self, contenders: Sequence[Contender]) -> Counts:
        members = [contenders[place] for place in self.members]
        if self.band is None:
            return _rule(len(members), self.accept, self.reject)[_joint(members)]
        [only] = members
        assert only.scores is not None
        low, high = self.band
        zones = [np.isnan(only.scores), only.scores >= high, only.scores < low]
        return np.select(zones, [only.says, Says.ACCEPT, Says.REJECT], Says.DEFER)


@dataclass(frozen=True)
class Found:
    """`held_out` has what was said of each case by a search that was repeated without its group.

    `frontier` has the lowest false accept rate for each share deferred, within the other two limits.
    """

    best: Combination
    meets: bool
    held_out: Counts
    frontier: list[tuple[float, float]]
    tried: int


def search(contenders: Sequence[Contender], good: NDArray[np.bool_], groups: Counts, limits: Limits) -> Found:
    """`groups` are numbered from 0, in an order that has nothing to do with the verdicts."""
    folds = groups % FOLDS
    # For each combination: fold, then bad or good, then what it says.
    options, tables = zip(*_tallies(contenders, folds * 2 + good), strict=True)
    counts = np.array(tables).reshape(len(options), FOLDS, 2, len(Says))
    effort = np.array(
        [(sum(contenders[one].cost for one in own.members), len(own.members)) for own in options]
    )
    effect, whole = _design_effect(contenders, good, groups), counts.sum(axis=1)

    held_out = np.zeros(len(good), dtype=np.int64)
    for fold in range(FOLDS):
        chosen, _meets = _choose(whole - counts[:, fold], effort, limits, effect)
        held_out[folds == fold] = options[chosen].says(contenders)[folds == fold]
    best, meets = _choose(whole, effort, limits, effect)
    return Found(options[best], meets, held_out, _frontier(whole, limits), len(options))


def _tallies(contenders: Sequence[Contender], cells: Counts) -> Iterator[tuple[Combination, Counts]]:
    """The cases are counted once for each set of members, and its rules only add those counts up."""
    for size in range(1, LARGEST_PANEL + 1):
        patterns = len(Says) ** size
        for places in combinations(
            sorted(range(len(contenders)), key=lambda one: contenders[one].cost), size
        ):
            joint = _joint([contenders[place] for place in places])
            seen = np.bincount(cells * patterns + joint, minlength=2 * FOLDS * patterns).reshape(-1, patterns)
            for accept, reject in product(range(1, size + 1), repeat=2):
                if accept + reject > size:
                    outcomes = np.eye(len(Says), dtype=np.int64)[_rule(size, accept, reject)]
                    yield Combination(places, accept, reject), (seen @ outcomes).ravel()
    for place, contender in enumerate(contenders):
        for band in _bands(contender):
            option = Combination((place,), band=band)
            yield (
                option,
                np.bincount(cells * len(Says) + option.says(contenders), minlength=2 * FOLDS * len(Says)),
            )


def _bands(contender: Contender) -> Iterator[tuple[float, float]]:
    if contender.scores is None or not (scores := contender.scores[~np.isnan(contender.scores)]).size:
        return
    ends = np.unique(np.quantile(scores, np.linspace(0, 1, BAND_STEPS), method="nearest")).tolist()
    yield from ((low, high) for low in ends for high in ends if low <= high)


def _joint(members: Sequence[Contender]) -> Counts:
    """A number for each case that says what every member said."""
    joint = np.zeros_like(members[0].says)
    for member in members:
        joint = joint * len(Says) + member.says
    return joint


@cache
def _rule(size: int, accept: int, reject: int) -> Counts:
    return np.array([panel_says(said, accept=accept, reject=reject) for said in product(Says, repeat=size)])


def _rates(counts: Counts) -> tuple[Floats, Counts]:
    """For each combination, the four rates in the order of `Limits`, and the cases behind each."""
    bad, good = counts[:, 0], counts[:, 1]
    scored_bad, scored_good = (side[:, : Says.UNSCORED].sum(axis=1) for side in (bad, good))
    both = bad + good
    hits = [bad[:, Says.ACCEPT], good[:, Says.REJECT], both[:, Says.UNSCORED], both[:, Says.DEFER]]
    cases = np.stack([scored_bad, scored_good, both.sum(axis=1), scored_bad + scored_good], axis=1)
    # A rate with no case behind it meets no limit.
    return np.where(cases > 0, np.stack(hits, axis=1) / np.maximum(cases, 1), np.inf), cases


def _choose(counts: Counts, effort: Floats, limits: Limits, effect: float) -> tuple[int, bool]:
    """And whether its rates are within the limits.

    One that only just meets them would seldom pass an exam. So it takes the least work among those whose
    bounds are within the limits too, and if there is none, the one whose bounds come nearest.
    """
    rates, cases = _rates(counts)
    most = np.maximum([limits.false_accept, limits.false_reject, limits.unscored, limits.deferred], 1e-12)
    bounds = _upper_bounds(np.minimum(rates, 1), np.maximum(cases, 1) / effect)
    # With nothing deferred or unscored, only more cases could lower those two bounds.
    bounds[:, 2:] = np.where(rates[:, 2:] == 0, 0, bounds[:, 2:])
    strain, is_within = (bounds / most).max(axis=1), (rates / most).max(axis=1) <= 1
    is_safe = is_within & (strain <= 1)
    if is_safe.any():
        order = np.lexsort([strain, effort[:, 1], effort[:, 0], rates[:, 3], ~is_safe])
    else:
        order = np.lexsort([effort[:, 1], effort[:, 0], rates[:, 3], strain, ~is_within])
    return int(order[0]), bool(is_within[order[0]])


def _upper_bounds(rates: Floats, cases: Floats) -> Floats:
    """Wilson's, which is near enough to rank thousands of combinations."""
    spread = _Z * np.sqrt(rates * (1 - rates) / cases + _Z**2 / (4 * cases**2))
    return np.asarray((rates + _Z**2 / (2 * cases) + spread) / (1 + _Z**2 / cases))


def _design_effect(contenders: Sequence[Contender], good: NDArray[np.bool_], groups: Counts) -> float:
    """How much the groups shrink the sample, going by the judges' false accepts."""
    bad_groups = np.unique(groups[~good], return_inverse=True)[1]
    rates = [rate_of_cases(one.says[~good] == Says.ACCEPT, bad_groups) for one in contenders]
    return float(np.median([rate.n / (rate.effective_n or 1) or 1 for rate in rates]))


def _frontier(counts: Counts, limits: Limits) -> list[tuple[float, float]]:
    rates, _cases = _rates(counts)
    usable = rates[(rates[:, 1] <= limits.false_reject) & (rates[:, 2] <= limits.unscored)]
    points: list[tuple[float, float]] = []
    for deferred, false_accept in sorted(usable[:, [3, 0]].tolist()):
        if false_accept < (points[-1][1] if points else np.inf):
            points.append((deferred, false_accept))
    return points
