import pytest

from labeling.disputes.bulk_rulings import last_vote_in, rule_in_bulk
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, submit_vote
from labeling.voting.sightings import record_sightings
from reports.labels.agreement import peoples_agreement
from tests.labeling.disputing import GRADED, decide, graded, voted
from tests.labeling.voting.helpers import TWO, YES, fresh, revise
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of


def page_of(project):
    return signed_in(build.member(project, "viewer")).get("/projects/support/agreement/")


def counted(humans):
    return [(pair.a, pair.b, pair.raw_agreement.count, pair.n) for pair in humans.pairs]


def test_it_names_the_weakest_question_and_compares_each_pair(db):
    project = voted(
        [graded(4), graded(4), graded(1)],
        [graded(1, "fail"), graded(5, "fail")],
        [graded(2), graded(2)],
        [graded(5)],
        rubric=GRADED,
    )

    page = page_of(project)

    agreement = page.context["agreement"]
    clear, safe = agreement.questions
    assert "People agree least on “clear”" in words_of(page)
    assert [(one.name, one.disputes, one.is_weak) for one in (clear, safe)] == [
        ("clear", 2, True),
        ("safe", 0, False),
    ]
    assert counted(clear.humans) == [("ann", "ben", 2, 3), ("ann", "cyd", 0, 1), ("ben", "cyd", 0, 1)]
    assert counted(agreement.decision)[0] == ("ann", "ben", 3, 3)
    assert (safe.humans.alpha.value, agreement.withheld) == (pytest.approx(1), 1)


def test_disputes_are_counted_by_their_first_cause_and_rulings_change_no_agreement(db):
    project = voted(
        *[[graded(1), graded(4)]] * 5, [graded(3), graded(4)], [graded(3), graded(3)], rubric=GRADED
    )
    adjudicator = build.member(project, "adjudicator")
    before = peoples_agreement(project).questions[0].humans
    causes = [
        ("c1", "unclear_rubric"),
        ("c2", "unclear_rubric"),
        ("c3", "slip"),
        ("c1", "slip"),
        ("c7", "slip"),
    ]
    for case, cause in causes:
        decide(adjudicator, graded(2), case, cause=cause)
    decide(adjudicator, {}, "c4", cause="broken_case", excluded=True)
    rule_in_bulk(
        adjudicator=adjudicator, bulk_rule="kinder", reason="Close.", up_to_vote=last_vote_in(project)
    )

    clear, safe = peoples_agreement(project).questions

    assert (clear.disputes, clear.causes, clear.unexplained, clear.humans) == (6, [1, 2, 0, 1], 2, before)
    assert (safe.disputes, safe.causes) == (0, [0, 0, 0, 0])


def test_only_each_persons_last_blind_vote_counts(db):
    project = build.make_project(cases=1, votes_per_case=3)
    ann, ben, cyd = (build.member(project, name, "expert") for name in ("ann", "ben", "cyd"))
    amend_vote(assignment=build.vote_next(ann, PASS).assignment, answers=FAIL)
    build.vote_next(ben, FAIL)
    record_sightings(cyd, [project.cases.get().pk])
    build.vote_next(cyd, PASS)

    agreement = peoples_agreement(project)

    assert (counted(agreement.decision), agreement.not_blind) == ([("ann", "ben", 1, 1)], 1)


@pytest.mark.parametrize(
    ("cases", "headline"),
    [
        ([[PASS]], "No case has two votes yet"),
        ([[PASS, {"correct": "uncertain"}]], "No case has two votes that are blind and certain"),
        ([[PASS, PASS]], "Every vote is the same so far"),
        ([[PASS, PASS], [FAIL, FAIL]], "No question is weak"),
    ],
)
def test_the_page_opens_with_what_the_votes_show(db, cases, headline):
    assert headline in words_of(page_of(voted(*cases)))


