from functools import partial

import pytest

from common.errors import Conflict, Refused
from labeling.disputes.adjudication import dismiss_flag, disputes_for, state_of
from labeling.models import Ruling
from labeling.projects.members import set_roles
from labeling.splits.locks import lock_test_split
from labeling.voting.queue import next_assignment, skip_assignment
from tests.labeling.disputing import GRADED, at_once, decide, flag_next, graded, ids, voted
from tests.support import build
from tests.support.build import FAIL, PASS, case_row


@pytest.mark.parametrize(
    ("answers", "status", "label"),
    [
        (["pass"], "open", None),
        (["pass", "pass"], "settled", PASS),
        (["fail", "fail", "fail"], "settled", FAIL),
        (["pass", "fail"], "disputed", None),
        (["pass", "pass", "fail"], "disputed", None),
        (["uncertain", "uncertain"], "disputed", None),
        (["pass", "uncertain"], "disputed", None),
    ],
)
def test_only_unanimous_and_certain_votes_settle_a_case(db, answers, status, label):
    case = voted([{"correct": answer} for answer in answers]).cases.get()
    assert (case.status, case.label, case.vote_count) == (status, label, len(answers))


def test_a_later_vote_that_differs_unsettles_a_case(db):
    project = voted([PASS, PASS])
    build.add_votes(project, [{"case": "c1", "annotator": "late", **FAIL}])
    assert (project.cases.get().status, project.cases.get().label) == ("disputed", None)


def test_any_difference_is_a_dispute_and_those_that_matter_come_first(db):
    project = voted(
        [graded(3), graded(4)],
        [graded(2), graded(3)],
        [graded(1), graded(1, "fail")],
        [graded(4), graded(4)],
        [],
        rubric=GRADED,
    )
    flag_next(build.member(project, "expert"))

    assert ids(disputes_for(build.member(project, "adjudicator"))) == ["c3", "c2", "c5", "c1"]


def test_a_ruling_settles_the_case_and_the_votes_stay(db):
    project = voted([PASS, FAIL])
    adjudicator = build.member(project, "adjudicator")
    before = list(project.votes.values())

    for _repeat in range(2):
        decide(adjudicator, FAIL, cause="unclear_rubric", reason="The date is wrong.", seen=None)

    case, ruling = project.cases.get(), Ruling.objects.get()
    assert (case.status, case.label, case.settled_by) == ("settled", FAIL, "ruled")
    assert (ruling.adjudicator, ruling.cause, ruling.reason) == (
        adjudicator,
        "unclear_rubric",
        "The date is wrong.",
    )
    assert list(project.votes.values()) == before
    assert not disputes_for(adjudicator).exists()


@pytest.mark.parametrize(
    ("votes", "answers", "options", "cause"),
    [
        ([PASS, FAIL], {}, {}, "missing for correct"),
        ([PASS, FAIL], {"correct": "uncertain"}, {}, "not an answer"),
        ([PASS, FAIL], PASS, {"reason": " "}, "Give a reason"),
        ([PASS, FAIL], PASS, {"reason": "a\0"}, "cannot be stored"),
        ([PASS, FAIL], PASS, {"cause": ""}, "what caused"),
        ([PASS, FAIL], {}, {"cause": "whim", "excluded": True}, "what caused"),
        ([PASS], PASS, {}, "waiting for votes"),
    ],
)
def test_an_incomplete_or_early_ruling_is_refused(db, votes, answers, options, cause):
    project = voted(votes)

    with pytest.raises(Refused, match=cause):
        decide(build.member(project, "adjudicator"), answers, **options)

    assert not Ruling.objects.exists()


@pytest.mark.parametrize("says_what_was_read", [True, False])
def test_the_later_of_two_adjudicators_meets_a_conflict(db, says_what_was_read):
    project = voted([PASS, FAIL])
    seen = state_of(project, project.cases.get()) if says_what_was_read else None
    decide(build.member(project, "early", "adjudicator"), FAIL, seen=seen)

    with pytest.raises(Conflict):
        decide(build.member(project, "late", "adjudicator"), PASS, seen=seen)

    assert project.cases.get().label == FAIL


def test_of_adjudicators_who_rule_at_once_exactly_one_is_recorded(committed_db):
    project = voted(*[[PASS, FAIL]] * 3)
    people = [build.member(project, f"person{n}", "adjudicator") for n in range(4)]

    for case in project.cases:
        seen = state_of(project, case)
        results = at_once(*(partial(decide, one, FAIL, case.external_id, seen=seen) for one in people))

        assert sorted(type(result).__name__ for result in results) == ["Conflict"] * 3 + ["Ruling"]
        assert case.rulings.count() == 1


