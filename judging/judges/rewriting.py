"""Changing some keys of a judge file. The rest stays as it was typed, with its comments."""

import io
from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.scalarstring import LiteralScalarString

from common.text import fold

# A place in the file, and its value. None takes the key out.
Change = tuple[tuple[str, ...], Any]


def with_values(source: str, changes: Iterable[Change]) -> str:
    yaml, output = YAML(pure=True), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 100_000
    document = yaml.load(source)
    for place, value in changes:
        _put(document, place, value)
    yaml.dump(document, output)
    return output.getvalue()


def as_block(text: str) -> str | None:
    if "\n" in text and all(line.isprintable() for line in text.split("\n")):
        return LiteralScalarString(text)
    return text or None


def _put(document: Any, place: tuple[str, ...], value: Any) -> None:
    name, *deeper = place
    key = next((key for key in document if fold(str(key)) == name), name)
    if deeper:
        section = document.get(key) or CommentedMap()
        _put(section, tuple(deeper), value)
        value = section or None
    if value is None:
        document.pop(key, None)
    else:
        document[key] = value
