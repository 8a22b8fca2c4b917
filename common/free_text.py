"""Checks on the free text that people attach to votes, rulings and remarks."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.language.formats import numeral
from common.text import is_storable

MAX_NOTE_CHARACTERS = 10_000


def check_note(note: str) -> None:
    if len(note) > MAX_NOTE_CHARACTERS:
        raise Refused(
            ngettext(
                "Keep the note within %(count)s character.",
                "Keep the note within %(count)s characters.",
                MAX_NOTE_CHARACTERS,
            )
            % {"count": numeral(MAX_NOTE_CHARACTERS)},
            "note_too_long",
        )
    if not is_storable(note):
        raise Refused(_("The note has a character that cannot be stored."), "bad_character")


def check_reason(reason: str) -> None:
    check_note(reason)
    if not reason.strip():
        raise Refused(_("Give a reason, so that this can be understood later."), "reason_needed")
