"""What an event of the log says, in the reader's language."""

from collections.abc import Mapping

from django.utils.translation import gettext as _
from django.utils.translation import pgettext, pgettext_lazy

from common.language.formats import numeral
from common.language.punctuation import semicolon
from common.text import listed
from labeling.display.names import in_words, role_names
from labeling.models import BulkRule, Event
from labeling.projects.event_log import ACTIONS, WORDS_WITH

_SETTINGS = {
    "name": pgettext_lazy("a setting", "name"),
    "votes_per_case": pgettext_lazy("a setting", "votes per case"),
    "by_consensus": pgettext_lazy("a setting", "by consensus"),
    "shown_fields": pgettext_lazy("a setting", "shown fields"),
    "watch": pgettext_lazy("a setting", "watch"),
    "sample": pgettext_lazy("a setting", "sample"),
    "audit": pgettext_lazy("a setting", "audit"),
    "daily_cap": pgettext_lazy("a setting", "daily cap"),
    "reviews": pgettext_lazy("a setting", "reviews"),
}
# By the key of the detail that holds them.
_CODES: dict[str, Mapping[str, object]] = {
    "rule": dict(BulkRule.choices),
    "choice": {
        "ship": pgettext_lazy("decision on a release", "ship"),
        "hold": pgettext_lazy("decision on a release", "hold"),
    },
    "table": {
        "cases": pgettext_lazy("a table's name", "cases"),
        "votes": pgettext_lazy("a table's name", "votes"),
        "labels": pgettext_lazy("a table's name", "labels"),
        "rulings": pgettext_lazy("a table's name", "rulings"),
        "verdicts": pgettext_lazy("a table's name", "verdicts"),
        "reviews": pgettext_lazy("a table's name", "reviews"),
        "canaries": pgettext_lazy("a table's name", "canaries"),
    },
}
_COUNTS = ("cases", "rows")


def describe(event: Event, *, people: Mapping[int, str], files: Mapping[int, str]) -> str:
    """What its actor did."""
    detail = {key: _shown(key, value) for key, value in sorted(event.detail.items())}
    named = {
        "participant": people.get(event.detail.get("participant")),
        "voter": people.get(event.detail.get("voter")),
        "file": files.get(event.detail.get("file")),
        "changes": semicolon().join(
            f"{_SETTINGS.get(key, in_words(key))} = {value}" for key, value in detail.items()
        ),
    }
    words = ACTIONS[event.action][1]
    if event.action in WORDS_WITH:
        key, other_words = WORDS_WITH[event.action]
        if key in detail:
            words = other_words
    return str(words) % (detail | named)


def _shown(key: str, value: object) -> str:
    match value:
        case bool():
            return _("yes") if value else _("no")
        case []:
            return pgettext("an empty list", "none")
        case list():
            return role_names(value) if key == "roles" else listed(value)
        case float():
            return numeral(value)
        case int() if key in _COUNTS:
            return numeral(value)
        case str() if key in _CODES:
            return str(_CODES[key].get(value, value))
    return str(value)
