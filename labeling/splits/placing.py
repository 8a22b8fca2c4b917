"""Placing cases in splits: by a seeded draw of groups, or beside the cases that they belong with."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import fold, listed, quoted
from labeling.cases.content import comparable_text
from labeling.cases.counts import count_by
from labeling.cases.metadata import slices_of
from labeling.models import Case, Participant, Project, Split
from labeling.projects.backlog import (
    for_cases,
    set_columns,
)
from labeling.projects.event_log import record_event
from labeling.rubrics.definition import Rubric
from labeling.splits.draw import clusters, draw
from labeling.splits.locks import sat_locks

MAX_SEED = 2**63 - 1
# A shorter answer, such as `Yes.`, can turn up in any text by chance.
SHORTEST_QUOTE = 40
_LINKS = ("group_key", "text_key")


@dataclass(frozen=True)
class Draw:
    """`by` has the metadata fields to balance, beside the label."""

    test: float
    seed: int
    reserve: float = 0
    by: Sequence[str] = ()


# By case key, the new `split`, `group_key` or `is_withdrawn` that a change is about to store.
Coming = Mapping[int, Mapping[str, Any]]


class _Standing(NamedTuple):
    pk: int
    external_id: str
    is_withdrawn: bool
    split: str
    group_key: str
    text_key: str


class TooFewGroups(Refused):
    code = "too_few_groups"


def draw_as_asked(
    project: Project, asked: Draw, *, dev_only: Collection[int] = (), seen: Collection[int] = ()
) -> dict[int, str]:
    """Empty if this very split has been drawn already."""
    test, reserve, seed = asked.test, asked.reserve, asked.seed
    if not (test > 0 and reserve >= 0 and test + reserve < 1):
        raise Refused(
            _("The test share must be above zero, and with the reserve leave some cases for dev."),
            "bad_shares",
        )
    if not 0 <= seed <= MAX_SEED:
        raise Refused(
            _("The seed must be a whole number between 0 and %(limit)d.") % {"limit": MAX_SEED}, "bad_seed"
        )

    if not project.cases.filter(split="").exists():
        _check_drawn_already(project, asked)
        return {}
    return draw_cases(project, asked, dev_only=dev_only, seen=seen)


def draw_cases(
    project: Project, asked: Draw, *, dev_only: Collection[int] = (), seen: Collection[int] = ()
) -> dict[int, str]:
    """Where each case that has no split would go. Nothing is stored.

    Each split gets its share of accepted, rejected and unlabelled cases, and of each slice of `by`.
    """
    unplaced = project.cases.filter(split="")
    rows: list[Any] = [*unplaced.values_list("pk", "group_key", "text_key", "label", "metadata", named=True)]
    known = {fold(field) for row in rows for field in row.metadata}
    if unknown := [quoted(field) for field in asked.by if fold(field) not in known]:
        raise Refused(
            _("The cases have no metadata field %(name)s.") % {"name": listed(unknown)}, "no_such_field"
        )

    cluster_of = clusters((row.group_key, row.text_key) for row in rows)
    strata: dict[str, Counter[Hashable]] = defaultdict(Counter)
    for row in rows:
        accepted = None if row.label is None else project.rubric.accepts(row.label)
        strata[cluster_of[row.group_key]].update(_strata(accepted, row.metadata, asked.by))
    kept = {*dev_only, *(case.pk for case in _quoted_in_rubric(unplaced, project.rubric))}
    kept_clusters = {cluster_of[row.group_key] for row in rows if row.pk in kept}
    placed = draw(
        strata,
        shares={Case.Split.TEST: asked.test, Case.Split.RESERVE: asked.reserve},
        seed=asked.seed,
        dev_only=kept_clusters,
        seen={cluster_of[row.group_key] for row in rows if row.pk in seen},
    )
    if not {Case.Split.DEV, Case.Split.TEST} <= {*placed.values(), *split_sizes(project)}:
        cause = _(
            "There are too few groups of cases to fill both dev and test at these shares: %(count)d. "
            "Cases with the same input are one group, unless a `group` column says otherwise."
        )
        message = cause % {"count": len(strata)}
        if kept_clusters:
            cause = _(
                "Groups that must stay in dev, as a judge was tried on them or is told them: %(count)d."
            )
            message += " " + cause % {"count": len(kept_clusters)}
        raise TooFewGroups(message)
    return {row.pk: placed[cluster_of[row.group_key]] for row in rows}


def store_split(
    project: Project,
    asked: Draw,
    splits: Mapping[int, str],
    *,
    actor: Participant | None,
    unasked: bool = False,
) -> None:
    """The project must be held. `unasked` marks a split whose shares and seed nobody chose."""
    if not splits:
        return
    ids = sorted(project.cases.filter(split="").values_list("external_id", flat=True))
    place_cases(project, splits)
    drawn = Split.objects.create(
        project=project,
        seed=asked.seed,
        test_share=asked.test,
        reserve_share=asked.reserve,
        balanced_by=list(asked.by),
        cases=ids,
    )
    record_event(project, "cases.split", actor=actor, split=drawn.pk, cases=len(splits), unasked=unasked)


def place_cases(project: Project, splits: Mapping[int, str]) -> None:
    for split in Case.Split:
        for_cases(project, set_columns, (pk for pk, placed in splits.items() if placed == split), split=split)


def standing_splits(project: Project) -> QuerySet[Split]:
    """The draws that were not undone, oldest first."""
    return project.splits.filter(undo=None).defer("cases").order_by("pk")


def _check_drawn_already(project: Project, asked: Draw) -> None:
    """Asking again for the same split is no mistake. Nor is asking for the one that a run has just drawn."""
    if not project.cases.exists():
        raise Refused(_("Import some cases first."), "no_cases")
    events = project.events.filter(action="cases.split").values_list("detail", flat=True)
    unasked = {detail["split"] for detail in events if detail.get("unasked")}
    for drawn in standing_splits(project).filter(test_share=asked.test, reserve_share=asked.reserve):
        is_alike = {*map(fold, drawn.balanced_by)} == {*map(fold, asked.by)}
        if is_alike and (drawn.seed == asked.seed or drawn.pk in unasked):
            return
    message = _("Every case already has a split, and cases never move between splits.")
    if unasked:
        message += " " + _("A run splits them first, so other shares must be chosen before it.")
    sat = {entry["id"] for lock in sat_locks(project) for entry in lock.cases}
    latest = standing_splits(project).last()
    if latest and sat.isdisjoint(sat if latest.cases is None else latest.cases):
        message += " " + _("To draw them again, undo the split.")
    raise Refused(message, "already_split")


def quoted_cases(project: Project, prompt: str) -> set[int]:
    """Of those that have no split."""
    return {case.pk for case in _quoted(project.cases.filter(split=""), project.rubric, text=prompt)}


def splits_to_follow(project: Project, cases: QuerySet[Case], coming: Coming | None = None) -> dict[int, str]:
    """Neither groups nor duplicates straddle splits: a case that names none follows those it belongs with.

    `cases` are all of the calibration set, and are taken as they will be after what is `coming`. It refuses
    them if they cannot be kept apart, or if the rubric quotes one that would be held back.
    """
    coming = coming or {}
    # One that was withdrawn still binds its copies, which could otherwise take its verdicts to another split.
    placed = cases.filter(split__in=Case.Split.values)
    if not placed.exists():
        return {}
    # The database cannot tell which cases a new split or group will link.
    relinks = any("split" in then or "group_key" in then for then in coming.values())
    rows = _standings(cases) if relinks else _linked(placed, cases.filter(split=""))
    splits = _followers([row._replace(**coming[row.pk]) if row.pk in coming else row for row in rows])
    candidates = (cases if splits or coming else placed).exclude(split=Case.Split.DEV)
    for case in _quoted_in_rubric(candidates, project.rubric):
        then = coming.get(case.pk, {})
        split = splits.get(case.pk) or then.get("split", case.split)
        if split in (Case.Split.TEST, Case.Split.RESERVE) and not then.get("is_withdrawn", case.is_withdrawn):
            raise _quoted_example(case)
    return splits


def _standings(cases: QuerySet[Case]) -> list[_Standing]:
    return list(map(_Standing._make, cases.order_by("pk").values_list(*_Standing._fields)))


def _linked(placed: QuerySet[Case], unplaced: QuerySet[Case]) -> list[_Standing]:
    """All that `_followers` needs of them, which is usually none."""
    leaders: set[_Standing] = set()
    for link in _LINKS:
        torn = placed.values(link).annotate(splits=Count("split", distinct=True)).filter(splits__gt=1)
        for key in torn.values_list(link, flat=True)[:1]:
            return _standings(placed.filter(**{link: key}))
        leaders.update(_standings(placed.filter(**{f"{link}__in": unplaced.values(link)})))
    return [*sorted(leaders), *_standings(unplaced)] if leaders else []


def _followers(rows: Sequence[_Standing]) -> dict[int, str]:
    placed = [row for row in rows if row.split]
    leaders = {link: {getattr(row, link): row for row in placed} for link in _LINKS}
    for link, row in product(_LINKS, placed):
        if row.split != leaders[link][key := getattr(row, link)].split:
            raise _straddling((one.split, one.external_id) for one in placed if getattr(one, link) == key)
    unplaced = [row for row in rows if not (row.split or row.is_withdrawn)]
    cluster_of = clusters((row.group_key, row.text_key) for row in unplaced)
    split_of: dict[str, str] = {}
    for link, row in product(_LINKS, unplaced):
        if leader := leaders[link].get(getattr(row, link)):
            split = split_of.setdefault(cluster_of[row.group_key], leader.split)
            if split != leader.split:
                raise _straddling([(split, row.external_id), (leader.split, leader.external_id)])
    return {
        row.pk: split_of[cluster] for row in unplaced if (cluster := cluster_of[row.group_key]) in split_of
    }


def _straddling(examples: Iterable[tuple[str, str]]) -> Refused:
    """From the splits and ids of the cases."""
    named = listed(f"{quoted(case_id)} ({split})" for split, case_id in sorted(dict(examples).items()))
    return Refused(
        _("Cases %(cases)s share a group, an input or their text, so they must be in one split.")
        % {"cases": named},
        "group_straddles",
    )


def check_anchors(project: Project, rubric: Rubric) -> None:
    if case := next(_quoted_in_rubric(_held_back(project), rubric), None):
        raise _quoted_example(case)


def _quoted_example(case: Case) -> Refused:
    cause = _("The answer of case %(case)s is an example in the rubric, so its group must be in dev.")
    return Refused(cause % {"case": quoted(case.external_id)}, "quotes_test_case")


def check_prompt(project: Project, prompt: str) -> None:
    if case := next(_quoted(_held_back(project), project.rubric, text=prompt), None):
        cause = _("The prompt quotes the answer of case %(case)s, which is held back to test judges.")
        raise Refused(cause % {"case": quoted(case.external_id)}, "quotes_test_case")


def _held_back(project: Project) -> QuerySet[Case]:
    return project.cases.filter(split__in=[Case.Split.TEST, Case.Split.RESERVE])


def _quoted_in_rubric(cases: QuerySet[Case], rubric: Rubric) -> Iterator[Case]:
    """A judge's prompt holds the anchors and guidelines, so a case that they quote cannot test it."""
    anchors = [anchor.answer for criterion in rubric.criteria.values() for anchor in criterion.anchors]
    return _quoted(cases, rubric, text=rubric.guidelines, examples=anchors)


def _quoted(
    cases: QuerySet[Case], rubric: Rubric, *, text: str, examples: Sequence[str] = ()
) -> Iterator[Case]:
    text, whole = comparable_text(text), {*map(comparable_text, examples)}
    for case in cases.iterator() if text or whole else ():
        answers = map(comparable_text, case.parts.answers.values())
        if any(answer in whole or (len(answer) >= SHORTEST_QUOTE and answer in text) for answer in answers):
            yield case


def _strata(accepted: bool | None, metadata: Mapping[str, Any], by: Sequence[str]) -> list[Hashable]:
    fields = {fold(field) for field in by}
    slices: list[Hashable] = [key for key in slices_of(metadata) if key[0] in fields]
    return [(part, label) for part in ["all", *slices] for label in ("any", accepted)]


def split_sizes(project: Project) -> dict[str, int]:
    return count_by(project, "split")
