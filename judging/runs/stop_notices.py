"""Telling people of a run that has stopped by itself."""

from uuid import uuid4

from django.urls import reverse_lazy

from accounts.webhooks.announcing import announce
from judging.models import Run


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
        # A run that is resumed can stop again. A watch resumes its own every few minutes.
        key=str(run.pk) if is_watch else uuid4().hex,
        path=reverse_lazy("judging:run", args=[project.slug, run.pk]),
        judge=str(run.version),
        purpose=run.purpose,
        cause=run.stop_cause,
    )
