import pytest

from common.errors import Refused
from common.files.sheets.layout import Layout
from labeling.cases.mending import cases_named, restore_cases, withdraw_cases
from labeling.disputes.adjudication import rule, state_of
from labeling.models import Cause
from labeling.splits.locks import lock_test_split, locked_ids
from reports.exams.false_accepts import open_exam, opened_cases
from reports.exams.sittings import NoLock, exam_report
from reports.exams.spent_cases import use_of
from tests.reports.examining import examined, locked_project, new_version, vote_again
from tests.support import build
from tests.support.build import FAIL, PASS
from transfer.erasure.erase_case import erase_case
from transfer.imports.sheet import import_file
from transfer.imports.undo import imports_of, undo_import

pytestmark = pytest.mark.django_db

MISSED = [f"test-bad{number}" for number in range(1, 13)]


def withdraw(project, ids, mend=withdraw_cases):
    mend(project=project, case_ids=cases_named(project.every_case, ids), reason="Awkward.")


def erase(project, ids):
    for case in project.cases.filter(external_id__in=ids):
        erase_case(case=case, confirm=case.external_id, reason="Awkward.")


def correct(project, ids, **changes):
    rows = [
        {"id": case.external_id, **case.content, **case.metadata, **changes}
        for case in project.cases.filter(external_id__in=ids)
    ]
    import_file(project=project, file=build.jsonl(rows), layout=Layout(corrects=True))


def reword_and_call_good(project, ids):
    correct(project, ids, context="Now it is fine.")
    lock_test_split(project=project)
    build.add_labels(project, [{"case": one, **PASS} for one in ids])


@pytest.mark.parametrize("is_new_version", [False, True])
@pytest.mark.parametrize("mend", [withdraw, erase, reword_and_call_good])
def test_an_exam_still_fails_once_its_false_accepts_are_out_of_the_way(mend, is_new_version):
    project = locked_project()
    version = new_version(project, *MISSED)
    assert examined(version).outcome == "fail"
    mend(project, MISSED)
    version = new_version(project) if is_new_version else version
    lock_test_split(project=project)
    again = examined(version)

    report, reviewer = exam_report(again), build.member(project, "reviewer")
    assert (again.outcome, again.number, report.confusion.fp) == ("fail", 2, 12)
    assert len(report.exam.corrections) == 12
    open_exam(exam=again, reader=reviewer)
    assert {case.id for case in opened_cases(again, reviewer)} == set(MISSED)


def test_a_withdrawn_case_that_the_judge_got_right_is_left_out_and_counted_beside():
    project = locked_project()
    examined(version := new_version(project))
    withdraw(project, ["test-good1"])
    lock_test_split(project=project)

    counts = exam_report(examined(version)).cases
    assert (counts.total, counts.withdrawn) == (39, 1)


def test_a_corrected_case_counts_afresh_once_people_have_labelled_it_blind():
    project = locked_project()
    examined(new_version(project, "test-bad1"))
    correct(project, ["test-bad1"], context="The missing source.")
    vote_again(project, FAIL)
    lock = lock_test_split(project=project)

    assert use_of(lock).exams == 1
    assert exam_report(examined(new_version(project))).confusion.fp == 0


def test_new_metadata_takes_no_mistake_out_of_its_slice():
    project = locked_project(topic=lambda number: "drugs" if number <= 12 else "other")
    first = exam_report(examined(version := new_version(project, *MISSED[:2])))
    correct(project, MISSED[:2], topic="other")
    lock_test_split(project=project)
    second = exam_report(examined(version))

    assert (second.exam.lock, second.slices) == (2, first.slices)


def test_mistakes_that_were_away_only_while_the_lock_was_taken_still_count():
    project = locked_project()
    examined(version := new_version(project, *MISSED))
    withdraw(project, MISSED)
    lock_test_split(project=project)
    withdraw(project, MISSED, restore_cases)

    again = examined(version)

    assert (again.outcome, again.number, exam_report(again).confusion.fp) == ("fail", 2, 12)


def test_a_label_that_was_away_only_while_the_lock_was_taken_is_still_locked():
    project = locked_project()
    withdraw(project, MISSED[:1])
    lock_test_split(project=project)
    withdraw(project, MISSED[:1], restore_cases)
    case, judge = project.cases.get(external_id=MISSED[0]), build.member(project, "ada", "adjudicator")

    with pytest.raises(Refused, match="locked"):
        rule(
            case=case,
            adjudicator=judge,
            answers=PASS,
            reason="Fine after all.",
            cause=Cause.values[0],
            seen=state_of(project, case),
        )
    assert MISSED[0] in locked_ids(project)


def test_withdrawing_and_restoring_leaves_the_lock_as_it_was():
    project = locked_project()
    version = new_version(project)
    withdraw(project, MISSED)
    with pytest.raises(NoLock):
        examined(version)
    withdraw(project, MISSED, restore_cases)

    assert examined(version).lock.number == 1


def test_the_imports_that_an_exam_rests_on_cannot_be_undone():
    project = locked_project()
    examined(new_version(project, *MISSED))

    for record in list(imports_of(project))[-2:]:
        with pytest.raises(Refused, match="An exam rests"):
            undo_import(record=record, reason="Awkward.")


def test_a_copy_of_a_withdrawn_case_is_no_fresh_case():
    project = locked_project()
    withdraw(project, ["dev-bad1"])
    copy = {"id": "copy", **project.every_case.get(external_id="dev-bad1").content}

    with pytest.raises(Refused, match="one split"):
        build.add_cases(project, [copy | {"split": "test"}])


def test_withdrawing_the_corrected_texts_brings_the_old_mistakes_back():
    project = locked_project()
    examined(version := new_version(project, *MISSED))
    reword_and_call_good(project, MISSED)
    build.add_verdicts(project, [{"case": one, **PASS} for one in MISSED])
    lock_test_split(project=project)
    examined(version)
    withdraw(project, MISSED)
    lock_test_split(project=project)

    assert exam_report(examined(version)).confusion.fp == 12


@pytest.mark.parametrize("topic", ["Drugs", ["drugs", "rare"]])
def test_an_erased_mistake_stays_in_its_slice_however_that_was_spelled(topic):
    project = locked_project(bad=21, topic=lambda number: topic if number == 21 else "drugs")
    budgets = "budgets: {slices: [{where: {topic: drugs}, false_accept: 0.16}]}"
    version = new_version(project, "test-bad21", budgets=budgets)
    examined(version)
    erase(project, ["test-bad21"])
    lock_test_split(project=project)

    [check] = [one for one in exam_report(examined(version)).budgets if one.where]
    assert (check.rate.count, check.rate.n) == (1, 21)
