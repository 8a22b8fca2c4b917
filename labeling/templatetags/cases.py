from collections.abc import Iterable, Mapping
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from common.text import digest
from labeling.cases import content
from labeling.cases.attachments import with_placeholders
from labeling.cases.fields import (
    CONVERSATION,
    INPUT,
    PASSAGE_FIELDS,
    CaseContent,
    is_conversation,
)
from labeling.cases.steps import step_counts, steps_of
from labeling.display import markup, names
from labeling.display.conversations import StepsView
from labeling.display.direction import direction
from labeling.display.pieces import FieldView
from labeling.disputes.case_history import ShownStance
from labeling.rubrics.definition import UNCERTAIN, Criterion
from labeling.rubrics.reasons import shown_reason

register = template.Library()
register.filter("inline_text", content.inline_text)
register.filter("last_text", content.last_text)
register.filter("last_reply", content.last_reply)
register.filter("describe", Criterion.describe)
register.filter("markdown", markup.markdown_html)
register.filter("plain", markup.plain_html)
register.filter("html", FieldView.html)
register.filter("direction", direction)
register.filter("words", names.in_words)
register.filter("answer_name", names.answer_name)
register.filter("question_name", names.question_name)
register.filter("speaker_name", names.speaker_name)
register.filter("shown_reason", shown_reason)
register.filter("role_names", names.role_names)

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
        CONVERSATION: _("Conversation"),
        "answer_a": _("Answer A"),
        "answer_b": _("Answer B"),
        "baseline": _("Baseline"),
        "candidate": _("Candidate"),
    }
    return [(field, title, case[field]) for field, title in titles.items() if field in case]


@register.filter
def opening(case: Mapping[str, Any]) -> str:
    return content.last_text(CaseContent(case).opening)


@register.filter
def conversations_in(case: Mapping[str, Any]) -> list[tuple[str, str, int]]:
    """Each one's field, title and number of steps."""
    counts = step_counts(case)
    return [(field, title, counts[field]) for field, title, _value in answers_in(case) if field in counts]


@register.filter
def layout(case: Mapping[str, Any]) -> str:
    if CONVERSATION in case:
        return "whole-conversation"
    if "answer" not in case:
        return "pair"
    sources = sum(len(content.inline_text(value)) for value in CaseContent(case).passages.values())
    return "beside" if sources > MAX_STACKED_CHARACTERS else ""


@register.simple_tag(takes_context=True)
def case_field(context: template.Context, field: str, value: Any) -> str:
    view, readable = FieldView.of(field, value, context.get("me")), with_placeholders(value)
    if is_conversation(field, value):
        return render_to_string("labeling/_conversation.html", _as_steps(view, readable))
    return render_to_string("labeling/_field.html", _as_turns(view, readable))


@register.inclusion_tag("labeling/_steps_named.html")
def named_steps(case: Mapping[str, Any], *groups: Iterable[tuple[str, Mapping[str, int]]]) -> dict[str, Any]:
    """For each conversation, who marked which step. Nothing, unless someone marked one."""
    named = [one for group in groups for one in group or ()]
    rows = []
    for field, title, value in answers_in(case):
        if any(field in steps for _who, steps in named):
            numbered = {step.number: step for step in steps_of(with_placeholders(value))}
            rows.append((field, title, [(who, numbered.get(steps.get(field, 0))) for who, steps in named]))
    return {"rows": rows}


def _as_steps(view: FieldView, messages: list[Any]) -> dict[str, Any]:
    steps = steps_of(messages)
    return {
        "view": view,
        "steps": len(steps),
        "html": StepsView(view, steps),
        "calls": sum(len(step.uses) for step in steps),
        "errors": sum(step.is_error for step in steps),
        # Its folds are remembered under this.
        "key": digest(messages)[:16],
    }


def _as_turns(view: FieldView, value: Any) -> dict[str, Any]:
    field, turns = view.name, content.turns(value)
    earlier_characters = sum(len(piece.text) for turn in turns[:-1] for piece in turn.pieces)
    folded = 0
    if field == INPUT and (len(turns) > MAX_OPEN_TURNS or earlier_characters > MAX_OPEN_CHARACTERS):
        folded = content.last_question(turns)
    return {
        "view": view,
        "earlier": turns[:folded],
        "turns": turns[folded:],
        "is_numbered": len(turns) > 1,
        "is_source": field in PASSAGE_FIELDS,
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
    return any(stance.note or stance.tags for stance in stances)


@register.filter
def tone(answer: str, criterion: Criterion) -> str:
    if answer in ("", UNCERTAIN):
        return "unsure"
    if not criterion.failing_choices:
        return ""
    return "bad" if answer in criterion.failing_choices else "good"
