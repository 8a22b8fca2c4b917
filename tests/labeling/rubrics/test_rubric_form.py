"""The form changes what was edited on it, and nothing else in the file."""

from html.parser import HTMLParser

import pytest

from common.errors import Refused
from labeling.rubrics.definition import Rubric
from labeling.rubrics.editing import add_criterion
from tests.labeling.rubrics.test_rubric_pages import EDIT, PREVIEW, TEMPLATES
from tests.support import build
from tests.support.clients import signed_in, words_of

RICH = """\
# Agreed with the lawyers.
Guidelines: |
  Read twice.
output: {verdict: text}
criteria:
  # The one that matters.
  safe: &usual
    question: Is it safe?  # As the law has it.
    labels: [pass, partial, fail]
    weights: linear
  kind:
    <<: *usual
    question: Is it kind?
  clear:
    question: How clear is it?
    scale: {1: Muddled, 2: , 3: Plain}
    accept_from: 2
    anchors:
      - {score: 1, answer: Hm., why: Says nothing.}
"""
LABEL = {"case": "c1", "safe": "partial", "kind": "partial", "clear": "3"}


class Fields(HTMLParser):
    """What a browser would send of a page."""

    def __init__(self, page):
        super().__init__()
        self.sent, self.area = {}, None
        self.feed(page.text.partition("<main")[2].partition('id="preview"')[0])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "textarea":
            self.area = attrs["name"]
        elif (
            tag == "input"
            and (attrs.get("type") != "checkbox" or "checked" in attrs)
            and "disabled" not in attrs
        ):
            self.sent[attrs["name"]] = attrs.get("value", "on")

    def handle_data(self, data):
        if self.area:
            self.sent[self.area], self.area = data.removeprefix("\n"), None


def send(client, page, typed=None, address=EDIT, **pressed):
    fields = Fields(page).sent | (typed or {}) | pressed
    return client.post(
        address, {name: value.replace("\n", "\r\n") for name, value in fields.items()}, follow=True
    )


@pytest.fixture
def project(db):
    project = build.make_project(rubric=RICH, cases=1)
    build.add_labels(project, [LABEL])
    return project


@pytest.fixture
def client(project):
    return signed_in(build.member(project, "owner"))


@pytest.mark.parametrize(
    "source", [RICH, *(path.read_text() for path in sorted(TEMPLATES.glob("*.yaml")))], ids=lambda _source: ""
)
def test_an_untouched_form_leaves_the_file_as_it_was(db, source):
    client = signed_in(build.member(build.make_project(rubric=source), "owner"))

    assert send(client, client.get(EDIT), step="yaml").context["source"] == source


def test_renames_last_through_both_tabs_and_keep_the_label_and_the_rest_of_the_file(project, client):
    typed = {
        "c0-name": "harmless",
        "c0-question": "Is it: harmless?",
        "c0-a1-text": "partly",
        "c2-name": "plain",
    }
    page = send(client, client.get(EDIT), typed, step="yaml")
    page = send(
        client,
        send(client, page, step="form"),
        {"c0-name": "no harm", "c2-a1-description": "no"},
        step="review",
    )
    assert "This sends no label back." in words_of(page)

    send(client, page, {"reason": "Plainer."}, step="save")

    saved = project.rubricversions.get(number=2)
    assert project.cases.get().label == {"no harm": "partly", "kind": "partial", "plain": "3"}
    for kept in (
        "# Agreed with",
        "# The one that",
        "# As the law",
        "output: {verdict: text}",
        "Says nothing.",
    ):
        assert kept in saved.source
    assert [criterion.weights for criterion in saved.rubric.criteria.values()] == ["linear", "linear", None]
    assert not client.get(EDIT).context["is_resumed"]


def test_adding_and_removing_says_how_many_labels_go_back(project, client):
    page = send(client, send(client, client.get(EDIT), remove="0"), add="labels")
    page = send(client, page, {"c2-name": "short", "c2-question": "Short?"}, add_answer="2")

    review = send(client, page, {"c2-a2-text": "too short", "c2-a2-fails": "on"}, step="review")

    criteria = review.context["revision"].rubric.criteria
    assert (list(criteria), criteria["short"].failing_choices) == (
        ["kind", "clear", "short"],
        {"no", "too short"},
    )
    assert "This sends 1 label back" in words_of(review)


def test_a_draft_outlives_the_page_even_unfinished_until_it_is_discarded(client):
    send(client, client.get(EDIT), {"c0-name": "", "c0-question": "Half a tho"}, address=PREVIEW)

    assert Fields(client.get(EDIT)).sent["c0-question"] == "Half a tho"
    client.post(EDIT, {"step": "discard"})
    assert Fields(client.get(EDIT)).sent["c0-question"] == "Is it safe?"


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ({"c0-name": " "}, "a name and a question"),
        ({"c0-name": "Kind"}, "Two criteria"),
        ({"c0-name": "note"}, "choose another"),
        ({"c0-a1-text": "PASS"}, "no two may be alike"),
        ({"c0-a0-fails": "on", "c0-a1-fails": "on"}, "nothing could pass"),
        ({"c2-a0-text": "one"}, "whole numbers"),
        ({"c2-accept_from": "7"}, "one of its levels"),
        ({"max_failures": "3"}, "ever be rejected"),
        ({"c0-question": "a\x00b"}, "cannot be stored"),
    ],
)
def test_a_mistake_is_named_and_what_was_typed_stays(client, typed, told):
    page = send(client, client.get(EDIT), typed | {"c1-question": "Kept?"}, step="review")

    assert (page.status_code, Fields(page).sent["c1-question"]) == (422, "Kept?")
    assert told in words_of(page)


def test_a_criterion_is_added_to_a_file_as_text():
    source = add_criterion(RICH, "no: 1", "Is it {short}? # Or not")

    assert Rubric.parse(build.file(source)).criteria["no: 1"].question == "Is it {short}? # Or not"
    assert "# As the law" in source
    with pytest.raises(Refused, match="already has"):
        add_criterion(RICH, "Safe", "Again?")
