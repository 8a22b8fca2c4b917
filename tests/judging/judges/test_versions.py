"""A judge cannot change unnoticed."""

import pytest

from common.errors import Refused
from judging.judges.versions import add_judge, find_version
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from tests.judging.driving import JUDGE, connected_judge, outcomes, run_judge
from tests.support.build import add_verdicts, file, make_judge, make_project
from tests.support.fake_llm import verdict

pytestmark = pytest.mark.django_db

CHECKLIST = "checklist:\n  safe: {question: Safe?}\n  kind: {question: Kind?}\n"


@pytest.mark.parametrize(
    "changed",
    [
        JUDGE.replace("some-model", "other-model"),
        JUDGE.replace("local", "elsewhere"),
        JUDGE + "instructions: Be strict.",
        JUDGE + "parameters: {temperature: 0}",
        JUDGE + "fields: [answer]",
        JUDGE + "fields: [answer, input, context, reference]",
        JUDGE + CHECKLIST,
    ],
)
def test_asking_anything_else_is_a_new_version_with_no_verdicts(fake_llm, changed):
    first = connected_judge(fake_llm)
    run_judge(first)

    second = make_judge(first.project, changed)

    assert (str(second), outcomes(second), outcomes(first)) == ("judge@2", [], [True] * 3)


@pytest.mark.parametrize(
    ("changed", "accepted"),
    [
        (CHECKLIST + "accept: {max_failures: 1}", True),
        (CHECKLIST.replace("Kind?", "Kind?, critical: true") + "accept: {max_failures: 1}", False),
        (CHECKLIST + "budgets: {false_accept: 0.05}", False),
    ],
)
def test_a_new_rule_or_budget_is_a_new_version_that_reuses_the_answers(fake_llm, changed, accepted):
    fake_llm.respond = lambda request: verdict(safe="yes", kind="no")
    first = connected_judge(fake_llm, cases=1, extra=CHECKLIST)
    run_judge(first)

    second = make_judge(first.project, JUDGE + changed)

    assert (str(second), outcomes(second), outcomes(first)) == ("judge@2", [accepted], [False])
    assert start_run(Plan(second)) is None


def test_a_new_threshold_reuses_the_scores():
    project = make_project(cases=1)
    make_judge(project, "name: judge\nthreshold: 0.5")
    first = add_verdicts(project, [{"case": "c1", "score": 0.6}])

    second = make_judge(project, "name: judge\nthreshold: 0.7")

    assert (second.number, outcomes(first), outcomes(second)) == (2, [True], [False])


def test_the_same_file_written_another_way_adds_no_version():
    first = make_judge(make_project(), JUDGE + "parameters: {seed: 1, top_k: 2}")
    rewritten = "# A comment\nparameters:\n  top_k: 2\n  seed: 1\n" + JUDGE

    assert add_judge(project=first.project, file=file(rewritten)) == (first, False)


def test_other_judges_and_projects_share_no_verdicts(fake_llm):
    first = connected_judge(fake_llm)
    run_judge(first)

    assert outcomes(make_judge(first.project, JUDGE.replace("judge", "twin"))) == []
    assert outcomes(make_judge(make_project("other", cases=3), JUDGE)) == []


def test_a_name_means_the_latest_version_and_a_number_picks_one():
    project = make_project()
    versions = [make_judge(project, f"{JUDGE}instructions: Try {number}.") for number in range(3)]

    assert [find_version(project, name) for name in ("judge@1", "judge@2", "judge")] == versions
    for unknown in ("judge@4", "judge@", "judge@two"):
        with pytest.raises(Refused, match="There are: judge@3, judge@2, judge@1"):
            find_version(project, unknown)
