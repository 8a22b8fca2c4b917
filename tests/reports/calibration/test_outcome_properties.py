"""What holds of a whole report, whatever its table."""

import json
import random
import re
from itertools import product

import pytest

from judging.verdicts.results import NO_RESULT, Result
from labeling.splits.locks import lock_test_split
from reports.calibration.build import project_report, summarise
from reports.calibration.schema import Report
from reports.calibration.scored_cases import ScoredCase
from reports.exams.sittings import exam_report
from reports.render.formats import render_report
from stats.budgets import Outcome
from tests.labeling.disputing import GRADED, PAIRWISE
from tests.reports.examining import BUDGETS, add_labelled, examined
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of

WORST_FIRST = [Outcome.FAIL, Outcome.NOT_ENOUGH_EVIDENCE, Outcome.PASS]
SLICED = """
name: judge
budgets:
  false_accept: 0.4
  false_reject: 0.4
  unscored: 0.5
  slices: [{where: {part: a}, false_accept: 0.6}]
"""


def draw_table(chance):
    """Of each case: whether it is good, whether the judge is right (None is unscored), group and slice."""
    size, errors = chance.randint(1, 80), chance.choice([0, 0.1, 0.3])
    groups = chance.choice([5, 20, 1000])
    return [
        (
            chance.random() < 0.5,
            None if chance.random() < 0.05 else chance.random() >= errors,
            chance.randrange(groups),
            chance.choice("ab"),
        )
        for _case in range(size)
    ]


def test_one_more_error_never_improves_an_outcome(db):
    project = build.make_project(cases=80)
    version, seen = build.make_judge(project, SLICED), set()
    pks = list(project.cases.values_list("pk", flat=True))

    def report(table):
        evidence = [
            ScoredCase(
                *(pk, f"c{pk}", f"g{group}", {"part": part}, {}, "settled", PASS if good else FAIL),
                *("imported", good, NO_RESULT if right is None else Result(accepted=good == right)),
            )
            for pk, (good, right, group, part) in zip(pks, table, strict=False)
        ]
        return summarise(version, evidence, project.rubric_version, scope="dev")

    for seed in range(150):
        *table, (good, _right, *rest) = draw_table(random.Random(seed))
        before, after = (report([*table, (good, right, *rest)]) for right in (True, False))

        seen.add(before.outcome)
        for one, other in zip([before, *before.budgets], [after, *after.budgets], strict=True):
            assert WORST_FIRST.index(other.outcome) <= WORST_FIRST.index(one.outcome)
    assert seen == {*WORST_FIRST}


PAIR = {"baseline.correct": "pass", "candidate.correct": "pass"}
# A rubric, more of the judge file, a good and a bad label, and a verdict that accepts.
KINDS = {
    "pointwise": (build.RUBRIC, "", PASS, FAIL, PASS),
    "graded": (
        GRADED,
        "",
        {"safe": "pass", "clear": 5},
        {"safe": "pass", "clear": 1},
        {"safe": "pass", "clear": 4},
    ),
    "checklist": (build.RUBRIC, "checklist: {cited: {question: Is it cited?}}", PASS, FAIL, {"cited": "yes"}),
    "scored": (
        build.RUBRIC,
        "threshold: 0.5\ncosts: {false_accept: 9, false_reject: 1, bad_share: 0.1}",
        *(PASS, FAIL, {"score": 0.7}),
    ),
    "pairwise": (
        *(PAIRWISE, ""),
        *(PAIR | {"preference": side} for side in ("candidate", "baseline", "candidate")),
    ),
}
# Whether each case is good, and whether the judge gives verdicts.
TABLES = {
    "empty": ([], False),
    "one case": ([False], True),
    "all good": ([True] * 3, True),
    "all bad": ([False] * 3, True),
    "all unscored": ([True, False, False], False),
}


def assert_renders(report):
    assert Report.from_json(report.to_json()).to_json() == report.to_json()
    assert json.loads(render_report(report, "json"))["outcome"] in ("fail", "not_enough_evidence")
    for format_name in ("text", "html"):
        assert_reads_well(re.sub(r"(?s)<style>.*</style>", "", render_report(report, format_name)))


def assert_reads_well(text):
    assert re.search("nothing can be said|no usable verdict|nothing shows|lets through", text)
    assert not re.search(r"\b(None|nan|inf)\b", text)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "table"), list(product(KINDS, TABLES)))
def test_a_degenerate_table_never_passes_and_renders_in_every_format(db, kind, table):
    (rubric, extra, good, bad, accepting), (classes, is_scored) = KINDS[kind], TABLES[table]
    project = build.make_project(rubric=rubric)
    version = build.make_judge(project, f"name: judge\n{BUDGETS}{extra}")
    viewer = signed_in(build.member(project, "viewer"))
    if classes:
        labels = {f"{split}{n}": one for split in ("dev", "test") for n, one in enumerate(classes)}
        texts = project.rubric.answer_fields
        build.add_cases(
            project, [{"id": one, "split": one[:-1]} | {text: one + text for text in texts} for one in labels]
        )
        build.add_labels(project, [{"case": one, **(good if labels[one] else bad)} for one in labels])
        given = accepting if is_scored else dict.fromkeys(accepting, "")
        build.add_verdicts(project, [{"case": one, **given} for one in labels])
        lock_test_split(project=project)
        assert_renders(exam_report(examined(version)))
        assert_reads_well(words_of(viewer.get("/projects/support/exams/1/")))

    assert_renders(project_report(version))
    assert_reads_well(words_of(viewer.get("/projects/support/reports/judge/1/")))
    for path in ("reports/", "exams/", "reports/judge/1/exam/", "reports/judge/1/compare/"):
        assert viewer.get(f"/projects/support/{path}", follow=True).status_code == 200


def test_unscored_cases_give_the_best_and_the_worst_rate(db):
    project = build.make_project()
    add_labelled(project, "dev", bad=10, good=0)
    rows = [{"case": f"dev-bad{number}", **(PASS if number == 1 else FAIL)} for number in range(1, 9)]

    report = project_report(build.add_verdicts(project, rows))

    ends = report.unscored_range.false_accept_rate
    assert (ends.best.value, report.false_accept_rate.value, ends.worst.value) == (0.1, 0.125, 0.3)
