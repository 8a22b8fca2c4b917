"""Very many cases are alike. What is worked out once for each kind is spread over them as an array."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

Counts = NDArray[np.int64]
Flags = NDArray[np.bool_]


def numbered(groups: Iterable[Hashable]) -> Counts:
    """Each case's group as a number from 0, in the order that the groups first appear.

    An array is taken for a selection of such numbers.
    """
    if not isinstance(groups, np.ndarray):
        numbers: dict[Hashable, int] = defaultdict(count().__next__)
        return np.fromiter(map(numbers.__getitem__, groups), dtype=np.int64)
    first = firsts(groups)[groups]
    renumbered: Counts = np.cumsum(first == np.arange(len(groups)))[first] - 1
    return renumbered


def firsts(numbers: Counts) -> Counts:
    """The position at which each number first appears."""
    found = np.full(numbers.max(initial=-1) + 1, len(numbers))
    np.minimum.at(found, numbers, np.arange(len(numbers)))
    return found


def distinct(objects: Sequence[T]) -> tuple[list[T], Counts]:
    """The objects without repeats of the very same one, and the number of each among those."""
    numbers = numbered(map(id, objects))
    return [objects[position] for position in firsts(numbers).tolist()], numbers


def alike(first: NDArray[Any], *others: NDArray[Any]) -> Counts:
    """A number from 0 for each case, the same where every column is. They hold flags, or numbers from 0."""
    keys = first.astype(np.int64)
    for column in others:
        if keys.max(initial=0) >= 2**31:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * (int(column.max(initial=0)) + 1) + column
    return np.unique(keys, return_inverse=True)[1]
