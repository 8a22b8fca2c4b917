"""OpenAI's chat format: `messages` on each line, as for fine-tuning."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.files.shapes import Record, add_metadata, an_object, gives, objects
from common.files.sheets.entries import Entry
from common.files.tools.chats import split_chat
from common.files.tools.reader import Reader
from common.files.traces.messages import calls_in, read_messages
from common.text import fold

_OWN_KEYS = {"messages", "tools", "functions", "parallel_tool_calls", "metadata", "id"}


class OpenAIChat(Reader):
    name = "OpenAI chat"
    read_as = gettext_lazy("Read as OpenAI chat.")

    @staticmethod
    def knows(first: Record) -> bool:
        messages = first.get("messages")
        if not (isinstance(messages, list) and messages and isinstance(messages[-1], dict)):
            return False
        # Beside another key, messages may be only the input, and that key the answer.
        if gives(first, "answer"):
            return False
        return messages[-1].get("role") == "assistant" or (
            "role" in messages[-1] and first.keys() <= _OWN_KEYS
        )

    def entry(self, row: Record) -> Entry:
        # A weight says whether to train on a turn. It was never part of the conversation.
        messages = [
            {key: value for key, value in message.items() if key != "weight"}
            for message in objects(row.get("messages"), "messages")
        ]
        before, answer = split_chat(self, messages, "messages")
        if has_used_tools(before):
            self.count(
                _(
                    "Conversations with tool calls before the last reply, which alone is judged: "
                    "%(count)s. To judge all of each, map conversation=messages, or rename the "
                    "column to conversation."
                )
            )
        rest = {key: value for key, value in row.items() if key != "messages"}
        case: Record = {"input": before, "answer": answer}
        add_metadata(case, {key: rest.pop(key) for key in list(rest) if fold(key) in case}, "file")
        metadata = (
            an_object(rest.pop("metadata"), "metadata") if isinstance(row.get("metadata"), dict) else {}
        )
        case |= rest
        add_metadata(case, metadata, "metadata")
        return Entry(case)


def has_used_tools(messages: object) -> bool:
    return any(map(calls_in, read_messages(messages) or ()))
