"""Every template has these filters and tags."""

from collections.abc import Iterable
from datetime import date, datetime

from django import template

from common import text
from common.language import formats, punctuation, retelling

register = template.Library()
for mark in (punctuation.colon, punctuation.semicolon, punctuation.comma):
    register.simple_tag(mark)
register.filter(punctuation.captioned)
register.filter(punctuation.in_brackets)


@register.filter
def numeral(value: float | str | None, spec: str = ",") -> str:
    """Text, such as a figure that is withheld, stays as it is."""
    if value is None or isinstance(value, str):
        return value or ""
    return formats.numeral(value, spec)


@register.filter
def day(when: date | None) -> str:
    return formats.day(when) if when else ""


@register.filter
def moment(when: datetime | None) -> str:
    return formats.moment(when) if when else ""


@register.filter
def listed(names: Iterable[object]) -> str:
    return text.listed(names)


@register.filter
def retold(stored: str | None) -> str:
    return retelling.retold(stored or "")
