from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labeling.adjudication import disputes_for
from labeling.models import Participant, Role
from labeling.queue import cases_left_for
from labeling.splits import latest_lock, split_sizes
from labeling.views.access import project_page, signed_in


@require_safe
def projects(request: HttpRequest) -> HttpResponse:
    mine = (
        Participant.objects.filter(user=signed_in(request.user))
        .select_related("project")
        .order_by("project__name")
    )
    return render(request, "reports/projects.html", {"memberships": [me for me in mine if me.roles]})


@require_safe
@project_page(*Role)
def overview(request: HttpRequest, me: Participant) -> HttpResponse:
    """Each role is given only its own figures: a count of disputes would tell an expert how a peer voted."""
    project = me.project
    context: dict[str, Any] = {"me": me}
    if me.is_expert:
        context |= {"cases_left": cases_left_for(me).count(), "votes_cast": me.votes.count()}
    if me.is_adjudicator:
        context["my_disputes"] = disputes_for(me).count()
    if me.reads_reports:
        statuses = dict(project.cases.values_list("status").annotate(Count("pk")))
        context |= {
            "statuses": statuses,
            "total": sum(statuses.values()),
            "sizes": split_sizes(project),
            "lock": latest_lock(project),
            "judges": list(
                {
                    version.name: version for version in project.judgeversions.order_by("name", "number")
                }.values()
            ),
        }
    if me.is_owner:
        people = [person for person in project.participants.order_by("name") if person.roles]
        context |= {
            "people": people,
            "experts": sum(person.is_expert for person in people),
            "has_adjudicator": any(person.is_adjudicator for person in people),
        }
    return render(request, "reports/overview.html", context)
