"""Only an owner links a member to an imported voter. A name never does."""

import gzip
import json
import sqlite3
from contextlib import closing, suppress

import pytest
from django.db import transaction
from django.test import Client
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from accounts import identities
from accounts.invitations import accept_as_newcomer, find_invitation, invite
from common.errors import Conflict, Refused
from labeling.disputes.adjudication import ballot_for_ruling, open_for_adjudication, rulable_by
from labeling.disputes.case_history import CaseHistory
from labeling.disputes.discussion import comment
from labeling.models import Case, Role, VoterLink
from labeling.projects.voter_links import find_voter, link_voter, unlink_voter
from labeling.splits.locks import lock_test_split
from labeling.voting.queue import cases_left_for, next_assignment, submit_vote
from tests.api.calling import Caller
from tests.labeling.disputing import at_once, voted
from tests.labeling.projects.test_audit_log import rows as log_of
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of
from tests.transfer.archiving import STORED, moved, rewrite
from tests.transfer.exporting import exported
from transfer.archive.unpacking import import_project
from transfer.erasure.anonymise import anonymise

PEOPLE = "/projects/support/people/"
PASSWORD = "a long enough phrase"


def add_vote(project, name, answers=PASS, case="c1"):
    return build.add_votes(project, [{"case": case, "annotator": name, **answers}])


def link(person, name):
    link_voter(voter=find_voter(person.project, name), person=person, owner=None)


def unlink(project, name):
    unlink_voter(voter=find_voter(project, name), owner=None)


def standing(project):
    return project.cases.values_list("status", "vote_count").get()


def left_for(person):
    return sorted(cases_left_for(person).values_list("external_id", flat=True))


def invitation_of(owner, voter=None):
    return find_invitation(invite(owner=owner, roles=[Role.EXPERT], voter=voter))


ROADS = {
    "invitation": lambda owner: accept_as_newcomer(
        invitation=invitation_of(owner), name="Ann", password=PASSWORD
    ),
    "single sign-on": lambda owner: identities.admit(
        issuer="issuer", subject="1", wished_name="ann", invitation=invitation_of(owner)
    ),
    "operator": lambda owner: build.member(owner.project, "ANN", "expert").user,
}


@pytest.mark.parametrize("road", ROADS)
def test_a_newcomer_under_a_voters_name_takes_over_nothing(db, road):
    project = voted([PASS])

    newcomer = ROADS[road](build.member(project, "owner")).participations.get()

    assert (newcomer.votes.count(), left_for(newcomer)) == (0, ["c1"])
    build.vote_next(newcomer, PASS)
    assert [row["annotator"].lower() for row in exported(project, "votes")] == ["ann", "ann (member)"]


def test_votes_imported_under_a_members_name_are_not_theirs_until_they_are_linked(db):
    project = build.make_project(cases=3)
    ann = build.member(project, "ann", "expert")

    result = add_vote(project, "Ann")

    assert (left_for(ann), "'Ann'" in " ".join(result.notes)) == (["c1", "c2", "c3"], True)
    link(ann, "ann")
    assert not add_vote(project, "ann", case="c2").notes
    assert (left_for(ann), project.participants.count()) == (["c3"], 2)


def test_an_export_that_is_imported_again_doubles_no_linked_vote(db):
    project = build.make_project(cases=1, votes_per_case=1)
    add_vote(project, "Anna Schmidt")
    link(build.member(project, "anna", "expert"), "anna schmidt")
    [row] = exported(project, "votes")

    assert (row["annotator"], add_vote(project, "anna").unchanged, project.votes.count()) == ("anna", 1, 1)


def test_an_invitation_links_whoever_accepts_it_to_the_voter_that_the_owner_chose(db):
    project = build.make_project(cases=2)
    add_vote(project, "Anna Schmidt")
    owner, voter = build.member(project, "owner"), find_voter(project, "Anna Schmidt")
    page = signed_in(owner).post(PEOPLE, {"name": "Ann", "roles": "expert", "voter": voter.pk})
    spare = invitation_of(owner, voter)

    assert "Anna Schmidt will count as yours" in words_of(Client().get(page.context["link"]))
    Client().post(page.context["link"], {"username": "anna", "password": PASSWORD, "again": PASSWORD})
    late = accept_as_newcomer(invitation=spare, name="late", password=PASSWORD).participations.get()

    assert (left_for(project.participants.get(name="anna")), left_for(late)) == (["c2"], ["c1", "c2"])
    with pytest.raises(Conflict, match="already linked to 'anna'"):
        invitation_of(owner, voter)


