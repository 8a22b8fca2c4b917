"""A row's cells as a case's content: text, chat messages, objects, a whole conversation, and images."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.readers.json_records import decoded
from common.files.tables import Row, Table, check_value
from common.files.traces.messages import (
    ASSISTANT,
    ROLES,
    SYSTEM_KEYS,
    USER,
    is_reply,
    messages_or_text,
    read_messages,
    system_messages,
    text_of,
)
from common.files.traces.parts import as_text, text_part
from common.text import fold, listed, quoted
from labeling.cases.fields import (
    ANSWER,
    CONTEXT,
    CONVERSATION,
    INPUT,
    PASSAGE_FIELDS,
    REFERENCE,
    SOURCE_FIELDS,
    Value,
    is_chat,
    is_conversation,
)
from labeling.imports.images import ImageKeeper
from labeling.rubrics.definition import SIDES

Content = dict[str, Value]
Metadata = dict[str, Any]

_OPENS_JSON = ("[", "{", '"')
# An image in such a column would give the answer away, if it were shown with the input.
_OUTCOME = re.compile(
    "gold|expect|target|truth|correct|label|output|generat|answer|result|predict", re.IGNORECASE
)


class ContentReader:
    def __init__(self, table: Table, answer_fields: Sequence[str], images: ImageKeeper) -> None:
        self._table, self._answer_fields, self._images = table, answer_fields, images
        self._encoded_fields: set[str] | None = None
        self._fields_with_text: set[str] = set()
        self._notes: dict[str, None] = {}
        self._image_columns: dict[str, None] = {}

    def look_over(self, rows: Sequence[Row]) -> None:
        """An answer is taken for JSON, or for an image's name, only if its column's first rows all are."""
        if self._encoded_fields is None:
            self._fields_with_text = {
                name
                for name in (REFERENCE, *self._answer_fields)
                for row in rows
                if isinstance(cell := row.values.get(name), str)
                and cell.strip()
                and not self._images.file_named(cell)
            }
            fields = () if self._table.file.is_json else (INPUT, *self._answer_fields)
            self._encoded_fields = {
                name for name in fields if _are_encoded([row.values.get(name) for row in rows])
            }

    def as_written(self, row: Row, *, may_lack_answer: bool = False) -> tuple[Content, Metadata]:
        """With no cell decoded and no image taken out, which is how `message_format` 1 knows a case."""
        metadata = {name: value for name, value in row.others.items() if value not in (None, "")}
        # An empty answer is a real case. The other fields are absent when empty, as in any other format.
        content = {name: _checked(name, value) for name in SOURCE_FIELDS if (value := row.values.get(name))}
        if CONVERSATION in row.values and (
            conversation := self._conversation(row, metadata, may_lack_answer)
        ):
            return content | {CONVERSATION: conversation}, metadata
        return content | {
            name: _checked(name, row.values[name] or "") for name in self._answer_fields
        }, metadata

    def read(self, row: Row) -> tuple[Content, Metadata]:
        content, metadata = self.as_written(row, may_lack_answer=True)
        if self._is_plain(content, metadata):
            return content, metadata
        for name in (INPUT, *self._answer_fields):
            if name in content:
                content[name] = self._understood(name, content[name])
        # An evaluation reads each side of a pair as an answer.
        side = self._table.columns.mapped.get(ANSWER)
        if (
            side in SIDES
            and ANSWER in content
            and is_conversation(side, whole := self._understood(side, content[ANSWER]))
        ):
            content = {name: value for name, value in content.items() if name != ANSWER} | {
                CONVERSATION: whole
            }
        mentions = self._mentions_of_files(content, metadata)
        for column, cell in list(metadata.items()):
            if not _OUTCOME.search(column) and (addresses := self._images.named_in(cell)):
                content[INPUT] = _with_images(content.get(INPUT, ""), addresses)
                self._image_columns[column] = None
                del metadata[column]
        return self._images.content_of(content, as_text=mentions), metadata

    def _is_plain(self, content: Content, metadata: Metadata) -> bool:
        """Most rows hold only text, with no JSON and no image to look for."""
        for cell in content.values():
            if not isinstance(cell, str) or cell.lstrip()[:1] in _OPENS_JSON or self._images.may_be_in(cell):
                return False
        return not any(map(self._images.may_be_named_in, metadata.values()))

    def _mentions_of_files(self, content: Content, metadata: Metadata) -> list[str]:
        """Asked which of two pictures shows a cat, a model may well answer `b.png`."""
        files = {
            name: self._images.file_named(content.get(name)) for name in (REFERENCE, *self._answer_fields)
        }
        if not any(files.values()):
            return []
        cells = [content.get(INPUT), content.get(CONTEXT)]
        cells += [cell for column, cell in metadata.items() if not _OUTCOME.search(column)]
        shown = {file for cell in cells for file in self._images.files_listed(cell)}
        mentions = [
            name for name, file in files.items() if file and (file in shown or name in self._fields_with_text)
        ]
        for name in mentions:
            note = _(
                "Cells of %(field)s that only mention an image stay text. To show it, write ![](name.png)."
            )
            self._notes[note % {"field": name}] = None
        return mentions

    def notes(self) -> Iterator[str]:
        yield from self._notes
        if self._image_columns:
            yield _("Columns of images, which are shown with the input: %(columns)s.") % {
                "columns": listed(map(quoted, self._image_columns))
            }
        yield from self._images.notes()

    def _understood(self, field: str, value: Value) -> Value:
        if isinstance(value, str) and value.lstrip()[:1] in _OPENS_JSON and not self._table.file.is_json:
            inner = decoded(value)
            if _holds_messages(inner) or (isinstance(inner, str) and field in (self._encoded_fields or ())):
                check_value(field, inner)
                value = _checked(field, inner)
                self._notes[
                    _("Cells of %(field)s that hold JSON were read as the messages or text in it.")
                    % {"field": field}
                ] = None
        if field in SIDES and isinstance(value, list):
            messages = read_messages(value) or []
            if any(message["role"] == USER for message in messages):
                return messages
        return value

    def _conversation(self, row: Row, metadata: Metadata, may_lack_answer: bool) -> list[Any] | None:
        """None for a row with an answer, where a column of this name is metadata unless it is mapped."""
        cell, answer = row.values[CONVERSATION], row.values.get(ANSWER)
        column = self._table.columns.mapped.get(CONVERSATION)
        lacks_answer = ANSWER not in row.values or (may_lack_answer and not answer)
        messages = read_messages(cell) if column or lacks_answer else None
        if not messages:
            if ANSWER not in row.values or (column and cell):
                name = quoted(column) if column else CONVERSATION
                if decoded(cell) in (None, "", []):
                    raise Refused(_("%(name)s is empty.") % {"name": name})
                raise Refused(
                    _("%(name)s must be chat messages that each have a role. In a cell, write them as JSON.")
                    % {"name": name}
                )
            if cell not in (None, ""):
                metadata[self._table.spelling(CONVERSATION)] = cell
            return None
        if column and fold(column) in ("messages", "contents"):
            messages = self._prompt_among(metadata) + messages
        reply = messages_or_text(answer, ASSISTANT)
        if reply and [*map(text_of, reply)] != [text_of(messages[-1])]:
            messages += reply
            self._notes[_("The answer was read as the end of the conversation.")] = None
        check_value(CONVERSATION, messages)
        return messages

    def _prompt_among(self, metadata: Metadata) -> list[Any]:
        """A request to Anthropic or Gemini has it beside the messages."""
        for column in metadata:
            if fold(column) in map(fold, SYSTEM_KEYS):
                self._notes[
                    _("The column %(column)s was read as the system prompt.") % {"column": quoted(column)}
                ] = None
                return system_messages(metadata.pop(column))
        return []


def _checked(field: str, value: Any) -> Value:
    checked: Value = value
    if field in PASSAGE_FIELDS and isinstance(value, dict):
        raise Refused(_("%(name)s must be text or a list.") % {"name": field})
    if isinstance(value, str) or field in PASSAGE_FIELDS or is_chat(value):
        return checked
    if (isinstance(value, list) or is_reply(value)) and (
        messages := read_messages(value, USER if field == INPUT else ASSISTANT)
    ):
        check_value(field, messages)
        return messages
    if isinstance(value, list):
        raise Refused(
            _("%(name)s must be text, an object, or chat messages that each have a role.") % {"name": field}
        )
    return checked


def _holds_messages(value: Any) -> bool:
    """An answer in JSON may have a `role` of another kind."""
    items = value if isinstance(value, list) else [value]
    if is_chat(value):
        has_speakers = all(fold(item["role"]) in ROLES and len(item) > 1 for item in items)
        return has_speakers and bool(read_messages(items))
    is_typed = isinstance(value, list) and any(
        isinstance(item, dict) and str(item.get("role") or item.get("type")) in (*ROLES, "function_call")
        for item in items
    )
    return (is_typed or is_reply(value)) and bool(read_messages(value))


def _are_encoded(cells: Sequence[Any]) -> bool:
    filled = [cell for cell in cells if cell and isinstance(cell, str)]
    if any(decoded(cell) is cell for cell in filled):
        return False
    return any(_holds_messages(decoded(cell)) or (cell.startswith('"') and "\\" in cell) for cell in filled)


def _with_images(asked: Value, addresses: Sequence[str]) -> Value:
    images = [{"type": "image_url", "image_url": {"url": address}} for address in addresses]
    messages: list[Any] = asked if isinstance(asked, list) else [asked]
    if not is_chat(asked):
        messages = [{"role": USER, "content": as_text(asked)}]
    if not (messages and messages[-1]["role"] == USER):
        return [*messages, {"role": USER, "content": images}]
    said = messages[-1].get("content") or []
    return [
        *messages[:-1],
        messages[-1] | {"content": [*(said if isinstance(said, list) else [text_part(said)]), *images]},
    ]
