"""How many cases a watch's judge may read now. A day begins at midnight UTC. Its cap is spread over it."""

import math
from datetime import datetime, timedelta
from statistics import fmean

from django.db.models import QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Refused
from common.language.formats import numeral
from judging.models import JudgeVersion
from judging.runs.lifecycle import connection_of
from judging.verdicts.pair_order import orders_for
from judging.verdicts.results import verdicts_of
from releases.models import Round, Watch, WatchStart
from releases.watches.lifecycle import has_prices

# This holds back a judge whose spending Jurat cannot see, and the growth of the database.
MOST_A_DAY = 50_000
# So much of the day may be used ahead of time.
ADVANCE = timedelta(hours=1)
CASES_FOR_COST = 200


def midnight() -> datetime:
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)


def money_left(watch: Watch) -> float | None:
    """For the whole of today. None if the judge's spending cannot be seen."""
    if not has_prices(watch.start.version):
        return None
    spent = _rounds_today(watch).aggregate(spent=Sum("run__spent", default=0))["spent"]
    return float(watch.daily_cap - spent)


def cases_allowed(watch: Watch) -> int:
    """Raises Refused if the whole day's cap would not pay for one."""
    still_to_come = max(1 - (timezone.now() - midnight() + ADVANCE) / timedelta(days=1), 0)
    taken = _rounds_today(watch).aggregate(cases=Sum("cases", default=0))["cases"]
    allowed: float = MOST_A_DAY * (1 - still_to_come) - taken
    if (left := money_left(watch)) is not None:
        free, cost = left - watch.daily_cap * still_to_come, _usual_cost(watch.start)
        if cost > watch.daily_cap:
            cause = _("A case costs about %(cost)s, and the cap for a day is %(cap)s. Raise the cap.")
            amounts = {"cost": numeral(cost, ".2g"), "cap": numeral(watch.daily_cap, "g")}
            raise Refused(cause % amounts, "cap_too_low")
        if cost or free <= 0:
            allowed = min(allowed, free / cost if cost else 0)
    return max(math.floor(allowed), 0)


def _rounds_today(watch: Watch) -> QuerySet[Round]:
    """A clock that was ahead may have left some in the days to come."""
    began = midnight()
    return Round.objects.filter(start__watch=watch, tried_at__range=(began, began + timedelta(days=1)))


def _usual_cost(start: WatchStart) -> float:
    latest = start.watched.exclude(stage="").order_by("-received_at")[:CASES_FOR_COST]
    return fmean(list(latest.values_list("cost", flat=True)) or [0]) or _cost_at_first(start.version)


def _cost_at_first(version: JudgeVersion) -> float:
    """By the judge's latest verdicts, of which there are its exam's at least, and today's prices."""
    total = 0.0
    for speaker in version.speakers:
        if not (speaker.definition.model and (connection := connection_of(speaker))):
            continue
        latest = verdicts_of(speaker).filter(fault="").order_by("-pk")[:CASES_FOR_COST]
        costs = [
            connection.cost(speaker.definition.model, read, written or 0) if read else paid
            for read, written, paid in latest.values_list("input_tokens", "output_tokens", "cost")
        ]
        total += fmean(cost or 0 for cost in costs or [0]) * len(orders_for(speaker, ""))
    return total
