from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

# Small enough for a short transaction, and for SQLite's limit on a query's parameters.
BATCH_SIZE = 500
BATCH_BYTES = 2_000_000


def batches(items: Iterable[T], size: int = BATCH_SIZE) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def light_batches(items: Iterable[T], bytes_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Of items that may be large, so that a batch of them has fewer."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += bytes_of(item)
        if len(batch) == BATCH_SIZE or total >= BATCH_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
