"""The rates again, for each value of each field. Those that the judge file gives a budget come first."""

import re
from collections.abc import Iterable, Mapping, Sequence

from judging.definition import Budgets
from labeling.metadata import Slicing, slice_key, slices_of
from labeling.words import listed
from reports import conduct, rates
from reports.data import Slice
from reports.evidence import ANSWER_LENGTH, Evidence

# With fewer independent bad answers, even a clean slice could have a false accept rate of one in six.
FEWEST_TO_TELL = 20
# In an exam, the total of fewer cases would come close to telling their verdicts.
FEWEST_TO_SHOW = 5


def slice_cases(
    cases: Sequence[Evidence], budgets: Budgets, *, is_pairwise: bool
) -> tuple[list[Slice], list[str]]:
    """The slices of labelled cases, and the fields that have too many values to slice by."""

    def make(
        where: Mapping[str, str], members: Sequence[Evidence], budget: float | None, declared: bool
    ) -> Slice:
        rate = rates.false_accept_rate(members)
        is_over = budget is not None and (rate.lower_bound or 0) > budget
        return Slice(
            field=listed(where),
            value=listed(where.values()),
            where=dict(where),
            confusion=rates.confusion(members),
            false_accept_rate=rate,
            false_reject_rate=rates.false_reject_rate(members),
            unscored=sum(case.accepted is None for case in members),
            budget=budget,
            critical=declared,
            too_small=round(rate.effective_n or 0) < FEWEST_TO_TELL and not is_over,
            pairwise=conduct.pairwise(members, budgets.flips) if is_pairwise else None,
        )

    slices = [
        make(part.where, cases_where(cases, part.where), part.false_accept, True) for part in budgets.slices
    ]
    declared = [_keys(part.where) for part in budgets.slices]
    slicing = Slicing(case.metadata for case in cases)
    for field, values in slicing.fields.items():
        for value in sorted(values, key=_first_number) if field == ANSWER_LENGTH else values:
            if _keys({field: value}) not in declared:
                members = [cases[position] for position in values[value]]
                slices.append(make({field: value}, members, budgets.false_accept, False))
    return slices, slicing.unsliced


def hides_its_cases(part: Slice) -> bool:
    counts = (part.false_accept_rate.n, part.false_reject_rate.n)
    return any(counts) and not any(0 < count < FEWEST_TO_SHOW for count in counts)


def cases_where(cases: Iterable[Evidence], where: Mapping[str, str]) -> list[Evidence]:
    wanted = _keys(where)
    return [case for case in cases if wanted <= slices_of(case.metadata).keys()]


def _keys(where: Mapping[str, str]) -> set[tuple[str, str]]:
    return {slice_key(field, value) for field, value in where.items()}


def _first_number(text: str) -> tuple[int, str]:
    digits = re.split(r"[^\d,]", text)[0]
    return len(digits), digits
