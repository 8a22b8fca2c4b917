"""The rates again, for each value of each metadata field."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from labeling.words import fold
from reports import rates
from reports.data import Slice
from reports.evidence import Evidence

# A field with more values is an id or free text, and its slices would be noise.
MAX_VALUES = 30


def slice_cases(cases: Sequence[Evidence]) -> tuple[list[Slice], list[str]]:
    """The slices of labelled cases, and the fields that have too many values to slice by."""
    names: dict[str, str] = {}
    spellings: dict[tuple[str, str], str] = {}
    members: dict[str, dict[str, list[Evidence]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        for name, value in case.metadata.items():
            names.setdefault(fold(name), name)
            for key, spelling in _values(value).items():
                spellings.setdefault((fold(name), key), spelling)
                members[fold(name)][key].append(case)

    slices, unsliced = [], []
    for field, by_value in sorted(members.items()):
        if len(by_value) > MAX_VALUES or (
            len(by_value) > 2 and all(len(found) == 1 for found in by_value.values())
        ):
            unsliced.append(names[field])
            continue
        slices += [
            Slice(
                field=names[field],
                value=spellings[field, key],
                confusion=rates.confusion(found),
                false_accept_rate=rates.false_accept_rate(found),
                false_reject_rate=rates.false_reject_rate(found),
                unscored=sum(case.accepted is None for case in found),
            )
            for key, found in sorted(by_value.items(), key=lambda entry: (-len(entry[1]), entry[0]))
        ]
    return slices, unsliced


def cases_where(cases: Iterable[Evidence], where: Mapping[str, str]) -> list[Evidence]:
    wanted = {(fold(name), _key(value)) for name, value in where.items()}
    return [
        case
        for case in cases
        if wanted <= {(fold(name), key) for name, value in case.metadata.items() for key in _values(value)}
    ]


def _values(value: object) -> dict[str, str]:
    """A list, such as tags, puts its case in a slice for each item. `RU ` and `ru` are one slice."""
    items = value if isinstance(value, list) else [value]
    texts = [
        item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, sort_keys=True)
        for item in items
    ]
    return {_key(text): text.strip() for text in texts if text.strip()}


def _key(text: str) -> str:
    return text.strip().casefold()
