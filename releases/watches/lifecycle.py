"""Adding a watch, changing its settings, and starting it afresh."""

import math
import re
import secrets
from dataclasses import asdict, dataclass, replace

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict, Refused
from common.free_text import check_note, check_reason
from common.text import quoted
from judging.models import Connection, JudgeVersion
from labeling.models import CaseSet, Participant, Project
from labeling.projects.event_log import record_event
from labeling.projects.members import hold_as_owner
from releases.manifest_in_force import latest_manifest
from releases.models import Alarm, Watch, WatchStart
from releases.review.audits import check_audit_size, usual_audit_size
from releases.watches.alarm import check_alarms
from releases.watches.audits import audits_due
from reports.manifests.staleness import staleness_of
from reports.models import Manifest

USUAL_AUDIT = 30
USUAL_CAP = 10.0
USUAL_REVIEWS = 20
MAX_REVIEWS = 1_000
MAX_LIMIT = 0.5
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


@dataclass(frozen=True)
class Settings:
    """See `Watch`. What is None stays as it is, or else gets its usual value."""

    name: str | None = None
    sample: float | None = None
    audit: int | None = None
    daily_cap: float | None = None
    reviews: int | None = None

    def given(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def find_watch(project: Project, name: str) -> Watch:
    stored_as = name.lower()
    watch = project.watches.filter(name=stored_as).first() if _NAME.fullmatch(stored_as) else None
    if watch is None:
        raise Refused(_("The project has no watch %(watch)s.") % {"watch": quoted(name)}, "no_such_watch")
    return watch


def starts_in_force(project: Project) -> QuerySet[WatchStart]:
    """One for each watch, with its judge and its alarm."""
    starts = WatchStart.objects.filter(project=project)
    latest = starts.values("watch").annotate(latest=Max("pk")).values("latest")
    related = ("project", "watch", "alarm", "manifest__exam__version")
    return starts.filter(pk__in=latest).select_related(*related).order_by("watch__name")


def usual_settings(project: Project) -> Settings:
    audit = USUAL_AUDIT if usual_audit_size(project) else 0
    return Settings(name="", sample=1, audit=audit, daily_cap=USUAL_CAP, reviews=USUAL_REVIEWS)


def has_prices(version: JudgeVersion) -> bool:
    """Whether Jurat can see what this judge spends, and so hold it to a cap."""
    called = [one.definition for one in version.speakers if one.kind.is_called and one.definition.model]
    prices = dict(Connection.objects.values_list("name", "prices"))
    return bool(called) and all(one.model in prices.get(str(one.connection), {}) for one in called)


@transaction.atomic
def add_watch(
    *, version: JudgeVersion, limit: float, settings: Settings, actor: Participant | None = None
) -> Watch:
    project = version.project
    hold_as_owner(project, actor)
    manifest = _manifest_of(version)
    if reasons := staleness_of(manifest.exam):
        raise Refused(
            " ".join([_("The manifest of %(judge)s is stale.") % {"judge": version}, *reasons]), "stale"
        )
    _check_limit(limit)
    watch = Watch(project=project, seed=secrets.randbelow(10**9))
    _apply(watch, version, replace(usual_settings(project), **settings.given()))  # type: ignore[arg-type]
    if settings.daily_cap not in (None, USUAL_CAP):
        _check_cap_holds(version)
    _start(watch, manifest, limit, "", actor)
    record_event(project, "watch.added", actor=actor, watch=watch.name, judge=str(version))
    return watch


@transaction.atomic
def change_watch(*, watch: Watch, settings: Settings, actor: Participant | None = None) -> None:
    """None of these can make the judge look better, so the alarm counts on."""
    hold_as_owner(watch.project, actor)
    watch.hold()
    changes = {name: value for name, value in settings.given().items() if value != getattr(watch, name)}
    if not changes:
        return
    if "daily_cap" in changes:
        _check_cap_holds(watch.start.version)
    # A watch that audited none begins as a new one does.
    due = audits_due(watch) if watch.audit else settings.audit or 0
    watch.audits_due, watch.audits_due_at = due, timezone.now()
    record_event(watch.project, "watch.changed", actor=actor, watch=watch.name, **changes)
    _apply(watch, watch.start.version, Settings(**changes))  # type: ignore[arg-type]


def restart_watch(
    *,
    watch: Watch,
    version: JudgeVersion | None = None,
    limit: float | None = None,
    reason: str = "",
    actor: Participant | None = None,
) -> WatchStart:
    """This ends its alarm. The manifest that the alarm made stale stays so, and open audits still count."""
    check_alarms(watch)
    with transaction.atomic():
        hold_as_owner(watch.project, actor)
        watch.hold()
        before = watch.start
        manifest = _manifest_of(version) if version else before.manifest
        limit = before.limit if limit is None else limit
        _check_limit(limit)
        _check_runnable(manifest.exam.version, watch.sample)
        check_note(reason)
        if limit != before.limit or not _is_newly_frozen(manifest, before):
            check_reason(reason)
        start = _start(watch, manifest, limit, reason.strip(), actor)
        record_event(
            watch.project, "watch.restarted", actor=actor, watch=watch.name, judge=str(start.version)
        )
    return start


def _is_newly_frozen(manifest: Manifest, before: WatchStart) -> bool:
    """An older judge has not been examined on what was learned since."""
    alarm = Alarm.objects.filter(start=before).first()
    is_later = manifest.created_at > (alarm or before.manifest).created_at
    return is_later and not staleness_of(manifest.exam)


def _start(
    watch: Watch, manifest: Manifest, limit: float, reason: str, actor: Participant | None
) -> WatchStart:
    # A week's audits may be drawn at once, so that there is soon something to go by.
    watch.audits_due, watch.audits_due_at, watch.trouble = watch.audit, timezone.now(), ""
    watch.save()
    watch.__dict__.pop("start", None)
    return WatchStart.objects.create(
        project=watch.project,
        watch=watch,
        manifest=manifest,
        limit=limit,
        case_set=CaseSet.objects.create(project=watch.project),
        author=actor,
        reason=reason,
    )


def _apply(watch: Watch, version: JudgeVersion, settings: Settings) -> None:
    if settings.name is not None:
        settings = replace(settings, name=settings.name.strip().lower())
        _check_name(watch, str(settings.name))
    if settings.sample is not None:
        if not 0 <= settings.sample <= 1:
            raise Refused(_("The sample is a share from 0 to 1, such as 0.1 for 10%."), "bad_sample")
        _check_runnable(version, settings.sample)
    if settings.audit is not None:
        check_audit_size(watch.project, settings.audit)
    if settings.daily_cap is not None and not 0 < settings.daily_cap < math.inf:
        raise Refused(_("The spending cap must be a number above zero."), "bad_cap")
    if settings.reviews is not None and not 0 <= settings.reviews <= MAX_REVIEWS:
        raise Refused(
            _("Between 0 and %(limit)d cases may wait for the reviewers.") % {"limit": MAX_REVIEWS},
            "bad_size",
        )
    for name, value in settings.given().items():
        setattr(watch, name, value)
    watch.save()


def _check_name(watch: Watch, name: str) -> None:
    if not _NAME.fullmatch(name):
        cause = _("A watch's name goes into addresses, so it has up to 64 Latin letters, digits, - and _.")
        raise Refused(cause, "bad_name")
    if watch.project.watches.filter(name=name).exclude(pk=watch.pk).exists():
        raise Conflict(
            _("The project already has a watch %(watch)s.") % {"watch": quoted(name)}, "name_taken"
        )


def _check_limit(limit: float) -> None:
    if not 0.0001 <= limit <= MAX_LIMIT:
        raise Refused(
            _("The limit on the escape rate is a share from 0.0001 to 0.5, such as 0.05 for 5%."), "bad_limit"
        )


def _check_runnable(version: JudgeVersion, sample: float) -> None:
    if sample and version.kind.is_imported:
        cause = _("The verdicts of %(judge)s are imported, so Jurat cannot have it read the traffic.")
        raise Refused(cause % {"judge": version}, "cannot_run")


def _check_cap_holds(version: JudgeVersion) -> None:
    if not has_prices(version):
        cause = _("A spending cap needs a model whose price the operator has set, and %(judge)s has none.")
        raise Refused(cause % {"judge": version}, "no_price")


def _manifest_of(version: JudgeVersion) -> Manifest:
    if (manifest := latest_manifest(version)) is None:
        raise Refused(
            _("%(judge)s is not frozen. A watch needs a judge that has passed its exam.")
            % {"judge": version},
            "not_frozen",
        )
    return manifest
