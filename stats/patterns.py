"""Very many cases are alike. What is worked out once for each kind is spread over them as an array."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
U = TypeVar("U")
H = TypeVar("H", bound=Hashable)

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


@dataclass(frozen=True, eq=False)
class Shared(Generic[T]):
    """A value for each case: the one of `kinds` that its number names.

    Every kind has a case, and they stand in the order of their first cases.
    """

    kinds: Sequence[T]
    numbers: Counts

    @staticmethod
    def of(objects: Sequence[T]) -> "Shared[T]":
        """Cases share a kind if they have the very same object."""
        return Shared(*distinct(objects))

    @staticmethod
    def of_equal(values: Iterable[H]) -> "Shared[H]":
        known: dict[H, int] = defaultdict(count().__next__)
        numbers = np.fromiter(map(known.__getitem__, values), dtype=np.int64)
        return Shared(list(known), numbers)

    @staticmethod
    def taken(values: Sequence[T], indexes: Counts) -> "Shared[T]":
        """Each case has the value at its index."""
        numbers = numbered(indexes)
        return Shared([values[index] for index in indexes[firsts(numbers)].tolist()], numbers)

    @staticmethod
    def combined(make: Callable[..., T], *columns: "Shared[Any]") -> "Shared[T]":
        """What is made of each case's values in those columns."""
        numbers = numbered(alike(*(column.numbers for column in columns)))
        first = firsts(numbers)
        return Shared(list(map(make, *(column.at(first) for column in columns))), numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[T]:
        return map(self.kinds.__getitem__, self.numbers.tolist())

    def at(self, positions: Counts) -> list[T]:
        return list(map(self.kinds.__getitem__, self.numbers[positions].tolist()))

    def positions_of(self, numbers: Sequence[int]) -> Counts:
        """Of the cases that have any of these kinds."""
        is_wanted = np.zeros(len(self.kinds), dtype=np.bool_)
        is_wanted[numbers] = True
        return np.flatnonzero(is_wanted[self.numbers])

    def among(self, chosen: Flags | Counts) -> "Shared[T]":
        return Shared.taken(self.kinds, self.numbers[chosen])

    def mapped(self, read: Callable[[T], U]) -> "Shared[U]":
        """Kinds that give the very same object become one."""
        kinds, numbers = distinct(list(map(read, self.kinds)))
        return Shared(kinds, numbers[self.numbers])

    def where(self, holds: Callable[[T], object]) -> Flags:
        return np.array([bool(holds(kind)) for kind in self.kinds], dtype=np.bool_)[self.numbers]

    def counts(self) -> list[int]:
        """How many cases each kind has."""
        return list(np.bincount(self.numbers).tolist())

    def tally(self, read: Callable[[T], Iterable[H]]) -> Counter[H]:
        """How many cases give each value."""
        found: Counter[H] = Counter()
        for kind, cases in zip(self.kinds, self.counts(), strict=True):
            for value in read(kind):
                found[value] += cases
        return found
