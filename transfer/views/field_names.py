"""A table's fields as a form shows them. The name stays in sight, since files and messages use it."""

from django.utils.translation import pgettext_lazy

from common.language.punctuation import in_brackets

_MEANINGS = {
    "id": pgettext_lazy("a column of a file", "id"),
    "input": pgettext_lazy("a column of a file", "input"),
    "answer": pgettext_lazy("a column of a file", "answer"),
    "context": pgettext_lazy("a column of a file", "context"),
    "reference": pgettext_lazy("a column of a file", "reference"),
    "conversation": pgettext_lazy("a column of a file", "conversation"),
    "baseline": pgettext_lazy("a column of a file", "baseline"),
    "candidate": pgettext_lazy("a column of a file", "candidate"),
    "group": pgettext_lazy("a column of a file", "group"),
    "split": pgettext_lazy("a column of a file", "split"),
    "case": pgettext_lazy("a column of a file", "case"),
    "annotator": pgettext_lazy("a column of a file", "annotator"),
    "note": pgettext_lazy("a column of a file", "note"),
    "tags": pgettext_lazy("a column of a file", "tags"),
    "blind": pgettext_lazy("a column of a file", "blind"),
    "partial": pgettext_lazy("a column of a file", "partial"),
    "adjudicator": pgettext_lazy("a column of a file", "adjudicator"),
    "reason": pgettext_lazy("a column of a file", "reason"),
    "excluded": pgettext_lazy("a column of a file", "excluded"),
    "verdict": pgettext_lazy("a column of a file", "verdict"),
    "score": pgettext_lazy("a column of a file", "score"),
    "explanation": pgettext_lazy("a column of a file", "explanation"),
    "repeat": pgettext_lazy("a column of a file", "repeat"),
    "order": pgettext_lazy("a column of a file", "order"),
}


def field_name(name: str) -> str:
    meaning = str(_MEANINGS.get(name, name))
    return name if meaning == name else meaning + in_brackets(name)
