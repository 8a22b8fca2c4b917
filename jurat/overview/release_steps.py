"""What a project's releases and watches ask of one person."""

from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.language.formats import numeral
from jurat.overview.step import Step
from labeling.models import Participant
from releases.models import Action, ReviewTask
from releases.places import address_in
from releases.review.triage import waiting_for
from releases.watches.lifecycle import starts_in_force

MOST_SHOWN = 5


def alarm_steps(me: Participant) -> list[Step]:
    steps = []
    for start in starts_in_force(me.project).filter(alarm__isnull=False) if me.reads_reports else ():
        text = _("The alarm of the watch %(name)s is sounding") % {"name": start.name}
        steps.append(Step(text, _("Open the watch"), address_in(start)))
    return steps


def review_steps(me: Participant) -> list[Step]:
    """A release that has been decided no longer presses."""
    if not (me.is_reviewer or me.is_adjudicator):
        return []
    undecided = me.project.evaluations.filter(decisions=None, tasks__action__in=["", Action.ESCALATE])
    steps = []
    for evaluation in undecided.distinct().order_by("-number")[:MOST_SHOWN]:
        if count := waiting_for(me, evaluation).count():
            text = ngettext(
                "%(count)s case of %(name)s waits for your review",
                "%(count)s cases of %(name)s wait for your review",
                count,
            )
            sentence = text % {"count": numeral(count), "name": evaluation.name}
            url = reverse("releases:review", args=[me.project.slug, evaluation.number])
            steps.append(Step(sentence, _("Start reviewing"), url))
    return steps


def watch_review_steps(me: Participant) -> list[Step]:
    if not (me.is_reviewer or me.is_adjudicator):
        return []
    waiting = ReviewTask.objects.filter(
        case__case_set=OuterRef("case_set"), evaluation=None, action__in=["", Action.ESCALATE]
    )
    steps = []
    for start in starts_in_force(me.project).filter(Exists(waiting))[:MOST_SHOWN]:
        if count := waiting_for(me, start).count():
            text = ngettext(
                "%(count)s case of the watch %(name)s could use your review",
                "%(count)s cases of the watch %(name)s could use your review",
                count,
            )
            sentence = text % {"count": numeral(count), "name": start.name}
            steps.append(Step(sentence, _("Start reviewing"), address_in(start, "review")))
    return steps


def owner_steps(me: Participant) -> list[Step]:
    """Once a judge is frozen. Only the newest release is asked about, as it has overtaken the others."""
    slug = me.project.slug
    standing = me.project.evaluations.filter(cancellation=None)
    newest = standing.order_by("number").values("number", "name", "conclusion", "decisions").last()
    if newest is None and not me.project.watches.exists():
        text = _("A judge is frozen. Give it the answers of your next release")
        return [Step(text, _("Evaluate a release"), reverse("releases:upload", args=[slug]))]
    if newest and newest["conclusion"] and not newest["decisions"]:
        text = _("Decide whether to ship the release %(name)s") % {"name": newest["name"]}
        return [Step(text, _("See the gates"), reverse("releases:decision", args=[slug, newest["number"]]))]
    return []
