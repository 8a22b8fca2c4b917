"""Going back to an earlier rubric gives locked cases the labels that they were locked with.

A change of meaning outdates the lock, and its cases can then be ruled on, excluded or flagged.
Going back revives the lock's judges. If those changes counted, the way there and back would rewrite an exam.
"""

from collections.abc import Mapping

from labeling.models import Case, Lock, RubricVersion


def versions_to_pass_over(version: RubricVersion, first_said_under: Mapping[int, int]) -> dict[int, set[int]]:
    """By case: the versions under which nothing that was said of it counts.

    `first_said_under` has the version of each case's earliest vote or ruling since it was last doubted.
    """
    between = range(version.meaning_since + 1, version.number)
    detours = {number for number in between if not version.numbered(number).accepts_like(version)}
    if not detours:
        return {}
    tested = Case.objects.filter(
        pk__in=list(first_said_under), split=Case.Split.TEST, case_set__is_calibration=True
    )
    keys = {
        (name, revision): pk for name, revision, pk in tested.values_list("external_id", "revision", "pk")
    }
    if not keys:
        return {}
    locks = Lock.objects.filter(
        project=version.project_id, rubric_version__meaning_since=version.meaning_since
    )
    passed_over: dict[int, set[int]] = {}
    for locked_under, entries in locks.order_by("number").values_list("rubric_version__number", "cases"):
        later = {number for number in detours if number > locked_under}
        for entry in entries:
            key = keys.get((entry["id"], entry.get("revision", 1)))
            if key and later and first_said_under[key] <= locked_under:
                passed_over.setdefault(key, later)
    return passed_over
