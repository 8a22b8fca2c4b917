"""Which cases count as one."""

from collections.abc import Iterable

from django.db.models import QuerySet

from labeling.models import Case
from labeling.splits.draw import clusters


class Kin:
    """A case stands for its group and its duplicates, so that a copy under another id is no fresh case."""

    def __init__(self, cases: QuerySet[Case]) -> None:
        rows = list(cases.values_list("external_id", "group_key", "text_key"))
        # A case is the same one after a correction.
        corrected = set(cases.filter(revision__gt=1).values_list("external_id", flat=True))
        by_id = [(group, f"id {case_id}") for case_id, group, _text in rows if case_id in corrected]
        cluster_of = clusters([*((group, text) for _id, group, text in rows), *by_id])
        self.cluster = {case_id: cluster_of[group] for case_id, group, _text in rows}

    def of(self, case_ids: Iterable[str]) -> set[str]:
        return {self.cluster[case_id] for case_id in case_ids}
