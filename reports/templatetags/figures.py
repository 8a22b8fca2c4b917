from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

from django import template

from common.text import listed
from labeling.display.names import question_name
from reports.calibration.schema import CriterionReport, Report
from reports.render import advice, charts, probe_wording, slice_names, wording
from reports.render.reasons import reasons_of
from stats.rates import Rate
from stats.scales import Estimate

# A larger matrix would not fit a page. The JSON has it.
MAX_MATRIX_CHOICES = 12

register = template.Library()
for phrase in (
    *(wording.basis_of, wording.budget_finding, wording.budget_name, wording.caveats, wording.headline),
    *(wording.lead, wording.left_out, wording.limit, wording.not_blind, wording.outcome_name),
    *(wording.scope_of, wording.unscored_range, wording.value_of, wording.count_of),
    *(wording.beside_a_person, wording.on_steps, wording.provisional_in_words),
    *(advice.exam_notes, advice.next_step, advice.out_of_reach, advice.plan_in_words, advice.reading_tally),
    *(advice.score_in_words, advice.verdict, charts.cost_chart, charts.roc_chart),
    *(probe_wording.comparison_headline, probe_wording.comparison_notes, probe_wording.comparison_rows),
    *(
        probe_wording.reliability_notes,
        probe_wording.reliability_rows,
        probe_wording.probe_detail,
        probe_wording.probe_measure,
    ),
    *(probe_wording.probe_name, probe_wording.self_preference, probe_wording.shared_blind_spots),
    *(probe_wording.sign_name, probe_wording.sign_tone, probe_wording.probes_listed),
    *(slice_names.field_name, slice_names.value_name, slice_names.slice_fields, slice_names.slice_values),
):
    register.filter(phrase)
register.filter(reasons_of)
register.filter("budget", Report.budget)


@register.filter
def questions_listed(names: Iterable[str]) -> str:
    return listed(map(question_name, names))


@register.filter
def exactly(number: float) -> str:
    return repr(number)


@register.filter
def matrix_rows(part: CriterionReport) -> list[tuple[str, list[tuple[str, int]]]]:
    if not (part.raw_agreement.n and part.matrix) or len(part.choices) > MAX_MATRIX_CHOICES:
        return []
    rows = zip(part.choices, part.matrix, strict=True)
    return [(label, list(zip(part.choices, counts, strict=True))) for label, counts in rows]


@register.simple_tag(takes_context=True)
def cases_link(
    context: template.Context, show: str, where: Mapping[str, str] | None = None, **more: str
) -> str:
    """Where the cases behind a figure are listed. Empty in the standalone file, which has no server."""
    if not context.get("cases_url"):
        return ""
    query = {"show": show, "field": list(where or {}), "value": list((where or {}).values()), **more}
    return f"{context['cases_url']}?{urlencode(query, doseq=True)}"


@register.inclusion_tag("reports/_interval.html")
def interval_bar(rate: Rate | Estimate, budget: float | str | None = None) -> dict[str, Any]:
    """Positions are text, so that no locale puts a comma in them."""
    shares = {"value": rate.value, "low": rate.low, "high": rate.high, "limit": budget or None}
    return {name: f"{share:.2%}" for name, share in shares.items() if share is not None}
