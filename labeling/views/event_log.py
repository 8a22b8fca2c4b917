from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labeling.models import Case, Participant, Project, Role
from labeling.projects.event_log import ACTIONS, describe
from labeling.views.access import project_page
from labeling.visibility import finished_cases

PAGE_SIZE = 100
OPERATOR = "operator"


@require_safe
@project_page(Role.OWNER)
def audit_log(request: HttpRequest, me: Participant) -> HttpResponse:
    project = me.project
    people = dict(project.participants.order_by("name").values_list("pk", "name"))
    actors = {str(pk): pk for pk in people} | {OPERATOR: None}
    kind, who = request.GET.get("kind", ""), request.GET.get("who", "")

    events = project.events.exclude(pk__in=_open_discussions(project)).order_by("-pk")
    if kind:
        events = events.filter(
            action__in=[action for action, (name, _words) in ACTIONS.items() if str(name) == kind]
        )
    if who in actors:
        events = events.filter(actor=actors[who])
    page = Paginator(events, PAGE_SIZE).get_page(request.GET.get("page"))

    files = dict(project.imports.values_list("pk", "file_name"))
    mentioned = [event.detail["case"] for event in page if "case" in event.detail]
    cases = dict(finished_cases(me).filter(pk__in=mentioned).values_list("pk", "external_id"))
    rows = [
        {
            "when": event.created_at,
            "who": people.get(event.actor_id or 0),
            "what": describe(event, people=people, files=files),
            "case_id": event.detail.get("case"),
            "case": cases.get(event.detail.get("case")),
        }
        for event in page
    ]
    context = {
        "me": me,
        "page": page,
        "rows": rows,
        "kinds": list(dict.fromkeys(str(name) for name, _words in ACTIONS.values())),
        "people": [(str(pk), name) for pk, name in people.items()],
        "asked": {"kind": kind, "who": who},
    }
    return render(request, "labeling/log.html", context)


def _open_discussions(project: Project) -> list[int]:
    """A thread must keep its order, and the same order here would put names to its unnamed voters."""
    disputed = set(project.asked_cases.filter(status=Case.Status.DISPUTED).values_list("pk", flat=True))
    said = project.events.filter(action__in=["comment.added", "ruling.proposed"]).values_list("pk", "detail")
    return [pk for pk, detail in said if detail.get("case") in disputed]
