"""A watch's running audit. A case's chance does not depend on its verdict, so the draw tells nothing."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from labeling.models import Case
from releases.models import Watch, WatchAudit, WatchedCase, WatchStart
from releases.report.schema import Stage
from releases.review.audits import agreed_answers, people_accept
from releases.watches.sampling import waiting_in
from stats.watches import draw_from_groups

WEEK = timedelta(weeks=1)
# Cases that come within this time of each other are one delivery, and share its audits evenly.
DELIVERY = timedelta(minutes=1)
# No more are drawn while so many weeks' audits wait.
WEEKS_OF_BACKLOG = 2


@dataclass(frozen=True)
class Audited:
    """It stands for `weight` cases. `is_good` is None while it waits, or once excluded with no answer."""

    case: int
    drawn_at: datetime
    received_at: datetime
    weight: float
    is_accepted: bool
    is_waiting: bool
    is_disputed: bool
    is_good: bool | None

    @property
    def has_escaped(self) -> bool:
        return self.is_accepted and self.is_good is False


def audits_due(watch: Watch) -> float:
    """They fall due evenly through the week, and at most a week's are saved up."""
    # After a clock is set back, none would fall due until it had caught up.
    weeks = abs(timezone.now() - watch.audits_due_at) / WEEK
    return min(watch.audits_due + watch.audit * weeks, watch.audit)


def waiting_audits(watch: Watch) -> QuerySet[Case]:
    return watch.cases.filter(status__in=Case.UNSETTLED)


def draw_audits(watch: Watch, judged: Sequence[WatchedCase]) -> set[int]:
    """The keys of some of a round's cases, at most one of each group. The watch must be held."""
    start, due = watch.start, audits_due(watch)
    room = min(math.floor(due), WEEKS_OF_BACKLOG * watch.audit - waiting_audits(watch).count())
    if room < 1 or not (groups := _undrawn_groups(start, judged)):
        return set()
    # What is due is shared among about a day's cases, so that a few are drawn now and a few later.
    share = max(due, watch.audit / 7) / _cases_in_a_day(watch, judged)
    dice = random.Random(f"{watch.seed} {judged[0].case.external_id}")
    drawn = [
        WatchAudit(project=watch.project, start=start, case=case, chance=chance)
        for case, chance in draw_from_groups(groups, min(share * len(judged), room), dice)
    ]
    WatchAudit.objects.bulk_create(drawn)
    keys = {one.case_id for one in drawn}
    Case.objects.filter(pk__in=keys).update(
        status=Case.Status.OPEN, votes_needed=watch.project.votes_per_case
    )
    Watch.objects.filter(pk=watch.pk).update(audits_due=due - len(drawn), audits_due_at=timezone.now())
    return keys


def audited_in(start: WatchStart) -> list[Audited]:
    """In the order of the draw. Nothing that is shown may rest on the verdicts of those that wait."""
    columns = ("case__watched__received_at", "case__watched__weight", "case__watched__stage")
    rows = list(
        start.audits.order_by("pk").values_list(
            "case", "created_at", "chance", "case__status", "case__label", *columns
        )
    )
    # Excluding a case does not undo what all its votes say.
    labels = agreed_answers(start.project, [row[0] for row in rows if row[3] == Case.Status.EXCLUDED])
    return [
        Audited(
            case=pk,
            drawn_at=drawn_at,
            received_at=received_at,
            weight=weight / chance,
            is_accepted=stage == Stage.ACCEPTED,
            is_waiting=status in Case.UNSETTLED,
            is_disputed=status == Case.Status.DISPUTED,
            is_good=people_accept(start, answers) if (answers := labels.get(pk, label)) else None,
        )
        for pk, drawn_at, chance, status, label, received_at, weight, stage in rows
    ]


def _undrawn_groups(start: WatchStart, judged: Sequence[WatchedCase]) -> list[list[Case]]:
    """Cases of one group share their errors, and would raise false alarms. So do copies in other groups."""
    groups: dict[str, list[Case]] = defaultdict(list)
    group_of_text: dict[str, str] = {}
    for case in (one.case for one in judged if not one.case.is_withdrawn):
        groups[group_of_text.setdefault(case.text_key, case.group_key)].append(case)
    cases = [one.case for one in judged]
    alike = Q(case__group_key__in={case.group_key for case in cases}) | Q(
        case__text_key__in=list(group_of_text)
    )
    taken = {
        key
        for keys in start.audits.filter(alike).values_list("case__group_key", "case__text_key")
        for key in keys
    }
    return [
        group
        for group in groups.values()
        if taken.isdisjoint(key for case in group for key in (case.group_key, case.text_key))
    ]


def _cases_in_a_day(watch: Watch, judged: Sequence[WatchedCase]) -> int:
    """These, those that still wait, and as many as came in the day before them."""
    came = judged[0].received_at
    earlier = watch.start.watched.filter(received_at__range=(came - timedelta(hours=23), came - DELIVERY))
    return len(judged) + waiting_in(watch).count() + earlier.count()
