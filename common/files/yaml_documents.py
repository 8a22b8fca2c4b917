"""YAML files read into pydantic models, with the line of every mistake."""

import re
from collections import ChainMap
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, NodeEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from common.errors import BadFile
from common.files.source_file import MAX_DOCUMENT_BYTES, TextFile
from common.language.formats import numeral
from common.language.punctuation import captioned
from common.text import fold, is_storable, listed, quoted

MAX_VALUES = 20_000
MAX_DEPTH = 20

Place = tuple[str, ...]


class Mistake(ValueError):
    """Raised by a validator to point at one of the keys below it."""

    def __init__(self, cause: str, *at: str | int) -> None:
        super().__init__(cause)
        self.at = at


class Section(BaseModel):
    """A mapping in a YAML file. Its keys may be typed in any letter case, and an empty one is absent."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if fold(key) not in cls.model_fields:
                close = get_close_matches(fold(key), cls.model_fields, n=1)
                if close:
                    raise Mistake(_("unknown key; did you mean %(key)s?") % {"key": close[0]}, key)
                raise Mistake(
                    _("unknown key; the keys here are %(keys)s") % {"keys": listed(cls.model_fields)}, key
                )
        return {fold(key): value for key, value in data.items() if value is not None}


class Document(Section):
    """A whole file. Values reach the model as the text that was typed, so `no` and `3.10` stay words."""

    # Keys, or dotted paths to keys, whose values keep their YAML types, because they are JSON.
    typed_keys: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def parse(cls, file: TextFile, **context: object) -> Self:
        reader = _Reader(file, cls.typed_keys)
        try:
            return cls.model_validate(reader.read(), context=context)
        except ValidationError as invalid:
            raise BadFile([reader.describe(error) for error in invalid.errors()]) from None


class _Reader:
    def __init__(self, file: TextFile, typed_keys: tuple[str, ...]) -> None:
        self.file = file
        self.typed_places = [tuple(key.split(".")) for key in typed_keys]
        self.yaml = YAML(typ="safe", pure=True)
        self.lines: dict[Place, int] = {(): 1}
        self.values = 0
        self.characters = 0

    def read(self) -> object:
        try:
            text = self.file.open().read()
        except UnicodeError as error:
            raise self.file.error(None, _("this is not readable text; save it as UTF-8")) from error
        self.file.refuse_code_fence(text.lstrip())
        try:
            self._measure(text)
            root = self.yaml.compose(text)
        # The library lets the last three through for a bad \U escape or %YAML line.
        except (YAMLError, ValueError, OverflowError, AssertionError) as error:
            raise self._syntax_error(error, text) from error
        if root is None:
            raise self.file.error(None, _("the file is empty"))
        return self._value(root, ())

    def describe(self, error: ErrorDetails) -> str:
        mistake = error.get("ctx", {}).get("error")
        keys = [str(key) for key in (*error["loc"], *getattr(mistake, "at", ())) if key != "[key]"]
        place = tuple(fold(key) for key in keys)
        while place not in self.lines:
            place = place[:-1]
        cause = str(mistake) if mistake else plain_cause(error)
        return self.file.problem(self.lines[place], captioned(".".join(keys), cause) if keys else cause)

    def _measure(self, text: str) -> None:
        """Stops at a limit, where building the whole tree first could take a minute."""
        nodes = depth = 0
        for event in YAML(typ="safe", pure=True).parse(text):
            if isinstance(event, NodeEvent):
                nodes += 1
                # Keys are nodes too.
                self._check_size(event.start_mark.line + 1, values=nodes // 2, depth=depth)
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)

    def _check_size(self, line: int, *, values: int, depth: int) -> None:
        if values > MAX_VALUES:
            raise self.file.error(
                line,
                ngettext("more than %(count)s value", "more than %(count)s values", MAX_VALUES)
                % {"count": numeral(MAX_VALUES)},
            )
        if depth > MAX_DEPTH:
            raise self.file.error(
                line,
                ngettext(
                    "nested deeper than %(count)s level", "nested deeper than %(count)s levels", MAX_DEPTH
                )
                % {"count": numeral(MAX_DEPTH)},
            )

    def _value(self, node: Node, place: Place) -> Any:
        line = node.start_mark.line + 1
        self.lines.setdefault(place, line)
        # Aliases are counted as they expand, so a small file cannot grow without bound.
        self.values += 1
        self._check_size(line, values=self.values, depth=len(place))

        if isinstance(node, MappingNode):
            return self._mapping(node, place)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*place, str(index))) for index, item in enumerate(node.value)]
        kind = str(node.tag).rpartition(":")[2]
        if kind == "null":
            return None
        if kind in ("int", "float", "bool") and any(place[: len(key)] == key for key in self.typed_places):
            try:
                return self.yaml.constructor.construct_object(node)
            except (ValueError, KeyError):
                return self._text(node)
        return self._text(node)

    def _mapping(self, node: MappingNode, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        seen: set[str] = set()
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, ScalarNode):
                raise self.file.error(line, _("text that starts with { or [ needs quotes around it"))
            key = self._text(key_node)
            if fold(key) in seen:
                raise self.file.error(line, _("%(name)s is given twice") % {"name": quoted(key)})
            seen.add(fold(key))
            self.lines[(*place, fold(key))] = line
            value = self._value(value_node, (*place, fold(key)))
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(source, dict) for source in sources):
                merged = dict(ChainMap(*sources))
            else:
                own[key] = value
        return merged | own

    def _text(self, node: Node) -> str:
        self.characters += len(node.value)
        if self.characters > MAX_DOCUMENT_BYTES:
            raise self.file.error(node.start_mark.line + 1, _("more than 1 MB of text, counting aliases"))
        # JSON, which is also YAML, spells an emoji as two escapes.
        text = str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        if not is_storable(text):
            raise self.file.error(node.start_mark.line + 1, _("has a character that cannot be stored"))
        return text

    def _syntax_error(self, error: Exception, text: str) -> BadFile:
        if isinstance(error, ReaderError):
            line = text.count("\n", 0, error.position) + 1
            return self.file.error(
                line, _("remove the character U+%(code)s") % {"code": f"{error.character:04X}"}
            )
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        if mark and (spot := re.search(r"^ *\xa0|^[ \w-]+:\xa0", text, re.MULTILINE)):
            line = text.count("\n", 0, spot.start()) + 1
            return self.file.error(line, _("not valid YAML: type a plain space in place of the no-break one"))
        if "mapping values are not allowed" in problem:
            problem = _("check the indentation, and put quotes around text that has a colon in it")
        elif "'\\t'" in problem:
            problem = _("indent with spaces, not tabs")
        elif start := getattr(error, "context_mark", None):
            problem = _("%(cause)s (in what starts on line %(number)d)") % {
                "cause": problem,
                "number": start.line + 1,
            }
        return self.file.error(
            mark.line + 1 if mark else None, _("not valid YAML: %(cause)s") % {"cause": problem}
        )


def plain_cause(error: ErrorDetails) -> str:
    facts = error.get("ctx", {})
    bounds = {
        "gt": _("must be greater than %(limit)s"),
        "ge": _("must be greater than or equal to %(limit)s"),
        "lt": _("must be less than %(limit)s"),
        "le": _("must be less than or equal to %(limit)s"),
    }
    for kind, cause in bounds.items():
        if kind in facts:
            # As it would be typed in the file.
            return cause % {"limit": error["msg"].rpartition(" ")[2]}
    if error["type"] in ("literal_error", "enum"):
        return _("must be one of: %(choices)s") % {"choices": facts["expected"].replace("' or '", "', '")}
    if error["type"] in ("too_long", "string_too_long"):
        return _("is too long; the limit is %(limit)s") % {"limit": numeral(facts["max_length"])}
    if error["type"] == "too_short":
        return _("is too short; the least is %(limit)s") % {"limit": numeral(facts["min_length"])}
    causes = {
        "missing": _("this key is required"),
        "model_type": _("expected keys and values, such as `name: value`"),
        "dict_type": _("expected keys and values, such as `name: value`"),
        "tuple_type": _("expected a list, such as [a, b]"),
        "list_type": _("expected a list, such as [a, b]"),
        "finite_number": _("expected a finite number"),
        "string_type": _("expected text"),
        "string_too_short": _("must not be empty"),
        "int_parsing": _("expected a whole number, not %(value)s") % {"value": quoted(error["input"])},
        "float_parsing": _("expected a number, not %(value)s") % {"value": quoted(error["input"])},
        "bool_parsing": _("expected true or false, not %(value)s") % {"value": quoted(error["input"])},
    }
    return causes.get(error["type"], error["msg"].replace("Input should", "must"))
