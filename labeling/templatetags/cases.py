from collections.abc import Mapping
from typing import Any

from django import template
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from labeling import case_text
from labeling.rubric import UNCERTAIN, Criterion

register = template.Library()
register.filter("blocks", case_text.blocks)
register.filter("inline_text", case_text.inline_text)
register.filter("last_text", case_text.last_text)

# Raw HTML stays text, and no image is fetched.
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


@register.filter
def markdown(text: str) -> SafeString:
    return SafeString(_markdown.render(text))


@register.filter
def get(mapping: Mapping[str, Any] | None, key: str) -> Any:
    return (mapping or {}).get(key, "")


@register.filter
def entries(mapping: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """`mapping.items` would give the value of a user's key that is named `items`."""
    return list(mapping.items())


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def tone(answer: str, criterion: Criterion) -> str:
    if answer in ("", UNCERTAIN):
        return "unsure"
    return "bad" if answer in criterion.failing_choices else "good"
