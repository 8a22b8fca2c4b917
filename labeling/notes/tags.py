"""Tags: short names for what went wrong. A vote keeps them as typed, whatever they are renamed to."""

import re
from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.text import distinct, fold, is_storable, quoted
from labeling.models import Project

MAX_TAGS = 20
# A tag may become a criterion's name.
MAX_TAG_CHARACTERS = 64
_BETWEEN_TAGS = re.compile(
    "[,;\n\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}\N{FULLWIDTH SEMICOLON}\N{ARABIC COMMA}]"
)


def read_tags(typed: str | Sequence[str]) -> list[str]:
    """From a list, or from a line with commas. Two spellings of one tag count once."""
    line = typed if isinstance(typed, str) else ",".join(typed)
    if not is_storable(line):
        raise Refused(_("A tag has a character that cannot be stored."), "bad_character")
    tags = distinct(" ".join(part.split()) for part in _BETWEEN_TAGS.split(line) if part.strip())
    if len(tags) > MAX_TAGS:
        raise Refused(
            ngettext("Give at most %(count)d tag.", "Give at most %(count)d tags.", MAX_TAGS)
            % {"count": MAX_TAGS},
            "too_many_tags",
        )
    for tag in tags:
        if len(tag) > MAX_TAG_CHARACTERS:
            cause = _("The tag %(tag)s is longer than %(limit)d characters. Put the details in the note.")
            raise Refused(cause % {"tag": quoted(tag), "limit": MAX_TAG_CHARACTERS}, "tag_too_long")
    return tags


class TagNames:
    """What each tag of a project is called now."""

    def __init__(self, project: Project) -> None:
        self._next: dict[str, str] = {}
        for old, new in project.tagrenames.order_by("pk").values_list("old", "new"):
            # The new name ends every chain that reaches it, so no chain can run in a circle.
            self._next[fold(old)] = self._next[fold(new)] = new

    def current(self, tag: str) -> str:
        while (renamed := self._next.get(fold(tag), tag)) != tag:
            tag = renamed
        return tag

    def of(self, tags: Iterable[str]) -> list[str]:
        return distinct(map(self.current, tags))
