"""Finding a case's text where it has been quoted: in a prompt, a manifest, a rubric or a stored report."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from django.db.models import Model, QuerySet

from labeling.cases.attachments import change_texts, texts_in
from labeling.db.triggers import may_hold_text
from labeling.splits.placing import SHORTEST_QUOTE

M = TypeVar("M", bound=Model)

# A shorter line, or a lone word, can turn up in any text by chance.
SHORTEST_LINE = 12
_WORD = re.compile(r"[A-Za-z_.]+")
# Such as a card's or an account's.
_LONG_NUMBER = re.compile(r"(?<![\d.])\d(?:[ -]?\d){11,}")


def lines_in(value: Any) -> set[str]:
    """With each long number, which may be quoted without the rest of its line."""
    lines = {line.strip() for text in texts_in(value) for line in text.splitlines()}
    numbers = {number for line in lines for number in _LONG_NUMBER.findall(line) if len(set(number)) > 1}
    return numbers | {line for line in lines if len(line) >= SHORTEST_LINE and not _WORD.fullmatch(line)}


def is_unmistakable(line: str) -> bool:
    """Only a quotation would have it too. A rubric or a prompt loses nothing less."""
    return len(line) >= SHORTEST_QUOTE or bool(_LONG_NUMBER.fullmatch(line))


class Eraser:
    def __init__(self, texts: Iterable[str]) -> None:
        self._spellings = sorted(
            {one for text in texts for one in _spellings_of(text)}, key=len, reverse=True
        )

    def erase_in(self, rows: QuerySet[Any], mark: str) -> list[int]:
        """Puts `mark` in place of each text, and gives the keys of the rows that held any."""
        changes = self._changes(rows, mark)
        for pk, columns in changes.items():
            rows.model._base_manager.filter(pk=pk).update(**columns)
        return list(changes)

    def find_in(self, rows: QuerySet[M]) -> QuerySet[M]:
        """The rows that hold any of the texts, which stay as they are."""
        return rows.filter(pk__in=list(self._changes(rows, "")))

    def _changes(self, rows: QuerySet[Any], mark: str) -> dict[int, dict[str, Any]]:
        def without(text: str) -> str:
            for spelling in self._spellings:
                text = text.replace(spelling, mark)
            return text

        names = [field.name for field in rows.model._meta.concrete_fields if may_hold_text(field)]
        changes = {}
        for row in rows.values("pk", *names).iterator(chunk_size=100) if names else ():
            if (changed := change_texts(row, without)) != row:
                changes[row["pk"]] = {name: changed[name] for name in names if changed[name] != row[name]}
        return changes


def _spellings_of(text: str) -> Iterator[str]:
    """A request is JSON, and what it quotes may be JSON too."""
    if '"' not in text or is_unmistakable(text):
        # Any other could be a piece of the JSON itself.
        yield text
    for is_ascii in (True, False):
        yield (once := json.dumps(text, ensure_ascii=is_ascii)[1:-1])
        yield json.dumps(once)[1:-1]
        yield json.dumps(once, ensure_ascii=False)[1:-1]
