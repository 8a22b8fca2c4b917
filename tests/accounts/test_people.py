"""Invitations, roles, removal, and the first account."""

from functools import partial
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from accounts.invitations import accept_as_newcomer, find_invitation, invite, withdraw
from accounts.users import create_first_account, make_setup_token
from common.errors import Conflict, Refused
from labeling.models import Invitation, Role, User
from labeling.projects.members import set_roles
from labeling.voting.queue import next_assignment, submit_vote
from tests.labeling.disputing import afresh, at_once
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of

PEOPLE = "/projects/support/people/"
PASSWORD = "a long enough phrase"


def new_owner():
    return build.member(build.make_project(), "owner")


def link_from(owner, *roles):
    return urlsplit(
        signed_in(owner).post(PEOPLE, {"name": "Ann", "roles": roles or ["expert"]}).context["link"]
    ).path


def join(link, name):
    return Client().post(link, {"username": name, "password": PASSWORD, "again": PASSWORD}, follow=True)


def save_roles(owner, ticks):
    """From a page that showed each person's roles as their object has them."""
    form = {f"roles-{person.pk}": roles for person, roles in ticks.items()}
    form |= {f"shown-{person.pk}": person.roles for person in ticks}
    return signed_in(owner).post(f"{PEOPLE}roles/", form, follow=True)


def joining(owner, name, secret=None):
    invitation = find_invitation(secret or invite(owner=owner, roles=[Role.EXPERT]))
    return partial(accept_as_newcomer, invitation=invitation, name=name, password=PASSWORD)


def test_a_link_gives_its_roles_to_one_person_and_is_not_stored(db):
    owner = new_owner()
    link = link_from(owner, "expert", "viewer")
    assert (
        link.split("/")[2] not in str(Invitation.objects.values().get()) + signed_in(owner).get(PEOPLE).text
    )
    assert [Client().get(link).status_code for _preview in range(2)] == [200, 200]

    assert join(link, "Žofie").redirect_chain == [("/projects/support/", 302)]

    assert owner.project.participants.get(name="Žofie").roles == ["expert", "viewer"]
    assert (join(link, "second").status_code, User.objects.count()) == (404, 2)


def test_someone_signed_in_joins_as_themselves_and_keeps_their_roles(db):
    owner = new_owner()
    viewer = build.member(owner.project, "viewer")

    signed_in(viewer).post(link_from(owner))

    assert afresh(viewer).roles == ["expert", "viewer"]


@pytest.mark.parametrize("end", ["expired", "withdrawn", "inviter removed"])
def test_a_dead_link_lets_nobody_in(db, end):
    owner = new_owner()
    link = link_from(owner)
    if end == "expired":
        Invitation.objects.update(expires_at=timezone.now())
    elif end == "withdrawn":
        signed_in(owner).post(f"/projects/support/invitations/{Invitation.objects.get().pk}/withdraw/")
    else:
        set_roles(person=owner, roles=[], actor=build.member(owner.project, "next", "owner"))

    assert join(link, "newcomer").status_code == 404
    assert not User.objects.filter(username="newcomer").exists()


def test_a_link_that_was_just_used_is_not_said_to_be_withdrawn(db):
    owner = new_owner()
    secret = invite(owner=owner, roles=[Role.EXPERT])
    invitation = find_invitation(secret)
    joining(owner, "newcomer", secret)()

    with pytest.raises(Conflict, match="already been used"):
        withdraw(invitation=invitation, owner=owner)


def test_an_invitation_needs_a_role_and_someone_who_is_still_an_owner(db):
    owner = new_owner()
    assert "Choose at least one role." in words_of(
        signed_in(owner).post(PEOPLE, {"name": "Ann", "roles": ["king"]})
    )
    set_roles(person=afresh(owner), roles=[], actor=build.member(owner.project, "next", "owner"))

    with pytest.raises(Refused, match="owner role"):
        invite(owner=owner, roles=[Role.OWNER])

    assert not Invitation.objects.exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Žofie", "taken"), (" žOFIE ", "taken"), ("Z\u030cofie", "taken"), ("two words", "no spaces")],
)
def test_an_existing_name_cannot_be_taken_over_and_the_link_stays_good(db, name, cause):
    owner = new_owner()
    user = build.member(owner.project, "Žofie", "owner").user
    link = link_from(owner)

    assert cause in words_of(join(link, name))

    assert User.objects.get(pk=user.pk).password == user.password
    assert join(link, "another").redirect_chain == [("/projects/support/", 302)]


def test_of_people_who_use_one_link_at_once_one_gets_in(committed_db):
    owner = new_owner()
    secret = invite(owner=owner, roles=[Role.EXPERT])

    results = at_once(*(joining(owner, f"person{n}", secret) for n in range(4)))

    assert [result for result in results if not isinstance(result, Refused)] == list(
        User.objects.exclude(pk=owner.user_id)
    )
    assert (User.objects.count(), owner.project.participants.filter(is_expert=True).count()) == (2, 1)


