from django import template
from django.utils.http import urlencode

from releases.models import source_of
from releases.places import address_in, address_of_case
from releases.report import wording

register = template.Library()
for phrase in (
    wording.action_name,
    wording.audit_progress,
    wording.audit_sizes,
    wording.decision_note,
    wording.deduction_reason,
    wording.deduction_title,
    wording.difference_basis,
    wording.found_otherwise,
    wording.gate_name,
    wording.gate_status,
    wording.hidden_by,
    wording.length_note,
    wording.points,
    wording.rate_name,
    wording.score_change,
    wording.share_interval,
    wording.signature,
    wording.stage_name,
    wording.stage_rows,
):
    register.filter(phrase)
for phrase in (wording.headline, wording.lead, wording.origin, wording.verdict):
    register.filter(f"evaluation_{phrase.__name__}", phrase)


@register.simple_tag(takes_context=True)
def listing(context: template.Context, show: str, **where: str) -> str:
    """Where the cases behind a figure are listed. Empty in a file or a record, which keep no link to them."""
    return (
        f"{context['listing_url']}?{urlencode({'show': show, **where})}" if context.get("listing_url") else ""
    )


register.simple_tag(address_in)
register.simple_tag(address_of_case)
register.filter(source_of)
