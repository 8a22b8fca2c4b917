"""What a watch's sample and audits say of its traffic. No figure counts a case whose verdict is hidden."""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from django.db.models import Count, DateField, F, QuerySet, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from labeling.cases.metadata import Slicing
from releases.models import WatchedCase, WatchStart
from releases.report.schema import Stage
from releases.watches.audits import WEEK, Audited, audited_in
from releases.watches.hiding import hidden_in_watch
from stats.rates import Rate, grouped_rate
from stats.scales import Estimate
from stats.watches import Tally, have_moved, true_rate

WEEKS_SHOWN = 8
# A slice's last week is set beside so many before it, by at most so many cases of each period.
WEEKS_BEFORE = 4
CASES_SLICED = 4_000


@dataclass(frozen=True)
class Day:
    day: date
    pass_rate: Rate
    cost: float


@dataclass(frozen=True)
class Week:
    """The seven days up to `end`."""

    end: date
    escape_rate: Rate


@dataclass(frozen=True)
class Moved:
    """The judge's pass rate in a slice, in the last week and before."""

    field: str
    value: str
    before: Rate
    now: Rate


@dataclass(frozen=True)
class Figures:
    """Of the last weeks, since the watch was last started. Each rate weighs a case by the traffic behind it.

    `escape_at_worst` takes every audit as bad that is excluded, disputed, hidden with a copy or a week late.
    """

    since: date
    pass_rate: Rate
    true_pass_rate: Estimate
    escape_rate: Rate
    escape_at_worst: Rate
    recent_escape_rate: Rate
    recent_unscored_rate: Rate
    unscored: int
    deferred: int
    withdrawn: int
    cost: float
    days: list[Day]
    weeks: list[Week]
    moved: list[Moved]


def figures_of(start: WatchStart) -> Figures:
    now, hidden = timezone.now(), hidden_in_watch(start)
    since = now - WEEKS_SHOWN * WEEK
    withdrawn = start.cases.filter(is_withdrawn=True)
    shown = start.watched.filter(received_at__gte=since).exclude(case__in=hidden).exclude(stage="")
    # Withdrawing a case that counts against the product must not raise its pass rate.
    counted = shown.exclude(stage=Stage.ACCEPTED, case__in=withdrawn)
    by_day, costs = _sums_by_day(counted)
    stages = _together(by_day.values())
    recent_stages = _together([one for day, one in by_day.items() if day > (now - WEEK).date()])

    drawn = [one for one in audited_in(start) if one.received_at >= since]
    labelled = [one for one in drawn if one.is_good is not None and one.case not in hidden]
    doubtful = [one for one in drawn if _is_doubtful(one, hidden, now)]
    good = {
        verdict: Tally.of((bool(one.is_good), one.weight) for one in labelled if one.is_accepted == verdict)
        for verdict in (True, False)
    }
    return Figures(
        since=min(by_day, default=now.date()),
        pass_rate=_pass_rate(stages),
        true_pass_rate=true_rate(
            passed=_share_of(Stage.ACCEPTED, stages),
            good_if_passed=good[True].rate(),
            good_otherwise=good[False].rate(),
        ),
        escape_rate=_escapes(labelled).rate(),
        escape_at_worst=(_escapes(labelled) + Tally.of((True, one.weight) for one in doubtful)).rate(),
        recent_escape_rate=_escapes([one for one in labelled if one.received_at > now - 2 * WEEK]).rate(),
        recent_unscored_rate=_share_of(Stage.UNSCORED, recent_stages),
        unscored=stages[Stage.UNSCORED].n,
        deferred=stages[Stage.DEFERRED].n,
        withdrawn=withdrawn.count(),
        cost=sum(costs.values()),
        days=[Day(day, _pass_rate(by_day[day]), costs[day]) for day in sorted(by_day)],
        weeks=_weeks(labelled, now),
        moved=_moved(counted.exclude(stage=Stage.UNSCORED), now),
    )


def _is_doubtful(audit: Audited, hidden: Collection[int], now: datetime) -> bool:
    """Bad answers are disputed and put off more than good ones. A hidden verdict must make no difference."""
    if audit.is_waiting:
        return audit.is_disputed or audit.drawn_at < now - WEEK
    return audit.case in hidden or (audit.is_good is None and audit.is_accepted)


