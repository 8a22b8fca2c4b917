"""Worked examples from the literature."""

import json
import re

import numpy as np
import pytest

from stats.agreement import cohen_kappa
from stats.rates import Z_95, clopper_pearson_upper
from tests.stats.coefficients import gwet_ac1, krippendorff_alpha
from tests.stats.test_agreement import pairs_of
from tests.stats.test_rates import singles
from tests.support.needs import public_data


def cases_of(raters):
    return [[answer - 1 for answer in case if answer] for case in zip(*raters, strict=True)]


def fleiss_kappa(counts):
    """With no vote missing, it is nominal alpha without the correction for small samples."""
    cases, votes = [np.repeat(range(len(row)), row) for row in counts], np.sum(counts)
    return [1 - (1 - krippendorff_alpha(cases, classes=5).value) * votes / (votes - 1)]


def alpha(raters, level):
    options = {"metric": level} if level in ("interval", "ratio") else {"ordered": level == "ordinal"}
    return [krippendorff_alpha(cases_of(raters), classes=5, **options).value]


def kappa(table, weights):
    found = cohen_kappa(pairs_of(table), classes=3, weights=None if weights == "None" else weights)
    return [found.value, (found.high - found.value) / Z_95, found.low, found.high]


def kappa_and_ac1(table):
    return [figure(pairs_of(table), classes=2).value for figure in (cohen_kappa, gwet_ac1)]


def clopper_pearson(counts):
    count, n = counts
    return [1 - clopper_pearson_upper(1 - count / n, n, 0.025), clopper_pearson_upper(count / n, n, 0.025)]


FIGURES = {
    "Fleiss kappa": fleiss_kappa,
    r"alpha (\w+)": alpha,
    r"Cohen kappa weights=(\w+)": kappa,
    "Gwet AC1.*abstractors": lambda table: [gwet_ac1(pairs_of(table), classes=3).value],
    "Gwet AC1.*4 raters": lambda raters: [gwet_ac1(cases_of(raters), classes=5).value],
    "kappa paradox": kappa_and_ac1,
    "95% Wilson": lambda counts: [singles(*counts).low, singles(*counts).high],
    "95% Clopper-Pearson": clopper_pearson,
}


def test_every_example():
    entries = json.loads(public_data("textbook.json").read_text())

    assert len(entries) == 24
    for entry in entries:
        name = entry["name"]
        [figures] = [
            compute(entry["input"], *match.groups())
            for pattern, compute in FIGURES.items()
            if (match := re.match(pattern, name))
        ]
        # Jurat gives AC1 no interval, and so no standard error.
        expected = entry["computed"][:1] if name.startswith("Gwet") else entry["computed"]
        assert figures == pytest.approx(expected, abs=5e-6), name
