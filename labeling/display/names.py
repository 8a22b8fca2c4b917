"""Stored words, as a reader is shown them. What users named themselves stays as they wrote it."""

from collections.abc import Iterable

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from common.language.punctuation import captioned
from common.text import listed

_ANSWERS = {
    "yes": pgettext_lazy("answer to a criterion", "yes"),
    "no": pgettext_lazy("answer to a criterion", "no"),
    "pass": pgettext_lazy("answer to a criterion", "pass"),
    "partial": pgettext_lazy("answer to a criterion", "partial"),
    "fail": pgettext_lazy("answer to a criterion", "fail"),
    "not_applicable": pgettext_lazy("answer to a criterion", "not applicable"),
    "uncertain": pgettext_lazy("answer to a criterion", "uncertain"),
    "baseline": pgettext_lazy("the preferred answer", "baseline"),
    "candidate": pgettext_lazy("the preferred answer", "candidate"),
    "tie": pgettext_lazy("the preferred answer", "tie"),
}
_PREFERENCE = pgettext_lazy("the question of which answer is better", "preference")
_SIDES = {"baseline": _("Baseline"), "candidate": _("Candidate"), "a": "A", "b": "B"}
_SPEAKERS = {
    "user": pgettext_lazy("who speaks in a chat", "user"),
    "assistant": pgettext_lazy("who speaks in a chat", "assistant"),
    "system": pgettext_lazy("who speaks in a chat", "system"),
    "developer": pgettext_lazy("who speaks in a chat", "developer"),
    "tool": pgettext_lazy("who speaks in a chat", "tool"),
}
_ROLES = {
    "expert": pgettext_lazy("in a list of roles", "expert"),
    "adjudicator": pgettext_lazy("in a list of roles", "adjudicator"),
    "owner": pgettext_lazy("in a list of roles", "owner"),
    "reviewer": pgettext_lazy("in a list of roles", "reviewer"),
    "viewer": pgettext_lazy("in a list of roles", "viewer"),
}


def in_words(name: str) -> str:
    return name.replace("_", " ")


def answer_name(answer: str) -> str:
    return str(_ANSWERS.get(answer, in_words(answer)))


def question_name(name: str) -> str:
    """A criterion, or one of a pair's questions: `preference`, or `candidate.correct`, say."""
    side, _dot, criterion = name.partition(".")
    if criterion and side in _SIDES:
        return captioned(side_name(side), in_words(criterion))
    return str(_PREFERENCE) if name == "preference" else in_words(name)


def side_name(side: str) -> str:
    return str(_SIDES.get(side, side))


def speaker_name(speaker: str) -> str:
    return str(_SPEAKERS.get(speaker, speaker))


def role_names(roles: Iterable[str]) -> str:
    return listed(_ROLES.get(role, role) for role in roles)
