"""A conversation as a case: the assistant's last turn is the answer, and what came before it the input."""

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.shapes import Record
from common.files.tools.reader import Reader
from common.text import fold


def split_chat(reader: Reader, messages: list[Record], place: str) -> tuple[list[Record], str | list[Record]]:
    for index, message in enumerate(messages):
        if not isinstance(message.get("role"), str):
            raise Refused(_("%(name)s has no role.") % {"name": f"{place}[{index}]"})
    turns = [index for index, message in enumerate(messages) if fold(message["role"]) == "assistant"]
    if not turns:
        raise Refused(
            _("%(name)s has no turn by the assistant, so there is no answer to judge.") % {"name": place}
        )
    if turns[-1] < len(messages) - 1:
        reader.count(
            _("Conversations with turns after the assistant's last, which were passed over: %(count)s.")
        )
    # Libraries write every key that a message could have.
    *before, last = (
        {key: value for key, value in message.items() if value not in (None, [], {})}
        for message in messages[: turns[-1] + 1]
    )
    content = last.get("content", "")
    return before, content if isinstance(content, str) and last.keys() <= {"role", "content"} else [last]
