"""The audit log must not put names to the voters of an open dispute."""

import pytest

from labeling.disputes.case_history import CaseHistory
from labeling.disputes.discussion import comment
from labeling.voting.ballots import Ballot
from labeling.voting.queue import next_assignment, skip_assignment
from tests.labeling.disputing import afresh, configure, decide, dispute_url, voted
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of


@pytest.mark.parametrize("order", [1, -1])
def test_neither_times_nor_order_match_the_log_until_the_case_is_settled(db, order):
    project = build.make_project(cases=1)
    owner = build.member(project, "olga", "owner", "adjudicator")
    configure(owner, by_consensus=True)
    ann, ben, cyd = (afresh(build.member(project, name, "expert")) for name in ("ann", "ben", "cyd"))
    skip_assignment(assignment=next_assignment(cyd), reason="Not my field.")
    for voter, answers in [(ann, PASS), (ben, FAIL)][::order]:
        build.vote_next(voter, answers)
    comment(case=project.cases.get(), author=ann, text="It is right.")
    decide(ben, FAIL)
    client, address = signed_in(owner), f"/projects/support/cases/{project.cases.get().pk}/"

    page, log = client.get(address), words_of(client.get("/projects/support/log/"))

    assert [entry.who for entry in page.context["history"]][:3] == ["Voter 1", "Voter 2", "An expert"]
    assert not any("<time" in shown.text for shown in (page, client.get(dispute_url(project))))
    assert ("ann voted" in log, "ann commented" in log, "ben proposed" in log) == (True, False, False)

    decide(owner, FAIL)

    log = words_of(client.get("/projects/support/log/"))
    assert ("ann commented" in log, "ben proposed" in log) == (True, True)
    assert client.get(address).text.count("<time") == 6


def test_seats_that_were_learnt_before_a_doubt_tell_nothing_after_it(db):
    project = voted(*[[PASS, FAIL]] * 30)
    reader = build.member(project, "adjudicator")

    def first_seats():
        cases, ballot = project.cases.order_by("pk"), Ballot(project.rubric)
        return [CaseHistory(case, reader, ballot, named=False).stances()[0].answers for case in cases]

    before = first_seats()
    assert first_seats() == before
    project.cases.update(doubted_at=project.created_at)

    assert first_seats() != before