def _sums_by_day(cases: QuerySet[WatchedCase]) -> tuple[dict[date, dict[str, Tally]], dict[date, float]]:
    # Both databases cast in UTC. `TruncDate` would call Python for each row on SQLite.
    rows = cases.values_list(Cast("received_at", DateField()), "stage").annotate(
        n=Count("pk"), weights=Sum("weight"), squares=Sum(F("weight") * F("weight")), costs=Sum("cost")
    )
    tallies: dict[date, dict[str, Tally]] = defaultdict(dict)
    costs: dict[date, float] = defaultdict(float)
    for day, stage, n, weight, squares, cost in rows:
        tallies[day][stage] = Tally(n=n, weight=weight, squares=squares)
        costs[day] += cost
    return tallies, costs


def _together(days: Collection[dict[str, Tally]]) -> dict[str, Tally]:
    return {stage: sum((day.get(stage, Tally()) for day in days), Tally()) for stage in Stage}


def _share_of(stage: Stage, stages: dict[str, Tally]) -> Rate:
    own = stages.get(stage, Tally())
    return replace(sum(stages.values(), Tally()), count=own.n, counted=own.weight).rate()


def _pass_rate(stages: dict[str, Tally]) -> Rate:
    """An error is no verdict."""
    return _share_of(Stage.ACCEPTED, {stage: one for stage, one in stages.items() if stage != Stage.UNSCORED})


def _escapes(labelled: Sequence[Audited]) -> Tally:
    return Tally.of((one.has_escaped, one.weight) for one in labelled if one.is_accepted)


def _weeks(labelled: Sequence[Audited], now: datetime) -> list[Week]:
    by_age = defaultdict(list)
    for one in labelled:
        by_age[max((now.date() - one.received_at.date()).days, 0) // 7].append(one)
    weeks = (
        Week(now.date() - age * WEEK, _escapes(by_age[age]).rate()) for age in sorted(by_age, reverse=True)
    )
    return [week for week in weeks if week.escape_rate.n]


def _moved(scored: QuerySet[WatchedCase], now: datetime) -> list[Moved]:
    earlier = scored.filter(received_at__range=(now - (WEEKS_BEFORE + 1) * WEEK, now - WEEK))
    if not (before := _thinned(earlier)):
        return []
    rows = [*before, *_thinned(scored.filter(received_at__gt=now - WEEK))]
    slices = [
        (
            field,
            value,
            [rows[at] for at in members if at < len(before)],
            [rows[at] for at in members if at >= len(before)],
        )
        for field, values in Slicing(row.case.metadata for row in rows).fields.items()
        for value, members in values.items()
    ]
    tallies = [(_passes(then), _passes(since)) for _field, _value, then, since in slices]
    found = [
        Moved(field, value, then.rate(), since.rate())
        for (field, value, *_rows), (then, since), has_moved in zip(
            slices, tallies, have_moved(tallies), strict=True
        )
        if has_moved
    ]
    return sorted(found, key=lambda one: (one.now.value or 0) - (one.before.value or 0))


def _thinned(cases: QuerySet[WatchedCase]) -> list[WatchedCase]:
    keys = list(cases.order_by("pk").values_list("pk", flat=True))
    chosen = random.Random(0).sample(keys, min(len(keys), CASES_SLICED))
    rows = WatchedCase.objects.filter(pk__in=chosen).select_related("case")
    return list(rows.only("stage", "weight", "case__metadata", "case__group_key").order_by("pk"))


def _passes(cases: Sequence[WatchedCase]) -> Tally:
    """Worth less where the cases of a group share their verdicts, as one long conversation's do."""
    passed = [one.stage == Stage.ACCEPTED for one in cases]
    tally = Tally.of(zip(passed, (one.weight for one in cases), strict=True))
    grouped = grouped_rate(zip(passed, (one.case.group_key for one in cases), strict=True))
    return replace(tally, squares=tally.squares * tally.n / (grouped.effective_n or 1))
