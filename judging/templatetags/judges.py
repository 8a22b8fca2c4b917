from django import template

from judging import wording
from judging.alterations import INJECTIONS
from judging.costs import money

register = template.Library()
for phrase in (
    wording.cause_name,
    wording.estimate_in_words,
    wording.made_of,
    wording.pause_note,
    wording.spending,
    money,
):
    register.filter(phrase)


@register.filter
def injection_name(probe: str) -> str:
    return str(INJECTIONS[probe][0]) if probe in INJECTIONS else ""
