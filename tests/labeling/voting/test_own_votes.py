"""An expert's list of their own votes."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from labeling.cases.mending import withdraw_cases
from labeling.voting.amendments import amend_vote
from tests.labeling.disputing import PAIRWISE, voted
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in

VOTES = "/projects/support/label/votes/"


def test_it_shows_the_latest_revision_of_each_vote_and_nothing_of_other_people(db):
    project = build.make_project()
    build.add_cases(project, [case_row(number, model="secret-model") for number in (1, 2)])
    me, peer = (build.member(project, name, "expert") for name in ("ann", "ben"))
    first, second = (build.vote_next(me, PASS, "At first.") for _ in range(2))
    amend_vote(assignment=first.assignment, answers=FAIL, note="On <b>reflection</b>.")
    client = signed_in(me)
    before = client.get(VOTES)

    for _ in range(2):
        build.vote_next(peer, PASS, "A peer's note.")

    shown = [(row["assignment_id"], row["questions"][0].chosen) for row in before.context["rows"]]
    assert shown == [(first.assignment_id, "fail"), (second.assignment_id, "pass")]
    assert ("On &lt;b&gt;reflection" in before.text, "secret-model" in before.text) == (True, False)
    main = re.compile("<main.*</main>", re.DOTALL)
    assert main.findall(client.get(VOTES).text) == main.findall(before.text)


def test_the_votes_of_a_linked_imported_voter_are_not_listed(db):
    linked = build.voter_as_member(voted([PASS]), "ann", "expert", "owner")

    assert "Question 1?" not in signed_in(linked).get(VOTES).text


def test_pairs_are_listed_as_they_were_shown_in_a_fixed_number_of_queries(db):
    project = build.make_project(rubric=PAIRWISE)
    build.add_cases(project, [{"input": f"Q{n}", "baseline": "Old.", "candidate": "New."} for n in range(6)])
    me, counts = build.member(project, "expert"), set()
    client = signed_in(me)

    for _ in range(6):
        vote = build.vote_next(me, {"A.correct": "pass", "B.correct": "fail", "preference": "A"})
        with CaptureQueriesContext(connection) as queries:
            page = client.get(VOTES)
        counts.add(len(queries))
        row = page.context["rows"][0]
        assert [question.chosen for question in row["questions"]] == ["pass", "fail", "A"]
        assert row["case"]["answer_a"] == ("New." if vote.assignment.candidate_first else "Old.")

    assert not any(side in page.text.lower() for side in ("baseline", "candidate"))
    assert len(counts) == 1


def test_a_vote_on_a_withdrawn_case_stays_in_the_list_and_says_so(db):
    me = build.member(build.make_project(cases=1), "expert")
    withdraw_cases(project=me.project, case_ids=[build.vote_next(me, PASS).case_id], reason="A duplicate.")

    page = signed_in(me).get(VOTES).text

    assert ("Question 1?" in page, "was withdrawn or corrected" in page) == (True, True)
