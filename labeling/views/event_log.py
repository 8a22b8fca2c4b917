from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labeling.models import Participant, Role
from labeling.projects.event_log import ACTIONS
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
            action__in=[action for action, (name, _words) in ACTIONS.items() if str(name) == kind]
        )
    if who in actors:
        events = events.filter(actor=actors[who])
    page = Paginator(events, PAGE_SIZE).get_page(request.GET.get("page"))

    context = {
        "me": me,
        "page": page,
        "rows": log_rows(me, list(page)),
        "kinds": list(dict.fromkeys(str(name) for name, _words in ACTIONS.values())),
        "people": [(str(pk), name) for pk, name in people.items()],
        "asked": {"kind": kind, "who": who},
    }
    return render(request, "labeling/log.html", context)
