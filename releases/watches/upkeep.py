"""What is done for a watch now and then, whether or not traffic comes."""

from contextlib import suppress
from datetime import timedelta

from django.urls import reverse_lazy
from django.utils import timezone

from accounts.webhooks.announcing import announce
from common.clock import time_left
from common.errors import Refused
from releases.models import Watch
from releases.watches.alarm import check_alarms
from releases.watches.audits import waiting_audits
from reports.canaries.checks import canary_state, check_canaries
from stats.canaries import Health

CANARIES_EVERY = timedelta(days=1)
# A check that was unsure, as when the endpoint was down, is made again sooner.
CANARIES_AGAIN = timedelta(hours=3)


def keep_up(watch: Watch) -> None:
    check_alarms(watch)
    _tell_of_audits(watch)
    if watch.sample:
        _replay_canaries(watch)


def _tell_of_audits(watch: Watch) -> None:
    """Once a week, while any wait."""
    if waiting := waiting_audits(watch).count():
        key = f"watch {watch.pk} in {timezone.now():%G-%V}"
        path = reverse_lazy("labeling:label", args=[watch.project.slug])
        announce(watch.project, "audits.waiting", key=key, path=path, waiting=waiting, watch=watch.name)


def _replay_canaries(watch: Watch) -> None:
    manifest = watch.start.manifest
    if (state := canary_state(manifest)) is None:
        return
    gap = CANARIES_AGAIN if state.outcome == Health.UNSURE else CANARIES_EVERY
    if not (state.checked_at and time_left(state.checked_at + gap, gap)):
        # What keeps the judge from being called is told when its next round cannot begin.
        with suppress(Refused):
            check_canaries(manifest)
