"""A project's people, its imported voters, and the links that invite more."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from accounts import invitations
from common.errors import Refused
from common.text import listed
from labeling.models import Participant, Role
from labeling.projects.backlog import (
    left_to_the_sweep,
)
from labeling.projects.members import change_roles, set_roles
from labeling.projects.voter_links import imported_voters, link_voter, unlink_voter
from labeling.views.access import project_page


class InvitationForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Who is it for?"),
        max_length=invitations.MAX_NAME,
        widget=forms.TextInput({"autocomplete": "off", "dir": "auto"}),
    )


def _posted_roles(request: HttpRequest, field: str) -> list[Role]:
    return [role for role in Role if role in request.POST.getlist(field)]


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
    if request.method != "POST":
        return _show(request, me)
    form, roles = InvitationForm(request.POST), _posted_roles(request, "roles")
    if form.is_valid():
        name = form.cleaned_data["name"]
        try:
            voter = _chosen(request, "voter", imported_voters(me.project))
            secret = invitations.invite(owner=me, roles=roles, name=name, voter=voter)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            link = request.build_absolute_uri(reverse("join", args=[secret]))
            return _show(request, me, link=link, link_for=name)
    return _show(request, me, 422, form=form, invited_as=roles, invited_voter=request.POST.get("voter"))


def _show(request: HttpRequest, me: Participant, status: int = 200, **given: Any) -> HttpResponse:
    accounts = me.project.participants.filter(user__isnull=False).order_by("name")
    voters = list(imported_voters(me.project))
    open_invitations = invitations.open_invitations().filter(project=me.project)
    context = {
        "me": me,
        "members": [person for person in accounts if person.roles],
        "former": [person.name for person in accounts if not person.roles],
        "roles": list(Role),
        "form": InvitationForm(),
        "invited_as": [Role.EXPERT],
        "invitations": open_invitations.select_related("voter").order_by("pk"),
        "voters": voters,
        "unlinked": [voter for voter in voters if voter.counted_as == voter],
    }
    return render(request, "accounts/people.html", context | given, status=status)


@require_POST
@project_page(Role.OWNER)
@left_to_the_sweep()
def save_roles(request: HttpRequest, me: Participant) -> HttpResponse:
    """Only the rows whose ticks were changed, so that an old page undoes no other owner's work."""
    wanted = {}
    for person in me.project.participants.filter(user__isnull=False).order_by("name"):
        ticked = _posted_roles(request, f"roles-{person.pk}")
        if ticked != _posted_roles(request, f"shown-{person.pk}"):
            wanted[person] = ticked
    try:
        change_roles(owner=me, wanted=wanted)
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("accounts:people", me.project.slug)
    if wanted:
        messages.success(
            request,
            _("The roles of %(names)s are saved.") % {"names": listed(person.name for person in wanted)},
        )
    else:
        messages.info(request, _("No role was changed."))
    return _back_to_people(me)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
@left_to_the_sweep()
def remove(request: HttpRequest, me: Participant, person_id: int) -> HttpResponse:
    person = get_object_or_404(me.project.participants, pk=person_id, user__isnull=False)
    if request.method != "POST":
        return render(request, "accounts/remove.html", {"me": me, "person": person})
    try:
        set_roles(person=person, roles=[], actor=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(
            request,
            _("%(person)s is removed. Their votes stay, and their cases are freed.")
            % {"person": person.name},
        )
    return _back_to_people(me)


def _back_to_people(me: Participant) -> HttpResponse:
    """Unless they have just given up being an owner."""
    me.refresh_from_db(fields=["is_owner"])
    return redirect("accounts:people", me.project.slug) if me.is_owner else redirect("projects")


@require_POST
@project_page(Role.OWNER)
@left_to_the_sweep()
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
