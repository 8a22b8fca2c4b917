"""The reader's language changes what is shown, and nothing that is stored."""

from dataclasses import replace

import pytest
from django.utils import translation

from common.errors import Refused
from labeling.models import Event
from labeling.notes.sorting import make_criterion, question_for
from labeling.projects.event_words import describe
from labeling.projects.setup import create_project, rubric_template
from labeling.rubrics import reasons
from labeling.rubrics.definition import Rubric
from labeling.views.rubric_form import RubricForm
from tests.support import build
from tests.support.clients import signed_in

RUSSIAN = {"Accept-Language": "ru"}


def test_a_rubric_made_in_russian_is_stored_in_english(db):
    with translation.override("ru"):
        project = create_project(slug="support", rubric=rubric_template("acceptable"))
        owner = build.member(project, "olga", "owner")
        edited = {"step": "save", "source": project.rubric_version.source + "# Checked.", "reason": ""}
        signed_in(owner).post("/projects/support/rubric/edit/", edited, headers=RUSSIAN)
        make_criterion(owner=owner, tag="грубо", question=question_for("грубо"))

    stored = project.rubricversions.order_by("number")
    assert [one.reason for one in stored] == ["", "Edited before any vote.", "Made from the tag “грубо”."]
    assert [one.question for one in stored.last().rubric.criteria.values()] == [
        "Is this acceptable?",
        "Does the answer have this fault: “грубо”?",
    ]


def test_only_jurats_own_reasons_are_translated(monkeypatch):
    monkeypatch.setattr(reasons, "gettext", "[{}]".format)

    assert reasons.shown_reason("Edited before any vote.") == "[Edited before any vote.]"
    assert reasons.shown_reason("Made from the tag “100%”.") == "[Made from the tag “100%”.]"
    assert reasons.shown_reason("Made from the tag, more or less.") == "Made from the tag, more or less."


def test_the_logs_filter_has_one_address_in_every_language(db):
    owner = build.member(build.make_project(), "olga", "owner")

    page = signed_in(owner).get("/projects/support/log/?kind=project", headers=RUSSIAN)

    assert [row["action"] for row in page.context["rows"]] == ["project.created"]
    assert '<option value="project" selected>' in page.text


@pytest.mark.parametrize(
    ("language", "action", "detail", "words"),
    [
        ("en", "fail.reviewed", {"watch": "live"}, "reviewed a case of the watch live"),
        ("en", "mistake.copied", {"evaluation": 1200}, "copied a case of evaluation 1200 to dev"),
        ("en", "cases.withdrawn", {"cases": 1200}, "withdrew cases: 1,200"),
        ("ru", "cases.withdrawn", {"cases": 1200}, "1\N{NO-BREAK SPACE}200"),
        ("ru", "watch.changed", {"watch": "live", "sample": 0.25}, "= 0,25"),
    ],
)
def test_the_log_has_whole_sentences_and_the_readers_numbers(language, action, detail, words):
    with translation.override(language):
        assert words in describe(Event(action=action, detail=detail), people={}, files={})


def test_the_rubric_form_names_a_mistake_in_words_that_can_be_translated():
    rubric = Rubric.parse(rubric_template("checklist"))
    form = replace(RubricForm.of(rubric), max_failures="many")

    with pytest.raises(Refused, match="max_failures: expected a whole number, not 'many'"):
        form.applied_to(rubric)
