"""Intervals from each case's pull on a figure: how far the figure moves for having that case."""

import numpy as np

from stats.rates import Counts, Floats, wilson_interval


def grouped_variance(pull: Floats, groups: Counts) -> float:
    """Summing within groups before squaring counts errors that they share. Groups never narrow it."""
    return max(float(np.square(pull).sum()), float(np.square(np.bincount(groups, weights=pull)).sum()))


def fewest_independent(groups: Counts) -> float:
    """What the cases are worth if every group shares all its errors."""
    sizes = np.bincount(groups)
    return len(groups) ** 2 / int(sizes @ sizes)


def bounded_interval(value: float, variance: float, independent: float) -> tuple[float, float]:
    """For a figure from 0 to 1: Wilson's 95% interval, on as many cases as give a rate this variance.

    A sample may have missed the groups that go wrong, and a perfect one has no variance at all. So the
    figure's distance from the ends and its variance both get what one such group would add.
    """
    unseen = 1 / independent
    return wilson_interval(value, (value * (1 - value) + unseen) / (variance + unseen**2))


def weight_below(values: Floats, weights: Floats) -> Floats:
    """For each case, the weight of the cases with a lower value and half that of those with the same."""
    _, places = np.unique(values, return_inverse=True)
    tied = np.bincount(places, weights=weights)
    below: Floats = (tied.cumsum() - tied / 2)[places]
    return below
