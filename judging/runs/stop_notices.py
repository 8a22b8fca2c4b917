"""Telling people of a run that has stopped by itself."""

from uuid import uuid4

from django.urls import reverse_lazy

from accounts.webhooks.announcing import announce
from judging.models import Run


def announce_stop(run: Run) -> None:
    """With its cause, but never its message, which can quote an endpoint's reply."""
    # A member's run stops its panel's, which is told of. A search for a prompt ends at its cap by design,
    # and a check of canaries is told of by whatever asked for it.
    if run.parent_id or run.purpose in Run.UNLISTED:
        return
    project = run.version.project
    announce(
        project,
        "run.stopped",
        # A run that is resumed can stop again.
        key=uuid4().hex,
        path=reverse_lazy("judging:run", args=[project.slug, run.pk]),
        judge=str(run.version),
        purpose=run.purpose,
        cause=run.stop_cause,
    )
