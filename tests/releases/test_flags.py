import pytest

from common.errors import Refused
from releases.decisions.policy import Policy, set_policy
from releases.report.build import evaluation_report
from releases.review.audits import end_audit
from releases.review.triage import flag_answer, record_review
from tests.releases.releasing import Team, gates
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db


def flag(team, evaluation, case, **options):
    return flag_answer(evaluation=evaluation, case=case, person=team.olga, reason="Wrong.", **options)


@pytest.mark.parametrize(
    ("box", "gate", "outcome"),
    [({}, "rejections", "waiting"), ({"critical": "on"}, "critical_fails", "fail")],
)
def test_an_accepted_answer_is_flagged_from_its_page_and_a_slip_is_corrected(box, gate, outcome):
    team = Team()
    evaluation, client = team.evaluate(["sly", "fine"]), signed_in(team.olga)
    assert evaluation_report(evaluation).outcome == "pass"
    assert "Flag it as bad" in words_of(client.get("/projects/support/releases/1/case/?id=r1"))

    url = f"/projects/support/releases/1/cases/{team.case(evaluation, 1).pk}/"
    pages = [client.post(url, {"do": "flag", "reason": "It promises."} | box, follow=True) for _ in range(2)]

    assert ("Correct the review" in words_of(pages[1]), team.project.reviews.count()) == (True, 1)
    assert gates(evaluation_report(evaluation))[gate] == outcome
    record_review(task=evaluation.tasks.get(), person=team.olga, action="accept", reason="A slip.", seen=1)
    assert evaluation_report(evaluation).outcome == "pass"


def test_only_an_accepted_answer_in_view_is_flagged():
    team = Team()
    judged, audited = team.evaluate(["muddle", "promise"]), team.evaluate(["fine"], audit_size=1)

    for evaluation, number in ((judged, 1), (judged, 2), (audited, 1)):
        with pytest.raises(Refused) as refusal:
            flag(team, evaluation, team.case(evaluation, number))
        assert refusal.value.code == "cannot_flag"


@pytest.mark.parametrize("limit", [{"escape_rate": 0.3}, {"pass_rate": 0.65}])
def test_flags_leave_the_estimate_alone_and_can_only_worsen_its_bounds(limit):
    team = Team()
    set_policy(project=team.project, policy=Policy(**limit))
    evaluation = team.evaluate(["fine"] * 20, audit_size=10)
    team.label()
    sampled, others = (list(evaluation.cases.filter(audit__isnull=out)) for out in (False, True))
    reports = [evaluation_report(evaluation)]
    for case in [others[0], sampled[0], *others[1:3]]:
        flag(team, evaluation, case)
        reports.append(evaluation_report(evaluation))

    assert {(one.audit.escape_rate.value, one.audit.true_pass_rate.value) for one in reports} == {(0, 1)}
    for bounds in (
        [one.audit.escape_rate.upper_bound for one in reports],
        [-one.audit.true_pass_rate.low for one in reports],
    ):
        assert bounds == sorted(set(bounds))
    assert (reports[0].outcome, reports[-1].outcome) == ("pass", "not_enough_evidence")


def test_flagging_what_the_audit_found_or_left_out_takes_nothing_from_it():
    team = Team()
    found = team.evaluate(["sly"] * 20, audit_size=5)
    team.label()
    ended = team.evaluate(["fine"], audit_size=1)
    end_audit(evaluation=ended)
    before = [evaluation_report(one).audit for one in (found, ended)]

    for one in (found, ended):
        flag(team, one, one.audit_cases.first().case)

    assert [evaluation_report(one).audit for one in (found, ended)] == before
