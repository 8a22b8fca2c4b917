"""Sounding a watch's alarm, and what that means for its judge's manifest."""

from django.db.models import Max
from django.urls import reverse_lazy
from django.utils.translation import ngettext

from accounts.webhooks.announcing import announce
from judging.models import Verdict
from labeling.models import Project
from labeling.projects.backlog import between_changes
from releases.models import Alarm, Watch, WatchStart
from releases.watches.audits import audited_in
from reports.manifests.staleness import Contradiction
from stats.watches import alarm_point, rise_point


def check_alarms(watch: Watch) -> None:
    """Of earlier starts too, or a restart could get ahead of audits that are about to sound it."""
    for start in watch.starts.filter(alarm=None).select_related("manifest__exam__version__rubric_version"):
        accepted = [one for one in audited_in(start) if one.is_accepted]
        # One that is not settled counts as good, which can only delay the alarm.
        is_bad = [one.has_escaped for one in accepted]
        if sounded := alarm_point(is_bad, start.limit):
            since = accepted[rise_point(is_bad[:sounded], start.limit) :]
            audited = sum(one.is_good is not None for one in since)
            with between_changes(start.project):
                _sound(start, audited=audited, bad=sum(one.has_escaped for one in since))


def contradictions_by_alarms(project: Project) -> list[Contradiction]:
    """A restart takes none back: only a new exam, on verdicts from after the alarm, can answer it."""
    alarms = project.alarms.select_related("start__watch", "start__manifest__exam__version").order_by("pk")
    return [Contradiction(None, one.start.version, one.last_verdict, [_finding(one)]) for one in alarms]


def _finding(alarm: Alarm) -> str:
    text = ngettext(
        "The alarm of the watch %(watch)s has sounded: people rejected %(bad)d of the last %(count)d "
        "audited answer that this judge accepted.",
        "The alarm of the watch %(watch)s has sounded: people rejected %(bad)d of the last %(count)d "
        "audited answers that this judge accepted.",
        alarm.audited,
    )
    return text % {"watch": alarm.start.name, "bad": alarm.bad, "count": alarm.audited}


def _sound(start: WatchStart, *, audited: int, bad: int) -> None:
    start.project.hold()
    if Alarm.objects.filter(start=start).exists():
        return
    last_verdict = Verdict.objects.aggregate(last=Max("pk", default=0))["last"]
    counts = {"audited": audited, "bad": bad}
    alarm = Alarm.objects.create(project=start.project, start=start, last_verdict=last_verdict, **counts)
    announce(
        start.project,
        "watch.alarm",
        key=str(alarm.pk),
        path=reverse_lazy("releases:watch", args=[start.project.slug, start.name]),
        watch=start.name,
        judge=str(start.version),
        limit=start.limit,
        **counts,
    )
