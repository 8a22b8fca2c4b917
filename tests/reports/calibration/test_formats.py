import html
import json
import re

import pytest

from judging.verdicts.showings import record_showing
from reports.calibration.build import project_report
from reports.render import wording
from reports.render.formats import render_report
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in, words_of

PAGE = "/projects/support/reports/judge/1/"
AWKWARD = '<script>x("[red]{{ me }}\x1b[2J")</script> a/b?&=#%'


@pytest.fixture
def version(db):
    project = build.make_project()
    awkward = {"id": AWKWARD, "answer": AWKWARD, AWKWARD: AWKWARD}
    build.add_cases(project, [case_row(1) | awkward, case_row(2), case_row(3), case_row(4)])
    labels = {AWKWARD: FAIL, "c2": FAIL, "c3": PASS, "c4": PASS}
    votes = [
        {"case": case, "annotator": name, **label}
        for case, label in labels.items()
        for name in ("a", AWKWARD)
    ]
    build.add_votes(project, votes)
    verdicts = [
        {"case": AWKWARD, "explanation": AWKWARD, **PASS},
        {"case": "c2", **FAIL},
        {"case": "c3", **PASS},
    ]
    return build.add_verdicts(project, verdicts)


@pytest.fixture
def viewer(version):
    record_showing([version], version.project.cases)
    return signed_in(build.member(version.project, "viewer"))


def test_every_format_opens_with_the_same_answer(version, viewer):
    report = project_report(version)
    texts = [viewer.get(PAGE).text, viewer.get(f"{PAGE}report.html").text, render_report(report, "text")]

    for text in texts:
        assert "This judge lets through 50.0% of bad answers." in text
        assert "1 of 2; 9.5% to 90.5%" in text
        assert "1 labelled case is unscored" in text
    assert viewer.get(f"{PAGE}report.json").text == report.to_json()


def test_the_json_has_the_documented_shape(version):
    data = json.loads(project_report(version).to_json())

    rate = {"value", "low", "high", "count", "n"}
    assert data["cases"].keys() >= {"total", "labelled", "disputed", "scored", "unscored"}
    assert data["confusion"] == {"tp": 1, "fp": 1, "tn": 1, "fn": 0}
    assert all(
        data[name].keys() >= rate for name in ("false_accept_rate", "false_reject_rate", "raw_agreement")
    )
    assert data["kappa"].keys() >= {"value", "low", "high"}
    for humans in (data["humans"], data["criteria"]["correct"]["humans"]):
        assert (humans["raw_agreement"]["n"], humans["alpha"]["value"]) == (4, 1)
        assert [(pair["b"], pair["n"], pair["kappa"]["value"]) for pair in humans["pairs"]] == [("a", 4, 1)]
    assert data["slices"][0].keys() >= {"field", "value", "confusion", "false_accept_rate"}
    assert data["false_accepts"][0]["answer"] == AWKWARD


def test_users_text_stays_text_in_the_file_and_the_terminal(version):
    report = project_report(version)
    page, text = render_report(report, "html"), render_report(report, "text")

    assert "<script" not in page
    assert html.escape(AWKWARD) in page
    assert "\x1b" not in text
    assert "[red]{{" in text


def test_the_standalone_file_refers_to_nothing_outside_it(version):
    page = render_report(project_report(version), "html")

    assert re.findall(r"""(?:href|src|action)="([^"]*)|url\(|@import""", page) == ["data:,"]
    assert "--accent" in page


def test_every_link_of_the_report_leads_to_as_many_cases_as_it_counts(viewer):
    def links(page):
        return {html.unescape(link) for link in re.findall(r'href="([^"]*/cases?/\?[^"]*)"', page.text)}

    counts = {}
    for link in links(viewer.get(PAGE)):
        page = viewer.get(link)
        assert page.status_code == 200
        assert "<script>x" not in page.text
        if "/cases/" in link:
            counts[re.search(r"show=(\w+)", link)[1], "field" in link] = len(links(page))

    assert counts == {
        ("tp", False): 1,
        ("fp", False): 1,
        ("tn", False): 1,
        ("fn", False): 0,
        ("unscored", False): 1,
        ("fp", True): 1,
        ("unscored", True): 1,
    }


def test_a_case_page_sets_the_judge_beside_the_votes(viewer):
    assert "c2: the judge and people reject this answer" in words_of(viewer.get(f"{PAGE}case/?id=c2"))
    assert "No verdict was given." in words_of(viewer.get(f"{PAGE}case/?id=c4"))
    assert viewer.get(f"{PAGE}case/?id=%00").status_code == 404


@pytest.mark.parametrize("format_name", ["text", "json", "html"])
def test_an_empty_project_has_a_report_that_says_so(db, format_name):
    report = project_report(build.make_judge(build.make_project(), "{name: judge, budgets: {unscored: 0.1}}"))

    expected = '"outcome": "not_enough_evidence"' if format_name == "json" else "No case has a label yet"
    assert expected in render_report(report, format_name)


@pytest.mark.parametrize(
    ("share", "apart_from", "text"),
    [
        (0, None, "0.0%"),
        (0.0001, None, "<0.1%"),
        (0.9999, None, ">99.9%"),
        (0.05, 0.05, "5.0%"),
        (0.0503, 0.05, "5.03%"),
        (0.050004, 0.05, "5.0004%"),
        (0.0497, 0.05, "5.0%"),
    ],
)
def test_rounding_never_hides_an_error_or_a_broken_budget(share, apart_from, text):
    assert wording.percent(share, apart_from) == text
