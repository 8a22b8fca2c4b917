"""The cases behind a watch's figures, newest first."""

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from labeling.cases.metadata import SliceKey, slices_of
from releases.models import Watch, WatchedCase
from releases.report.schema import Stage
from releases.watches.audits import audited_in
from releases.watches.hiding import hidden_in_watch

TITLES = {
    "escaped": _("Bad answers that the judge accepted"),
    "audited": _("Audited"),
    Stage.CRITICAL: _("Critical fails"),
    "not_passed": _("Not passed"),
    Stage.UNSCORED: _("Unscored"),
    "all": _("All"),
}
# A slice is looked for among so many of the latest cases.
CASES_SEARCHED = 5_000


def selected_cases(watch: Watch, selection: str, within: SliceKey | None = None) -> QuerySet[WatchedCase]:
    """Of all its starts."""
    starts = list(watch.starts.select_related("manifest__exam__version__rubric_version"))
    hidden = {pk for start in starts for pk in hidden_in_watch(start)}
    cases = watch.watched.exclude(case__in=hidden).exclude(stage="").order_by("-pk")
    if selection == "escaped":
        cases = cases.filter(
            case__in=[one.case for start in starts for one in audited_in(start) if one.has_escaped]
        )
    elif selection == "audited":
        cases = cases.filter(case__watch_audit__isnull=False)
    elif selection == "not_passed":
        cases = cases.exclude(stage__in=[Stage.ACCEPTED, Stage.UNSCORED])
    elif selection != "all":
        cases = cases.filter(stage=selection)
    if within:
        latest = cases.values_list("pk", "case__metadata")[:CASES_SEARCHED]
        cases = cases.filter(pk__in=[pk for pk, metadata in latest if within in slices_of(metadata)])
    return cases
