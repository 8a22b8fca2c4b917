"""A project's people, its imported voters, and the links that invite more."""

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from accounts import invitations
from common.errors import Refused
from labeling.models import Participant, Role
from labeling.projects.members import set_roles
from labeling.projects.voter_links import imported_voters, link_voter, unlink_voter
from labeling.views.access import project_page


def _posted_roles(request: HttpRequest) -> list[Role]:
    return [role for role in Role if role in request.POST.getlist("roles")]


def _chosen(request: HttpRequest, field: str, among: QuerySet[Participant]) -> Participant | None:
    try:
        return forms.ModelChoiceField(among, required=False).clean(request.POST.get(field))  # type: ignore[no-any-return]
    except forms.ValidationError:
        raise Refused(_("That person is not in this project."), "not_a_member") from None


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@project_page(Role.OWNER)
def people(request: HttpRequest, me: Participant) -> HttpResponse:
    """A new link is shown in the reply to the form and nowhere else, since its secret is not stored."""
    link = ""
    if request.method == "POST":
        try:
            voter = _chosen(request, "voter", imported_voters(me.project))
            secret = invitations.invite(owner=me, roles=_posted_roles(request), voter=voter)
        except Refused as refusal:
            messages.error(request, str(refusal))
        else:
            link = request.build_absolute_uri(reverse("join", args=[secret]))
    accounts = me.project.participants.filter(user__isnull=False).order_by("name")
    voters = list(imported_voters(me.project))
    open_invitations = invitations.open_invitations().filter(project=me.project)
    context = {
        "me": me,
        "members": [person for person in accounts if person.roles],
        "former": [person.name for person in accounts if not person.roles],
        "roles": list(Role),
        "invitations": open_invitations.select_related("voter").order_by("pk"),
        "voters": voters,
        "unlinked": [voter for voter in voters if voter.counted_as == voter],
        "link": link,
    }
    return render(request, "accounts/people.html", context)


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
    return redirect("accounts:people", me.project.slug)


@require_POST
@project_page(Role.OWNER)
def change_link(request: HttpRequest, me: Participant, voter_id: int) -> HttpResponse:
    voter = get_object_or_404(imported_voters(me.project), pk=voter_id)
    names = {"voter": voter.name}
    try:
        if "undo" in request.POST:
            unlink_voter(voter=voter, owner=me)
            messages.success(request, _("%(voter)s counts as a separate person again.") % names)
        elif person := _chosen(request, "person", me.project.participants.all()):
            link_voter(voter=voter, person=person, owner=me)
            names["person"] = person.name
            messages.success(request, _("The imported votes of %(voter)s now count as %(person)s's.") % names)
        else:
            messages.error(request, _("Choose who %(voter)s is.") % names)
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("accounts:people", me.project.slug)


@require_POST
@project_page(Role.OWNER)
def withdraw(request: HttpRequest, me: Participant, invitation_id: int) -> HttpResponse:
    invitation = get_object_or_404(me.project.invitations, pk=invitation_id)
    try:
        invitations.withdraw(invitation=invitation, owner=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("accounts:people", me.project.slug)
