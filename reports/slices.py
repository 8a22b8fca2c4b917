"""The rates again, for each value of each metadata field."""

from collections.abc import Iterable, Mapping, Sequence

from labeling.metadata import Slicing, slice_key, slices_of
from reports import rates
from reports.data import Slice
from reports.evidence import Evidence


def slice_cases(cases: Sequence[Evidence]) -> tuple[list[Slice], list[str]]:
    """The slices of labelled cases, and the fields that have too many values to slice by."""
    slicing = Slicing(case.metadata for case in cases)
    slices = [
        _slice(field, value, [cases[position] for position in positions])
        for field, values in slicing.fields.items()
        for value, positions in values.items()
    ]
    return slices, slicing.unsliced


def cases_where(cases: Iterable[Evidence], where: Mapping[str, str]) -> list[Evidence]:
    wanted = {slice_key(field, value) for field, value in where.items()}
    return [case for case in cases if wanted <= slices_of(case.metadata).keys()]


def _slice(field: str, value: str, cases: Sequence[Evidence]) -> Slice:
    return Slice(
        field=field,
        value=value,
        confusion=rates.confusion(cases),
        false_accept_rate=rates.false_accept_rate(cases),
        false_reject_rate=rates.false_reject_rate(cases),
        unscored=sum(case.accepted is None for case in cases),
    )
