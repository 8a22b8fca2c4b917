"""Finding the combination of a project's judges that meets the budgets. It reads dev cases only."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from ruamel.yaml import YAML

from common.errors import Refused
from common.language.formats import numeral
from common.text import digest
from judging.judges.versions import add_judge, judge_file
from judging.models import JudgeVersion
from judging.runs.completion import unfinished_versions
from judging.verdicts.outlines import Outline, outlines_of
from judging.verdicts.results import Result
from labeling.models import Participant, Project
from reports.calibration.comparison import LabelledCases, shown_cases
from reports.calibration.rates import Outcomes
from stats.combinations import FOLDS, Combination, Contender, Limits, search
from stats.patterns import Flags
from stats.rates import Rate

MAX_JUDGES = 20
USUAL_LIMITS = Limits(false_accept=0.05, false_reject=0.25, unscored=0.05, deferred=0.2)
USUAL_FLIPS = 0.1


@dataclass(frozen=True)
class Figures:
    false_accept_rate: Rate
    false_reject_rate: Rate
    unscored_rate: Rate
    deferred_rate: Rate

    def are_within(self, limits: Limits) -> bool:
        pairs = zip(vars(self).values(), vars(limits).values(), strict=True)
        return all(rate.value is not None and rate.value <= most for rate, most in pairs)


@dataclass(frozen=True)
class Combined:
    """`held_out` comes from cases that did not choose it, and `on_dev` from all those that did.

    `keys` are those of its judge file. Unless it `meets` the limits on dev, it is only the nearest.
    """

    limits: Limits
    meets: bool
    keys: dict[str, Any]
    held_out: Figures
    on_dev: Figures
    cost: float | None
    frontier: list[tuple[float, float]]
    judges: list[str]
    combinations: int
    cases: int

    @property
    def holds_up(self) -> bool:
        return self.meets and self.held_out.are_within(self.limits)

    @property
    def fingerprint(self) -> str:
        """So that what is saved is what was shown."""
        return digest(self.keys)

    def file(self, name: str) -> str:
        yaml, text = YAML(pure=True), io.StringIO()
        yaml.default_flow_style = None
        yaml.dump({"name": name, **self.keys}, text)
        return text.getvalue()


def limits_for(project: Project, **given: float | None) -> Limits:
    """What is not given comes from the newest judge that has budgets."""
    declared = (one.definition.budgets for one in project.judgeversions.order_by("-pk"))
    newest = next((budgets for budgets in declared if budgets.false_accept), None)
    limits = {name: getattr(newest, name, None) or usual for name, usual in vars(USUAL_LIMITS).items()}
    for name, share in given.items():
        if share is not None:
            if not (0 < share <= 1 or (name == "deferred" and share == 0)):
                # xgettext: no-python-format
                raise Refused(_("A budget is a share above 0 and up to 1: give 5% as 0.05."), "bad_budget")
            limits[name] = share
    return Limits(**limits)


def contenders_in(project: Project) -> list[JudgeVersion]:
    """The newest of the versions that have judged all of dev. A panel's members compete by themselves."""
    versions = project.judgeversions.select_related("rubric_version").order_by("-pk")
    single = [one for one in versions if not (one.definition.panel or one.is_outdated)]
    unfinished = unfinished_versions(single)
    # Versions that differ only in their budgets are one judge.
    distinct: dict[object, JudgeVersion] = {}
    for one in single:
        if one.pk not in unfinished:
            counting = one.definition.model_dump_json(exclude={"owner", "budgets", "costs"})
            distinct.setdefault((one.family, counting), one)
    return list(distinct.values())[:MAX_JUDGES][::-1]


def find_combination(project: Project, limits: Limits) -> Combined:
    if not (versions := contenders_in(project)):
        raise Refused(
            _("No judge has verdicts on all the dev cases yet. Run or import one first."), "no_judges"
        )
    examples = {case_id for version in versions for case_id in version.example_ids}
    shown = shown_cases(project, versions)
    labelled = LabelledCases(project, shown)
    kept = labelled.apart_from(examples)
    good, group_keys = labelled.good[kept], list(compress(labelled.group_keys, kept))
    numbers = {group: number for number, group in enumerate(sorted(set(group_keys), key=digest))}
    groups = np.array([numbers[group] for group in group_keys], dtype=np.int64)
    if any(len(np.unique(groups[kind])) < FOLDS for kind in (good, labelled.bad[kept])):
        cause = ngettext(
            "The search needs at least %(count)s independent good answer in dev, and as many bad ones.",
            "The search needs at least %(count)s independent good answers in dev, and as many bad ones.",
            FOLDS,
        )
        raise Refused(cause % {"count": numeral(FOLDS)}, "too_few_labels")

    outlines = outlines_of(versions, shown, labelled.keys)
    contenders = [_contender(version, own, kept) for version, own in zip(versions, outlines, strict=True)]
    found = search(contenders, good, groups, limits)
    return Combined(
        limits=limits,
        meets=found.meets,
        keys=_keys(found.best, versions, limits),
        held_out=_figures(Outcomes(good, labelled.bad[kept], found.held_out, groups)),
        on_dev=_figures(Outcomes(good, labelled.bad[kept], found.best.says(contenders), groups)),
        cost=sum(contenders[place].cost for place in found.best.members) or None,
        frontier=found.frontier,
        judges=list(map(str, versions)),
        combinations=found.tried,
        cases=len(good),
    )


def save_combination(
    *, project: Project, combined: Combined, name: str, actor: Participant | None = None
) -> JudgeVersion:
    if not combined.meets:
        raise Refused(_("Nothing meets the budgets, so there is nothing to save."), "nothing_meets")
    return add_judge(project=project, file=judge_file(combined.file(name)), actor=actor)[0]


def _contender(version: JudgeVersion, outline: Outline, kept: Flags) -> Contender:
    scores = None
    if version.definition.threshold is not None and not version.questions.is_pairwise:
        sign = -1 if version.definition.lower_is_better else 1
        scores = sign * np.where(outline.where(_is_fixed), np.nan, outline.scores)[kept]
    return Contender(outline.says[kept], scores, outline.mean_cost(kept) or 0)


def _is_fixed(result: Result) -> bool:
    """No band changes what a check rejected, or what the judge itself left to a person."""
    return result.is_barred or bool(result.unscored_cause) or any(one.deferred for one in result.verdicts)


def _keys(best: Combination, versions: Sequence[JudgeVersion], limits: Limits) -> dict[str, Any]:
    members = [versions[place] for place in best.members]
    keys: dict[str, Any] = {
        "panel": {"members": list(map(str, members)), "accept": best.accept, "reject": best.reject}
    }
    if best.band:
        low, high = best.band
        if members[0].definition.lower_is_better:
            keys |= {"threshold": -high, "lower_is_better": True, "reject_above": -low}
        else:
            keys |= {"threshold": high, "reject_below": low}
        if low == high:
            keys.popitem()
    budgets = {name: share for name, share in vars(limits).items() if share}
    if members[0].questions.is_pairwise:
        budgets["flips"] = max(member.definition.budgets.flips or 0 for member in members) or USUAL_FLIPS
    return keys | {"budgets": budgets}


def _figures(cases: Outcomes) -> Figures:
    return Figures(cases.false_accept_rate, cases.false_reject_rate, cases.unscored_rate, cases.deferred_rate)
