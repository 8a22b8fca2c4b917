"""The seeded split by group, and the lock on its test cases."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from django.db import transaction
from django.db.models import Count
from django.utils.translation import gettext as _

from labeling.audit import record_event
from labeling.batches import batches
from labeling.errors import Refused
from labeling.models import Case, Lock, Participant, Project, Split
from labeling.rubric import Rubric
from labeling.words import digest

MAX_SEED = 2**63 - 1


@transaction.atomic
def split_cases(
    *, project: Project, test: float, seed: int, reserve: float = 0, actor: Participant | None = None
) -> int:
    """Places the cases that have no split, and says how many. A case that has one never moves."""
    if not (test > 0 and reserve >= 0 and test + reserve < 1):
        raise Refused(_("The test share must be above zero, and with the reserve leave some cases for dev."))
    if not 0 <= seed <= MAX_SEED:
        raise Refused(_("The seed must be a whole number between 0 and %d.") % MAX_SEED)

    project.hold()
    unplaced = project.cases.filter(split="")
    members: dict[str, list[int]] = defaultdict(list)
    for case_id, group in unplaced.values_list("pk", "group_key"):
        members[group].append(case_id)
    if not members:
        if project.splits.filter(seed=seed, test_share=test, reserve_share=reserve).exists():
            return 0
        if not project.cases.exists():
            raise Refused(_("Import some cases first."))
        raise Refused(_("Every case already has a split, and cases never move between splits."))

    quoted_in_prompts = anchor_answers(project.rubric)
    answers = unplaced.values_list("group_key", "content") if quoted_in_prompts else ()
    placed = draw(
        {group: len(ids) for group, ids in members.items()},
        shares={Case.Split.TEST: test, Case.Split.RESERVE: reserve},
        seed=seed,
        dev_only={group for group, content in answers if is_anchor(content, quoted_in_prompts)},
    )
    if not {Case.Split.DEV, Case.Split.TEST} <= {*placed.values(), *split_sizes(project)}:
        raise Refused(_("There are too few groups of cases to fill both dev and test at these shares."))

    for split in Case.Split:
        for batch in batches(pk for group, ids in members.items() if placed[group] == split for pk in ids):
            Case.objects.filter(pk__in=batch).update(split=split)
    count = sum(map(len, members.values()))
    drawn = Split.objects.create(project=project, seed=seed, test_share=test, reserve_share=reserve)
    record_event(project, "cases.split", actor=actor, split=drawn.pk, cases=count)
    return count


def draw(
    sizes: Mapping[str, int], *, shares: Mapping[Case.Split, float], seed: int, dev_only: Collection[str] = ()
) -> dict[str, Case.Split]:
    """Each group's split. Ordering by a hash makes it the same on any machine, whatever the file's order."""
    total = sum(sizes.values())
    filled: Counter[Case.Split] = Counter()
    placed = {}
    for group in sorted(sizes, key=lambda group: digest([seed, group])):
        # A group joins a split when that brings the split nearer to its share.
        fits = (split for split, share in shares.items() if filled[split] + sizes[group] / 2 < share * total)
        placed[group] = Case.Split.DEV if group in dev_only else next(fits, Case.Split.DEV)
        filled[placed[group]] += sizes[group]
    return placed


def anchor_answers(rubric: Rubric) -> set[str]:
    """The judge's prompt quotes these, so a case with such an answer cannot test it."""
    return {anchor.answer.strip() for criterion in rubric.criteria.values() for anchor in criterion.anchors}


def is_anchor(content: Mapping[str, object], anchors: Collection[str]) -> bool:
    answer = content.get("answer")
    return isinstance(answer, str) and answer.strip() in anchors


def split_sizes(project: Project) -> dict[str, int]:
    return dict(project.cases.values_list("split").annotate(Count("pk")))


@transaction.atomic
def lock_test_split(*, project: Project, actor: Participant | None = None) -> Lock:
    """Locking again gives the same lock, unless more test cases have been settled since."""
    project.hold()
    settled, left_out = [], []
    for case in project.cases.filter(split=Case.Split.TEST).iterator():
        if case.label is None:
            left_out.append(case.external_id)
        else:
            content = digest([case.content, case.metadata])
            settled.append(
                {"id": case.external_id, "group": case.group_key, "content": content, "label": case.label}
            )
    if not settled:
        raise Refused(_("No test case is labelled yet.") if left_out else _("Split the cases first."))

    # Sorted here, because databases order text differently.
    settled.sort(key=lambda entry: entry["id"])
    rubric = project.rubric.model_dump(mode="json", exclude_defaults=True)
    snapshot = digest({"cases": settled, "rubric": rubric})
    latest = latest_lock(project)
    if latest and latest.digest == snapshot:
        return latest
    lock = Lock.objects.create(
        project=project,
        number=latest.number + 1 if latest else 1,
        rubric_version=project.rubric_version,
        cases=settled,
        left_out=sorted(left_out),
        digest=snapshot,
    )
    record_event(project, "split.locked", actor=actor, lock=lock.number, digest=snapshot)
    return lock


def latest_lock(project: Project) -> Lock | None:
    return project.locks.order_by("number").last()


def locked_ids(project: Project) -> set[str]:
    lock = latest_lock(project)
    return {entry["id"] for entry in lock.cases} if lock else set()
