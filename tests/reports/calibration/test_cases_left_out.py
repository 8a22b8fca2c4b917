"""Ordinary files and orders of steps in which cases could be lost, or joined to the wrong labels."""

import pytest

from jurat.standalone.calibrate import calibrate_files
from reports.calibration.build import project_report
from reports.render import wording
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.splitting import split_cases

VERDICTS = "case,verdict\n1,accept\n2,reject\n"


def calibrate(cases, *, labels="case,correct\n1,fail\n2,fail\n", votes=None):
    texts = {"rubric": build.RUBRIC, "cases": cases, "labels": labels, "votes": votes, "verdicts": VERDICTS}
    warnings = []
    files = {name: text and build.file(text) for name, text in texts.items()}
    return calibrate_files(**files, judge=None, min_votes=2, warn=warnings.append), warnings


@pytest.mark.parametrize("column", ["case", "Case ID"])
def test_a_cases_file_may_call_its_id_what_the_other_files_do(db, column):
    report, warnings = calibrate(f"{column},input,answer\n2,b,Second.\n1,a,First.\n")

    assert [(case.case, case.answer) for case in report.false_accepts] == [("1", "First.")]
    assert ({part.field for part in report.slices}, warnings) == ({"answer length"}, [])


def test_to_calibrate_a_split_column_is_one_more_slice(db):
    report, _warnings = calibrate("id,input,answer,split\n1,same,First.,holdout\n2,same,Second.,test\n")

    assert report.cases.scored == 2
    assert [part.value for part in report.slices if part.field == "split"] == ["holdout", "test"]


def test_one_persons_votes_get_a_hint_at_the_option_that_lets_them_count(db):
    votes = "case,annotator,correct\n1,a,fail\n2,a,fail\n"

    report, warnings = calibrate("id,input,answer\n1,a,First.\n2,b,Second.\n", labels=None, votes=votes)

    assert report.cases.unlabelled == 2
    assert warnings == ["Cases with fewer than 2 votes: 2. To let fewer do, lower --min-votes."]


def test_cases_that_come_after_the_split_are_not_left_out_in_silence(db):
    project = build.make_project(cases=4)
    split_cases(project=project, test=0.5, seed=1)

    imported = build.add_cases(project, [case_row(5), case_row(6)])
    build.add_labels(project, [{"case": "c5", **FAIL}])
    report = project_report(build.add_verdicts(project, [{"case": "c5", **PASS}]))

    assert imported.notes == [
        "Cases with no split: 2. Runs and reports pass them over until you split again."
    ]
    assert (report.cases.total, report.cases.unplaced) == (2, 2)
    assert wording.left_out(report)[0].startswith("2 more cases are not yet in dev or test")


def test_a_file_of_test_cases_alone_gets_a_warning_and_train_is_dev(db):
    project = build.make_project()

    [warning] = build.add_cases(project, [case_row(1, split="test")]).notes
    report = project_report(build.make_judge(project, "name: judge"))

    assert warning.startswith("Every case is in test or reserve.")
    assert wording.headline(report).startswith("No case is set aside for tuning")
    assert build.add_cases(project, [case_row(2, split="Train")]).notes == []
    assert dict(project.cases.values_list("external_id", "split")) == {"c1": "test", "c2": "dev"}
