"""Metadata as slices: `RU ` and `ru` are one value, and a list, such as tags, has one for each item."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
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


class Slicing:
    """The slices of many cases, each holding the positions of its cases."""

    def __init__(self, metadata: Iterable[Mapping[str, Any]]) -> None:
        names: dict[str, str] = {}
        spellings: dict[SliceKey, str] = {}
        members: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for position, one in enumerate(metadata):
            for key, (field, value) in slices_of(one).items():
                names.setdefault(key[0], field)
                members[key[0]][spellings.setdefault(key, value)].append(position)

        self.fields: dict[str, dict[str, list[int]]] = {}
        self.unsliced: list[str] = []
        for field, values in sorted(members.items()):
            all_different = len(values) > 2 and all(len(found) == 1 for found in values.values())
            if len(values) > MAX_VALUES or all_different:
                self.unsliced.append(names[field])
            else:
                largest_first = sorted(
                    values.items(), key=lambda entry: (-len(entry[1]), entry[0].casefold())
                )
                self.fields[names[field]] = dict(largest_first)
