"""`jurat calibrate` on public sets and worked examples, against figures computed without Jurat."""

import json
import re
from itertools import product

import pytest

from jurat.standalone.calibrate import calibrate_files
from tests.support import build
from tests.support.needs import public_data


def close(figure):
    return pytest.approx(figure, abs=5e-6)


def calibrate(install, name, **files):
    folder = public_data(name)
    options = [f"--{role}={folder / file}" for role, file in files.items()]
    done = install.run(
        "calibrate",
        f"--rubric={folder / 'rubric.yaml'}",
        f"--labels={folder / 'labels.csv'}",
        *options,
        "--format=json",
    )
    return json.loads(done.stdout), json.loads((folder / "expected.json").read_text())


def assert_matches(report, expected):
    assert report["confusion"] == expected["confusion"]
    for name in ("false_accept_rate", "false_reject_rate", "kappa"):
        assert report[name]["value"] == close(expected[name])


def test_mtrag_has_rotating_raters_and_a_scored_judge(install):
    files = {"votes": "votes.csv", "verdicts": "verdicts-ragas.csv", "judge": "judge-ragas.yaml"}

    report, expected = calibrate(install, "mtrag", cases="cases.jsonl", **files)

    assert_matches(report, expected["ragas"])
    alpha = report["criteria"]["faithfulness"]["humans"]["alpha"]["value"]
    assert alpha == close(expected["humans"]["alpha_ordinal_on_faithfulness"])
    assert (report["cases"]["total"], report["score"]["auc"]) == (
        expected["cases"],
        close(expected["ragas"]["auc"]),
    )
    low, high = expected["ragas"]["false_accept_wilson_ignoring_groups"]
    assert report["false_accept_rate"]["low"] <= low < high <= report["false_accept_rate"]["high"]


def test_llm_rubric_has_a_checklist_judge(install):
    files = {"verdicts": "verdicts-gpt-3.5.csv", "judge": "judge-gpt-3.5.yaml"}

    report, expected = calibrate(install, "llm-rubric", cases="cases.csv", **files)

    rate, wanted = report["false_accept_rate"], expected["max_failures=0"]
    assert_matches(report, wanted)
    assert [rate["low"], rate["high"]] == close(wanted["false_accept_wilson_ignoring_groups"])


@pytest.mark.parametrize("judge", ["gpt-4", "chatgpt", "falcon"])
def test_llmbar_has_pairs_in_both_orders(install, judge):
    report, expected = calibrate(install, "llmbar", cases="cases.jsonl", verdicts=f"verdicts-{judge}.csv")

    def figures(pairwise, unscored):
        return {name: pairwise[name] for name in ("pairs", "correct", "consistent")} | {"unscored": unscored}

    found = {
        part["value"]: figures(part["pairwise"], part["unscored"])
        for part in report["slices"]
        if part["field"] == "subset"
    }
    assert found | {"all": figures(report["pairwise"], report["cases"]["unscored"])} == expected[judge]


def worked_example(name):
    [entry] = [
        one for one in json.loads(public_data("textbook.json").read_text()) if re.match(name, one["name"])
    ]
    return entry["input"], entry["computed"]


def criterion_report(levels, weights, *, votes=(), labels=(), verdicts):
    declared = f", weights: {weights}" if weights else ""
    rubric = f"criteria: {{grade: {{question: Which one, labels: {list(levels)}, failing: 1{declared}}}}}"
    ids = dict.fromkeys(row["case"] for row in (*votes, *labels))
    report = calibrate_files(
        rubric=build.file(rubric),
        cases=build.jsonl({"id": case, "answer": f"Answer {case}."} for case in ids),
        votes=build.jsonl(votes) if votes else None,
        labels=build.jsonl(labels) if labels else None,
        verdicts=build.jsonl(verdicts),
        judge=None,
        min_votes=1,
        warn=pytest.fail,
    )
    return report.criteria["grade"]


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_a_textbooks_kappa_comes_out_of_files(db, weights):
    table, (value, _error, low, high) = worked_example(f"Cohen kappa weights={weights}")
    cells = [
        (row, column) for row, column in product(range(3), repeat=2) for _case in range(table[row][column])
    ]
    labels, verdicts = (
        [{"case": str(n), "grade": cell[side] + 1} for n, cell in enumerate(cells)] for side in (0, 1)
    )

    found = criterion_report([1, 2, 3], weights, labels=labels, verdicts=verdicts)

    assert (found.matrix, [found.kappa.value, found.kappa.low, found.kappa.high]) == (
        table,
        close([value, low, high]),
    )


@pytest.mark.parametrize(("level", "weights"), [("nominal", None), ("ordinal", "linear")])
def test_a_textbooks_alpha_comes_out_of_files(db, level, weights):
    raters, [alpha] = worked_example(f"alpha {level}, Krippendorff")
    votes = [
        {"case": str(case), "annotator": f"r{rater}", "grade": answer}
        for rater, answers in enumerate(raters)
        for case, answer in enumerate(answers)
        if answer
    ]

    found = criterion_report(range(1, 6), weights, votes=votes, verdicts=[{"case": "0", "grade": 1}])

    assert found.humans.alpha.value == close(alpha)
