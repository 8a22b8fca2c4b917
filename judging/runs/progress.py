"""How far a run has got."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db.models import Count, Min, Q, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from common.clock import within
from judging.models import Call, Exchange, Fault, Run, Verdict
from judging.runs.claims import LEASE
from labeling.rubrics.definition import UNCERTAIN

# The time left goes by the pace of so many of the latest verdicts, if they are recent.
PACE_VERDICTS = 1_000
PACE_SPAN = timedelta(minutes=2)
# A call that has had no reply for this long is worth telling of, and Resume does not wait for it.
LONG_WAIT = timedelta(seconds=10)


@dataclass(frozen=True)
class Progress:
    """Counts of calls only. Accept and reject stay hidden while cases may still be labelled."""

    total: int
    done: int
    causes: dict[str, int]
    requests: int
    input_tokens: int
    output_tokens: int
    pause_seconds: int
    under_way: int
    minutes_left: int | None
    # Of the call that has waited longest, once that is long.
    waited_seconds: int

    @property
    def failed(self) -> int:
        return sum(self.causes.values())

    @property
    def faults(self) -> dict[str, int]:
        """The causes in words."""
        names = dict(Fault.choices) | {UNCERTAIN: _("The judge said uncertain")}
        return {str(names[cause]): count for cause, count in self.causes.items()}


def progress_of(run: Run) -> Progress:
    return _of_panel(run) if run.version.members else _of_calls(run)


def _of_panel(run: Run) -> Progress:
    """In cases, each member having an equal share. How many were put to a member would tell of the others."""
    own, parts = _of_calls(run), [_of_calls(part) for part in run.parts.order_by("pk")]
    if not parts:
        return own
    latest, members = parts[-1], sum(member.kind.can_run for member in run.version.members)
    share = (len(parts) - 1 + latest.done / max(latest.total, 1)) / members
    counted = () if run.purpose == Run.Purpose.EXAM else parts
    return replace(
        latest,
        total=own.total,
        done=max(own.done, int(own.total * share)),
        causes=dict(sum((Counter(part.causes) for part in counted), Counter())),
        minutes_left=None,
        requests=sum(part.requests for part in counted),
        input_tokens=sum(part.input_tokens for part in counted),
        output_tokens=sum(part.output_tokens for part in counted),
    )


def _of_calls(run: Run) -> Progress:
    calls = run.calls.exclude(state=Call.State.DROPPED)
    pause = run.connection.pause_left.total_seconds() if run.connection else 0
    counts = calls.aggregate(total=Count("pk"), done=Count("pk", filter=Q(state=Call.State.DONE)))
    return Progress(
        **counts,
        under_way=calls_under_way(run),
        minutes_left=_minutes_for(run, counts["total"] - counts["done"]) if run.is_running else None,
        waited_seconds=_longest_wait(run),
        causes=_unscored_by_cause(run),
        **Exchange.objects.filter(call__run=run).aggregate(
            requests=Count("pk"),
            input_tokens=Sum("input_tokens", default=0),
            output_tokens=Sum("output_tokens", default=0),
        ),
        pause_seconds=math.ceil(pause) if run.is_running else 0,
    )


def calls_under_way(run: Run) -> int:
    """A killed worker's calls count until their leases run out."""
    own = Q(run=run) | Q(run__parent=run)
    return Call.objects.filter(own, LEASE.held(), state=Call.State.CLAIMED).count()


def _longest_wait(run: Run) -> int:
    now = timezone.now()
    oldest = (
        run.calls.filter(LEASE.held(), state=Call.State.CLAIMED).aggregate(at=Min("sent_at"))["at"] or now
    )
    return int((now - oldest).total_seconds()) if now - oldest >= LONG_WAIT else 0


def _unscored_by_cause(run: Run) -> dict[str, int]:
    verdicts = Verdict.objects.filter(call__run=run, call__state=Call.State.DONE)
    faults = verdicts.exclude(fault="").values_list("fault").annotate(Count("pk"))
    causes = dict(sorted(faults))
    doubts = verdicts.filter(answers__icontains=UNCERTAIN).values_list("answers").annotate(Count("pk"))
    if uncertain := sum(count for answers, count in doubts if run.version.questions.accepts(answers) is None):
        causes[UNCERTAIN] = uncertain
    return causes


def _minutes_for(run: Run, calls: int) -> int | None:
    """None until there are enough verdicts to tell."""
    now = timezone.now()
    recent = Verdict.objects.filter(within("created_at", PACE_SPAN), call__run=run).order_by("-pk")
    moments = list(recent.values_list("created_at", flat=True)[:PACE_VERDICTS])
    if len(moments) < max(5, 2 * run.concurrency):
        return None
    taken = max(now - min(moments), timedelta())
    return math.ceil(taken / timedelta(minutes=1) * calls / len(moments))
