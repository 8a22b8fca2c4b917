from django import template
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from labeling.models import Participant
from releases import wording
from releases.models import Action
from releases.triage import waiting_for
from reports.progress import Progress, Step

register = template.Library()
for phrase in (
    wording.audit_progress,
    wording.audit_sizes,
    wording.deduction_reason,
    wording.deduction_title,
    wording.difference_basis,
    wording.gate_name,
    wording.gate_status,
    wording.length_note,
    wording.points,
    wording.rate_name,
    wording.score_change,
    wording.share_interval,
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


@register.filter
def with_reviews(progress: Progress) -> list[Step]:
    """The steps on a project's first page. A step with no link only says that there is none."""
    reviews = _review_steps(progress.me)
    return reviews + [step for step in progress.steps if step.url or not reviews]


def _review_steps(me: Participant) -> list[Step]:
    """A release that has been decided no longer presses."""
    if not (me.is_reviewer or me.is_adjudicator):
        return []
    undecided = me.project.evaluations.filter(decisions=None, tasks__action__in=["", Action.ESCALATE])
    steps = []
    for evaluation in undecided.distinct().order_by("-number")[:5]:
        if count := waiting_for(me, evaluation).count():
            text = ngettext(
                "%(count)s case of %(name)s waits for your review",
                "%(count)s cases of %(name)s wait for your review",
                count,
            )
            url = reverse("releases:review", args=[me.project.slug, evaluation.number])
            steps.append(
                Step(text % {"count": f"{count:,}", "name": evaluation.name}, _("Start reviewing"), url)
            )
    return steps
