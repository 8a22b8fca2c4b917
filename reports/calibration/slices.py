"""The rates again, for each value of each field. Those that the judge file gives a budget come first."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from common.text import fold, listed
from judging.judges.definition import Budgets, SliceBudget
from labeling.cases.metadata import Slicing, slice_key, slices_of
from reports.calibration import rates, reliability
from reports.calibration.schema import Slice
from reports.calibration.scored_cases import ANSWER_LENGTH, ScoredCase
from stats.disclosure import Disclosure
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
    members: Sequence[ScoredCase]
    own_budget: float | None = None

    @property
    def keys(self) -> list[int]:
        return [case.pk for case in self.members]


def slice_cases(
    cases: Sequence[ScoredCase], budgets: Budgets, *, is_pairwise: bool, is_exam: bool = False
) -> Sliced:
    """Of labelled cases. An exam withholds those that, alone or with others, would tell a few verdicts."""
    parts = [_Part(part.where, cases_where(cases, part.where), part.false_accept) for part in budgets.slices]
    declared = [_keys(part.where) for part in budgets.slices]
    slicing = Slicing(case.metadata for case in cases)
    for field, values in slicing.fields.items():
        for value in sorted(values, key=_first_number) if field == ANSWER_LENGTH else values:
            if _keys({field: value}) not in declared:
                parts.append(_Part({field: value}, [cases[position] for position in values[value]]))
    shown = _discreet(cases, parts) if is_exam else parts
    slices = [_measure(part, budgets, is_pairwise=is_pairwise) for part in shown]
    return Sliced(_with_standouts(slices, cases), len(parts) - len(shown), slicing.unsliced)


def budgets_to_withhold(cases: Sequence[ScoredCase], budgets: Budgets) -> list[SliceBudget]:
    """Those whose figure in an exam, alone or beside the earlier ones', would single out a few cases."""
    bad = _disclosure(cases, good=False)
    return [
        part
        for part in budgets.slices
        if not bad.add_if_allowed([case.pk for case in cases_where(cases, part.where)])
    ]


def cases_where(cases: Iterable[ScoredCase], where: Mapping[str, str]) -> list[ScoredCase]:
    wanted, fields = _keys(where), {fold(field) for field in where}

    def is_member(case: ScoredCase) -> bool:
        named = {field: value for field, value in case.metadata.items() if fold(field) in fields}
        return wanted <= slices_of(named).keys()

    return list(filter(is_member, cases))


def _with_standouts(slices: Sequence[Slice], cases: Sequence[ScoredCase]) -> list[Slice]:
    accepts, rejects = rates.false_accept_rate(cases), rates.false_reject_rate(cases)
    looked_at = [(part.false_accept_rate, accepts) for part in slices]
    looked_at += [(part.false_reject_rate, rejects) for part in slices]
    found = stand_out(looked_at)
    return [
        replace(
            part, stands_out=tuple(compress(["false_accept", "false_reject"], found[place :: len(slices)]))
        )
        for place, part in enumerate(slices)
    ]


def _discreet(cases: Sequence[ScoredCase], parts: Sequence[_Part]) -> list[_Part]:
    """By the labels alone, so that what is withheld says nothing of the verdicts either."""
    bad, good = _disclosure(cases, good=False), _disclosure(cases, good=True)
    for part in parts:
        if part.own_budget is not None:
            bad.add_if_allowed(part.keys)
    shown = []
    for part in parts:
        keys = part.keys
        if bad.allows(keys) and good.allows(keys):
            bad.add(keys)
            good.add(keys)
            shown.append(part)
    return shown


def _disclosure(cases: Sequence[ScoredCase], *, good: bool) -> Disclosure:
    return Disclosure([case.pk for case in cases if case.good == good], fewest=FEWEST_TO_SHOW)


def _measure(part: _Part, budgets: Budgets, *, is_pairwise: bool) -> Slice:
    members, budget = part.members, part.own_budget or budgets.false_accept
    rate, cells = rates.false_accept_rate(members), rates.confusion(members)
    is_clear = budget is not None and not (rate.lower_bound or 0) <= budget < (rate.upper_bound or 1)
    return Slice(
        field=listed(part.where),
        value=listed(part.where.values()),
        where=dict(part.where),
        confusion=cells,
        false_accept_rate=rate,
        false_reject_rate=rates.false_reject_rate(members),
        unscored=sum(not case.is_scored for case in members),
        budget=budget,
        critical=part.own_budget is not None,
        too_small=round(rate.effective_n or 0) < FEWEST_TO_TELL and not is_clear,
        pairwise=reliability.pairwise(members, budgets.flips) if is_pairwise else None,
    )


def _keys(where: Mapping[str, str]) -> set[tuple[str, str]]:
    return {slice_key(field, value) for field, value in where.items()}


def _first_number(text: str) -> tuple[int, str]:
    digits = re.split(r"[^\d,]", text)[0]
    return len(digits), digits
