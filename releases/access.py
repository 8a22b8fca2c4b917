from django.http import Http404
from django.shortcuts import get_object_or_404

from labeling.models import Case, Participant
from releases.evaluations.lifecycle import is_concluded
from releases.models import Evaluation, Source, Watch, source_of
from releases.review.hiding import withheld_cases


def evaluation_or_404(me: Participant, number: int) -> Evaluation:
    return get_object_or_404(me.project.evaluations.select_related("version__rubric_version"), number=number)


def concluded_or_404(me: Participant, number: int) -> Evaluation:
    if not is_concluded(evaluation := evaluation_or_404(me, number)):
        raise Http404
    return evaluation


def case_or_404(source: Source, **lookup: object) -> Case:
    """One that the audit hides looks like one that is not there."""
    case = get_object_or_404(source.cases, **lookup)
    if case.pk in withheld_cases(source):
        raise Http404
    return case


def watch_or_404(me: Participant, name: str) -> Watch:
    return get_object_or_404(me.project.watches, name=name.lower())


def watched_case_or_404(watch: Watch, **lookup: object) -> Case:
    """Of any of its starts."""
    case = get_object_or_404(watch.cases, **lookup)
    return case_or_404(source_of(case), pk=case.pk)
