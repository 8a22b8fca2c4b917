"""Whether a watch's judge is still fine, as one object that the page, the API and the command all show."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import pairwise
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone
from django.utils.translation import gettext as _

from common.language.retelling import retold
from judging.models import Run
from labeling.models import Case
from releases.models import Alarm, Watch, WatchStart
from releases.watches.alarm import check_alarms
from releases.watches.audits import waiting_audits
from releases.watches.figures import Figures, figures_of
from releases.watches.lifecycle import has_prices
from releases.watches.rounds import is_stalled, latest_round
from releases.watches.traces import TraceCounts, trace_counts
from reports.canaries.checks import CanaryState, canary_state
from reports.manifests.staleness import staleness_of
from stats.canaries import Health


class State(StrEnum):
    """The first that holds."""

    ALARM = "alarm"
    STALE = "stale"
    PAUSED = "paused"
    STOPPED = "stopped"
    NO_TRAFFIC = "no_traffic"
    UNSCORED = "unscored"
    OVER = "over_limit"
    TOO_FEW = "too_few_audits"
    UNCHECKED = "canaries_unsure"
    FINE = "fine"


@dataclass(frozen=True)
class Sounding:
    """People had rejected `bad` of the last `audited` answers that the judge accepted."""

    at: datetime
    audited: int
    bad: int


@dataclass(frozen=True)
class WatchReport:
    """The counts are of the watch's whole life. `daily_cap` is None where spending cannot be seen."""

    name: str
    judge: str
    state: State
    alarm: Sounding | None
    received: int
    judged: int
    audited: int
    audits_waiting: int
    last_received_at: datetime | None
    started_at: datetime
    escape_limit: float
    sample: float
    audit: int
    daily_cap: float | None
    reviews: int
    stale: list[str]
    trouble: str
    canaries: CanaryState | None
    figures: Figures
    traces: TraceCounts

    def as_dict(self) -> dict[str, Any]:
        return dict(json.loads(json.dumps(asdict(self), cls=DjangoJSONEncoder)))


def watch_report(watch: Watch, *, with_trouble: bool) -> WatchReport:
    """An endpoint's message may quote a case, or name the endpoint, so `trouble` is for owners."""
    check_alarms(watch)
    start, trouble = watch.start, _trouble_of(watch)
    alarm, figures = alarm_of(watch), figures_of(start)
    stale, canaries = staleness_of(start.manifest.exam), canary_state(start.manifest)
    obstacles = {
        State.ALARM: alarm,
        State.STALE: stale,
        State.PAUSED: not watch.sample,
        State.STOPPED: trouble,
        State.NO_TRAFFIC: _is_silent(watch, figures),
        **_obstacles_in(figures, start),
        State.UNCHECKED: canaries and canaries.outcome == Health.UNSURE,
    }
    return WatchReport(
        name=watch.name,
        judge=str(start.version),
        state=next((state for state, holds in obstacles.items() if holds), State.FINE),
        alarm=Sounding(alarm.created_at, alarm.audited, alarm.bad) if alarm else None,
        received=watch.received,
        judged=watch.watched.exclude(stage="").count(),
        audited=watch.cases.filter(status__in=[Case.Status.SETTLED, Case.Status.EXCLUDED]).count(),
        audits_waiting=waiting_audits(watch).count(),
        last_received_at=watch.received_at,
        started_at=start.created_at,
        escape_limit=start.limit,
        sample=watch.sample,
        audit=watch.audit,
        daily_cap=watch.daily_cap if has_prices(start.version) else None,
        reviews=watch.reviews,
        stale=stale,
        trouble=trouble if with_trouble else "",
        canaries=canaries,
        figures=figures,
        traces=trace_counts(watch, with_cause=with_trouble),
    )


def alarm_of(watch: Watch) -> Alarm | None:
    return Alarm.objects.filter(start=watch.start).first()


def _is_silent(watch: Watch, figures: Figures) -> bool:
    """For twice its longest gap so far, since some teams send their traffic once a week."""
    gaps = [later.day - earlier.day for earlier, later in pairwise(figures.days)]
    usual = max(gaps, default=timedelta(days=1))
    return not watch.received or bool(watch.received_at and timezone.now() - watch.received_at > 2 * usual)


def _obstacles_in(figures: Figures, start: WatchStart) -> dict[State, bool]:
    """Good weeks long ago must not hide a bad fortnight, or one with no audit."""
    rates, budget = (
        (figures.escape_rate, figures.recent_escape_rate),
        start.version.definition.budgets.unscored,
    )
    return {
        State.UNSCORED: (figures.recent_unscored_rate.lower_bound or 0) > (budget or 0),
        State.OVER: any((rate.value or 0) > start.limit for rate in rates),
        State.TOO_FEW: not figures.recent_escape_rate.n
        or (figures.escape_at_worst.upper_bound or 1) > start.limit,
    }


def _trouble_of(watch: Watch) -> str:
    if cause := retold(watch.trouble) or _why_stopped(watch):
        return cause
    if is_stalled(watch):
        return _("Traffic has waited for over a day. Check that the server runs, with the judge's key.")
    return ""


def _why_stopped(watch: Watch) -> str:
    """Reaching the day's cap is no trouble, unless it is too low for a single call."""
    latest = latest_round(watch)
    if not (latest and latest.start == watch.start and latest.run.state == Run.State.STOPPED):
        return ""
    has_worked = latest.run.spent or (latest.run.spending_cap or 0) < watch.daily_cap
    if latest.run.stop_cause == Run.Stop.SPENDING_CAP and has_worked:
        return ""
    return latest.run.why_stopped or str(latest.run.get_state_display())
