"""A team of two, where one voter proposes and the other confirms."""

from functools import partial

import pytest

from common.errors import Conflict, Refused
from labeling.disputes.adjudication import dismiss_flag, disputes_for, pending_proposal, state_of
from labeling.models import Proposal, Ruling
from labeling.projects.members import set_roles
from labeling.splits.locks import lock_test_split
from tests.labeling.disputing import afresh, at_once, configure, decide, dispute_url, flag_next, voted
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in, words_of


def team(project):
    join = build.voter_as_member if project.votes.exists() else build.member
    ann, ben = join(project, "ann", "owner", "expert"), join(project, "ben", "expert")
    configure(ann, by_consensus=True)
    return afresh(ann), afresh(ben)


def waiting(*people):
    return [disputes_for(afresh(person)).count() for person in people]


def test_one_proposes_and_the_other_confirms(db):
    project = voted([PASS, FAIL])
    ann, ben = team(project)
    assert waiting(ann, ben) == [1, 1]

    proposal = decide(ann, FAIL)
    assert (project.cases.get().status, waiting(ann, ben)) == ("disputed", [0, 1])
    ruling = decide(ben, FAIL, reason="Agreed.")

    assert (ruling.confirms, ruling.adjudicator, project.cases.get().label) == (proposal, ben, FAIL)
    assert waiting(ann, ben) == [0, 0]


def test_nobody_confirms_their_own_proposal_and_repeating_it_stores_nothing(db):
    ann, _ben = team(voted([PASS, FAIL]))

    first = decide(ann, FAIL)
    assert [decide(ann, FAIL), decide(ann, FAIL, seen=None)] == [first, first]
    decide(ann, FAIL, reason="Truly.")

    assert (Proposal.objects.count(), Ruling.objects.count()) == (2, 0)


@pytest.mark.parametrize("other", [{"answers": PASS}, {"answers": FAIL, "excluded": True}])
def test_a_different_answer_is_a_counter_proposal_which_replaces_the_first(db, other):
    project = voted([PASS, FAIL])
    ann, ben = team(project)
    decide(ann, FAIL)

    counter = decide(ben, **other)

    assert (Ruling.objects.count(), waiting(ann, ben)) == (0, [1, 0])
    assert decide(ann, **other).confirms == counter


def test_two_who_propose_at_once_confirm_nothing_unread(committed_db):
    project = voted([PASS, FAIL])
    seen = state_of(project, project.cases.get())

    results = at_once(*(partial(decide, person, FAIL, seen=seen) for person in team(project)))

    assert {type(result) for result in results} == {Proposal, Conflict}
    assert not Ruling.objects.exists()


def test_an_adjudicator_who_did_not_vote_needs_no_confirming(db):
    project = voted([PASS, FAIL])
    ann, _ben = team(project)
    decide(ann, PASS)

    decide(build.member(project, "adjudicator"), FAIL)

    assert (project.cases.get().label, pending_proposal(ann.project, project.cases.get())) == (FAIL, None)


def test_a_proposal_is_not_stranded_when_the_other_person_is_removed(db):
    project = voted([PASS, FAIL])
    ann, ben = team(project)
    decide(ann, FAIL)

    set_roles(person=ben, roles=[], actor=ann)

    assert waiting(ann, ben) == [1, 0]
    assert "waits for a second person" not in words_of(signed_in(ann).get(dispute_url(project)))
    with pytest.raises(Refused):
        decide(ben, FAIL)
    decide(ann, FAIL)
    assert project.cases.get().label == FAIL


def test_a_proposal_to_supersede_a_label_reaches_the_other_person_until_it_is_locked(db):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test"), case_row(2, split="dev")])
    build.add_labels(project, [{"case": "c1", **PASS}, {"case": "c2", **PASS}])
    ann, ben = team(project)

    for case in ("c1", "c2"):
        decide(ann, FAIL, case)
    assert waiting(ann, ben) == [0, 2]
    lock_test_split(project=project)
    assert waiting(ann, ben) == [0, 1]
    decide(ben, FAIL, "c2")

    assert dict(project.cases.values_list("external_id", "label")) == {"c1": PASS, "c2": FAIL}


def test_a_proposal_made_before_the_votes_came_cannot_be_confirmed(db):
    project = build.make_project(cases=1, votes_per_case=1)
    ann, ben = team(project)
    flag_next(ann)
    decide(ann, {}, excluded=True)
    dismiss_flag(case=project.cases.get(), adjudicator=ben, reason="It is sound.")

    build.vote_next(ben, {"correct": "uncertain"})

    assert waiting(ann, ben) == [1, 1]
    assert isinstance(decide(ben, {}, excluded=True), Proposal)


def test_the_page_fills_in_the_proposal_and_sending_it_back_confirms_it(db):
    project = voted([PASS, FAIL])
    ann, ben = team(project)
    decide(ann, FAIL, cause="ambiguous_case", reason="The date is wrong.")
    client = signed_in(ben)
    assert "1 proposal of yours waits" in words_of(signed_in(ann).get("/projects/support/disputes/"))

    page = client.get(dispute_url(project)).context
    form = {question.field: question.chosen for question in page["questions"]}
    client.post(
        dispute_url(project),
        form | {"seen": page["seen"]} | {name: page["typed"][name] for name in ("cause", "reason")},
    )

    assert Ruling.objects.values_list("answers", "cause", "confirms__author").get() == (
        FAIL,
        "ambiguous_case",
        ann.pk,
    )


@pytest.mark.parametrize(("excluded", "filled"), [(False, "fail"), (True, "")])
def test_the_later_of_two_proposals_is_shown_the_first_with_the_cause_left_to_give(db, excluded, filled):
    project = voted([PASS, FAIL])
    ann, ben = team(project)
    client, url = signed_in(ben), dispute_url(project)
    seen = client.get(url).context["seen"]
    decide(ann, FAIL, excluded=excluded)

    page = client.post(url, {"answer-1": "pass", "cause": "slip", "reason": "Mine.", "seen": seen})

    form = page.context["typed"]
    assert (page.status_code, "A proposal is filled in." in words_of(page)) == (409, True)
    assert (page.context["questions"][0].chosen, form["excluded"]) == (filled, excluded)
    assert (form["cause"], form["reason"]) == ("", "Mine.")
