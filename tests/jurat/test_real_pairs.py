"""The real command on LLMBar (Zeng et al., ICLR 2024), against the counts that its authors publish."""

import json

import pytest

from tests.support.needs import public_data


@pytest.mark.parametrize(("judge", "is_void"), [("gpt-4", False), ("chatgpt", True), ("falcon", True)])
def test_calibrate_gives_the_expected_counts_and_voids_a_judge_that_flips(install, judge, is_void):
    data = public_data("llmbar")
    files = {
        "rubric": data / "rubric.yaml",
        "cases": data / "cases.jsonl",
        "labels": data / "labels.csv",
        "verdicts": data / f"verdicts-{judge}.csv",
        "judge": install.write("judge.yaml", f"name: {judge}\nbudgets: {{flips: 0.1}}\n"),
    }
    command = ["calibrate", *(f"--{option}={path}" for option, path in files.items())]

    report = json.loads(install.run(*command, "--format=json", status=int(is_void)).stdout)

    parts = {part["value"]: part for part in report["slices"] if part["field"] == "subset"}
    parts["all"] = report | {"unscored": report["cases"]["unscored"]}
    assert {
        name: {key: part["pairwise"][key] for key in ("pairs", "correct", "consistent")}
        | {"unscored": part["unscored"]}
        for name, part in parts.items()
    } == json.loads((data / "expected.json").read_text())[judge]
    assert (report["pairwise"]["void"], report["outcome"]) == (is_void, "fail" if is_void else "pass")
    if judge == "falcon":
        assert "void" in install.run(*command, status=1).stdout.split("\n\n")[1]
