"""Many versions' results on many cases, for totals. Cases whose verdicts decide alike share one result."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count, zip_longest
from math import isnan
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet, TextField
from django.db.models.functions import Cast, JSONArray

from common.db.raw_reads import decoded, instances, raw_chunks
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

_PLAIN = ("order", "repeat", "fault", "model")
_FLAGS = ("deferred", "stated")
_JSON = ("answers", "failed_checks", "wrong_steps")
_IS_PAID = ~Q(exchange_ids=[])
# What differs from each verdict to the next, and so is no part of an outline.
HAS_DETAILS = _IS_PAID | ~Q(evidence={})


@dataclass(frozen=True, eq=False)
class Outline:
    """Each case has the one of `results` that its number names. Those hold only what many verdicts share.

    `costs` and `scores` are each case's own, and NaN where it has none. Of a pair, the score is the worse.
    `detailed` has a row for each case: the key of each of its result's verdicts that has details, or else -1.
    """

    results: Sequence[Result]
    numbers: Counts
    costs: Floats
    scores: Floats
    detailed: Counts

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
    detailed: Counts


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
    flags = [ExpressionWrapper(one, BooleanField()) for one in (Q(call__isnull=False), _IS_PAID, HAS_DETAILS)]
    # One text is fetched and looked up far sooner than its dozen parts.
    shared = JSONArray("version", *flags, *_PLAIN, *_FLAGS, *(Cast(name, TextField()) for name in _JSON))
    numbers: dict[str, int] = defaultdict(count().__next__)
    parts = [np.empty((5, 0))]
    for chunk in raw_chunks(verdicts.values_list("pk", "case", "cost", "score", shared)):
        *own, texts = zip(*chunk, strict=True)
        parts.append(np.array([*own, list(map(numbers.__getitem__, texts))], dtype=np.float64))
    table = np.concatenate(parts, axis=1)
    parts.clear()
    # Here, sorting takes a fraction of the database's time.
    wanted = np.flatnonzero(np.isin(table[1].astype(np.int64), keys))
    pks, cases, costs, scores, kind = table[:, wanted[np.argsort(table[0, wanted], kind="stable")]]
    rows, kinds = decoded(list(numbers)), kind.astype(np.int64)
    versions, is_called, is_paid, has_details = (
        np.array([row[place] for row in rows], dtype=np.int64)[kinds] for place in range(4)
    )
    stored = _Stored(
        np.searchsorted(keys, cases.astype(np.int64)),
        kinds,
        is_called == 1,
        np.where(is_paid == 1, costs, np.nan),
        scores,
        np.where(has_details == 1, pks, -1).astype(np.int64),
    )
    loads, values = cache(json.loads), []
    for row in rows:
        *plain, deferred, stated = row[4 : -len(_JSON)]
        flagged = bool(deferred), None if stated is None else bool(stated)
        values.append((*plain, *flagged, *map(loads, row[-len(_JSON) :])))
    return versions, stored, values


def _of_speaker(
    version: JudgeVersion, stored: _Stored, kinds: Sequence[tuple[Any, ...]], case_ids: Sequence[str | None]
) -> Outline:
    """`case_ids` has the id of each case for which orders are drawn."""
    size = len(case_ids)
    if not len(stored.positions):
        unknown = np.full(size, np.nan)
        return Outline([NO_RESULT], np.zeros(size, np.int64), unknown, unknown, np.full((size, 1), -1))
    table = _by_case(stored.positions, size)
    cuts = score_cuts(version)
    zones = 1 + np.searchsorted(cuts, stored.scores, "left") + np.searchsorted(cuts, stored.scores, "right")
    deciding = 1 + alike(stored.kinds, np.where(np.isnan(stored.scores), 0, zones))
    orders: dict[int, Sequence[str]] = {}
    if draws_orders(version):
        # Verdicts from a file have the orders that they came with, whatever the judge file would draw.
        for position in np.flatnonzero((table[:, 0] >= 0) & stored.is_called[table[:, 0]]).tolist():
            orders[position] = orders_for(version, case_ids[position] or "")
    expected = np.zeros(size, dtype=np.int64)
    expected[list(orders)] = list(map(len, orders.values()))
    numbers = alike(expected, *np.where(table >= 0, deciding[table], 0).T)

    results, places = [], []
    for position in firsts(numbers).tolist():
        rows = [row for row in table[position].tolist() if row >= 0]
        values = (
            (*kinds[stored.kinds[row]], None if isnan(score := stored.scores.item(row)) else score)
            for row in rows
        )
        verdicts = list(instances(Verdict, (*_PLAIN, *_FLAGS, *_JSON, "score"), values))
        results.append(over_repeats(version, verdicts, orders.get(position, ())) if verdicts else NO_RESULT)
        identities = list(map(id, verdicts))
        places.append([identities.index(id(verdict)) for verdict in results[-1].verdicts])
    # For each case, the places in its row of the table of those verdicts that its result has.
    taken = np.array(list(zip_longest(*places, fillvalue=-1)), dtype=np.int64).T[numbers]
    counts, counted = taken >= 0, np.take_along_axis(table, taken, axis=1)
    sign = -1 if version.definition.lower_is_better else 1
    worst = sign * np.where(counts, sign * stored.scores[counted], np.inf).min(axis=1)
    return Outline(
        results,
        numbers,
        costs=_total(np.where(counts, stored.costs[counted], np.nan)),
        scores=np.where(counts.any(axis=1), worst, np.nan),
        detailed=np.where(counts, stored.detailed[counted], -1),
    )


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
    detailed = [np.where(place < taken[:, None], member.detailed, -1) for place, member in enumerate(members)]
    no_scores = np.full(len(numbers), np.nan)
    return Outline(results, numbers, _total(np.column_stack(costs)), no_scores, np.hstack(detailed))


def _total(costs: Floats) -> Floats:
    """Of each row. A panel's function has no cost, beside a model that has."""
    return np.where(np.isnan(costs).all(axis=1), np.nan, np.nansum(costs, axis=1))
