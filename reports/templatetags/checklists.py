from django import template
from django.utils.translation import gettext as _

from judging.checklist import wording as gate
from judging.checklist.answers import has_items
from judging.checklist.edit_review import Finding
from reports.lab import wording as lab_wording
from reports.render import wording

register = template.Library()
for phrase in (
    *(
        gate.advice_name,
        gate.advice_reason,
        gate.advice_tone,
        gate.change_name,
        gate.finding_name,
        gate.reason,
    ),
    *(lab_wording.audit_finding, lab_wording.audit_tone, lab_wording.credit, lab_wording.lab_headline),
    *(lab_wording.lab_warnings, lab_wording.movements, lab_wording.prediction, lab_wording.borrowed_answers),
    *(has_items, wording.count_of, wording.interval_of),
):
    register.filter(phrase)
register.filter("gate_headline", gate.headline)


@register.filter
def share(value: float | None) -> str:
    return _("undefined") if value is None else wording.percent(value)


@register.filter
def stops(finding: str) -> bool:
    return Finding(finding).stops


@register.filter
def finding_tone(finding: Finding) -> str:
    tones = {Finding.ACCEPTED: "good", Finding.UNCHECKED: ""}
    return "bad" if finding.refuses else tones.get(finding, "unsure")
