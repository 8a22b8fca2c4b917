"""A report is worked out once for cases that are alike. It must say what the cases say one by one."""

import json
import random
from dataclasses import asdict

import pytest

from judging.models import Order, Verdict
from labeling.models import Case
from reports.calibration.build import build_report, summarise
from reports.calibration.case_summaries import describe_cases
from reports.calibration.case_table import CaseTable
from reports.calibration.scored_cases import gather
from tests.labeling.disputing import GRADED, PAIRWISE
from tests.support import build

pytestmark = pytest.mark.django_db

BARRED = [{"check": "length", "field": "answer", "message": "Too long.", "places": []}]
BUDGETS = {"false_accept": 0.5, "slices": [{"where": {"language": "ru"}, "false_accept": 0.5}]}
JUDGES = {"plain": {}, "low": {"threshold": 0.4, "lower_is_better": True}}
# What a whole report adds to the totals.
ADDED = ("cases", "votes_not_blind", "checklist", "false_accepts", "false_rejects", "beside_one_person")


def draw_answers(draw, rubric):
    return {name: draw.choice([*one.choices, one.choices[0]]) for name, one in rubric.questions.items()}


def add_cases(draw, project):
    """In groups and slices, and labelled, disputed or open."""
    fields = ["baseline", "candidate"] if project.rubric.is_pairwise else ["answer"]
    rows = [
        {
            "id": f"c{number}",
            "input": f"Question {number // 3}?",
            "language": draw.choice(["en", "ru", "RU "]),
        }
        | {field: f"{field} {number}" + "é" * draw.randrange(30) for field in fields}
        for number in range(90)
    ]
    build.add_cases(project, rows)
    votes = [{"case": row["id"], "annotator": name} for row in rows[:80] for name in draw.sample("abcd", 2)]
    build.add_votes(project, [vote | draw_answers(draw, project.rubric) for vote in votes])
    build.add_labels(
        project, [{"case": row["id"]} | draw_answers(draw, project.rubric) for row in rows[10:70]]
    )


def draw_verdict(draw, version, case, order):
    quote = {
        "quote": "some quoted words",
        "explanation": "So.",
        "places": [],
        "invented": draw.random() < 0.5,
    }
    return Verdict(
        project=version.project,
        version=version,
        case=case,
        imported=case.imported,
        before_split=False,
        order=order,
        repeat=draw.choice([1, 1, 1, 1, 2]),
        answers=draw_answers(draw, version.questions),
        score=None if draw.random() < 0.1 else round(draw.random(), 1),
        fault=draw.choice([""] * 12 + ["error", "invalid"]),
        deferred=draw.random() < 0.05,
        failed_checks=BARRED if draw.random() < 0.05 else [],
        evidence={"correct": quote} if draw.random() < 0.3 else {},
        explanation=f"About {case.external_id}.",
        exchange_ids=draw.choice([[], [1], [2]]),
        model=draw.choice(["one", "other"]),
        cost=draw.choice([None, 0.1, 0.7]),
        seconds=draw.random(),
        input_tokens=draw.randrange(100),
        looks_cut=draw.random() < 0.1,
    )


@pytest.mark.parametrize("rubric", [GRADED, PAIRWISE], ids=["graded", "pairs"])
def test_a_report_says_what_its_cases_say_one_by_one(rubric):
    project, draw = build.make_project(rubric=rubric), random.Random(1)
    add_cases(draw, project)
    assert set(project.cases.values_list("status", flat=True)) == {*Case.UNSETTLED, Case.Status.SETTLED}
    files = [{"name": name, "budgets": BUDGETS} | keys for name, keys in JUDGES.items()]
    versions = [build.make_judge(project, json.dumps(file)) for file in files]
    Verdict.objects.bulk_create(
        draw_verdict(draw, version, case, order)
        for version in versions
        for case in project.cases.order_by("pk")
        for order in (Order.values[::-1] if project.rubric.is_pairwise else [""])
        for _verdict in range(draw.choice([0, 1, 1, 1, 1, 1, 3]))
    )
    panel = {"name": "panel", "panel": {"members": list(JUDGES), "accept": 2, "reject": 1}}

    for version in [*versions, build.make_judge(project, json.dumps(panel))]:
        cases = gather(project, project.cases, version)
        report = build_report(version, project.cases, scope="all")
        one_by_one = summarise(version, cases, project.rubric_version, scope="all")

        for name, part in vars(one_by_one).items():
            assert name in ADDED or getattr(report, name) == part, name
        mistakes = [case for cell in ("fp", "fn") for case in cases if case.cell == cell]
        assert [*report.false_accepts, *report.false_rejects] == list(
            describe_cases(mistakes, project.rubric)
        )
        assert mistakes
        assert report.usage
        assert report.cases.unscored
        assert report.to_dict() == asdict(report)


def test_cases_that_are_alike_share_a_shape():
    project = build.make_project(cases=40)
    rows = [{"case": f"c{number}", "correct": ("pass", "fail")[number % 2]} for number in range(1, 41)]
    build.add_labels(project, rows)
    version = build.add_verdicts(project, [row | {"explanation": row["case"]} for row in rows])

    table = CaseTable.read(version, project.cases)

    assert (table.shapes.counts(), table.metadata.counts(), table.verdicts) == ([20, 20], [40], [])
