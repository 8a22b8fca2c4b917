"""Drawing the split with an eye on what judges have met, by hand or before a run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from django.db.models import Max
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.text import fold
from judging.llm.costs import Estimate
from judging.models import Run, Verdict
from judging.runs.lifecycle import Owed, check_run, estimate_plan, start_run
from judging.runs.plans import Plan
from judging.verdicts.showings import seen_before_split
from labeling.models import Case, Participant, Project
from labeling.projects.backlog import (
    planned_change,
)
from labeling.splits.placing import (
    Draw,
    TooFewGroups,
    draw_as_asked,
    draw_cases,
    quoted_cases,
    standing_splits,
    store_split,
)
from labeling.visibility import is_split

FIRST_DRAW = Draw(test=0.5, seed=1)
# The others ask about a few cases, or again about those that have a verdict.
SPLITS_FIRST = (Run.Purpose.DEV, Run.Purpose.PROBE, Run.Purpose.ITEM)
# A part is far from its share when it misses it by this much of all the cases, or by half of itself.
FAR_FROM_SHARE = 0.1


class UnevenSplit(Refused):
    code = "uneven_split"


@dataclass(frozen=True)
class Placed:
    """How many cases a split gave to each part."""

    dev: int = 0
    test: int = 0
    reserve: int = 0
    asked: Draw = field(default=FIRST_DRAW, compare=False)

    @classmethod
    def count(cls, asked: Draw, splits: Mapping[int, str]) -> "Placed | None":
        return cls(**Counter(splits.values()), asked=asked) if splits else None

    @property
    def warning(self) -> str:
        """Empty, unless the parts are far from the shares that were asked for."""
        total = self.dev + self.test + self.reserve
        test, reserve = self.asked.test * total, self.asked.reserve * total
        parts = ((self.test, test), (self.reserve, reserve), (self.dev, total - test - reserve))
        # A miss of one case is rounding.
        if all(abs(got - due) <= max(1, min(FAR_FROM_SHARE * total, due / 2)) for got, due in parts):
            return ""
        text = ngettext(
            "This split is far from the shares asked for. Of %(count)d case, test gets %(test)d in place of "
            "%(test_due)d, and dev gets %(dev)d in place of %(dev_due)d.",
            "This split is far from the shares asked for. Of %(count)d cases, test gets %(test)d in place of "
            "%(test_due)d, and dev gets %(dev)d in place of %(dev_due)d.",
            total,
        )
        counts = {"count": total, "test": self.test, "dev": self.dev}
        counts |= {"test_due": round(test), "dev_due": round(total - test - reserve)}
        cause = _("A group of cases is never divided, and a case that a judge has met stays in dev.")
        return f"{text % counts} {cause}"


@dataclass(frozen=True)
class Launch:
    """`run` is None when there was nothing to ask, and `placed` when nothing was split."""

    run: Run | None
    placed: Placed | None


@dataclass(frozen=True)
class Forecast:
    estimate: Estimate
    placed: Placed | None


def draw_split(
    *,
    project: Project,
    test: float,
    seed: int,
    reserve: float = 0,
    by: Sequence[str] = (),
    allow_uneven: bool = True,
    actor: Participant | None = None,
) -> int:
    """The split that an owner asks for. It says how many cases it placed."""
    asked = Draw(test, seed, reserve, by)

    def draw() -> dict[int, str]:
        tried = Verdict.objects.filter(
            project=project, before_split=True, call__run__purpose=Run.Purpose.TRIAL
        )
        dev_only = {*tried.values_list("case", flat=True), *_quoted_by_judges(project)}
        splits = draw_as_asked(project, asked, dev_only=dev_only, seen=_seen(project))
        if not allow_uneven and (placed := Placed.count(asked, splits)) and placed.warning:
            raise UnevenSplit(placed.warning)
        return splits

    with planned_change(project, draw, stamp=lambda: _last_met(project)) as splits:
        store_split(project, asked, splits, actor=actor)
    return len(splits)


def split_unsplit_cases(*, project: Project, actor: Participant | None = None) -> Placed | None:
    """What comes before anything that would show verdicts on them. None if no split can be drawn."""
    with planned_change(project, lambda: _usual_split(project), stamp=lambda: _last_met(project)) as drawn:
        store_split(project, *drawn, actor=actor, unasked=True)
    return Placed.count(*drawn)


def coming_split(project: Project) -> Placed | None:
    """What `split_unsplit_cases` would do."""
    return Placed.count(*_usual_split(project))


def launch_run(
    plan: Plan,
    *,
    all_cases: bool = False,
    concurrency: int | None = None,
    spending_cap: float | None = None,
    actor: Participant | None = None,
) -> Launch:
    """Splits the cases that have no split, unless `all_cases`, and starts. A refusal undoes the split."""
    project = plan.version.project

    def prepare() -> tuple[Draw, dict[int, str], Owed]:
        draw, splits, after_split = _split_for(plan, all_cases=all_cases)
        check_run(plan.version, plan.purpose, concurrency, spending_cap)
        return draw, splits, Owed.by(after_split)

    with planned_change(project, prepare, stamp=lambda: _last_met(project)) as (draw, splits, owed):
        store_split(project, draw, splits, actor=actor, unasked=True)
        run = start_run(plan, concurrency=concurrency, spending_cap=spending_cap, actor=actor, owed=owed)
    return Launch(run, Placed.count(draw, splits))


def forecast_run(plan: Plan, *, all_cases: bool = False) -> Forecast:
    """What `launch_run` would do. It stores nothing."""
    draw, splits, after_split = _split_for(plan, all_cases=all_cases)
    return Forecast(estimate_plan(after_split), Placed.count(draw, splits))


def _split_for(plan: Plan, *, all_cases: bool) -> tuple[Draw, dict[int, str], Plan]:
    """The split that comes first, if any, and the plan as it will be after that."""
    if plan.purpose not in SPLITS_FIRST or all_cases:
        return FIRST_DRAW, {}, plan
    draw, splits = _usual_split(plan.version.project)
    if splits:
        plan = replace(plan, held_back={pk for pk, split in splits.items() if split != Case.Split.DEV})
    return draw, splits, plan


def _last_met(project: Project) -> object:
    """It changes when a judge meets a case that could yet be held back. The log does not tell of that."""
    last = Max("pk")
    return project.showings.aggregate(last), is_split(project) or project.verdicts.aggregate(last)


def _usual_split(project: Project) -> tuple[Draw, dict[int, str]]:
    """Like the project's last one. Its seed is fixed, so that an estimate is of the very cases to be run."""
    draw, unsplit = FIRST_DRAW, project.cases.filter(split="")
    if not unsplit.exists():
        return draw, {}
    if last := standing_splits(project).last():
        fields = {fold(name) for metadata in unsplit.values_list("metadata", flat=True) for name in metadata}
        by = [name for name in last.balanced_by if fold(name) in fields]
        draw = Draw(test=last.test_share, seed=last.seed, reserve=last.reserve_share, by=by)
    try:
        return draw, draw_cases(project, draw, dev_only=_seen(project) | _quoted_by_judges(project))
    except TooFewGroups:
        # No fresh test split can be had from these cases, so none is lost.
        return draw, {}


def _seen(project: Project) -> set[int]:
    return set(seen_before_split(project).filter(split="").values_list("pk", flat=True))


def _quoted_by_judges(project: Project) -> set[int]:
    """In test, such a case would bar that judge from every exam."""
    texts: set[str] = set()
    for version in project.judgeversions.all():
        texts |= {version.definition.instructions, *(prompt.system for prompt in version.prompts)}
    return quoted_cases(project, "\n".join(texts))
