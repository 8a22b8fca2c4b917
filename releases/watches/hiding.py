"""Which of a watch's verdicts nobody may see yet."""

from labeling.models import Case
from releases.models import WatchStart


def hidden_in_watch(start: WatchStart) -> set[int]:
    """The keys of the cases that wait for the judge, and of those whose text waits for people anywhere.

    No figure counts them either, so no sum or difference of figures can tell their verdicts.
    """
    unsettled = Case.objects.filter(case_set__in=start.project.case_sets.all(), status__in=Case.UNSETTLED)
    asked = start.watched.filter(text_key__in=unsettled.values("text_key"))
    return {
        pk for rows in (asked, start.watched.filter(stage="")) for pk in rows.values_list("case", flat=True)
    }
