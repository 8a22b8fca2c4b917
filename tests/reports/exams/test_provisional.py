import json

import pytest

from releases.decisions.policy import Policy, set_policy
from releases.evaluations.lifecycle import Batch, start_evaluation
from releases.report.build import evaluation_report
from reports.manifests.conditions import Failed, NotYet, OnlyProvisional, Unread
from reports.manifests.freezing import freeze
from tests.reports.examining import examined, locked_project, new_version, read_all
from tests.support import build
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db

STRICT = "budgets: {false_accept: 0.05, false_reject: 0.25, unscored: 0.05}\n"


def taken(*wrong, bad=25, **columns):
    version = new_version(locked_project(bad=bad, good=25, **columns), *wrong, budgets=STRICT)
    examined(version)
    return version


def test_a_faultless_judge_with_too_few_labels_is_frozen_with_what_was_proved():
    version = taken()
    with pytest.raises(OnlyProvisional):
        freeze(version=version)
    owner = signed_in(build.member(version.project, "owner"))
    assert "Freeze it as provisional" in owner.get("/projects/support/exams/1/").text

    owner.post("/projects/support/exams/1/freeze/", {"provisional": ""})

    manifest = json.loads(version.project.manifests.get().text)
    assert (manifest["format_version"], manifest["exam"]["attempt"]) == (2, 1)
    assert manifest["provisional"]["false_accept"] == pytest.approx(1 - 0.05 ** (1 / 25))
    assert manifest["more_labels"] > 2 * 59 - 50
    for page in ("exams/1/", "exams/1/report.html", "reports/judge/1/"):
        assert "lets through at most 11.3% of bad answers" in words_of(owner.get(f"/projects/support/{page}"))


def test_every_evaluation_says_so_and_a_policy_can_refuse_it():
    version = taken()
    freeze(version=version, provisional=True)
    batch = Batch(build.jsonl([{"id": "r", "answer": "New."}]), build.jsonl([{"case": "r", **build.PASS}]))
    evaluation = start_evaluation(version=version, batch=batch)[0]

    report = evaluation_report(evaluation)
    assert (report.outcome, "at most 11.3%" in report.banner) == ("pass", True)

    set_policy(project=version.project, policy=Policy(provisional="refuse"))
    assert evaluation_report(evaluation).outcome == "fail"


def test_it_takes_twenty_independent_bad_answers():
    with pytest.raises(NotYet, match="20 independent bad answers, and the exam had 13"):
        freeze(version=taken(bad=26, group=lambda number: f"g{(number + 1) // 2}"), provisional=True)


def test_it_takes_every_rate_within_its_budget_and_every_false_accept_read():
    version = taken("test-bad1")
    with pytest.raises(Unread):
        freeze(version=version, provisional=True)
    read_all(version.exams.get(), build.member(version.project, "reviewer"))
    assert json.loads(freeze(version=version, provisional=True).text)["provisional"]["false_accept"] > 0.17

    worse = new_version(version.project, "test-bad1", "test-bad2", budgets=STRICT)
    examined(worse)
    with pytest.raises(Failed):
        freeze(version=worse, provisional=True)


def test_a_judge_that_passed_is_never_provisional():
    version = new_version(locked_project())
    examined(version)

    manifest = json.loads(freeze(version=version, provisional=True).text)

    assert (
        manifest["format_version"],
        "provisional" in manifest,
        "deferred" in manifest["judge"]["budgets"],
    ) == (1, False, False)
