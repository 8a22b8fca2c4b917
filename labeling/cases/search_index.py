"""The index that spares a search for words the reading of every case.

It has the calibration cases in blocks, by their keys. A block says which of its cases have each term, in one
row for each shard of the terms. Blocks are added in the background. They are never changed, only deleted, and
a search reads the cases that no block has. So the index only ever makes a search quicker.

It is an ordinary table, as the databases' full-text indexes find no part of a word, and keep what is deleted.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from django.db.models import BigIntegerField, QuerySet
from django.db.models.expressions import RawSQL
from numpy.typing import NDArray

from common.batches import batches
from common.db.raw_writes import insert_rows, like
from common.db.sqlite.erase import overwrite_freed_space
from labeling.cases.counts import case_sets_with_at_least
from labeling.cases.words import (
    SEARCHED,
    Terms,
    needed_terms,
    proving_term,
    starts_of_runs,
    terms_in,
    values_of,
    words_in,
)
from labeling.models import Case, Mend, Project, SearchPage
from labeling.projects.backlog import long_change

Keys = NDArray[np.int64]
# The cases whose keys are above the first number, and not above the second.
Span = tuple[int, int]

# Fewer cases are read in no time.
SMALLEST_BLOCK = 500
LARGEST_BLOCK = 2000
# This bounds the memory that a block takes, and the transaction that stores it.
TERMS_IN_A_BLOCK = 1_500_000
SHARD_BITS = 10
# Each costs a row from every block.
MOST_TERMS = 8
# From so many keys on, it is quicker to read every key than to ask for each.
MANY_KEYS = 50_000
CHANGES_OF_TEXT = (Mend.Kind.METADATA, Mend.Kind.ERASURE)

_END = BigIntegerField.MAX_BIGINT
_NO_KEYS: Keys = np.empty(0, np.int64)


@dataclass(frozen=True)
class Leads:
    """Where some words may be. It knows nothing of who may see what, so it only narrows given cases down."""

    certain: Keys
    possible: Keys
    unindexed: list[Span]

    def certain_among(self, cases: QuerySet[Case]) -> list[int]:
        """Those that have the words, and need not be read."""
        if len(self.certain) < MANY_KEYS:
            parts = in_batches(cases, self.certain.tolist())
            return [pk for part in parts for pk in part.values_list("pk", flat=True)]
        keys = np.fromiter(cases.order_by().values_list("pk", flat=True), np.int64)
        return list(_in_both(keys, self.certain).tolist())

    def others_among(self, cases: QuerySet[Case]) -> Iterator[QuerySet[Case]]:
        """Those that must be read."""
        yield from in_batches(cases, self.possible.tolist())
        for after, last in self.unindexed:
            yield cases.order_by().filter(pk__gt=after, pk__lte=last)

    def all_among(self, cases: QuerySet[Case]) -> Iterator[QuerySet[Case]]:
        yield from in_batches(cases, self.certain.tolist())
        yield from self.others_among(cases)


def in_batches(cases: QuerySet[Case], keys: Iterable[int]) -> Iterator[QuerySet[Case]]:
    for batch in batches(keys):
        # Django takes longer to make a parameter of a key than the database takes to find its case.
        yield cases.order_by().filter(pk__in=RawSQL(", ".join(f"{key:d}" for key in batch), ()))


def leads_to(project: Project, typed: str) -> Leads:
    if not (words := set(words_in(typed))):
        return Leads(_NO_KEYS, _NO_KEYS, [(0, _END)])
    needed = sorted({term for word in words for term in needed_terms(word)})[:MOST_TERMS]
    proofs = [proving_term(word) for word in words] if len(words) <= MOST_TERMS else []
    having, indexed = _look_up(project, {*needed, *proofs})
    possible = reduce(_in_both, (having[term] for term in needed))
    certain = reduce(_in_both, (having[term] for term in proofs), possible) if proofs else _NO_KEYS
    return Leads(certain, possible[~np.isin(possible, certain)], _gaps_between(indexed))


def projects_to_index() -> Iterator[Project]:
    large = case_sets_with_at_least(SMALLEST_BLOCK)
    projects = Project.objects.filter(case_sets__in=large, case_sets__is_calibration=True)
    return (project for project in projects.order_by("pk") if _next_block(project)[1])


def index_next_block(project: Project) -> bool:
    """Says whether there was one. The work is done before the transaction, which only stores it."""
    changes = _count_changes(project)
    after, keys = _next_block(project)
    if not keys:
        return False
    pages = _pages_of(SearchPage(case_set=project.calibration_set, after=after), _read_terms(keys))
    with long_change(project):
        project.hold()
        # Meanwhile a text may have been erased, or another worker may have been quicker.
        taken = _blocks(project).filter(after__lt=pages[0].last, last__gt=after)
        if _count_changes(project) == changes and not taken.exists():
            insert_rows(pages)
    return True


def forget_texts(project: Project, case_ids: Collection[int]) -> None:
    """For the transaction that changes them, which holds the project. Their blocks are made again later."""
    keys = np.sort(np.fromiter(case_ids, np.int64))
    for after, last in list(_blocks(project).values_list("after", "last")):
        start, end = np.searchsorted(keys, [after, last], side="right")
        if start < end:
            overwrite_freed_space()
            # Naming the shards lets the database go by its index.
            project.calibration_set.search_pages.filter(shard__in=range(2**SHARD_BITS), after=after).delete()


def _blocks(project: Project) -> QuerySet[SearchPage]:
    return project.calibration_set.search_pages.filter(shard=0)


def _count_changes(project: Project) -> int:
    return project.mends.filter(kind__in=CHANGES_OF_TEXT).count()


def _gaps_between(indexed: Iterable[Span]) -> list[Span]:
    gaps, reached = [], 0
    for after, last in sorted(indexed):
        if after > reached:
            gaps.append((reached, after))
        reached = last
    return [*gaps, (reached, _END)]


def _next_block(project: Project) -> tuple[int, list[int]]:
    """A project has one import at a time, so no case appears later with a key below those that it has now."""
    after, last = _gaps_between(_blocks(project).values_list("after", "last"))[0]
    waiting = project.every_case.filter(pk__gt=after, pk__lte=last).order_by("pk")
    keys = list(waiting.values_list("pk", flat=True)[:LARGEST_BLOCK])
    if last == _END and len(keys) < SMALLEST_BLOCK:
        return after, []
    return after, keys


def _read_terms(keys: list[int]) -> dict[int, Terms]:
    """Of as many of the first cases as a block holds."""
    found, count = {}, 0
    for batch in batches(keys, 100):
        for case in Case.objects.filter(pk__in=batch).order_by("pk").values("pk", *SEARCHED):
            found[case["pk"]] = terms = terms_in(values_of(case))
            count += len(terms)
            if count >= TERMS_IN_A_BLOCK:
                return found
    return found


def _pages_of(block: SearchPage, terms_by_case: dict[int, Terms]) -> list[SearchPage]:
    offsets = np.array([pk - block.after for pk in terms_by_case], np.uint32)
    offsets = offsets.repeat([len(terms) for terms in terms_by_case.values()])
    terms = np.concatenate(list(terms_by_case.values()))
    order = np.argsort(terms, kind="stable")
    terms, offsets = terms[order], offsets[order]
    edges = np.searchsorted(terms, np.arange(1, 2**SHARD_BITS, dtype=np.uint64) << (64 - SHARD_BITS))
    block.last = max(terms_by_case)
    shards = zip(np.split(terms, edges), np.split(offsets, edges), strict=True)
    return [like(block, shard=shard, **_packed(*held)) for shard, held in enumerate(shards)]


def _packed(terms: Terms, offsets: NDArray[np.uint32]) -> dict[str, bytes]:
    if not len(terms):
        return {"terms": b"", "ends": b"", "cases": b""}
    starts = starts_of_runs(terms)
    # The step back to the next term's first case wraps around, and so does the sum that undoes it.
    steps = np.diff(offsets, prepend=np.uint32(0))
    return {
        "terms": terms[starts].astype("<u8").tobytes(),
        "ends": np.append(starts[1:], len(terms)).astype("<u4").tobytes(),
        "cases": zlib.compress(steps.astype("<u4").tobytes(), level=1),
    }


def _look_up(project: Project, terms: Collection[int]) -> tuple[dict[int, Keys], set[Span]]:
    """The cases that have each term, and the blocks that there are. It is one query, so the two agree."""
    sought = defaultdict(list)
    for term in terms:
        sought[term >> (64 - SHARD_BITS)].append(term)
    pages = project.calibration_set.search_pages.filter(shard__in=sought)
    found, indexed = {term: [_NO_KEYS] for term in terms}, set()
    for shard, after, last, *page in pages.values_list("shard", "after", "last", "terms", "ends", "cases"):
        indexed.add((after, last))
        for term in sought[shard]:
            found[term].append(after + _offsets_with(term, *map(bytes, page)))
    return {term: np.concatenate(parts) for term, parts in found.items()}, indexed


def _offsets_with(term: int, packed_terms: bytes, packed_ends: bytes, packed_cases: bytes) -> Keys:
    terms, ends = np.frombuffer(packed_terms, "<u8"), np.frombuffer(packed_ends, "<u4")
    place = int(terms.searchsorted(np.uint64(term)))
    if place == len(terms) or int(terms[place]) != term:
        return _NO_KEYS
    offsets = np.frombuffer(zlib.decompress(packed_cases), "<u4").cumsum(dtype=np.uint32)
    return offsets[ends[place - 1] if place else 0 : ends[place]].astype(np.int64)


def _in_both(keys: Keys, others: Keys) -> Keys:
    return keys[np.isin(keys, others)]
