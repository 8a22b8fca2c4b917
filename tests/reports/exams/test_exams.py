"""Taking an exam, what it costs the test split, and the ways to a fresh one."""

import pytest

from common.errors import Refused
from judging.runs.lifecycle import stop_run
from labeling.labels.doubts import doubt_label
from labeling.models import Role
from labeling.projects.members import set_roles
from labeling.splits.locks import latest_lock, lock_test_split
from labeling.splits.placing import split_sizes
from reports.calibration.build import project_report
from reports.exams.false_accepts import open_exam, record_reading
from reports.exams.fresh_lock import lock_fresh_cases
from reports.exams.sittings import Spent, exam_report, start_exam
from reports.exams.spent_cases import use_of, way_to_fresh_cases
from reports.manifests.conditions import Failed, NotYet
from reports.manifests.freezing import freeze
from reports.models import SpentBy
from reports.render import advice
from tests.judging.driving import connected_judge, finish, run_judge, step
from tests.reports.examining import (
    BUDGETS,
    add_labelled,
    examined,
    give_verdicts,
    locked_project,
    new_version,
    read_all,
    vote_again,
)
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of
from tests.support.splitting import split_cases

pytestmark = pytest.mark.django_db

FIVE_PERCENT = "budgets: {false_accept: 0.05, false_reject: 0.3, unscored: 0.2}"


def wear(project):
    return use_of(latest_lock(project)).wear


def spend(project):
    exam = examined(new_version(project, "test-bad1"))
    open_exam(exam=exam, reader=build.member(project, "owner"))
    return exam


def doubt(project, case_id, actor, reason="It looks right."):
    doubt_label(case=project.cases.get(external_id=case_id), actor=actor, reason=reason)


@pytest.mark.parametrize(
    ("bad", "errors", "outcome"),
    [
        (58, 0, "not_enough_evidence"),
        (59, 0, "pass"),
        (92, 1, "not_enough_evidence"),
        (93, 1, "pass"),
        (59, 3, "fail"),
    ],
)
def test_a_five_percent_budget_takes_59_rejected_cases(bad, errors, outcome):
    wrong = [f"test-bad{number + 1}" for number in range(errors)]

    exam = examined(new_version(locked_project(bad=bad), *wrong, budgets=FIVE_PERCENT))

    rate = exam_report(exam).false_accept_rate
    assert (exam.outcome, rate.count, rate.n) == (outcome, errors, bad)


def test_59_cases_of_which_two_share_a_group_are_not_enough():
    project = locked_project(bad=59, group=lambda number: f"g{max(number, 2)}")

    assert examined(new_version(project, budgets=FIVE_PERCENT)).outcome == "not_enough_evidence"


def test_taking_it_again_gives_the_same_exam_even_after_more_verdicts():
    project = locked_project()
    build.make_judge(project, f"name: judge\n{BUDGETS}")
    version = build.add_verdicts(project, [{"case": "test-bad1", **FAIL}])
    first = examined(version)
    before = exam_report(first)

    build.add_verdicts(project, [{"case": "test-bad2", **PASS}])

    assert examined(version) == first
    assert (exam_report(first), project.exams.count()) == (before, 1)
    assert (before.outcome, before.unscored_causes) == ("fail", {"missing": 39})


def test_three_exams_spend_the_cases_and_the_ledger_lists_them_with_the_override():
    project = locked_project()
    attempts = [exam_report(examined(new_version(project))).exam.attempt for _attempt in range(3)]
    fourth = new_version(project)

    for reason in ("", " \n"):
        with pytest.raises(Spent, match=r"three exams.*There is no reserve"):
            examined(fourth, override_reason=reason)
    facts = exam_report(examined(fourth, override_reason="No time to label.")).exam

    assert (attempts, facts.attempt, facts.overridden) == ([1, 2, 3], 4, [SpentBy.EXAMS])
    assert "by now that is up to 20%" in " ".join(advice.exam_notes(facts))
    ledger = words_of(signed_in(build.member(project, "viewer")).get("/projects/support/exams/"))
    assert all(f"{number}. judge@{number}" in ledger for number in range(1, 5))
    assert "Lock 1, attempt 4 Override: No time to label." in ledger


def test_a_reason_that_overrides_nothing_is_not_recorded():
    facts = exam_report(examined(new_version(locked_project()), override_reason="Just in case.")).exam

    assert (facts.overridden, facts.override_reason) == ([], "")


def test_a_looser_budget_on_the_same_answers_is_another_attempt():
    project = locked_project()
    assert examined(new_version(project, budgets=FIVE_PERCENT)).outcome == "not_enough_evidence"

    looser = examined(build.make_judge(project, f"name: judge\nmodel: model-1\n{BUDGETS}"))

    assert (looser.outcome, exam_report(looser).exam.attempt) == ("pass", 2)


