import pytest

from common.errors import Conflict, Refused
from labeling.disputes.bulk_rulings import last_vote_in, rule_in_bulk
from labeling.models import Ruling
from tests.labeling.disputes.test_consensus import team
from tests.labeling.disputing import GRADED, PAIRWISE, decide, graded, voted
from tests.support import build
from tests.support.clients import api_client, signed_in, words_of


def in_bulk(person, bulk_rule="stricter", reason="Close enough.", up_to_vote=None):
    last = up_to_vote or last_vote_in(person.project)
    return rule_in_bulk(adjudicator=person, bulk_rule=bulk_rule, reason=reason, up_to_vote=last)


def labels(project):
    return [case.label for case in project.cases.order_by("pk")]


@pytest.mark.parametrize(
    ("bulk_rule", "levels"), [("stricter", [3, 3, 1]), ("kinder", [4, 5, 2]), ("commoner", [3, 5, 1])]
)
def test_each_rule_picks_its_answer_and_is_on_the_record(db, bulk_rule, levels):
    project = voted(
        *([graded(level) for level in votes] for votes in ([4, 3], [5, 3, 5], [1, 2, 1])), rubric=GRADED
    )
    adjudicator = build.member(project, "adjudicator")

    assert in_bulk(adjudicator, bulk_rule) == (3, 0)

    assert labels(project) == [graded(level) for level in levels]
    rulings = Ruling.objects.values_list("adjudicator", "bulk_rule", "reason")
    assert list(rulings) == [(adjudicator.pk, bulk_rule, "Close enough.")] * 3
    assert project.events.get(action="disputes.ruled_in_bulk").detail == {"rule": bulk_rule, "cases": 3}


def test_it_leaves_whatever_could_change_accept_or_reject_and_ones_own_votes(db):
    project = voted(
        [graded(3), graded(4)],
        [graded(2), graded(3)],
        [graded(1), graded(1, "fail")],
        [graded(4), graded("uncertain")],
        [graded(3), graded(4), graded(4)],
        [graded(3)],
        rubric=GRADED,
    )

    assert in_bulk(build.voter_as_member(project, "cyd", "adjudicator")) == (1, 0)

    assert labels(project) == [graded(3), *[None] * 5]


def test_failures_that_reject_only_together_are_not_minor(db):
    rubric = "{criteria: {a: {question: A}, b: {question: B}}, accept: {max_failures: 1}}"
    fine, one, other = {"a": "yes", "b": "yes"}, {"a": "no", "b": "yes"}, {"a": "yes", "b": "no"}
    project = voted([fine, one], [one, other], rubric=rubric)

    in_bulk(build.member(project, "adjudicator"))

    assert labels(project) == [one, None]


def test_a_pairs_dispute_is_of_the_same_kind_whichever_side_was_preferred(db):
    project = build.make_project(rubric=PAIRWISE)
    both = {"baseline.correct": "pass", "candidate.correct": "pass"}
    for side in ("baseline", "candidate"):
        build.add_cases(project, [{"id": side, "input": side, "baseline": "Old.", "candidate": "New."}])
        build.add_votes(
            project, [{"case": side, "annotator": one, "preference": one, **both} for one in (side, "tie")]
        )

    client = api_client(build.member(project, "adjudicator"))

    listed = client.get("/api/v1/projects/support/disputes/").json()["results"]
    assert [dispute["kind"] for dispute in listed] == ["decisive", "decisive"]
    assert client.get("/api/v1/projects/support/disputes/minor/").json()["count"] == 0


def test_a_dispute_that_arose_after_the_page_was_read_is_left(db):
    project = voted([graded(3), graded(4)], [graded(3)], rubric=GRADED)
    read_at = last_vote_in(project)
    build.add_votes(project, [{"case": "c2", "annotator": "ben", **graded(5)}])
    adjudicator = build.member(project, "adjudicator")

    assert in_bulk(adjudicator, up_to_vote=read_at) == (1, 0)
    with pytest.raises(Conflict):
        in_bulk(adjudicator, up_to_vote=read_at)

    assert labels(project) == [graded(3), None]


@pytest.mark.parametrize(
    ("role", "options", "cause"),
    [
        ("adjudicator", {"bulk_rule": "coin"}, "Choose the rule"),
        ("adjudicator", {"reason": ""}, "Give a reason"),
        ("owner", {}, "adjudicator role"),
    ],
)
def test_it_takes_an_adjudicator_a_rule_and_a_reason(db, role, options, cause):
    project = voted([graded(3), graded(4)], rubric=GRADED)

    with pytest.raises(Refused, match=cause):
        in_bulk(build.member(project, role), **options)

    assert labels(project) == [None]


@pytest.mark.parametrize(("last_vote", "ruled"), [(None, 1), ("1e30", 1), ("", 0), ("x", 0)])
def test_the_form_rules_once_however_often_it_is_sent(db, last_vote, ruled):
    project = voted([graded(3), graded(4)], rubric=GRADED)
    client = signed_in(build.member(project, "adjudicator"))
    offered = client.get("/projects/support/disputes/").context["last_vote"]
    form = {"rule": "kinder", "reason": "Close.", "last_vote": offered if last_vote is None else last_vote}

    pages = [client.post("/projects/support/disputes/bulk/", form, follow=True) for _repeat in range(2)]

    assert Ruling.objects.count() == ruled
    assert "No minor dispute is left" in words_of(pages[1])


def test_in_a_team_of_two_one_proposes_a_rule_and_the_other_confirms_it(db):
    project = voted([graded(3), graded(4)], [graded(5), graded(4)], rubric=GRADED)
    ann, ben = team(project)
    form = {"rule": "kinder", "reason": "Close.", "last_vote": last_vote_in(project)}

    sent = [
        signed_in(ann).post("/projects/support/disputes/bulk/", form, follow=True) for _repeat in range(2)
    ]

    assert "Proposals recorded: 2" in sent[0].text
    assert "No minor dispute is left" in sent[1].text
    assert labels(project) == [None, None]
    offer = words_of(signed_in(ben).get("/projects/support/disputes/"))
    assert "“Take the more lenient answer” is proposed for 2 disputes" in offer

    assert in_bulk(ben, "kinder") == (2, 0)

    assert labels(project) == [graded(4), graded(5)]
    assert list(Ruling.objects.values_list("adjudicator", "confirms__author")) == [(ben.pk, ann.pk)] * 2
    assert "ann proposed the rule “Take the more lenient answer”; disputes: 2" in words_of(
        signed_in(ann).get("/projects/support/log/")
    )


def test_another_rule_is_a_counter_proposal_and_a_proposal_for_one_case_is_left(db):
    project = voted(*[[graded(3), graded(5)]] * 3, rubric=GRADED)
    ann, ben = team(project)
    decide(ann, graded(4))

    assert [in_bulk(ann, "kinder"), in_bulk(ben, "stricter")] == [(0, 2), (0, 2)]
    decide(ann, graded(3), "c2")
    assert in_bulk(ann, "stricter") == (1, 0)

    assert labels(project) == [None, graded(3), graded(3)]


def test_under_consensus_an_adjudicator_needs_confirming_only_on_their_own_votes(db):
    project = voted([graded(3), graded(4)], [graded(3), graded(4), graded(4)], rubric=GRADED)
    team(project)

    assert in_bulk(build.voter_as_member(project, "cyd", "adjudicator")) == (1, 1)

    assert labels(project) == [graded(3), None]