def test_a_form_sent_twice_at_once_stores_one_ruling(committed_db):
    project = voted([PASS, FAIL])
    seen = state_of(project, project.cases.get())
    send = partial(decide, build.member(project, "adjudicator"), FAIL, seen=seen)

    assert at_once(send, send) == [Ruling.objects.get()] * 2


def test_a_vote_that_arrives_while_the_adjudicator_reads_is_a_conflict(db):
    project = voted([PASS, FAIL])
    seen = state_of(project, project.cases.get())
    build.add_votes(project, [{"case": "c1", "annotator": "late", **PASS}])

    with pytest.raises(Conflict, match="changed while you were reading"):
        decide(build.member(project, "adjudicator"), FAIL, seen=seen)


def test_a_label_can_be_superseded_excluded_and_restored_and_every_ruling_stays(db):
    project = voted([PASS, PASS])
    adjudicator = build.member(project, "adjudicator")
    states = []

    for answers, excluded in ((FAIL, False), (FAIL, True), (PASS, False)):
        decide(adjudicator, answers, excluded=excluded)
        states.append(project.cases.values_list("status", "label").get())

    assert states == [("settled", FAIL), ("excluded", None), ("settled", PASS)]
    assert [ruling.answers for ruling in Ruling.objects.order_by("pk")] == [FAIL, {}, PASS]
    actions = project.events.filter(actor=adjudicator).order_by("pk").values_list("action", flat=True)
    assert list(actions) == ["label.superseded", "case.excluded", "label.superseded"]


def test_a_locked_label_stands_and_a_dispute_left_out_of_the_lock_can_be_ruled_on(db):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test"), case_row(2, split="test")])
    build.add_labels(project, [{"case": "c1", **PASS}])
    build.add_votes(
        project, [{"case": "c2", "annotator": "a", **PASS}, {"case": "c2", "annotator": "b", **FAIL}]
    )
    lock_test_split(project=project)
    adjudicator = build.member(project, "adjudicator")

    for excluded in (False, True):
        with pytest.raises(Refused, match="locked test split"):
            decide(adjudicator, FAIL, excluded=excluded)
    decide(adjudicator, FAIL, "c2")

    assert dict(project.cases.values_list("external_id", "label")) == {"c1": PASS, "c2": FAIL}


def test_nobody_rules_on_their_own_vote(db):
    project = voted([PASS, FAIL])
    voters = [build.voter_as_member(project, name, "expert", "adjudicator") for name in ("ann", "ben")]
    assert [disputes_for(voter).count() for voter in voters] == [0, 0]

    outsider = build.member(project, "adjudicator")

    assert [disputes_for(person).count() for person in (*voters, outsider)] == [0, 0, 1]
    with pytest.raises(Refused, match="Nobody rules on their own vote"):
        decide(voters[0], PASS)


def test_a_person_working_alone_rules_on_their_own_doubts_and_skips(db):
    project = build.make_project(cases=2, votes_per_case=1)
    alone = build.member(project, "alone", "owner", "expert", "adjudicator")
    build.member(project, "viewer")
    build.vote_next(alone, {"correct": "uncertain"})
    skip_assignment(assignment=next_assignment(alone), reason="Not my field.")

    for case in ids(disputes_for(alone)):
        decide(alone, FAIL, case)

    assert [case.label for case in project.cases] == [FAIL, FAIL]


def test_a_dismissed_flag_sends_the_case_to_the_other_experts(db):
    project = build.make_project(cases=1)
    flagger, other, _third = (build.member(project, name, "expert") for name in ("ann", "ben", "cyd"))
    adjudicator = build.member(project, "adjudicator")
    flag_next(flagger)
    assert next_assignment(other) is None
    dismiss = partial(dismiss_flag, case=project.cases.get(), adjudicator=adjudicator)

    with pytest.raises(Refused, match="Give a reason"):
        dismiss(reason="")
    dismiss(reason="It ends there on purpose.")

    assert (next_assignment(flagger), next_assignment(other).case) == (None, project.cases.get())
    with pytest.raises(Conflict, match="no flag"):
        dismiss(reason="Again.")


def test_a_ruling_answers_a_flag(db):
    project = build.make_project(cases=1)
    flag_next(build.member(project, "expert"))

    decide(build.member(project, "adjudicator"), {}, cause="broken_case", excluded=True)

    assert project.cases.values_list("status", "dispute").get() == ("excluded", None)


def test_someone_removed_while_their_request_was_under_way_dismisses_nothing(db):
    project = build.make_project(cases=1)
    flag_next(build.member(project, "expert"))
    adjudicator = build.member(project, "adjudicator")
    set_roles(person=project.participants.get(name="adjudicator"), roles=[])

    with pytest.raises(Refused):
        dismiss_flag(case=project.cases.get(), adjudicator=adjudicator, reason="It is sound.")

    assert project.cases.get().status == "disputed"
