"""Many versions' results on many cases, for totals. Cases whose verdicts decide alike share one result."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from math import isnan
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet

from common.db.raw_reads import instances, raw_chunks
from judging.models import JudgeVersion, Verdict
from judging.verdicts.pair_order import orders_for
from judging.verdicts.results import (
    NO_RESULT,
    Result,
    draws_orders,
    ids_to_draw_orders,
    over_repeats,
    score_cuts,
    together_in,
)
from labeling.models import Case
from stats.patterns import Counts, Flags, alike, firsts
from stats.rates import Floats

_DECIDING = ("order", "repeat", "fault", "deferred", "stated", "answers", "failed_checks")


@dataclass(frozen=True, eq=False)
class Outline:
    """Each case has the one of `results` that its number names. Those hold only what decides.

    `costs` and `scores` are each case's own, and NaN where it has none. Of a pair, the score is the lower.
    """

    results: Sequence[Result]
    numbers: Counts
    costs: Floats
    scores: Floats

    @property
    def says(self) -> Counts:
        return np.array([result.says for result in self.results], dtype=np.int64)[self.numbers]

    def where(self, holds: Callable[[Result], object]) -> Flags:
        return np.array([bool(holds(result)) for result in self.results], dtype=np.bool_)[self.numbers]

    def mean_cost(self, among: Flags) -> float | None:
        known = self.costs[among & ~np.isnan(self.costs)]
        return fmean(known.tolist()) if len(known) else None


class _Stored(NamedTuple):
    """Verdicts, oldest first: the position of each one's case, and the number of what decides it."""

    positions: Counts
    kinds: Counts
    is_called: Flags
    costs: Floats
    scores: Floats


def outlines_of(
    versions: Sequence[JudgeVersion], cases: QuerySet[Case], keys: Sequence[int]
) -> Iterator[Outline]:
    """For versions of one project, in as many queries as for one. `keys` are cases', ascending."""
    if not versions:
        return
    speakers = [one for version in versions for one in version.speakers]
    families = {one.family for one in speakers}
    named = JudgeVersion.with_trials.filter(
        project=versions[0].project_id, name__in={one.name for one in speakers}
    )
    family_of = {
        one.pk: one.family for one in named.defer("source", "stored_prompts") if one.family in families
    }
    verdicts = Verdict.objects.filter(version__in=family_of, probe="", case__in=cases)
    speaker_keys, stored, kinds = _read(verdicts, np.array(keys, dtype=np.int64))
    ids = ids_to_draw_orders(speakers, cases)

    def outline_of(one: JudgeVersion) -> Outline:
        own = np.isin(speaker_keys, [pk for pk, family in family_of.items() if family == one.family])
        case_ids = [ids.get(key) for key in keys] if draws_orders(one) else [None] * len(keys)
        return _of_speaker(one, _Stored._make(column[own] for column in stored), kinds, case_ids)

    for version in versions:
        each = list(map(outline_of, version.speakers))
        yield _of_panel(version, each) if version.members else each[0]


def _read(verdicts: QuerySet[Verdict], keys: Counts) -> tuple[Counts, _Stored, list[tuple[Any, ...]]]:
    """Each verdict's version, the verdicts, and the values of each kind."""
    numbers: dict[tuple[Any, ...], int] = defaultdict(count().__next__)
    flags = [ExpressionWrapper(one, BooleanField()) for one in (Q(call__isnull=False), ~Q(exchange_ids=[]))]
    rows = verdicts.values_list("pk", "version", "case", *flags, "cost", "score", *_DECIDING)
    parts = [np.empty((8, 0))]
    for chunk in raw_chunks(rows):
        columns = list(zip(*chunk, strict=True))
        kinds = list(map(numbers.__getitem__, zip(*columns[7:], strict=True)))
        parts.append(np.array([*columns[:7], kinds], dtype=np.float64))
    table = np.concatenate(parts, axis=1)
    parts.clear()
    # Here, sorting takes a fraction of the database's time.
    wanted = np.flatnonzero(np.isin(table[2].astype(np.int64), keys))
    _pks, versions, cases, is_called, is_paid, costs, scores, kind = table[
        :, wanted[np.argsort(table[0, wanted])]
    ]
    stored = _Stored(
        np.searchsorted(keys, cases.astype(np.int64)),
        kind.astype(np.int64),
        is_called == 1,
        np.where(is_paid == 1, costs, np.nan),
        scores,
    )
    loads = cache(json.loads)
    return (
        versions.astype(np.int64),
        stored,
        [(*plain, loads(answers), loads(checks)) for *plain, answers, checks in numbers],
    )


