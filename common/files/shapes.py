"""Values of the shape that a tool should have written, or a refusal that names the key. Null is empty."""

import json
from collections.abc import Mapping
from itertools import chain
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.cells import is_missing
from common.files.columns import CASE_ALIASES
from common.text import fold, quoted, read_number

Record = dict[str, Any]

_FIELDS = {
    "group",
    "split",
    "conversation",
    "baseline",
    "candidate",
    *CASE_ALIASES,
    *chain(*CASE_ALIASES.values()),
}


def an_object(value: object, place: str) -> Record:
    if value is None or isinstance(value, dict):
        return value or {}
    raise Refused(_("%(name)s must be an object.") % {"name": place})


def a_list(value: object, place: str) -> list[Any]:
    if value is None or isinstance(value, list):
        return value or []
    raise Refused(_("%(name)s must be a list.") % {"name": place})


def objects(value: object, place: str) -> list[Record]:
    items = a_list(value, place)
    for index, item in enumerate(items):
        if not isinstance(item, dict):
            raise Refused(_("%(name)s must be an object.") % {"name": f"{place}[{index}]"})
    return items


def text(value: object, place: str) -> str:
    if isinstance(value, list | dict):
        raise Refused(_("%(name)s must be text, not a list or an object.") % {"name": place})
    return any_text(value)


def any_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def number(value: object, place: str) -> float | None:
    written = text(value, place)
    found = read_number(written)
    if found is None and not is_missing(written):
        raise Refused(
            _("%(place)s must be a number, not %(value)s.") % {"place": place, "value": quoted(written)}
        )
    return found


def truth(value: object, place: str) -> bool | None:
    """At the top of a record, true has been read as the text that was written."""
    written = text(value, place)
    if written not in ("true", "false", ""):
        raise Refused(_("%(name)s must be true or false.") % {"name": place})
    return written == "true" if written else None


def cell(value: object) -> object:
    """As in a table, where a number or a truth value is text."""
    return any_text(value) if isinstance(value, int | float) else value


def passed(success: bool) -> dict[str, str]:
    """The answers of a judge that passes or fails a case as a whole."""
    return {"": "pass" if success else "fail"}


def gives(record: Record, field: str) -> bool:
    """Whether a table with these columns would have that field of a case."""
    return not {field, *CASE_ALIASES.get(field, ())}.isdisjoint(map(fold, record))


def folded(record: Record, names: tuple[str, ...]) -> Record:
    """With the tool's own columns under the tool's spelling, however a spreadsheet's user retyped them."""
    spelled: Record = {}
    for column, value in record.items():
        name = fold(column) if fold(column) in names else column
        if name in spelled:
            raise Refused(_("%(name)s is given twice.") % {"name": quoted(column)})
        spelled[name] = value
    return spelled


def add_metadata(case: Record, values: Mapping[str, object], prefix: str) -> None:
    """A name that would pass for one of the case's fields, or that is taken, gets the prefix."""
    taken = {*map(fold, case), *_FIELDS}
    for name, value in values.items():
        if value not in (None, "", [], {}):
            while fold(name) in taken:
                name = f"{prefix}.{name}"
            taken.add(fold(name))
            case[name] = cell(value)
