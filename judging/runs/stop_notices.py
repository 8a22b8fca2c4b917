"""Telling people of a run that has stopped by itself."""

from uuid import uuid4

from django.db.models import Exists, OuterRef
from django.urls import reverse_lazy

from accounts.webhooks.announcing import announce
from judging.models import Call, Run


def announce_stop(run: Run) -> None:
    """With its cause, but never its message, which can quote an endpoint's reply."""
    # A member's run stops its panel's, which is told of. A search for a prompt and a watch reach their caps
    # by design, and a check of canaries is told of by whatever asked for it.
    is_watch = run.purpose == Run.Purpose.WATCH
    is_expected = run.stop_cause == Run.Stop.SPENDING_CAP if is_watch else run.purpose in Run.UNLISTED
    if run.parent_id or is_expected:
        return
    project = run.version.project
    announce(
        project,
        "run.stopped",
        # A run that is resumed can stop again.
        key=_outage_of(run) if is_watch else uuid4().hex,
        path=reverse_lazy("judging:run", args=[project.slug, run.pk]),
        judge=str(run.version),
        purpose=run.purpose,
        cause=run.stop_cause,
    )


def _outage_of(run: Run) -> str:
    """A watch tries again every few minutes, with a new run each day. The outage ends when one finishes."""
    case_set = run.calls.values_list("case__case_set", flat=True).first()
    own_calls = Call.objects.filter(run=OuterRef("pk"), case__case_set=case_set)
    finished = run.version.runs.filter(Exists(own_calls), purpose=run.purpose, state=Run.State.FINISHED)
    return f"{case_set} after {finished.order_by('pk').values_list('pk', flat=True).last()}"
