"""The reasons that Jurat itself gives for a version of the rubric. They are stored in English."""

import re

from django.utils.translation import gettext, gettext_noop

BEFORE_ANY_VOTE = gettext_noop("Edited before any vote.")
MADE_FROM_TAG = gettext_noop("Made from the tag “%(tag)s”.")


def shown_reason(stored: str) -> str:
    """One that a person wrote stays as it is."""
    if stored == BEFORE_ANY_VOTE:
        return gettext(BEFORE_ANY_VOTE)
    if found := re.fullmatch(re.escape(MADE_FROM_TAG).replace(re.escape("%(tag)s"), "([^”]+)"), stored):
        return gettext(MADE_FROM_TAG) % {"tag": found[1]}
    return stored
