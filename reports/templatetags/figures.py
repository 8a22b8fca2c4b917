from typing import Any
from urllib.parse import urlencode

from django import template

from reports import wording
from reports.data import BudgetCheck, Report, Slice
from stats.rates import Rate

register = template.Library()
for phrase in (
    wording.basis_of,
    wording.budget_finding,
    wording.budget_name,
    wording.cause_name,
    wording.caveats,
    wording.headline,
    wording.lead,
    wording.left_out,
    wording.limit,
    wording.not_blind,
    wording.outcome_name,
    wording.scope_of,
    wording.value_of,
):
    register.filter(phrase)
register.filter("budget", Report.budget)


@register.simple_tag(takes_context=True)
def cases_link(context: template.Context, show: str, part: Slice | None = None) -> str:
    """Where the cases behind a figure are listed. Empty in the standalone file, which has no server."""
    if not context.get("cases_url"):
        return ""
    query = {"show": show} | ({"field": part.field, "value": part.value} if part else {})
    return f"{context['cases_url']}?{urlencode(query)}"


@register.inclusion_tag("reports/_interval.html")
def interval_bar(rate: Rate, budget: BudgetCheck | None = None) -> dict[str, Any]:
    """Positions are text, so that no locale puts a comma in them."""
    shares = {
        "value": rate.value,
        "low": rate.low,
        "high": rate.high,
        "limit": budget.limit if budget else None,
    }
    return {name: f"{share:.2%}" for name, share in shares.items() if share is not None}
