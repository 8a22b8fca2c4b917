from unittest.mock import Mock

import pytest

from common.errors import Conflict
from common.text import digest
from labeling.cases.blind_browsing import blind_case, blind_number
from labeling.voting.amendments import amend_vote
from tests.labeling.disputing import decide, ids
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in, words_of

CASES = "/projects/support/cases/"


def found(client, **asked):
    return ids(case for case, _state in client.get(CASES, asked).context["rows"])


def test_search_finds_every_word_in_any_script_and_letter_case(db):
    project = build.make_project()
    chat = [{"role": "user", "content": "Wo ist die Straße?"}]
    build.add_cases(
        project,
        [
            case_row(1, answer="Привет, МИР"),
            case_row(2, input=chat, context=["退款政策", "ΟΔΟΣ"]),
            case_row(3, answer="Cafe\u0301 İstanbul ılık", tags=["Ünusual"]),
            case_row(4, answer='100% of a_b, "quoted"'),
        ],
    )
    build.add_labels(project, [{"case": "c1", "reason": "Hidden reason", **PASS}])
    client = signed_in(build.member(project, "viewer"))
    expected = {
        "мир ПРИВЕТ": ["c1"],
        "STRASSE": ["c2"],
        "退款 οδος": ["c2"],
        "CAFÉ": ["c3"],
        "istanbul ILIK": ["c3"],
        "üNUSUAL": ["c3"],
        "Ｃ４": ["c4"],
        "%": ["c4"],
        '"quoted"': ["c4"],
        "мир 退款": [],
        "role": [],
        "hidden": [],
        "\0": [],
        " ": ["c1", "c2", "c3", "c4"],
    }

    assert {words: found(client, q=words) for words in expected} == expected


def test_each_filter_narrows_the_list_and_they_combine(db):
    project = build.make_project()
    columns = [("dev", "RU "), ("dev", "en"), ("test", "ru"), ("test", "en"), ("reserve", "en")]
    build.add_cases(
        project, [case_row(n, split=split, Language=one) for n, (split, one) in enumerate(columns, 1)]
    )
    build.add_labels(project, [{"case": "c1", **PASS}, {"case": "c2", **FAIL}, {"case": "c5", **FAIL}])
    build.add_votes(
        project, [{"case": "c3", "annotator": "a", **PASS}, {"case": "c3", "annotator": "b", **FAIL}]
    )
    decide(build.member(project, "adjudicator"), {}, "c5", excluded=True)
    client = signed_in(build.member(project, "viewer"))
    [(_field, [(english, *_), (russian, *_)])] = client.get(CASES).context["slices"]

    states = ("accepted", "rejected", "disputed", "open", "excluded")
    assert [found(client, state=state) for state in states] == [["c1"], ["c2"], ["c3"], ["c4"], ["c5"]]
    assert found(client, split="test") == ["c3", "c4"]
    # A browser sends a form's line breaks as CRLF.
    assert found(client, slice=russian.replace("\n", "\r\n")) == ["c1", "c3"]
    assert found(client, slice=english, split="dev", state="rejected", q="answer") == ["c2"]
    assert found(client, state="\0", split="\0", slice="\0", page="x") == []


def test_an_expert_is_not_shown_the_metadata_of_a_case_that_they_could_still_be_handed(db):
    project = build.make_project()
    build.add_cases(project, [case_row(1, model="open-model"), case_row(2, model="secret-model")])
    build.add_labels(project, [{"case": "c1", **PASS}])
    client = signed_in(build.member(project, "both", "owner", "expert"))

    page = client.get(CASES)

    assert "1 case still needs votes" in words_of(page)
    assert ("open-model" in page.text, "secret-model" in page.text) == (True, False)
    assert [found(client), found(client, q="secret"), found(client, state="open")] == [["c1"], [], []]
    assert client.get(f"{CASES}{project.cases.get(external_id='c2').pk}/").status_code == 404


