"""A sheet's cases are stored with their standing. It must be the one that settling them would give."""

import random

import pytest

from common.files.sheets.layout import Layout
from labeling.imports import staging
from labeling.imports.staging import Pace
from labeling.labels import refresh_status
from labeling.labels.refresh_status import settle
from labeling.models import Case, Vote
from labeling.projects.members import set_roles
from labeling.projects.setup import change_settings
from labeling.projects.voter_links import find_voter, link_voter
from labeling.rubrics.versions import revise_rubric
from labeling.voting.sightings import record_sightings
from tests.support import build
from transfer.imports.sheet import import_file

pytestmark = pytest.mark.django_db

ROLES = [("vote", "Ann"), ("vote", "Bo"), ("vote", "Cy"), ("label", "Final")]
HEADER = "id,answer,Ann,Bo,Cy,Final\n"


@pytest.fixture
def project():
    """It knows the three voters, and has had two experts."""
    project = build.make_project(votes_per_case=2)
    take(project, HEADER + "first,Seen.,pass,pass,pass,\n")
    build.voter_as_member(project, "Ann", "expert")
    build.member(project, "Di", "expert")
    return project


def take(project, text, pace=None):
    import_file(project=project, file=build.file(text, "s.csv"), layout=Layout.of(ROLES), pace=pace)


def drawn_sheet(size=120):
    draw, lines = random.Random(0), []
    for number in range(size):
        votes = draw.choices(["pass", "pass", "fail", "uncertain", "", ""], k=3)
        label = draw.choice(["", "", "", "pass", "fail"])
        lines.append(",".join([f"c{number}", f"Answer {number}.", *votes, label]) + "\n")
    return HEADER + "".join(lines)


def assert_settled(project):
    voted = {*Vote.objects.values_list("case", flat=True)}
    stored = list(project.cases.order_by("pk").values())
    settle(project, [case["id"] for case in stored if case["step"] or case["id"] in voted])
    assert stored == list(project.cases.order_by("pk").values())
    assert {case["id"] for case in stored if case["step"]} == {
        *project.rulings.values_list("case", flat=True)
    }
    assert {case["step"] for case in stored} == {0, 1}


def test_no_case_is_read_back_to_be_settled(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(refresh_status, "records_of", lambda *_: pytest.fail("They were read back."))
        take(project, drawn_sheet())

    assert {*project.cases.values_list("status", flat=True)} == {"open", "disputed", "settled"}
    assert_settled(project)


def test_voters_who_are_new_count_as_several_people(monkeypatch):
    monkeypatch.setattr(staging, "BATCH_SIZE", 30)
    project = build.make_project(votes_per_case=2)

    take(project, drawn_sheet())

    assert_settled(project)


def link_bo_to_the_other_expert(project, owner):
    link_voter(voter=find_voter(project, "Bo"), person=project.participants.get(name="Di"), owner=None)


def remove_an_expert(project, owner):
    set_roles(person=project.participants.get(name="Di"), roles=[])


def ask_for_one_vote(project, owner):
    change_settings(owner=owner, name="Support", votes_per_case=1, by_consensus=False, shown_fields=[])


def add_a_criterion(project, owner):
    text = build.RUBRIC + "  kind:\n    question: Is it kind?\n    labels: [pass, fail]\n"
    revise_rubric(owner=owner, file=build.file(text), replaces=1, reason="Tone matters.")


@pytest.mark.parametrize(
    "change", [link_bo_to_the_other_expert, remove_an_expert, ask_for_one_vote, add_a_criterion]
)
def test_a_change_during_the_import_reaches_its_cases(project, change):
    build.member(project, "owner")
    # As another request would have them.
    same_project = type(project).objects.get()
    owner = same_project.participants.get(name="owner")

    take(project, drawn_sheet(), Pace(lambda _line: change(same_project, owner)))

    assert_settled(project)


def test_a_vote_on_a_new_copy_of_a_case_that_its_voter_has_seen_is_not_blind(project):
    ann = find_voter(project, "Ann").counted_as
    record_sightings(ann, [Case.objects.get().pk])

    take(project, HEADER + "copy,Seen.,pass,pass,,\nother,Unseen.,pass,,,\n")

    assert [*Vote.objects.filter(blind=False).values_list("case__external_id", "voter__name")] == [
        ("copy", "Ann (imported)")
    ]


def test_the_more_votes_each_case_has_the_fewer_cases_are_stored_at_once(project, monkeypatch):
    monkeypatch.setattr(staging, "BATCH_ROWS", 40)
    sheet, lines = HEADER + "".join(f"c{number},So.,pass,pass,pass,\n" for number in range(30)), []

    take(project, sheet, Pace(lines.append))

    assert lines == [11, 21, 31]
