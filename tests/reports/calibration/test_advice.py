"""What a report tells its reader to do next."""

import pytest

from labeling.splits.locks import lock_test_split
from reports.calibration.build import project_report
from reports.render import advice, wording
from tests.reports.examining import add_labelled, examined, give_verdicts, locked_project, new_version
from tests.support import build
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db


def told(version):
    report = project_report(version)
    return f"{advice.verdict(report)} {advice.next_step(report)}"


@pytest.fixture
def project():
    """A faultless judge passes the usual budgets both on dev and in the exam."""
    project = locked_project()
    add_labelled(project, "more", bad=10, good=10, split="dev")
    return project


def test_it_warns_of_an_exam_that_no_judge_could_pass(project):
    version = new_version(project, budgets="budgets: {false_accept: 0.3, false_reject: 0.3, unscored: 0.02}")
    warning = "Even if it made no error, there are too few to prove these budgets: unscored."

    page = signed_in(build.member(project, "owner")).get("/projects/support/reports/judge/1/exam/")

    assert warning in told(version)
    assert warning in words_of(page)
    finding = wording.budget_finding(project_report(version).budget("unscored"))
    assert finding.endswith("It takes 149 independent cases, and has 26.")
    assert examined(version).outcome == "not_enough_evidence"


def test_a_small_dev_split_is_no_reason_to_label_more_when_the_lock_is_large_enough():
    assert told(new_version(locked_project(bad=80))).endswith(
        "large enough to tell, so take the exam: its final check, on cases that were held back."
    )


def test_missing_budgets_are_named_before_an_exam_is_spent_on_the_version(project):
    assert told(new_version(project, budgets="budgets: {false_accept: 0.3}")).endswith(
        "false_reject, unscored."
    )


def test_the_dev_report_defers_to_the_versions_exam(project):
    good, bad = new_version(project), new_version(project, *(f"test-bad{n}" for n in range(1, 9)))
    assert told(good) == told(bad)
    assert told(good).endswith("Take the exam. That is its final check, on cases that were held back.")

    examined(good)
    examined(bad)

    assert "It passed exam 1" in told(good)
    assert told(bad).startswith("Do not rely on it: it failed exam 2")


def test_a_pass_is_not_called_fit_to_freeze_after_a_later_fail():
    project = locked_project(bad=10, good=10)
    version = new_version(project)
    assert examined(version).outcome == "pass"
    add_labelled(project, "more", bad=10, good=0, split="test")
    give_verdicts(project, [f"more-bad{n}" for n in range(1, 11)])
    lock_test_split(project=project)
    examined(version)

    page = words_of(signed_in(build.member(project, "viewer")).get("/projects/support/exams/1/"))

    assert "its exam is stale. The same version has since failed exam 2." in page
    assert "fit to be frozen" not in page


def test_a_slice_that_matches_nothing_is_pointed_out_and_one_that_passes_is_not_too_small():
    project = build.make_project()
    add_labelled(project, "dev", bad=10, good=0, language=lambda number: "ru")
    budget = "budgets: {slices: [{where: {language: %s}, false_accept: 0.3}]}"

    assert "(language = rus). Check the spelling" in told(new_version(project, budgets=budget % "rus"))
    report = project_report(new_version(project, budgets=budget % "ru"))
    assert (report.outcome, report.slices[0].too_small) == ("pass", False)