def test_an_owners_opening_spends_the_cases_but_not_the_version_examined():
    project = locked_project()
    exam = spend(project)
    read_all(exam, project.participants.get(name="owner"))

    assert freeze(version=exam.version).exam == exam
    with pytest.raises(Spent, match="An owner has seen"):
        examined(new_version(project))


def test_a_reviewers_reading_spends_nothing_until_they_become_an_owner_even_briefly():
    project = locked_project()
    build.member(project, "owner")
    reviewer = build.member(project, "reviewer")
    read_all(examined(new_version(project, "test-bad1")), reviewer)
    assert wear(project) == []

    set_roles(person=reviewer, roles=[Role.OWNER])
    set_roles(person=reviewer, roles=[Role.REVIEWER])

    assert wear(project) == [SpentBy.OPENED]


def test_cases_whose_verdicts_were_seen_before_the_split_are_spent_and_can_be_left_out():
    project = build.make_project()
    add_labelled(project, "early", bad=4, good=4, split="")
    version = new_version(project)
    project_report(version)
    split_cases(project=project, test=0.5, seed=1)
    add_labelled(project, "test", bad=20, good=20)
    give_verdicts(project)
    lock_test_split(project=project)

    with pytest.raises(Spent, match=r"before the split\. 40 labelled test cases are unused"):
        examined(version)

    assert len(lock_fresh_cases(project=project).cases) == 40
    assert examined(version).outcome == "pass"


def test_a_case_that_the_judge_cannot_tell_from_a_dev_case_is_no_test(fake_llm):
    project = locked_project(bad=5, good=5)
    twins = [
        {"id": split, "input": f"In {split}?", "answer": "Yes.", "split": split} for split in ("dev", "test")
    ]
    build.add_cases(project, twins)
    build.add_labels(project, [{"case": "test", **FAIL}])
    lock_test_split(project=project)
    run_judge(connected_judge(fake_llm, project=project), concurrency=8)
    assert wear(project) == []

    run_judge(connected_judge(fake_llm, project=project, extra="fields: [answer]"), concurrency=8)

    assert wear(project) == [SpentBy.TWIN]
    assert len(lock_fresh_cases(project=project).cases) == 10
    assert wear(project) == []


def test_a_new_lock_with_more_cases_is_as_spent_as_the_old():
    project = locked_project()
    spend(project)
    add_labelled(project, "more", bad=2, good=2, split="test")

    use = use_of(lock_test_split(project=project))

    assert (use.exams, use.wear) == (1, [SpentBy.OPENED])


def test_the_reserve_gives_a_fresh_lock_and_old_exams_stay():
    project = locked_project(reserve=15)
    old = spend(project)
    before = exam_report(old)
    assert "The reserve has 30 cases" in way_to_fresh_cases(old.lock)

    lock = lock_fresh_cases(project=project)

    assert {entry["id"].split("-")[0] for entry in lock.cases} == {"reserve"}
    assert split_sizes(project) == {"dev": 46, "test": 30}
    assert exam_report(examined(new_version(project))).exam.attempt == 1
    assert exam_report(old) == before


def test_without_fresh_cases_nothing_moves_and_new_ones_give_a_lock():
    project = locked_project()
    with pytest.raises(Refused, match="fresh as it is"):
        lock_fresh_cases(project=project)
    spend(project)
    with pytest.raises(Refused, match="Import, label and split new cases"):
        lock_fresh_cases(project=project)
    assert split_sizes(project) == {"dev": 6, "test": 40}

    add_labelled(project, "new", bad=10, good=10, split="")
    split_cases(project=project, test=0.8, seed=1)

    assert len(lock_fresh_cases(project=project).cases) == 16
    assert wear(project) == []


def test_a_used_case_under_another_id_is_not_fresh():
    project = locked_project(reserve=2)
    spend(project)
    build.add_cases(project, [{"id": "copy", "input": "Question test-bad1?", "answer": "Other words."}])
    build.add_labels(project, [{"case": "copy", **FAIL}])

    assert "copy" not in {entry["id"] for entry in lock_fresh_cases(project=project).cases}


def test_a_doubted_label_makes_a_new_lock_on_which_the_same_version_may_sit_again():
    project = locked_project()
    old = spend(project)
    owner = project.participants.get(name="owner")
    client, before = signed_in(owner), exam_report(old)
    doubt(project, "test-bad1", owner)
    with pytest.raises(Refused, match="being voted on again: 1"):
        examined(new_version(project), override_reason="Now.")
    vote_again(project, PASS)
    assert "1 of its labels has been changed" in words_of(client.get("/projects/support/exams/1/"))
    assert "Take a new lock" in words_of(client.get("/projects/support/split/"))

    client.post("/projects/support/split/lock/")
    again = exam_report(examined(old.version))

    assert (again.exam.lock, again.exam.attempt, again.exam.overridden) == (2, 2, [])
    assert (again.confusion.fp, again.confusion.tp) == (0, 21)
    assert [(one.lock, one.accepted_before, one.accepted_after) for one in again.exam.corrections] == [
        (1, False, True)
    ]
    assert exam_report(old) == before
    with pytest.raises(Spent):
        examined(new_version(project))


