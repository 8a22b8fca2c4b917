from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from jurat.overview.next_steps import Progress
from labeling.access import signed_in
from labeling.models import Participant, Role
from labeling.projects.setup import may_create_projects
from labeling.views.access import project_page
from labeling.voting.queue import count_votes_cast


@require_safe
def projects(request: HttpRequest) -> HttpResponse:
    user = signed_in(request.user)
    mine = user.participations.select_related("project").order_by("project__name")
    context = {"memberships": [me for me in mine if me.roles], "may_create": may_create_projects(user)}
    return render(request, "site/projects.html", context)


@require_safe
@project_page(*Role)
def overview(request: HttpRequest, me: Participant) -> HttpResponse:
    context = {"me": me, "progress": Progress(me), "votes_cast": count_votes_cast(me)}
    return render(request, "site/overview.html", context)
