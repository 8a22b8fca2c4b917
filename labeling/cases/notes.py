"""What people wrote about labelled cases."""

from collections import defaultdict
from collections.abc import Collection

from common.db.raw_reads import raw_rows
from labeling.models import Ruling, Vote


def notes_on(case_keys: Collection[int]) -> dict[int, list[str]]:
    """The ruling's reason, and then each voter's last note, with no names. Only of labelled cases."""
    of_cases = {"case__in": case_keys, "case__label__isnull": False}
    reasons = dict(raw_rows(Ruling.objects.filter(**of_cases).order_by("pk").values_list("case", "reason")))
    votes = Vote.objects.filter(**of_cases).order_by("pk").values_list("case", "voter", "note")
    last_notes = {(case, voter): note for case, voter, note in raw_rows(votes)}
    found: dict[int, list[str]] = defaultdict(list)
    for case, note in [*reasons.items(), *((case, note) for (case, _voter), note in last_notes.items())]:
        if note.strip() and note not in found[case]:
            found[case].append(note)
    return found