def _of_speaker(
    version: JudgeVersion, stored: _Stored, kinds: Sequence[tuple[Any, ...]], case_ids: Sequence[str | None]
) -> Outline:
    """`case_ids` has the id of each case for which orders are drawn."""
    size = len(case_ids)
    if not len(stored.positions):
        return Outline([NO_RESULT], np.zeros(size, np.int64), np.full(size, np.nan), np.full(size, np.nan))
    table = _by_case(stored.positions, size)
    cuts = score_cuts(version)
    zones = 1 + np.searchsorted(cuts, stored.scores, "left") + np.searchsorted(cuts, stored.scores, "right")
    deciding = 1 + alike(stored.kinds, np.where(np.isnan(stored.scores), 0, zones))
    orders: list[Sequence[str]] = [()] * size
    if draws_orders(version):
        # Verdicts from a file have the orders that they came with, whatever the judge file would draw.
        for position in np.flatnonzero((table[:, 0] >= 0) & stored.is_called[table[:, 0]]).tolist():
            orders[position] = orders_for(version, case_ids[position] or "")
    numbers = alike(np.fromiter(map(len, orders), np.int64), *np.where(table >= 0, deciding[table], 0).T)

    results, counted = [], []
    for position in firsts(numbers).tolist():
        rows = [row for row in table[position].tolist() if row >= 0]
        values = (
            (*kinds[stored.kinds[row]], None if isnan(score := stored.scores.item(row)) else score)
            for row in rows
        )
        verdicts = list(instances(Verdict, (*_DECIDING, "score"), values))
        results.append(over_repeats(version, verdicts, orders[position]) if verdicts else NO_RESULT)
        taken = set(map(id, results[-1].verdicts))
        counted.append(
            [id(verdict) in taken for verdict in verdicts] + [False] * (table.shape[1] - len(rows))
        )
    counts = np.array(counted, dtype=np.bool_)[numbers]
    lowest = np.where(counts, stored.scores[table], np.inf).min(axis=1)
    costs = _total(np.where(counts, stored.costs[table], np.nan))
    return Outline(results, numbers, costs, np.where(counts.any(axis=1), lowest, np.nan))


def _by_case(positions: Counts, size: int) -> Counts:
    """A row for each case, with the indexes of its verdicts in their order, and then -1."""
    order = np.argsort(positions, kind="stable")
    sorted_positions = positions[order]
    places = np.arange(len(order)) - firsts(sorted_positions)[sorted_positions]
    table = np.full((size, places.max() + 1), -1)
    table[sorted_positions, places] = order
    return table


def _of_panel(panel: JudgeVersion, members: Sequence[Outline]) -> Outline:
    numbers = alike(*(member.numbers for member in members))
    results = []
    for position in firsts(numbers).tolist():
        own = [member.results[member.numbers[position]] for member in members]
        results.append(NO_RESULT if all(one is NO_RESULT for one in own) else together_in(panel, own))
    taken = np.array([len(result.members) for result in results], dtype=np.int64)[numbers]
    costs = [np.where(place < taken, member.costs, np.nan) for place, member in enumerate(members)]
    return Outline(results, numbers, _total(np.column_stack(costs)), np.full(len(numbers), np.nan))


def _total(costs: Floats) -> Floats:
    """Of each row. A panel's function has no cost, beside a model that has."""
    return np.where(np.isnan(costs).all(axis=1), np.nan, np.nansum(costs, axis=1))