def test_of_newcomers_who_choose_one_name_at_once_one_gets_it(committed_db):
    owner = new_owner()

    results = at_once(*(joining(owner, name) for name in ("Žofie", "Žofie", "žofie", "ŽOFIE")))

    assert sum("name is taken" in str(result) for result in results) == 3
    assert (User.objects.count(), Invitation.objects.count()) == (2, 3)


def test_the_first_account_link_makes_one_operator_however_many_post_at_once(committed_db):
    create = partial(create_first_account, token=make_setup_token(), password=PASSWORD)

    results = at_once(*(partial(create, name=f"person{n}") for n in range(4)))

    assert (sum(isinstance(result, Refused) for result in results), User.objects.count()) == (3, 1)


def test_removing_a_person_frees_their_case_and_keeps_their_votes(db):
    project = build.make_project(cases=2, votes_per_case=1)
    owner, leaver, stayer = (
        build.member(project, "owner"),
        *(build.member(project, name, "expert") for name in "ab"),
    )
    vote = build.vote_next(leaver, FAIL)
    held = next_assignment(leaver)
    assert next_assignment(stayer) is None

    assert "Remove a from this project?" in words_of(signed_in(owner).get(f"{PEOPLE}{leaver.pk}/remove/"))
    assert afresh(leaver).roles == ["expert"]
    page = signed_in(owner).post(f"{PEOPLE}{leaver.pk}/remove/", follow=True)

    assert "a is removed." in words_of(page)
    assert next_assignment(stayer).case == held.case
    assert project.cases.get(pk=vote.case_id).label == FAIL
    assert signed_in(leaver).get("/projects/support/").status_code == 403
    with pytest.raises(Refused):
        submit_vote(assignment=held, answers=PASS)


def test_a_case_left_short_goes_to_a_ruling_and_comes_back_for_a_new_expert(db):
    project = build.make_project(cases=1)
    stayer, leaver = (build.member(project, name, "expert") for name in "ab")
    build.vote_next(stayer, PASS)

    set_roles(person=leaver, roles=[])
    assert project.cases.get().get_dispute_display() == "Nobody is left to vote"
    build.vote_next(build.member(project, "c", "expert"), PASS)

    assert project.cases.get().label == PASS


def test_the_last_owner_stays(db):
    owner = new_owner()

    page = save_roles(owner, {owner: ["viewer"]})

    assert "A project needs an owner." in words_of(page)
    assert afresh(owner).roles == ["owner"]


def test_two_owners_who_remove_each_other_at_once_leave_one(committed_db):
    first = new_owner()
    second = build.member(first.project, "second", "owner")

    at_once(*(partial(set_roles, person=afresh(person), roles=[]) for person in (first, second)))

    assert first.project.participants.filter(is_owner=True).count() == 1


def test_one_save_takes_every_changed_row_and_leaves_what_another_owner_changed(db):
    owner = new_owner()
    heir, viewer = build.member(owner.project, "zoe", "expert"), build.member(owner.project, "viewer")
    set_roles(person=afresh(viewer), roles=[Role.REVIEWER])

    page = save_roles(owner, {owner: ["expert"], heir: ["owner"], viewer: ["viewer"]})

    assert [afresh(person).roles for person in (owner, heir, viewer)] == [["expert"], ["owner"], ["reviewer"]]
    assert page.redirect_chain[0] == ("/", 302)


def test_taking_every_tick_away_removes_nobody_and_saves_nothing(db):
    owner = new_owner()
    expert, viewer = build.member(owner.project, "expert"), build.member(owner.project, "viewer")

    page = save_roles(owner, {expert: ["adjudicator"], viewer: []})

    assert "Give viewer at least one role" in words_of(page)
    assert [afresh(person).roles for person in (expert, viewer)] == [["expert"], ["viewer"]]


def test_an_invitation_needs_a_name_which_only_owners_see(db):
    owner = new_owner()
    refused = signed_in(owner).post(PEOPLE, {"name": " ", "roles": ["viewer"]})
    assert (refused.status_code, refused.context["invited_as"]) == (422, ["viewer"])
    assert not Invitation.objects.exists()

    link = signed_in(owner).post(PEOPLE, {"name": "Dr <Ames>", "roles": ["viewer"]}).context["link"]

    assert "Dr &lt;Ames&gt;" in signed_in(owner).get(PEOPLE).text
    assert "Ames" not in Client().get(link).text
    assert (
        signed_in(owner).get("/api/v1/projects/support/invitations/").json()["results"][0]["name"]
        == "Dr <Ames>"
    )