@pytest.mark.parametrize("levels", [(4, 4), (1, 4)])
def test_a_rewritten_question_with_no_blind_votes_is_not_called_sound(db, levels):
    project = voted(*([graded(level)] * 2 for level in levels), rubric=GRADED)
    ann, ben = build.member(project, "ann", "expert", "owner"), build.member(project, "ben", "expert")
    signed_in(ann).get("/projects/support/cases/")
    revise(ann, "safe")
    for expert in (ann, ben) * len(levels):
        build.vote_next(fresh(expert), {"safe": "pass"})

    page = words_of(page_of(project))

    assert "Agreement is unknown on safe" in page
    assert ("Question by question" in page, "pairs of votes agree" in page) == (True, False)


@pytest.mark.parametrize("asked_again", [("ann", "ben"), ("ann", "cyd"), ("cyd", "dee")])
def test_a_case_counts_whoever_answers_its_reworded_question(db, asked_again):
    project = build.make_project(rubric=TWO, cases=6)
    team = {name: build.member(project, name, "expert") for name in ("ann", "ben", "cyd", "dee")}
    for name in ["ann", "ben"] * 6:
        build.vote_next(team[name], YES)
    revise(build.member(project, "owner"), "polite")
    for name, answers in zip(asked_again, ("yyyynn", "ynnnnn"), strict=True):
        given = dict(zip(project.cases.order_by("pk").values_list("pk", flat=True), answers, strict=True))
        while assignment := next_assignment(fresh(team[name])):
            submit_vote(
                assignment=assignment, answers={"polite": {"y": "yes", "n": "no"}[given[assignment.case_id]]}
            )

    page = page_of(project)

    agreement = page.context["agreement"]
    polite, decision = agreement.questions[0], agreement.decision
    assert (polite.disputes, decision.raw_agreement.count, decision.raw_agreement.n) == (3, 3, 6)
    assert decision.alpha.value == pytest.approx(polite.humans.alpha.value)
    assert agreement.unpaired == 0
    assert ("On 6 cases, a question was asked again" in words_of(page)) == (asked_again != ("ann", "ben"))
    assert "50% of pairs of votes agree" in words_of(page).replace("50.0%", "50%")


def test_the_page_counts_the_cases_that_it_cannot_compare(db):
    project = voted([PASS, FAIL], [PASS, {"correct": "uncertain"}], [PASS])
    build.add_labels(project, [{"case": "c3", **PASS}])

    assert "2 cases are left out of agreement on accept or reject" in words_of(page_of(project))


def large_team():
    """Six people on twelve cases. Fay alone turns `safe` round, on every third."""
    project = build.make_project(cases=12, rubric=GRADED)
    rows = [
        {"case": f"c{number}", "annotator": name}
        | graded(4, "pass" if (number % 2 == 0) != (name == "fay" and number % 3 == 0) else "fail")
        for number in range(1, 13)
        for name in ("ann", "ben", "cyd", "dee", "eve", "fay")
    ]
    build.add_votes(project, rows)
    return signed_in(build.member(project, "viewer")), project


def test_a_large_team_gets_a_matrix_that_opens_with_whoever_agrees_least(db):
    reader, project = large_team()

    page = reader.get("/projects/support/agreement/?on=safe&person=fay")

    fay, ann, *_others = page.context["matrix"].rows
    assert (fay.name, fay.mean, ann.mean) == ("fay", (".33", "poor"), (".87", ""))
    assert [spot.text for spot in ann.spots] == [".33", "", "1", "1", "1", "1"]
    safe = next(one for one in peoples_agreement(project).questions if one.name == "safe")
    assert page.context["own_pairs"] == [pair for pair in safe.humans.pairs if pair.b == "fay"]
    assert "ann and fay" in words_of(page)


def test_the_matrix_takes_an_unknown_question_for_the_decision_and_names_whom_it_leaves_out(db, monkeypatch):
    monkeypatch.setattr("reports.labels.pair_matrix.MAX_PEOPLE", 5)
    reader, _project = large_team()

    context = reader.get("/projects/support/agreement/?on=gone&person=nobody").context

    assert (context["focus"], context["own_pairs"], context["matrix"].left_out) == ("", [], ["fay"])
