from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labeling.models import Participant, Role
from labeling.views.access import project_page
from labeling.views.answers import questions_of


@require_safe
@project_page(*Role)
def rubric(request: HttpRequest, me: Participant) -> HttpResponse:
    return render(request, "labeling/rubric.html", {"me": me, "questions": questions_of(me.project.rubric)})
