"""Panels on NQ301 (Kamalloo et al., ACL 2023) and SummHay (Laban et al., EMNLP 2024), labelled by people."""

import json

import pytest

from benchmarks.public_projects import load
from reports.calibration.build import project_report
from reports.combining.finding import find_combination, limits_for
from tests.support import build
from tests.support.needs import public_data

pytestmark = [pytest.mark.django_db, pytest.mark.slow]


def check_panels(project, expected):
    for one in expected:
        rule = {key: one[key] for key in ("members", "accept", "reject")}
        report = project_report(build.make_judge(project, json.dumps({"name": "panel", "panel": rule})))

        counts = vars(report.confusion), vars(report.deferred), report.cases.unscored
        assert counts == (one["confusion"], one["deferred"], one["unscored"])
        for name in ("false_accept_rate", "false_reject_rate", "deferred_rate"):
            assert round(getattr(report, name).value, 6) == one[name]


def test_nq301():
    data = public_data("nq301")
    project, expected = load(data), json.loads((data / "expected-panels.json").read_text())

    check_panels(project, expected["panels"])

    for name, sides in expected["beside_one_person"].items():
        both = project_report(project.judgeversions.get(name=name)).beside_one_person
        rates = {
            side: {key: round(rate.value, 6) for key, rate in vars(own).items()}
            for side, own in vars(both).items()
        }
        assert rates == sides


def test_summhay_where_no_combination_meets_the_usual_budgets():
    data = public_data("summhay")
    project = load(data)

    check_panels(project, json.loads((data / "expected.json").read_text())["panels"])

    found = find_combination(project, limits_for(project))
    assert (found.meets, len(found.judges)) == (False, 6)
