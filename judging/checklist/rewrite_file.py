"""Writing a changed checklist into a judge file, whose other keys stay as they were typed.

So do its comments, but for those that directly follow a removed item.
"""

import io
from collections.abc import Collection, Mapping
from typing import Any

from django.utils.translation import gettext as _
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from common.errors import Refused
from common.files.source_file import TextFile
from common.text import fold, is_storable, quoted
from judging.checklist.edits import Kind
from judging.judges.definition import ChecklistItem, JudgeDefinition
from labeling.rubrics.definition import AcceptRule


def with_item(source: str, *, action: str, name: str, question: str = "", frozen: bool = False) -> str:
    """Adds, rewords or removes one item."""
    definition = _parse(source)
    items, name, question = dict(definition.checklist or {}), name.strip(), question.strip()
    known = next((one for one in items if fold(one) == fold(name)), None)
    if not is_storable(name + question):
        raise Refused(_("The item has a character that cannot be stored."), "bad_character")
    if not name or (action != Kind.REMOVE and not question):
        raise Refused(_("An item needs a name and a question."), "incomplete_item")
    if action == Kind.ADD:
        if known:
            raise Refused(
                _("The checklist already has an item %(item)s.") % {"item": quoted(known)}, "item_exists"
            )
        items[name] = ChecklistItem(question=question, frozen=frozen)
    elif known is None:
        raise Refused(_("The checklist has no item %(item)s.") % {"item": quoted(name)}, "no_such_item")
    elif action == Kind.REMOVE:
        del items[known]
    else:
        items[known] = items[known].model_copy(update={"question": question})
    return with_checklist(source, items, definition.accept.max_failures)


def with_rule(source: str, *, on: Collection[str], critical: Collection[str], max_failures: int) -> str:
    """Removes the items that are not `on`."""
    items = {
        name: item.model_copy(update={"critical": name in critical})
        for name, item in (_parse(source).checklist or {}).items()
        if name in on
    }
    return with_checklist(source, items, max_failures)


def with_checklist(source: str, items: Mapping[str, ChecklistItem], max_failures: int) -> str:
    if not items:
        raise Refused(_("A checklist needs at least one item."), "empty_checklist")
    before = _parse(source)
    wanted = before.model_copy(
        update={"checklist": dict(items), "accept": AcceptRule(max_failures=max_failures)}
    )
    yaml, output = YAML(pure=True), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 100_000
    try:
        document = yaml.load(source)
        _write_items(_section(document, "checklist"), before.checklist or {}, items)
        if wanted.accept != before.accept:
            rule = _section(document, "accept")
            rule[_key(rule, "max_failures")] = max_failures
        yaml.dump(document, output)
    except (YAMLError, KeyError, ValueError):
        pass
    else:
        # Through an alias, a change to one item can reach another.
        if _parse(output.getvalue()) == wanted:
            return output.getvalue()
    raise Refused(
        _("Jurat cannot make this change without changing more of the file. Edit the file itself."),
        "cannot_rewrite",
    )


def _write_items(typed: Any, before: Mapping[str, ChecklistItem], after: Mapping[str, ChecklistItem]) -> None:
    # YAML reads the name 007 as a number, so items are found by their place.
    keys = dict(zip(before, list(typed), strict=True))
    for name in before.keys() - after.keys():
        del typed[keys[name]]
    for place, (name, item) in enumerate(after.items()):
        if name not in before:
            typed.insert(place, name, item.model_dump(exclude_defaults=True))
            continue
        entry = typed[keys[name]]
        for field, value in item:
            if value != getattr(before[name], field):
                entry[_key(entry, field)] = value


def _section(document: Any, name: str) -> Any:
    key = _key(document, name)
    if document.get(key) is None:
        document[key] = CommentedMap()
    return document[key]


def _key(mapping: Any, name: str) -> Any:
    return next((key for key in mapping if fold(str(key)) == name), name)


def _parse(source: str) -> JudgeDefinition:
    return JudgeDefinition.parse(TextFile(_("Judge"), source.encode()))
