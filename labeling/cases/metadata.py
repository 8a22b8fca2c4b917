"""Metadata as slices: `RU ` and `ru` are one value, and a list, such as tags, has one for each item."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from common.text import fold

# A field with more values is an id or free text, and its slices would be noise.
MAX_VALUES = 30

SliceKey = tuple[str, str]


def slice_key(field: str, value: str) -> SliceKey:
    """An accent can be saved in two ways, and a letter in two widths."""
    return fold(field), unicodedata.normalize("NFKC", value).strip().casefold()


def slices_of(metadata: Mapping[str, Any]) -> dict[SliceKey, tuple[str, str]]:
    """Each slice that a case is in, with its field and value as they were spelled."""
    found = {}
    for field, value in metadata.items():
        # A spreadsheet has no lists, so its tags share a cell.
        items = (
            value.replace(";", ",").split(",") if fold(field) == "tags" and isinstance(value, str) else value
        )
        for item in items if isinstance(items, list) else [items]:
            text = item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, sort_keys=True)
            if text.strip():
                found[slice_key(field, text)] = (field, text.strip())
    return found


def is_worth_slicing(values: int, *, memberships: int) -> bool:
    """Of a field. `memberships` adds up the cases of each of its values."""
    all_different = values > 2 and memberships == values
    return values <= MAX_VALUES and not all_different


class Slicing:
    """The slices of many cases, each holding the positions of its cases.

    With `counts`, each entry stands for so many cases.
    """

    def __init__(self, metadata: Iterable[Mapping[str, Any]], counts: Sequence[int] | None = None) -> None:
        cases = list(metadata)

        def size(positions: list[int]) -> int:
            return len(positions) if counts is None else sum(map(counts.__getitem__, positions))

        names: dict[str, str] = {}
        members: dict[str, dict[str, list[int]]] = {}
        for folded, values in _positions_by_slice(cases).items():
            # A field and a value are spelled as in the first case that has them.
            first = slices_of(cases[min(positions[0] for positions in values.values())])
            names[folded] = next(field for key, (field, _value) in first.items() if key[0] == folded)
            members[folded] = {slices_of(cases[found[0]])[key][1]: found for key, found in values.items()}

        self.fields: dict[str, dict[str, list[int]]] = {}
        self.unsliced: list[str] = []
        for field, spelled in sorted(members.items()):
            if not is_worth_slicing(len(spelled), memberships=sum(map(size, spelled.values()))):
                self.unsliced.append(names[field])
            else:
                largest_first = sorted(
                    spelled.items(), key=lambda entry: (-size(entry[1]), entry[0].casefold())
                )
                self.fields[names[field]] = dict(largest_first)


def _positions_by_slice(cases: list[Mapping[str, Any]]) -> dict[str, dict[SliceKey, list[int]]]:
    """By folded field. Each distinct value is read once, and a field no further than too many values."""
    as_stored: dict[str, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, one in enumerate(cases):
        for field, value in one.items():
            # A list has no hash, and 1 equals true.
            as_stored[field][value if type(value) is str else (repr(value),)].append(position)
    found: dict[str, dict[SliceKey, list[int]]] = defaultdict(lambda: defaultdict(list))
    for field, values in as_stored.items():
        folded = fold(field)
        for positions in values.values():
            for key in slices_of({field: cases[positions[0]][field]}):
                found[folded][key] += positions
            if len(found.get(folded, ())) > MAX_VALUES:
                break
    return {
        folded: {key: sorted(set(positions)) for key, positions in slices.items()}
        for folded, slices in found.items()
    }
