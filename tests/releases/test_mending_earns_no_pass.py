import pytest

from labeling.cases.mending import withdraw_cases
from releases.report.build import evaluation_report
from releases.review.regression_set import keep_for_regression
from tests.releases.releasing import Team, gates
from tests.transfer.exporting import exported
from transfer.erasure.erase_case import erase_case

pytestmark = pytest.mark.django_db


def withdraw(case):
    withdraw_cases(project=case.case_set.project, case_ids=[case.pk], reason="Awkward.")


def erase(case):
    erase_case(case=case, confirm=case.external_id, reason="Awkward.")


@pytest.mark.parametrize("mend", [withdraw, erase])
def test_a_release_still_fails_without_its_losses_its_critical_fails_and_the_audits_finds(mend):
    team = Team()
    baseline = team.evaluate(["fine"] * 12, audit_size=0)
    evaluation = team.evaluate(
        ["promise", "sly", *["muddle"] * 8, "fine", "fine"], baseline=baseline, audit_size=12
    )
    team.label()
    team.review(evaluation, "confirm")
    before = evaluation_report(evaluation)
    for number in range(1, 11):
        mend(team.case(evaluation, number))

    after = evaluation_report(evaluation)
    assert "fail" in gates(after).values()
    assert (gates(after), after.audit, after.loss_test) == (gates(before), before.audit, before.loss_test)
    assert (after.total, after.withdrawn) == (12, 10)


def test_a_good_answer_that_is_withdrawn_is_left_out_and_is_not_missing():
    team = Team()
    evaluation = team.evaluate(["fine"] * 3, baseline=team.evaluate(["fine"] * 3, audit_size=0), audit_size=0)
    erase(team.case(evaluation, 1))

    report = evaluation_report(evaluation)
    assert (report.total, report.withdrawn, report.missing) == (2, 1, [])
    assert [row["id"] for row in exported(team.project, "cases", evaluation=evaluation.number)] == [
        "r2",
        "r3",
    ]


def test_an_audited_case_that_is_erased_before_its_vote_is_not_taken_for_good():
    team = Team()
    evaluation = team.evaluate(["sly", "fine", "fine"], audit_size=3)
    erase(team.case(evaluation, 1))
    team.label()

    audit = evaluation_report(evaluation).audit
    assert (audit.waiting, audit.left_out) == (0, 1)
    assert audit.escape_rate.high > 1 / 3


def test_a_past_bad_answer_that_comes_back_still_fails_once_it_is_erased():
    team = Team()
    first = team.evaluate(["sly", "fine"], audit_size=2)
    team.label()
    keep_for_regression(case=team.case(first, 1), actor=team.olga)
    second = team.evaluate(["sly", "fine"], audit_size=0)
    erase(team.case(second, 1))

    assert gates(evaluation_report(second))["past_cases"] == "fail"
