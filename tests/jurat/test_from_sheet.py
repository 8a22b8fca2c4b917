"""A report from one sheet, with no rubric to write."""

from pathlib import Path

import pytest
import typer

from common.errors import BadFile
from common.files.sheets.layout import Layout
from jurat.cli.common import Format, Language
from jurat.cli.reports import print_and_exit
from jurat.standalone.calibrate import calibrate_files
from reports.calibration.schema import Confusion
from reports.render.formats import render_report
from tests.support.build import file

pytestmark = pytest.mark.django_db

SHEET = """question,response,Rater 1,Rater 2,Final,Judge
A?,a,Yes,Yes,,1
B?,b,No,Yes,No,1
C?,c,No,No,,0
D?,d,Yes,No,,0
"""


def calibrate(text, *maps, judge=None):
    absent = dict.fromkeys(["rubric", "votes", "labels", "verdicts", "min_votes"])
    sheet = {"cases": file(text, "s.csv"), "layout": Layout.of(maps), "is_sheet": True}
    return calibrate_files(**absent, **sheet, judge=judge and file(judge), warn=lambda note: None)


def test_known_columns_need_no_mapping():
    report = calibrate(SHEET)

    assert (report.judge.name, report.cases.disputed) == ("Judge", 1)
    assert report.confusion == Confusion(tp=1, fp=1, tn=1, fn=0)
    assert report.humans.raw_agreement.value == 0.5


def test_the_sample_sheet_needs_none_either():
    report = calibrate((Path(__file__).parents[2] / "examples/support/sheet.csv").read_text(encoding="utf-8"))

    assert (report.judge.name, report.cases.total, report.humans.raw_agreement.n) == ("judge", 40, 40)


def test_one_persons_votes_are_the_labels():
    report = calibrate(SHEET, ("vote", "Rater 1"), ("label", ""))

    assert report.confusion == Confusion(tp=1, fp=1, tn=1, fn=1)


def test_a_judge_file_names_the_sheets_judge_and_gives_it_budgets():
    report = calibrate(SHEET, judge="name: strict\nbudgets: {false_accept: 0.05}")

    assert (report.judge.name, report.outcome) == ("strict", "fail")


def test_pairs_need_no_rubric_either():
    report = calibrate("baseline,candidate,label,judge\na,b,candidate,candidate\nc,d,tie,Candidate\n")

    assert report.confusion == Confusion(tp=1, fp=1, tn=0, fn=0)


@pytest.mark.parametrize("format_name", ["text", "html"])
def test_without_a_judge_it_is_about_the_people(format_name):
    shown = render_report(calibrate(SHEET, ("verdict", "")), format_name)

    assert "People agree in 50.0% of all pairs of votes." in shown
    assert "False accept" not in shown


@pytest.mark.parametrize("format_name", list(Format))
def test_a_language_changes_the_html_alone(format_name, capsysbinary, settings):
    report, printed = calibrate(SHEET), {}
    for language in Language:
        with pytest.raises(typer.Exit):
            print_and_exit(report, format_name, language)
        printed[language] = capsysbinary.readouterr().out.decode()

    assert list(printed) == [code for code, _name in settings.LANGUAGES]
    if format_name == Format.HTML:
        assert "50,0\xa0%" in printed["ru"]
    else:
        assert printed["ru"] == printed["zh-hans"] == printed["en"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("answer,Ann,judge\na,Yes,No\n", "No column holds people's votes or labels"),
        ("answer,label,gpt-4,claude\na,Yes,No,No\n", "several judges: gpt-4, claude"),
    ],
)
def test_what_cannot_be_guessed_is_asked_for(text, cause):
    with pytest.raises(BadFile, match=cause):
        calibrate(text)