def test_someone_who_voted_under_both_names_counts_once_until_the_link_is_undone(db):
    project = voted([FAIL])
    owner, ann = build.member(project, "owner"), build.member(project, "ann", "expert")
    build.vote_next(ann, PASS)
    history, script = list(project.votes.values()), Caller(owner)
    [voter] = script.rows("voters/")
    assert (standing(project), voter["member"]) == (("disputed", 2), None)

    assert script.send("put", f"voters/{voter['id']}/link/", {"member": ann.pk})["member"] == ann.pk
    assert (standing(project), left_for(ann)) == (("open", 1), [])
    build.vote_next(build.member(project, "ben", "expert"), PASS)
    assert standing(project) == ("settled", 2)
    assert [(row["annotator"], row["correct"]) for row in exported(project, "votes")] == [
        ("ann", "pass"),
        ("ben", "pass"),
    ]
    assert script.rows("votes/", "annotator", annotator="ann") == ["ann", "ann"]
    case = project.cases.get()
    assert len(CaseHistory(case, owner, ballot_for_ruling(project, case), named=True).stances()) == 2

    script.send("delete", f"voters/{voter['id']}/link/", status=204)
    assert (standing(project), list(project.votes.order_by("pk").values())[:2]) == (("disputed", 3), history)
    assert [(row["who"], row["what"]) for row in log_of(owner) if "link" in row["what"]] == [
        ("owner", "linked ann to the imported voter ann (imported)"),
        ("owner", "undid the link of ann to the imported voter ann (imported)"),
    ]


def test_a_link_frees_the_case_in_hand_and_refuses_its_vote(db):
    anna = build.member(project := voted([PASS]), "anna", "expert")
    assignment = next_assignment(anna)

    link(anna, "ann")

    assert next_assignment(build.member(project, "ben", "expert")).case == assignment.case
    with pytest.raises(Conflict, match="already voted"):
        submit_vote(assignment=assignment, answers=PASS)


def test_a_vote_that_races_the_link_never_counts_twice(committed_db):
    anna = build.member(project := voted([PASS]), "anna", "expert")
    assignment = next_assignment(project.participants.get(pk=anna.pk))

    at_once(lambda: link(anna, "ann"), lambda: submit_vote(assignment=assignment, answers=PASS))

    assert standing(project) == ("open", 1)


def test_linking_shows_an_owner_no_hidden_vote_and_names_no_voter_of_a_dispute(db):
    project = voted([PASS, FAIL], [])
    build.add_votes(project, [{"case": "c2", "annotator": "ann", "note": "A hidden note", **FAIL}])
    owner = build.member(project, "owner", "owner", "expert", "adjudicator")
    build.member(project, "ben2", "expert")
    dispute, hidden = project.cases.order_by("pk")
    open_for_adjudication(project.cases.filter(pk=dispute.pk))

    link(owner, "ann")

    client = signed_in(owner)
    paths = ["people/", "label/", "disputes/", f"disputes/{hidden.pk}/", f"cases/{hidden.pk}/", "log/"]
    assert not any("A hidden note" in client.get(f"/projects/support/{path}").text for path in paths)
    assert (Caller(owner).rows("votes/"), rulable_by(owner).exists()) == ([], False)
    comment(case=dispute, author=owner, text="Which am I?")
    case_history = CaseHistory(
        project.cases.get(pk=dispute.pk), owner, ballot_for_ruling(project, dispute), named=False
    )
    assert [entry.who for entry in case_history.history(with_votes=True)] == [
        "Voter 1",
        "Voter 2",
        "One of the voters",
    ]


def test_a_link_cannot_take_a_case_out_of_the_lock(db):
    project = build.make_project()
    build.add_cases(project, [build.case_row(1, split="test")])
    add_vote(project, "ann"), add_vote(project, "ben")
    anna = build.member(project, "anna", "expert")
    lock_test_split(project=project)
    link(anna, "ann")

    with pytest.raises(Conflict, match="locked labels"):
        link(anna, "ben")

    assert (standing(project), VoterLink.objects.count()) == (("settled", 2), 1)


