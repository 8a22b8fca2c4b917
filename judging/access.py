"""Lookups that pages and the API share."""

from django.shortcuts import get_object_or_404

from judging.models import JudgeVersion
from labeling.models import Participant


def version_or_404(me: Participant, name: str, number: int) -> JudgeVersion:
    return get_object_or_404(me.project.judgeversions, name=name, number=number)
