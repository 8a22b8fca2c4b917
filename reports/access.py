"""Lookups that pages and the API share."""

from django.shortcuts import get_object_or_404

from labeling.models import Participant
from reports.models import Exam


def exam_or_404(me: Participant, number: int) -> Exam:
    return get_object_or_404(me.project.exams.select_related("version__rubric_version"), number=number)