def test_only_a_voter_is_linked_and_only_to_a_member_by_an_owner(db):
    project = voted([PASS, PASS])
    owner, expert = build.member(project, "owner"), build.member(project, "expert")
    ann, ben = find_voter(project, "ann"), find_voter(project, "ben")
    stranger = build.member(build.make_project("other"), "stranger", "expert")

    for voter, person, actor in [
        (ann, expert, expert),
        (expert, owner, owner),
        (ann, ben, owner),
        (ann, stranger, None),
    ]:
        with pytest.raises(Refused):
            link_voter(voter=voter, person=person, owner=actor)
    for wrong in (stranger.pk, "x", "9" * 30, ""):
        assert (
            signed_in(owner).post(f"/projects/support/voters/{ann.pk}/", {"person": wrong}).status_code == 302
        )

    assert not VoterLink.objects.exists()


def test_anonymising_a_member_takes_the_names_of_their_voters_too(db):
    project = build.make_project(cases=2)
    anna = build.member(project, "anna", "expert")
    add_vote(project, "Anna Schmidt"), add_vote(project, "anna", case="c2")
    link(anna, "Anna Schmidt")

    assert anonymise("anna").projects == ["support"]

    assert [person.name[:10] for person in project.participants.all()] == ["anonymous-"] * 3


def test_an_archive_keeps_links_and_keeps_namesakes_apart(db):
    project = voted([PASS], [])
    add_vote(project, "Ben Brown", case="c2")
    build.member(project, "ann", "expert")
    link(build.member(project, "ben", "expert"), "Ben Brown")

    copy = moved(project).project

    members = copy.participants.exclude(user=None)
    assert {person.name: left_for(person) for person in members} == {
        "ann (member)": ["c1", "c2"],
        "ben": ["c1"],
    }


def test_a_link_that_an_archive_of_the_release_made_by_name_is_shown_and_can_be_undone(db, tmp_path):
    def let_a_join(tables, _index):
        next(row for row in tables["participants"] if row["name"] == "a").update(user="a", is_viewer=True)

    (path := tmp_path / "old.zip").write_bytes((STORED[0] / "archive.zip").read_bytes())
    rewrite(path, let_a_join)

    project = import_project(path=path).project

    owner = project.participants.get(is_owner=True)
    assert "a (imported) matched by name only Linked to a Undo" in words_of(signed_in(owner).get(PEOPLE))
    assert "a" in Caller(owner).rows("votes/", "annotator")
    unlink(project, "a")
    assert "a" not in Caller(owner).rows("votes/", "annotator")


def test_commands_undo_a_link_that_the_release_made_by_name_and_make_another(install):
    def annotators():
        return [
            json.loads(line)["annotator"]
            for line in install.run("export", "votes", "support").stdout.splitlines()
        ]

    install.env.pop("DATABASE_URL", None)
    install.home.mkdir()
    (path := install.home / "jurat.sqlite3").write_bytes(
        gzip.decompress((STORED[0] / "database.sqlite3.gz").read_bytes())
    )
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        joined = database.execute(
            "INSERT INTO labeling_user (username, password, is_superuser, first_name, last_name, email, "
            "is_staff, is_active, date_joined, is_operator) "
            "VALUES ('a', '!', 0, '', '', '', 0, 1, '2026-01-01', 0)"
        )
        database.execute("UPDATE labeling_participant SET user_id = ? WHERE name = 'a'", [joined.lastrowid])
    project = ["--project", "support"]

    before = annotators()
    install.run("user", "unlink", *project, "--voter", "a")
    assert "jurat user link a" in install.run("user", "add", "a", *project, "--role", "viewer").stderr
    install.run("user", "add", "anna", *project, "--role", "viewer", "--voter", "A")

    assert annotators() == [{"a": "anna"}.get(name, name) for name in before] != before


STEPS = st.tuples(st.sampled_from(["vote", "import", "link", "unlink"]), st.integers(0, 1), st.integers(0, 2))


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(STEPS, min_size=4, max_size=10))
def test_a_case_counts_people_whatever_is_linked_and_undone(db, steps):
    with transaction.atomic():
        project = build.make_project(cases=1, votes_per_case=5)
        members = [build.member(project, name, "expert") for name in ("ann", "ben")]
        for step, member, voter in steps:
            person, name = members[member], ("ann", "Ann Lee", "cyd")[voter]
            with suppress(Refused):
                if step == "import":
                    add_vote(project, name)
                elif step == "link":
                    link(person, name)
                elif step == "unlink":
                    unlink(project, name)
                elif left_for(person):
                    build.vote_next(person, PASS)

            links = dict(VoterLink.objects.values_list("voter", "person"))
            people = {links.get(pk, pk) for pk in project.votes.values_list("voter", flat=True)}
            assert standing(project) == (Case.Status.OPEN, len(people))
            assert [bool(left_for(one)) for one in members] == [one.pk not in people for one in members]
        transaction.set_rollback(True)
