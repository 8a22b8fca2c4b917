"""A checklist judge, against figures worked out with other tools."""

import json

import pytest

from common.files.source_file import TextFile
from jurat.standalone.calibrate import calibrate_files
from tests.support.needs import public_data


def calibrate(folder, **names):
    files = {"votes": None} | {
        role: name if isinstance(name, TextFile) else TextFile.read(folder / name)
        for role, name in {"rubric": "rubric.yaml", "labels": "labels.csv", **names}.items()
    }
    return json.loads(calibrate_files(**files, min_votes=2, warn=pytest.fail).to_json())


def assert_matches(report, expected):
    assert report["confusion"] == expected["confusion"]
    for name in ("false_accept_rate", "false_reject_rate", "kappa"):
        assert report[name]["value"] == pytest.approx(expected[name], abs=1e-6)


@pytest.mark.parametrize("failures", [0, 1])
def test_llm_rubric(db, failures):
    folder = public_data("llm-rubric")
    expected = json.loads((folder / "expected.json").read_text())
    judge = (
        (folder / "judge-gpt-3.5.yaml").read_text().replace("max_failures: 0", f"max_failures: {failures}")
    )

    report = calibrate(
        folder, cases="cases.csv", verdicts="verdicts-gpt-3.5.csv", judge=TextFile("judge", judge.encode())
    )

    assert_matches(report, expected[f"max_failures={failures}"])
    for name, figures in expected[f"max_failures={failures}"]["items"].items():
        found = report["checklist"]["items"][name]
        assert {key: found[key] for key in figures} == pytest.approx(figures, abs=1e-6)
