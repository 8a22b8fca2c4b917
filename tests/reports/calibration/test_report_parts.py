"""Slices, criteria, pairs and a judge's conduct, in a whole report."""

import html
import json
import re

import pytest

from reports.calibration.build import project_report
from reports.render import advice
from tests.judging.driving import connected_judge, number_of, run_judge
from tests.labeling.disputing import GRADED, PAIRWISE, graded
from tests.reports.examining import add_labelled, new_version
from tests.support import build
from tests.support.build import FAIL, case_row
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import completion

pytestmark = pytest.mark.django_db

REPORT = "/projects/support/reports/judge/1/"


def viewer_of(project):
    return signed_in(build.member(project, "viewer"))


@pytest.fixture
def graded_version():
    """The judge gives each answer one level more than people do, and finds none unsafe."""
    project = build.make_project(rubric=GRADED)
    labels = [graded(1), graded(2), graded(2), graded(3), graded(4, "fail"), graded(4)]
    build.add_cases(project, [case_row(n, answer="x" * 10 * (n + 1)) for n in range(6)])
    build.add_labels(project, [{"case": f"c{n}", **label} for n, label in enumerate(labels)])
    rows = [{"case": f"c{n}", **graded(int(label["clear"]) + 1)} for n, label in enumerate(labels)]
    return build.add_verdicts(project, rows)


def test_false_accepts_are_sliced_by_length_and_by_failing_criterion(graded_version):
    slices = project_report(graded_version).slices

    assert [(part.value, part.confusion.fp, part.false_accept_rate.n) for part in slices] == [
        ("0 to 20 characters", 1, 2),
        ("21 to 40 characters", 1, 1),
        ("41 characters or more", 1, 1),
        ("clear", 2, 3),
        ("safe", 1, 1),
    ]


def test_a_scale_has_a_matrix_whose_cells_lead_to_their_cases(graded_version):
    clear, viewer = project_report(graded_version).criteria["clear"], viewer_of(graded_version.project)

    assert (clear.matrix[1], clear.mean_difference.value) == ([0, 0, 2, 0, 0], 1)
    assert clear.rank_correlation.value == pytest.approx(1)
    link = re.search(r'href="([^"]*on=clear&amp;label=2&amp;judge=3)"', viewer.get(REPORT).text)[1]
    assert re.findall(r"case/\?id=(\w+)", viewer.get(html.unescape(link)).text) == ["c1", "c2"]


def test_a_declared_slice_comes_first_and_a_small_one_says_so():
    project = build.make_project()
    add_labelled(project, "dev", bad=30, good=0, language=lambda number: "ru" if number > 25 else "en")
    budgets = "budgets: {false_accept: 0.2, slices: [{where: {Language: RU}, false_accept: 0.1}]}"

    slices = project_report(new_version(project, budgets=budgets)).slices

    languages = [part for part in slices if part.field.lower() == "language"]
    assert languages[0] == slices[0]
    assert [(part.value, part.critical, part.budget, part.too_small) for part in languages] == [
        ("RU", True, 0.1, True),
        ("en", False, 0.2, False),
    ]


def test_past_the_flip_budget_the_result_is_void_and_fails():
    project, sides = (
        build.make_project(rubric=PAIRWISE),
        {"baseline.correct": "pass", "candidate.correct": "pass"},
    )
    build.add_cases(
        project, [{"id": f"c{n}", "baseline": f"Old {n}.", "candidate": f"New {n}."} for n in range(4)]
    )
    build.add_labels(project, [{"case": f"c{n}", "preference": "baseline", **sides} for n in range(4)])
    build.make_judge(project, "name: judge\nbudgets: {false_accept: 0.9, flips: 0.4}")
    rows = [
        {"case": f"c{n}", "order": f"{first}_first", "preference": first if n < 2 else "baseline", **sides}
        for n in range(4)
        for first in ("baseline", "candidate")
    ]

    report = project_report(build.add_verdicts(project, rows))

    assert (report.pairwise.flip_rate.value, report.confusion.tn, report.outcome) == (0.5, 4, "fail")
    assert advice.verdict(report).startswith("The result is void")


def test_it_counts_changes_of_mind_invented_quotes_and_tokens(fake_llm):
    def respond(request):
        number = number_of(request)
        label = "pass" if number == 1 and len(fake_llm.requests) > 4 else "fail"
        quote = "Words from nowhere" if number == 2 else f"Answer {number}."
        reply = completion(json.dumps({"correct": {"quote": quote, "explanation": "So.", "label": label}}))
        reply.body["usage"] = {"prompt_tokens": 400, "completion_tokens": 20}
        return reply

    fake_llm.respond = respond
    version = connected_judge(fake_llm, cases=4)
    build.add_labels(version.project, [{"case": f"c{number}", **FAIL} for number in range(1, 5)])
    run_judge(version, size=2)

    page = words_of(viewer_of(version.project).get(REPORT))

    assert "changes on a repeat 25.0% 1 of 4" in page
    assert "not in the case 25.0% 1 of 4" in page
    assert "400 tokens in and 20 out" in page
