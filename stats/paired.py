"""Whether two judges differ on the same cases by more than chance."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class PairedTest:
    """`p_value` is two-sided, and `p_gain` is one-sided, for gains. Both are None without cases."""

    gains: int
    losses: int
    n: int
    p_value: float | None
    p_gain: float | None


def sign_flip(changes: Iterable[tuple[int, Hashable]]) -> PairedTest:
    """The exact sign-flip test of the groups' sums of +1, 0 and -1. For single cases it is McNemar's."""
    tally: Counter[int] = Counter()
    sums: Counter[Hashable] = Counter()
    for change, group in changes:
        tally[change] += 1
        sums[group] += change
    if not tally:
        return PairedTest(gains=0, losses=0, n=0, p_value=None, p_gain=None)

    chances = _chances_of_gained_totals(abs(net) for net in sums.values() if net)
    gained = sum(net for net in sums.values() if net > 0)
    p_gain = min(1.0, float(chances[gained:].sum()))
    p_loss = float(chances[: gained + 1].sum())
    p_value = 1.0 if tally[1] == tally[-1] else min(1.0, 2 * min(p_gain, p_loss))
    return PairedTest(gains=tally[1], losses=tally[-1], n=tally.total(), p_value=p_value, p_gain=p_gain)


def _chances_of_gained_totals(sizes: Iterable[int]) -> NDArray[np.float64]:
    """The chance of each total from 0, when a fair coin decides whether each size is added."""
    from scipy.stats import binom

    chances = np.ones(1)
    for size, count in sorted(Counter(sizes).items()):
        heads = binom.pmf(np.arange(count + 1), count, 0.5)
        # Sums of products keep a tiny p exact, where a Fourier transform would bury it in rounding.
        # Far tails underflow to nothing, and skipping them keeps this fast.
        start, body = int(np.flatnonzero(chances)[0]), np.trim_zeros(chances)
        chances = np.zeros(len(chances) + size * count)
        for added in np.flatnonzero(heads):
            offset = start + added * size
            chances[offset : offset + len(body)] += heads[added] * body
    return chances
