"""A log of calls: each line has a request and its response, or the Responses API's input and output."""

from typing import Any

from django.utils.translation import gettext_lazy

from common.files.shapes import Record, add_metadata, gives
from common.files.sheets.entries import Entry
from common.files.tools.reader import Reader
from common.files.traces.messages import (
    ASSISTANT,
    SYSTEM,
    SYSTEM_KEYS,
    USER,
    failure,
    messages_or_text,
    read_messages,
    system_messages,
)
from common.files.traces.parts import is_action, kind_of


class ProviderCalls(Reader):
    name = "requests and responses"
    read_as = gettext_lazy("Read as requests and responses.")
    gives_conversations = True
    was_plain_table = True

    @staticmethod
    def knows(first: Record) -> bool:
        if isinstance(first.get("request"), dict) and not gives(first, "input"):
            response = first.get("response", "")
            return bool(read_messages(first["request"]) and (response is None or _written(response)))
        items = first.get("output")
        if "answer" in first or not (isinstance(items, list) and items and isinstance(items[0], dict)):
            return False
        return kind_of(items[0]) in ("message", "reasoning") or is_action(items[0])

    def entry(self, row: Record) -> Entry:
        rest = dict(row)
        if "request" in rest:
            request, response = rest.pop("request"), rest.pop("response", None)
            sent = messages_or_text(request, USER)
            rest.setdefault("model", request.get("model") if isinstance(request, dict) else None)
        else:
            sent = [message for key in SYSTEM_KEYS for message in system_messages(rest.pop(key, None))]
            sent += messages_or_text(rest.pop("input", None), USER)
            response = rest.pop("output", None)
        written = _written(response) or messages_or_text(response, ASSISTANT)
        # A response repeats its instructions.
        case = {"conversation": sent + [one for one in written if one["role"] != SYSTEM or one not in sent]}
        case |= {
            key: rest.pop(key) for key in ("id", "group", "split", "reference", "context") if key in rest
        }
        add_metadata(case, rest, "file")
        return Entry(case)


def _written(response: Any) -> list[Record] | None:
    error = response.get("error") if isinstance(response, dict) else None
    return read_messages(response, ASSISTANT) or ([failure(error)] if error else None)
