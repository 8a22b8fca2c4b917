"""Making a project, its settings, and uploading a file."""

import re

import pytest

from labeling.disputes.adjudication import dismiss_flag
from labeling.models import Project
from tests.labeling.disputing import configure, flag_next, voted
from tests.support import build
from tests.support.build import PASS, case_row
from tests.support.clients import signed_in, words_of
from transfer.views.new_project import TEMPLATES

SETTINGS = "/projects/support/settings/"


def make(owner, **form):
    form = {"name": "Help desk", "template": "support", "votes_per_case": 2} | form
    return signed_in(owner).post("/new/", form, follow=True)


@pytest.fixture
def owner(db):
    return build.member(build.make_project(), "maker", "owner")


@pytest.mark.parametrize("template", TEMPLATES)
def test_each_template_makes_a_project_that_its_maker_owns(owner, template):
    page = make(owner, template=template, votes_per_case=3)

    project = Project.objects.get(slug="help-desk")
    assert (project.name, project.votes_per_case) == ("Help desk", 3)
    assert project.rubric.is_pairwise == (template == "pairwise")
    assert [(person.user, person.roles) for person in project.participants.all()] == [(owner.user, ["owner"])]
    assert {event.actor.name for event in project.events.all()} == {"maker"}
    assert "Import the answers to be labelled" in words_of(page)


def test_any_name_gets_an_address_of_its_own(owner):
    names = ["Support", "support!", "Поддержка", "支持", "__", "x" * 200]

    addresses = [make(owner, name=name).redirect_chain[0][0].split("/")[2] for name in names]

    assert addresses == ["support-2", "support-3", "podderzhka", "zhichi", "project", "x" * 56]


@pytest.mark.parametrize(
    "form", [{"name": " "}, {"name": "a\0"}, {"template": "other"}, {"votes_per_case": 0}]
)
def test_a_bad_form_makes_no_project(owner, form):
    assert (make(owner, **form).status_code, Project.objects.count()) == (422, 1)


def test_settings_are_saved_and_decide_which_metadata_experts_see(owner):
    build.add_cases(owner.project, [case_row(1, Language="Welsh", model="secret-model")])
    form = {"name": "Desk", "votes_per_case": 1, "by_consensus": "true", "shown_fields": ["Language"]}

    page = signed_in(owner).post(SETTINGS, form, follow=True)

    assert Project.objects.values_list(*form).get() == ("Desk", 1, True, ["Language"])
    assert page.context["fields"] == [("Language", True), ("model", False)]
    labeling = signed_in(build.member(owner.project, "expert")).get("/projects/support/label/").text
    assert ("Welsh" in labeling, "secret-model" in labeling) == (True, False)
    signed_in(owner).post(SETTINGS, {"name": "Desk", "votes_per_case": 1, "by_consensus": "false"})
    assert Project.objects.values_list(*form).get() == ("Desk", 1, False, [])


def test_more_votes_than_there_are_experts_is_refused(owner):
    page = signed_in(owner).post(SETTINGS, {"name": "Desk", "votes_per_case": 3})

    assert "Invite more experts first" in words_of(page)
    assert Project.objects.values_list("name", "votes_per_case").get() == ("support", 2)


@pytest.mark.parametrize(("votes", "second"), [(1, "settled"), (3, "open")])
def test_a_new_number_of_votes_applies_to_every_unfinished_case_even_a_flagged_one(db, votes, second):
    project = voted([PASS, PASS], [PASS], [])
    ann, *_others = (build.member(project, name, "expert") for name in ("ann", "ben", "cyd"))
    owner = build.member(project, "owner", "owner", "adjudicator")
    flag_next(ann)

    configure(owner, votes_per_case=votes)
    dismiss_flag(case=project.cases.get(external_id="c3"), adjudicator=owner, reason="It is sound.")

    found = project.cases.order_by("pk").values_list("status", "votes_needed")
    assert list(found) == [("settled", 2), (second, votes), ("open", votes)]


def test_a_refused_save_of_the_settings_shows_the_choices_that_were_made(owner):
    build.add_cases(owner.project, [case_row(1, Language="Welsh", model="m")])
    configure(owner, shown_fields=["model"])
    form = {"name": "Desk", "votes_per_case": 3, "by_consensus": "true", "shown_fields": ["Language"]}

    page = signed_in(owner).post(SETTINGS, form)

    assert page.status_code == 422
    assert re.findall(r'value="(\w+)" checked', page.text) == ["true", "Language"]
