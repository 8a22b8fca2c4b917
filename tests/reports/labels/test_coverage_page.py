import pytest

from reports.labels.coverage import coverage_of
from stats.planning import cases_needed
from tests.labeling.disputing import decide
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in, words_of

MIDDLING = "x" * 300


def labelled(rows, labels):
    project = build.make_project()
    build.add_cases(project, rows)
    build.add_labels(
        project, [{"case": row["id"], **label} for row, label in zip(rows, labels, strict=False)]
    )
    return project


def counted(tallies):
    return {tally.name: (tally.accepted, tally.rejected, tally.unlabelled) for tally in tallies}


@pytest.mark.parametrize(
    ("budget", "errors", "cases"), [(0.05, 0, 59), (0.05, 1, 93), (0.01, 0, 299), (0.5, 0, 5)]
)
def test_the_cases_that_a_budget_needs(budget, errors, cases):
    assert cases_needed(budget, errors=errors) == cases


def test_kinds_come_from_tags_values_yes_columns_and_length(db):
    rows = [
        case_row(1, answer=MIDDLING, tags="Borderline; policy violation", language="RU"),
        case_row(2, answer="x" * 800, tags=["borderline", "long"], language="ru"),
        case_row(3, answer="x" * 99, Hallucination=True, refusal="no", language="en"),
        case_row(4, answer=MIDDLING, tags=["refusal"], language="en"),
        case_row(5, answer=MIDDLING, kind="Policy-Violation", Hallucination="Yes", language="en"),
    ]
    project = labelled(rows, [PASS, FAIL, FAIL, FAIL])
    decide(build.member(project, "adjudicator"), {}, "c4", excluded=True)

    coverage = coverage_of(project, budget=0.05)

    assert counted(coverage.kinds) == {
        "Borderline": (1, 1, 0),
        "Long": (0, 1, 0),
        "Short": (0, 1, 0),
        "Refusal": (0, 0, 0),
        "Policy violation": (1, 0, 1),
        "Hallucination": (0, 1, 1),
    }
    assert counted(dict(coverage.fields)["language"]) == {"RU": (1, 1, 0), "en": (0, 1, 1)}
    assert (coverage.total.cases, coverage.rejected) == (4, 2)


@pytest.mark.parametrize(("group_size", "independent"), [(1, 60), (4, 15)])
def test_rejected_cases_that_share_a_group_count_as_fewer(db, group_size, independent):
    project = labelled([case_row(n, group=f"g{n // group_size}") for n in range(60)], [FAIL] * 60)

    coverage = coverage_of(project, budget=0.05)

    assert (coverage.rejected, coverage.independent) == (60, independent)
    assert ("Short" in coverage.lacking, "Long" in coverage.lacking) == (False, True)


def test_after_a_split_only_test_cases_count_towards_the_budget(db):
    rows = [case_row(n, split=split) for n, split in enumerate(["test", "dev", "reserve", "test"])]
    assert coverage_of(labelled(rows, [FAIL, FAIL, FAIL, PASS]), budget=0.05).rejected == 1


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({}, ["A 5% budget needs at least 59", "it takes 93"]),
        ({"budget": "2,5"}, ["A 2.5% budget needs at least 119"]),
        ({"budget": "nan"}, ["Give a budget between", "at least 59"]),
    ],
)
def test_the_page_sets_the_rejected_cases_against_the_budget(db, asked, words):
    viewer = build.member(labelled([case_row(1)], [FAIL]), "viewer")

    page = words_of(signed_in(viewer).get("/projects/support/coverage/", asked))

    assert [phrase for phrase in words if phrase not in page] == []
