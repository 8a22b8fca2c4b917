from django.http import Http404
from django.shortcuts import get_object_or_404

from labeling.models import Case, Participant
from releases.evaluations.lifecycle import is_concluded
from releases.models import Evaluation
from releases.review.audits import withheld_cases


def evaluation_or_404(me: Participant, number: int) -> Evaluation:
    return get_object_or_404(me.project.evaluations, number=number)


def concluded_or_404(me: Participant, number: int) -> Evaluation:
    if not is_concluded(evaluation := evaluation_or_404(me, number)):
        raise Http404
    return evaluation


def case_or_404(evaluation: Evaluation, **lookup: object) -> Case:
    """One that the audit hides looks like one that is not there."""
    case = get_object_or_404(evaluation.cases, **lookup)
    if case.pk in withheld_cases(evaluation):
        raise Http404
    return case
