"""A project's people, and the links that invite more."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from labeling import invitations
from labeling.errors import Refused
from labeling.members import set_roles
from labeling.models import Participant, Role
from labeling.views.access import project_page


def _posted_roles(request: HttpRequest) -> list[Role]:
    return [role for role in Role if role in request.POST.getlist("roles")]


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@project_page(Role.OWNER)
def people(request: HttpRequest, me: Participant) -> HttpResponse:
    """A new link is shown in the reply to the form and nowhere else, since its secret is not stored."""
    link = ""
    if request.method == "POST":
        try:
            secret = invitations.invite(owner=me, roles=_posted_roles(request))
        except Refused as refusal:
            messages.error(request, str(refusal))
        else:
            link = request.build_absolute_uri(reverse("join", args=[secret]))
    accounts = me.project.participants.filter(user__isnull=False).order_by("name")
    context = {
        "me": me,
        "members": [person for person in accounts if person.roles],
        "former": [person.name for person in accounts if not person.roles],
        "roles": list(Role),
        "invitations": invitations.open_invitations().filter(project=me.project).order_by("pk"),
        "link": link,
    }
    return render(request, "labeling/people.html", context)


@require_POST
@project_page(Role.OWNER)
def change_roles(request: HttpRequest, me: Participant, person_id: int) -> HttpResponse:
    person = get_object_or_404(me.project.participants, pk=person_id, user__isnull=False)
    roles = [] if "remove" in request.POST else _posted_roles(request)
    try:
        set_roles(person=person, roles=roles, actor=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        done = (
            _("The roles of %s are saved.")
            if roles
            else _("%s is removed. Their votes stay, and their cases are freed.")
        )
        messages.success(request, done % person.name)
        if person == me and Role.OWNER not in roles:
            return redirect("projects")
    return redirect("labeling:people", me.project.slug)


@require_POST
@project_page(Role.OWNER)
def withdraw(request: HttpRequest, me: Participant, invitation_id: int) -> HttpResponse:
    invitation = get_object_or_404(me.project.invitations, pk=invitation_id)
    try:
        invitations.withdraw(invitation=invitation, owner=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("labeling:people", me.project.slug)
