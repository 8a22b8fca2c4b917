"""Owners' JSON Schemas. jsonschema-rs validates; this module keeps from it what would hang or crash it."""

import json
import math
from collections.abc import Iterator
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import unquote

from django.utils.translation import gettext as _
from pydantic import AfterValidator

from common.files.yaml_documents import Mistake, Place

if TYPE_CHECKING:
    from jsonschema_rs import Validator

MAX_PARTS = 2000
# Each link takes stack, at every level of the answer.
MAX_CHAIN = 20
# Schema parts times characters. A verdict is quick, but its reason tries every branch on every value.
MAX_EXPLAINED = 500_000

_NAMED_PARTS = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"}
_SAME_VALUE = {
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "dependentSchemas",
    "dependencies",
}
_INNER_VALUES = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
_PLAIN = {
    *("type", "enum", "const", "required", "dependentRequired", "pattern", "format", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties"),
    *("$schema", "$id", "$comment", "title", "description", "default", "examples", "deprecated"),
    *("readOnly", "writeOnly", "contentEncoding", "contentMediaType", "discriminator"),
}


def broken_rule(schema: dict[str, Any] | None, value: Any) -> str | None:
    """Its place in the schema, and never the value, which may be personal data.

    None if the value fits, and empty if the place is not known.
    """
    if schema is None:
        return None
    import jsonschema_rs

    validator, size = _compiled(json.dumps(schema, sort_keys=True))
    if validator.is_valid(value):
        return None
    if size * len(json.dumps(value)) <= MAX_EXPLAINED:
        try:
            validator.validate(value)
        except jsonschema_rs.ValidationError as error:
            rule = [*error.schema_path, *([error.kind.value] if error.kind.name == "required" else [])]
            return ".".join(map(str, rule))
    return ""


def _check_schema(schema: dict[str, Any]) -> dict[str, Any]:
    import jsonschema_rs

    try:
        text = json.dumps(schema, sort_keys=True, allow_nan=False)
    except ValueError:
        raise Mistake(_("a schema's numbers must be finite")) from None
    try:
        _compiled(text)
    except jsonschema_rs.ValidationError as error:
        cause = error.message
        if error.kind.name == "format" and error.kind.value == "regex":
            cause = _("%(error)s (look-around and back-references are not supported)") % {"error": cause}
        elif error.instance_path[-1:] == ["type"]:
            cause = _("the types are object, array, string, number, integer, boolean and 'null', in quotes")
        raise Mistake(_("not a valid schema: %(error)s") % {"error": cause}, *error.instance_path) from None
    except jsonschema_rs.ReferencingError as error:
        raise Mistake(_("not a valid schema: %(error)s") % {"error": error.message}) from None
    return schema


Schema = Annotated[dict[str, Any], AfterValidator(_check_schema)]


@lru_cache(maxsize=256)
def _compiled(text: str) -> tuple["Validator", float]:
    import jsonschema_rs

    schema = json.loads(text)
    size = _measure(schema)
    engine = jsonschema_rs.RegexOptions()
    return jsonschema_rs.validator_for(
        schema, offline=True, pattern_options=engine, validate_formats=True
    ), size


def _measure(schema: dict[str, Any]) -> float:
    """How many parts the schema has with its references written out: infinite, if it is recursive."""
    parts = dict(_parts(schema, ()))
    if len(parts) > MAX_PARTS:
        raise Mistake(_("a schema may have up to %(limit)d parts") % {"limit": MAX_PARTS})
    applied: dict[Place, list[Place]] = {place: [] for place in parts}
    chained: dict[Place, list[Place]] = {place: [] for place in parts}
    for place, part in parts.items():
        links = [(inner[0], (*place, *inner)) for inner, _part in _children(part)]
        if isinstance(part, dict) and "$ref" in part:
            links.append(("$ref", _target(part["$ref"], parts, place)))
        applied[place] = [target for key, target in links if key not in ("$defs", "definitions")]
        chained[place] = [target for key, target in links if key in _SAME_VALUE]

    chain: dict[Place, int] = {}
    try:
        for place in TopologicalSorter(chained).static_order():
            chain[place] = 1 + max((chain[target] for target in chained[place]), default=0)
            if chain[place] > MAX_CHAIN:
                raise Mistake(
                    _("more than %(limit)d schemas lead one to another from here") % {"limit": MAX_CHAIN},
                    *place,
                )
    except CycleError as cycle:
        raise Mistake(_("this refers to itself without entering the value"), *cycle.args[1][0]) from None
    size: dict[Place, float] = {}
    try:
        for place in TopologicalSorter(applied).static_order():
            size[place] = 1.0 + sum(size[target] for target in applied[place])
    except CycleError:
        return math.inf
    return size[()]


def _parts(part: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    yield place, part
    for key in part if isinstance(part, dict) else ():
        # The standard ignores an unknown keyword, so a misspelt rule would let every answer through.
        if key not in _NAMED_PARTS | _SAME_VALUE | _INNER_VALUES | _PLAIN and not key.startswith("x-"):
            raise Mistake(_("not a JSON Schema keyword that Jurat knows; a note starts with x-"), *place, key)
        # It would change what the references below it mean.
        if place and key == "$id" and '"$ref"' in json.dumps(part):
            raise Mistake(_("remove this; only the top of a schema may have one"), *place, key)
    for inner, child in _children(part):
        yield from _parts(child, (*place, *inner))


def _children(part: Any) -> Iterator[tuple[Place, Any]]:
    for key, value in part.items() if isinstance(part, dict) else ():
        if key in _NAMED_PARTS and isinstance(value, dict):
            yield from (((key, name), child) for name, child in value.items())
        elif key in _SAME_VALUE | _INNER_VALUES and isinstance(value, list):
            yield from (((key, str(index)), child) for index, child in enumerate(value))
        elif key in _SAME_VALUE | _INNER_VALUES and key != "$ref":
            yield (key,), value


def _target(reference: Any, parts: dict[Place, Any], place: Place) -> Place:
    start, *steps = unquote(str(reference)).split("/")
    target = tuple(step.replace("~1", "/").replace("~0", "~") for step in steps)
    if start != "#" or target not in parts:
        raise Mistake(_("must point into this schema, as '#/$defs/name' does, in quotes"), *place, "$ref")
    return target
