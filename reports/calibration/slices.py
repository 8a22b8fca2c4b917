"""The rates again, for each value of each field. Those that the judge file gives a budget come first."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np

from common.text import fold
from judging.judges.definition import Budgets, SliceBudget
from labeling.cases.metadata import Slicing, slice_key, slices_of
from labeling.models import Project
from labeling.rubrics.definition import Rubric
from reports.calibration import reliability
from reports.calibration.case_table import CaseTable
from reports.calibration.derived_fields import ANSWER_LENGTH, labelled_for_slicing
from reports.calibration.rates import Outcomes
from reports.calibration.schema import Slice
from reports.calibration.scored_cases import ScoredCase
from stats.disclosure import Disclosure
from stats.patterns import Counts, alike, firsts, numbered
from stats.standouts import stand_out

# With fewer independent bad answers, even a clean slice could have a false accept rate of one in six.
FEWEST_TO_TELL = 20
# In an exam, the total of fewer cases would come close to telling their verdicts.
FEWEST_TO_SHOW = 5


@dataclass(frozen=True)
class Sliced:
    """`unsliced` names the fields that have too many values to slice by."""

    slices: list[Slice]
    withheld: int
    unsliced: list[str]


@dataclass(frozen=True)
class _Part:
    where: Mapping[str, str]
    positions: Counts
    own_budget: float | None = None


def slice_cases(cases: CaseTable, budgets: Budgets, *, is_pairwise: bool, is_exam: bool = False) -> Sliced:
    """Of labelled cases. An exam withholds those that, alone or with others, would tell a few verdicts."""
    parts = [
        _Part(part.where, positions_where(cases, part.where), part.false_accept) for part in budgets.slices
    ]
    declared = [_keys(part.where) for part in budgets.slices]
    slicing = Slicing(cases.metadata.kinds, cases.metadata.counts())
    for field, values in slicing.fields.items():
        for value in sorted(values, key=_first_number) if field == ANSWER_LENGTH else values:
            if _keys({field: value}) not in declared:
                parts.append(_Part({field: value}, cases.metadata.positions_of(values[value])))
    shown = _discreet(cases, parts) if is_exam else parts
    slices = [_measure(part, cases, budgets, is_pairwise=is_pairwise) for part in shown]
    return Sliced(_with_standouts(slices, cases.outcomes), len(parts) - len(shown), slicing.unsliced)


def budgets_to_withhold(cases: CaseTable, budgets: Budgets) -> list[SliceBudget]:
    """Those whose figure in an exam, alone or beside the earlier ones', would single out a few cases."""
    bad = _disclosure(cases, good=False)
    return [
        part
        for part in budgets.slices
        if not bad.add_if_allowed(cases.keys[positions_where(cases, part.where)].tolist())
    ]


def cases_where(
    project: Project, labelled: Sequence[ScoredCase], rubric: Rubric, where: Mapping[str, str]
) -> list[ScoredCase]:
    cases = labelled_for_slicing(project, CaseTable.of(labelled), rubric)
    return [labelled[position] for position in positions_where(cases, where).tolist()]


def positions_where(cases: CaseTable, where: Mapping[str, str]) -> Counts:
    wanted, fields = _keys(where), {fold(field) for field in where}
    metadata = cases.metadata.kinds
    named = [field for field in set(chain.from_iterable(metadata)) if fold(field) in fields]
    # By their spelling, since a list has no hash, and 1 equals true.
    columns = [numbered([repr(one.get(field, ...)) for one in metadata]) for field in named]
    kinds = alike(np.zeros(len(metadata), dtype=np.int64), *columns)
    is_member = [wanted <= slices_of(metadata[first]).keys() for first in firsts(kinds).tolist()]
    return np.flatnonzero(np.array(is_member, dtype=np.bool_)[kinds][cases.metadata.numbers])


def _with_standouts(slices: Sequence[Slice], outcomes: Outcomes) -> list[Slice]:
    accepts, rejects = outcomes.false_accept_rate, outcomes.false_reject_rate
    looked_at = [(part.false_accept_rate, accepts) for part in slices]
    looked_at += [(part.false_reject_rate, rejects) for part in slices]
    found = stand_out(looked_at)
    return [
        replace(
            part, stands_out=tuple(compress(["false_accept", "false_reject"], found[place :: len(slices)]))
        )
        for place, part in enumerate(slices)
    ]


def _discreet(cases: CaseTable, parts: Sequence[_Part]) -> list[_Part]:
    """By the labels alone, so that what is withheld says nothing of the verdicts either."""
    bad, good = _disclosure(cases, good=False), _disclosure(cases, good=True)

    def keys_of(part: _Part) -> list[int]:
        return list(cases.keys[part.positions].tolist())

    for part in parts:
        if part.own_budget is not None:
            bad.add_if_allowed(keys_of(part))
    shown = []
    for part in parts:
        keys = keys_of(part)
        if bad.allows(keys) and good.allows(keys):
            bad.add(keys)
            good.add(keys)
            shown.append(part)
    return shown


def _disclosure(cases: CaseTable, *, good: bool) -> Disclosure:
    members = cases.outcomes.good if good else cases.outcomes.bad
    return Disclosure(cases.keys[members].tolist(), fewest=FEWEST_TO_SHOW)


def _measure(part: _Part, cases: CaseTable, budgets: Budgets, *, is_pairwise: bool) -> Slice:
    members, budget = cases.outcomes.among(part.positions), part.own_budget or budgets.false_accept
    rate, pairwise = members.false_accept_rate, None
    if is_pairwise:
        pairwise = reliability.pairwise(cases.shapes.among(part.positions), members.groups, budgets.flips)
    is_clear = budget is not None and not (rate.lower_bound or 0) <= budget < (rate.upper_bound or 1)
    return Slice(
        field=", ".join(part.where),
        value=", ".join(part.where.values()),
        where=dict(part.where),
        confusion=members.confusion,
        false_accept_rate=rate,
        false_reject_rate=members.false_reject_rate,
        unscored=int((~members.is_scored).sum()),
        budget=budget,
        critical=part.own_budget is not None,
        too_small=round(rate.effective_n or 0) < FEWEST_TO_TELL and not is_clear,
        pairwise=pairwise,
    )


def _keys(where: Mapping[str, str]) -> set[tuple[str, str]]:
    return {slice_key(field, value) for field, value in where.items()}


def _first_number(text: str) -> tuple[int, str]:
    digits = re.split(r"[^\d,]", text)[0]
    return len(digits), digits