def test_seeing_a_label_in_the_list_ends_amendments(db):
    project = build.make_project(cases=1)
    both = build.member(project, "both", "owner", "expert")
    other = build.member(project, "expert")
    vote = build.vote_next(both, PASS)
    build.vote_next(other, FAIL)

    signed_in(both).get(CASES)

    with pytest.raises(Conflict, match="seen others"):
        amend_vote(assignment=vote.assignment, answers=FAIL)


def test_the_slices_on_offer_follow_each_import(db):
    project = build.make_project()
    build.add_cases(project, [case_row(1, language="Basque")])
    client = signed_in(build.member(project, "owner"))
    assert "Basque" in client.get("/projects/support/cases/?q=nothing").text

    build.add_cases(project, [case_row(2, language="Welsh")])

    assert "Welsh" in client.get("/projects/support/cases/?q=nothing").text
    blind = signed_in(build.member(project, "both", "owner", "expert"))
    assert "Basque" not in blind.get("/projects/support/cases/").text


def blind(client, **asked):
    return [case["answer"] for _number, case in client.get(CASES, asked).context["blind_rows"]]


def test_an_owner_who_labels_browses_open_cases_as_the_labeling_screen_shows_them(db):
    project = build.make_project(shown_fields=["language"])
    hidden = {"id": "secret-id", "model": "secret-model", "split": "test"}
    build.add_cases(project, [case_row(1, language="Welsh", **hidden), case_row(2, split="dev")])
    build.add_votes(project, [{"case": "secret-id", "annotator": "secret-voter", "note": "secret", **FAIL}])
    both = build.member(project, "both", "owner", "expert")
    client = signed_in(both)

    listing = client.get(CASES)
    pages = [client.get(f"{CASES}open/{number}/").text for number, _case in listing.context["blind_rows"]]

    assert "2 cases" in words_of(listing)
    assert sorted(("Answer 1." in page, "Welsh" in page) for page in pages) == [(False, False), (True, True)]
    assert "secret" not in "".join([listing.text, *pages])
    assert blind(client, q="welsh") == blind(client, q="answer 1", state="open") == ["Answer 1."]
    for asked in (
        {"q": "secret"},
        {"split": "test"},
        {"slice": "model\nsecret-model"},
        {"state": "rejected"},
    ):
        assert blind(client, **asked) == []
    assert {client.get(f"{CASES}open/{number}/").status_code for number in (0, 3, 10**30)} == {404}
    assert not both.sightings.exists()


def test_an_open_cases_number_leads_to_it_alone_without_reading_the_others(db, monkeypatch):
    project, other = build.make_project(cases=30), build.make_project("other", cases=1)
    both, viewer = build.member(project, "both", "owner", "expert"), build.member(project, "viewer")
    case = project.cases.first()
    number, hashed = blind_number(project, case.pk), Mock(wraps=digest)
    monkeypatch.setattr("labeling.cases.blind_browsing.digest", hashed)

    assert (blind_case(both, number), hashed.call_count) == (case, 3)
    assert {blind_case(both, number ^ 1 << bit) for bit in range(96)} == {None}
    assert blind_case(both, blind_number(project, other.cases.get().pk)) is None
    assert blind_case(viewer, number) is None


def test_an_open_pair_is_browsed_and_noted_as_a_and_b(db):
    project = build.make_project(rubric="{kind: pairwise, preference: {question: Which is better}}")
    build.add_cases(project, [{"input": "Why?", "baseline": "One.", "candidate": "Two."}])
    both = build.member(project, "both", "owner", "expert")
    build.vote_next(both, {"preference": "A"}, "A is clearer.")
    client = signed_in(both)

    [(number, _case)] = client.get(CASES).context["blind_rows"]

    for address in (CASES, f"{CASES}open/{number}/", "/projects/support/notes/"):
        page = client.get(address).text.lower()
        assert ("one." in page, "two." in page) == (True, True)
        assert ("baseline" in page, "candidate" in page) == (False, False)
