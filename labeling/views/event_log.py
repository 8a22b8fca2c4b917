from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labeling.models import Participant, Role
from labeling.projects.event_log import ACTIONS, Kind
from labeling.projects.log_reading import log_rows, readable_events
from labeling.views.access import project_page

PAGE_SIZE = 100
OPERATOR = "operator"


@require_safe
@project_page(Role.OWNER)
def log(request: HttpRequest, me: Participant) -> HttpResponse:
    project = me.project
    people = dict(project.participants.order_by("name").values_list("pk", "name"))
    actors = {str(pk): pk for pk in people} | {OPERATOR: None}
    kind, who = request.GET.get("kind", ""), request.GET.get("who", "")

    events = readable_events(project)
    if kind:
        events = events.filter(
            action__in=[action for action, (its_kind, _words) in ACTIONS.items() if its_kind == kind]
        )
    if who in actors:
        events = events.filter(actor=actors[who])
    page = Paginator(events, PAGE_SIZE).get_page(request.GET.get("page"))

    context = {
        "me": me,
        "page": page,
        "rows": log_rows(me, list(page)),
        "kinds": Kind.choices,
        "people": [(str(pk), name) for pk, name in people.items()],
        "asked": {"kind": kind, "who": who},
    }
    return render(request, "labeling/log.html", context)