def test_a_doubt_that_confirms_the_label_keeps_the_lock():
    project = locked_project()
    doubt(project, "test-bad1", build.member(project, "owner"))
    vote_again(project, FAIL)

    assert lock_test_split(project=project).number == 1
    assert exam_report(examined(new_version(project))).exam.corrections == []


def test_an_exam_that_could_not_count_is_refused_and_is_no_attempt():
    project = locked_project()

    with pytest.raises(Refused, match="declares none"):
        examined(new_version(project, budgets=""))
    with pytest.raises(Refused, match="no verdict on any test case"):
        examined(build.make_judge(project, f"name: other\n{BUDGETS}"))

    assert not project.sittings.exists()


@pytest.mark.parametrize(
    ("language", "wrong", "outcome", "reason"),
    [
        ("en", [], "pass", "withheld"),
        ("en", range(3, 11), "fail", "withheld"),
        ("ru", [], "not_enough_evidence", "withheld"),
        ("ru", [1, 2], "not_enough_evidence", "withheld"),
        ("de", [], "not_enough_evidence", "no_cases"),
    ],
)
def test_a_slice_whose_figure_would_single_out_two_cases_is_examined_without_it(
    language, wrong, outcome, reason
):
    project = locked_project(language=lambda number: "ru" if number < 3 else "en")
    budgets = f"budgets: {{slices: [{{where: {{language: {language}}}, false_accept: 0.3}}]}}"

    report = exam_report(examined(new_version(project, *(f"test-bad{n}" for n in wrong), budgets=budgets)))

    [check] = report.budgets
    assert (report.outcome, check.rate.reason, check.rate.count, check.rate.n) == (outcome, reason, 0, 0)
    assert not any(part.field == "language" and part.false_accept_rate.n for part in report.slices)


def test_a_stopped_exam_shows_no_totals_and_goes_on_without_asking_twice(fake_llm):
    project = locked_project(bad=3, good=3)
    version = connected_judge(fake_llm, project=project, extra=BUDGETS)
    run = start_exam(version=version).run
    step(run)
    with pytest.raises(Refused, match="is under way"):
        examined(build.make_judge(project, f"name: checks\nchecks: {{length: {{max: 9}}}}\n{BUDGETS}"))
    stop_run(run=run)
    assert not project.exams.exists()

    finish(start_exam(version=version).run)

    report = exam_report(examined(version))
    assert (report.exam.attempt, report.cases.scored, len(fake_llm.requests)) == (1, 6, 6)
    assert report.judge.answered_by == ["fake-model-1"]


def test_freezing_needs_a_passed_exam_and_every_budget():
    project = locked_project()
    refusals = [
        (new_version(project, *(f"test-bad{number}" for number in range(1, 9))), Failed, "failed its exam"),
        (new_version(project, budgets=FIVE_PERCENT), NotYet, "not enough evidence"),
        (new_version(project, budgets="budgets: {false_accept: 0.3}"), Refused, "false_reject, unscored"),
    ]
    for version, kind, words in refusals:
        with pytest.raises(Refused, match="has taken no exam"):
            freeze(version=version)
        examined(version)
        with pytest.raises(kind, match=words):
            freeze(version=version)

    assert not project.manifests.exists()


def test_freezing_waits_until_every_false_accept_has_a_cause_and_a_note():
    project = locked_project()
    exam, reviewer = (
        examined(new_version(project, "test-bad1", "test-bad2")),
        build.member(project, "reviewer"),
    )
    first, second = exam.false_accepts

    def read(case_id, cause, note="I checked."):
        record_reading(exam=exam, case_id=case_id, reader=reviewer, cause=cause, note=note)

    with pytest.raises(Refused, match="that you have opened"):
        read(first, "judge_wrong")
    open_exam(exam=exam, reader=reviewer)
    for cause, note in (("judge_wrong", " "), ("bad luck", "So it goes.")):
        with pytest.raises(Refused):
            read(first, cause, note)
    read(first, "judge_wrong")
    read(first, "rubric_unclear")
    with pytest.raises(NotYet, match="1 false accept has yet to be read"):
        freeze(version=exam.version)
    read(second, "label_wrong")

    assert exam_report(exam).exam.causes == {"judge_wrong": 0, "rubric_unclear": 1, "label_wrong": 1}
    assert freeze(version=exam.version) == freeze(version=exam.version)
