"""The changes between two checklists, in the order that the review takes them. No database."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from judging.judges.definition import ChecklistItem, JudgeDefinition


class Kind(StrEnum):
    """Additions come before removals, so that a new item can take over the catches of an old one."""

    UNFREEZE = "unfreeze"
    REWORD = "reword"
    ADD = "add"
    REMOVE = "remove"
    RULE = "rule"


@dataclass(frozen=True)
class Change:
    """A change of rule names no item: it is `max_failures`, and which of the items are critical."""

    kind: Kind
    item: str = ""

    @property
    def needs_answers(self) -> bool:
        return self.kind in (Kind.REWORD, Kind.ADD)


@dataclass(frozen=True)
class Checklist:
    items: Mapping[str, ChecklistItem]
    max_failures: int

    @property
    def critical(self) -> list[str]:
        return [name for name, item in self.items.items() if item.critical]


class Edit:
    """Renaming, reordering and freezing change no verdict, so `before` has them already."""

    def __init__(self, before: JudgeDefinition, after: JudgeDefinition) -> None:
        old, new = before.checklist or {}, after.checklist or {}
        self.renamed: dict[str, str] = {}
        for name in (name for name in new if name not in old):
            gone = (one for one in old if one not in new and one not in self.renamed)
            if same := next((one for one in gone if old[one].question == new[name].question), None):
                self.renamed[same] = name
        kept = {self.renamed.get(name, name): item for name, item in old.items()}
        self.before = Checklist(kept, before.accept.max_failures)
        self.after = Checklist(new, (after if new else before).accept.max_failures)

    @property
    def changes(self) -> list[Change]:
        old, new = self.before.items, self.after.items
        shared = [name for name in new if name in old]
        changes = [
            *(Change(Kind.UNFREEZE, name) for name in shared if old[name].frozen and not new[name].frozen),
            *(Change(Kind.REWORD, name) for name in shared if old[name].question != new[name].question),
            *(Change(Kind.ADD, name) for name in new if name not in old),
            *(Change(Kind.REMOVE, name) for name in old if name not in new),
        ]
        is_reweighed = any(old[name].critical != new[name].critical for name in shared)
        if is_reweighed or self.before.max_failures != self.after.max_failures:
            changes.append(Change(Kind.RULE))
        return changes

    def apply(self, change: Change, checklist: Checklist) -> Checklist:
        items, wanted, name = dict(checklist.items), self.after.items, change.item
        match change.kind:
            case Kind.UNFREEZE:
                items[name] = items[name].model_copy(update={"frozen": False})
            case Kind.REWORD:
                items[name] = items[name].model_copy(update={"question": wanted[name].question})
            case Kind.ADD:
                items[name] = wanted[name]
            case Kind.REMOVE:
                del items[name]
            case Kind.RULE:
                for one in items.keys() & wanted.keys():
                    items[one] = items[one].model_copy(update={"critical": wanted[one].critical})
                return Checklist(items, self.after.max_failures)
        return replace(checklist, items=items)

    def with_freezes(self, checklist: Checklist) -> Checklist:
        """An item is not frozen in a wording that was to be replaced."""
        items = dict(checklist.items)
        for name, wanted in self.after.items.items():
            if wanted.frozen and name in items and items[name].question == wanted.question:
                items[name] = items[name].model_copy(update={"frozen": True})
        return replace(checklist, items=items)
