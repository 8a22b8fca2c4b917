"""Evidence is a range of code points in the stored text."""

import json

import pytest

from common.errors import Refused
from labeling.models import Vote
from labeling.voting.queue import next_assignment, submit_vote
from tests.labeling.voting.helpers import LABEL, api_vote
from tests.support import build
from tests.support.build import PASS
from tests.support.clients import signed_in, words_of

GOOD = {"criterion": "correct", "field": "answer", "start": 0, "end": 3}
CHAT = [
    {"role": "user", "content": "Where is my parcel?"},
    {"role": "assistant", "tool_calls": [{"function": {"name": "track", "arguments": '{"id": "bad"}'}}]},
    {"role": "tool", "content": "a bad id"},
]


def handed(**columns):
    project = build.make_project()
    build.add_cases(project, [build.case_row(1, **columns)])
    return next_assignment(build.member(project, "expert"))


@pytest.mark.parametrize("through", ["page", "api"])
@pytest.mark.parametrize(
    ("field", "value", "part", "start"),
    [
        ("answer", "🙂 bad claim", 0, 2),
        ("answer", "a\r\nbad", 0, 3),
        ("context", ["A passage.", "e\u0301 bad"], 1, 3),
        ("input", CHAT, 1, 8),
        ("input", CHAT, 2, 2),
    ],
)
def test_the_quote_is_taken_from_the_stored_text(db, through, field, value, part, start):
    assignment = handed(**{field: value})
    client = signed_in(assignment.expert)
    marked = GOOD | {"field": field, "part": part, "start": start, "end": start + 3, "quote": "forged"}

    if through == "api":
        api_vote(client, assignment.pk, answers=PASS, evidence=[marked])
    else:
        client.post(f"{LABEL}{assignment.pk}/", {"answer-1": "pass", "evidence": json.dumps([marked])})

    assert Vote.objects.get().evidence == [marked | {"quote": "bad"}]


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [
        ([GOOD | {"start": -1}], "outside"),
        ([GOOD | {"start": 3}], "outside"),
        ([GOOD | {"start": 6000, "end": 6001}], "outside"),
        ([GOOD | {"part": 1}], "outside"),
        ([GOOD | {"part": -1}], "outside"),
        ([GOOD | {"field": "context"}], "outside"),
        ([GOOD | {"field": "model"}], "outside"),
        ([GOOD | {"end": 5001}], "at most 5000 characters"),
        ([GOOD | {"criterion": "tone"}], "'tone', which is not being asked"),
        ([GOOD | {"end": 2.5}], "needs a criterion"),
        ([{"start": 0, "end": 3}], "needs a criterion"),
        (["bad"], "needs a criterion"),
        (GOOD, "a list"),
        ([GOOD] * 101, "at most 100"),
    ],
    ids=range(14),
)
def test_bad_evidence_is_refused(db, evidence, cause):
    assignment = handed(answer="x" * 6000, model="secret")

    with pytest.raises(Refused, match=cause):
        submit_vote(assignment=assignment, answers=PASS, evidence=evidence)

    assert not Vote.objects.exists()


@pytest.mark.parametrize(
    "evidence", ["{", "[" * 100_000, '[{"criterion": "\\ud800"}]', "[NaN]"], ids=range(4)
)
def test_a_form_with_unreadable_evidence_keeps_its_note(db, evidence):
    assignment = handed()
    form = {"answer-1": "pass", "note": "A long thought.", "evidence": evidence}

    response = signed_in(assignment.expert).post(f"{LABEL}{assignment.pk}/", form)

    assert (response.status_code, Vote.objects.count()) == (422, 0)
    assert "A long thought." in response.text


def test_the_page_shows_every_turn_call_and_passage(db):
    assignment = handed(input=CHAT, context=["First passage.", "Second passage."])

    words = words_of(signed_in(assignment.expert).get(LABEL))

    for shown in ("Where is my parcel?", "Calls track with", "a bad id", "First passage.", "Second passage."):
        assert shown in words
