"""Changing what a rubric file says. The rest stays as it was typed, with its comments."""

import io
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import LiteralScalarString

from common.errors import Refused
from common.files.source_file import TextFile
from common.text import fold, quoted
from labeling.rubrics.definition import Criterion, Rubric


def add_criterion(source: str, name: str, question: str, *, failing: tuple[str, ...] | None = None) -> str:
    """One that is answered yes or no. No fails, unless `failing` says otherwise."""
    rubric, name = _parsed(source), name.strip()
    if fold(name) in map(fold, rubric.criteria):
        raise Refused(
            _("The rubric already has a criterion %(name)s.") % {"name": quoted(name)}, "name_taken"
        )
    added = Criterion.model_construct(question=question.strip(), failing=failing)
    return rewritten(source, rubric.model_copy(update={"criteria": rubric.criteria | {name: added}}))


def rewritten(source: str, wanted: Rubric, new_names: Mapping[str, str] | None = None) -> str:
    """The file, changed where it differs from `wanted`. `new_names` has each renamed criterion by its old."""
    before, after = _plain(_parsed(source)), _plain(wanted)
    if before == after:
        return source
    yaml, output = YAML(pure=True), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 100_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    too_unusual = Refused(_("This rubric can be changed only on the YAML tab."), "yaml_only")
    try:
        document = yaml.load(source)
    except (YAMLError, ValueError) as error:
        raise too_unusual from error
    if new_names:
        key = _key(document, "criteria")
        document[key] = _renamed(document[key], new_names)
        before["criteria"] = {new_names.get(name, name): one for name, one in before["criteria"].items()}
    yaml.dump(_updated(document, before, after), output)
    if _plain(_parsed(output.getvalue())) != after:
        raise too_unusual
    return output.getvalue()


def _parsed(source: str) -> Rubric:
    return Rubric.parse(TextFile(_("Rubric"), source.encode()))


def _plain(rubric: Rubric) -> dict[str, Any]:
    return rubric.model_dump(exclude_defaults=True)


def _updated(node: Any, before: Any, after: Any) -> Any:
    if before == after:
        return node
    if isinstance(node, CommentedMap) and isinstance(before, dict) and isinstance(after, dict):
        section = _renamed(node, {})
        for name in before.keys() - after.keys():
            section.pop(_key(section, name), None)
        for name, value in after.items():
            key = _key(section, name)
            section[key] = _updated(section[key], before.get(name), value) if key in section else _new(value)
        return section
    if isinstance(node, CommentedSeq) and isinstance(after, tuple):
        items = CommentedSeq(after)
        _take_form(items, node)
        return items
    return _new(after)


def _renamed(node: CommentedMap, new_names: Mapping[str, str]) -> CommentedMap:
    """A copy, since an alias elsewhere may share the node."""
    keys = {_key(node, old): new for old, new in new_names.items()}
    section = CommentedMap((keys.get(key, key), value) for key, value in node.items())
    _take_form(section, node, keys)
    return section


def _take_form(copy: Any, node: Any, keys: Mapping[Any, str] | None = None) -> None:
    """Its comments, and whether it stands on one line."""
    copy.ca.comment = node.ca.comment
    copy.ca.items.update({(keys or {}).get(key, key): comment for key, comment in node.ca.items.items()})
    if node.fa.flow_style():
        copy.fa.set_flow_style()


def _new(value: Any) -> Any:
    if isinstance(value, dict):
        return CommentedMap((key, _new(item)) for key, item in value.items())
    if isinstance(value, tuple):
        items = CommentedSeq(map(_new, value))
        items.fa.set_flow_style()
        return items
    if isinstance(value, str) and "\n" in value and all(line.isprintable() for line in value.split("\n")):
        return LiteralScalarString(value)
    return value


def _key(section: Mapping[Any, Any], name: object) -> Any:
    """As it was typed."""
    return next((key for key in section if fold(str(key)) == fold(str(name))), name)
