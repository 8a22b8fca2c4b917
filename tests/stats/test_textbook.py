"""Worked examples from the literature, for the figures that Jurat computes."""

import json

import pytest

from stats.agreement import cohen_kappa, gwet_ac1, krippendorff_alpha
from stats.rates import clopper_pearson_upper
from tests.stats.test_agreement import pairs_of
from tests.stats.test_rates import singles
from tests.support.needs import public_data


def examples(prefix, count):
    entries = json.loads(public_data("textbook.json").read_text())
    found = [entry for entry in entries if entry["name"].startswith(prefix)]
    assert len(found) == count
    return [(entry["input"], entry["computed"]) for entry in found]


def close_to(expected):
    return pytest.approx(expected, abs=5e-6)


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
def test_alpha(level):
    for raters, [expected] in examples(f"alpha {level}", 2):
        cases = [[answer - 1 for answer in case if answer] for case in zip(*raters, strict=True)]
        assert krippendorff_alpha(cases, classes=5, ordered=level == "ordinal").value == close_to(expected)


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_kappa(weights):
    [(table, [value, _error, low, high])] = examples(f"Cohen kappa weights={weights}", 1)

    kappa = cohen_kappa(pairs_of(table), classes=3, weights=weights)

    assert [kappa.value, kappa.low, kappa.high] == close_to([value, low, high])


def test_ac1():
    [(table, [value, _error])] = examples("Gwet AC1 [value, se], abstractors", 1)

    assert gwet_ac1(pairs_of(table), classes=3).value == close_to(value)


def test_the_kappa_paradox():
    [(table, expected)] = examples("kappa paradox", 1)

    assert [figure(pairs_of(table), classes=2).value for figure in (cohen_kappa, gwet_ac1)] == close_to(
        expected
    )


def test_wilson():
    for counts, expected in examples("95% Wilson", 5):
        assert [singles(*counts).low, singles(*counts).high] == close_to(expected)


def test_clopper_pearson():
    for (count, n), expected in examples("95% Clopper-Pearson", 5):
        low = 1 - clopper_pearson_upper(1 - count / n, n, risk=0.025)
        assert [low, clopper_pearson_upper(count / n, n, risk=0.025)] == close_to(expected)
