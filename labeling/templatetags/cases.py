from collections.abc import Iterable, Mapping
from typing import Any

from django import template
from django.utils.translation import gettext as _

from labeling.cases import content, markup
from labeling.cases.direction import direction
from labeling.cases.fields import INPUT, PASSAGE_FIELDS, SOURCE_FIELDS, CaseContent
from labeling.disputes.case_history import ShownStance
from labeling.rubrics.definition import UNCERTAIN, Criterion

register = template.Library()
register.filter("inline_text", content.inline_text)
register.filter("last_text", content.last_text)
register.filter("describe", Criterion.describe)
register.filter("markdown", markup.markdown_html)
register.filter("plain", markup.plain_html)
register.filter("code", markup.code_html)
register.filter("direction", direction)

# A longer chat is shown from its last question at first, so that the answer is in sight.
MAX_OPEN_TURNS = 3
MAX_OPEN_CHARACTERS = 400
# Longer passages would scroll the answer out of sight, so they get a column beside it.
MAX_STACKED_CHARACTERS = 1000


@register.filter
def answers_in(case: Mapping[str, Any]) -> list[tuple[str, str, Any]]:
    """Each answer's field, title and value."""
    titles = {
        "answer": _("Answer"),
        "answer_a": _("Answer A"),
        "answer_b": _("Answer B"),
        "baseline": _("Baseline"),
        "candidate": _("Candidate"),
    }
    return [(field, title, case[field]) for field, title in titles.items() if field in case]


@register.filter
def layout(case: Mapping[str, Any]) -> str:
    if "answer" not in case:
        return "pair"
    sources = sum(len(content.inline_text(value)) for value in CaseContent(case).passages.values())
    return "beside" if sources > MAX_STACKED_CHARACTERS else ""


@register.inclusion_tag("labeling/_field.html")
def case_field(field: str, value: Any) -> dict[str, Any]:
    turns = content.turns(value)
    earlier_characters = sum(len(piece.text) for turn in turns[:-1] for piece in turn.pieces)
    folded = 0
    if field == INPUT and (len(turns) > MAX_OPEN_TURNS or earlier_characters > MAX_OPEN_CHARACTERS):
        folded = content.last_question(turns)
    return {
        "field": field,
        "earlier": turns[:folded],
        "turns": turns[folded:],
        "is_numbered": len(turns) > 1,
        "is_source": field in PASSAGE_FIELDS,
        "is_answer": field not in SOURCE_FIELDS,
    }


@register.filter
def get(mapping: Mapping[str, Any] | None, key: str) -> Any:
    return (mapping or {}).get(key, "")


@register.filter
def entries(mapping: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    """`mapping.items` would give the value of a user's key that is named `items`."""
    return list((mapping or {}).items())


@register.filter
def any_note(stances: Iterable[ShownStance]) -> bool:
    return any(stance.note for stance in stances)


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def tone(answer: str, criterion: Criterion) -> str:
    if answer in ("", UNCERTAIN):
        return "unsure"
    if not criterion.failing_choices:
        return ""
    return "bad" if answer in criterion.failing_choices else "good"
