"""The real command on NQ301 (Kamalloo et al., ACL 2023), against figures computed without Jurat."""

import json

import pytest

from tests.jurat.visitor import NEW_PASSWORD, Visitor, link_path
from tests.support.needs import public_data

JUDGES = ["gpt-4", "bem"]
LEFT_OUT = "195 disputed cases are left out until they are ruled on."


@pytest.fixture
def data():
    return public_data("nq301")


@pytest.fixture
def expected(data):
    return json.loads((data / "expected.json").read_text())


def close(figure):
    return pytest.approx(figure, abs=1e-6)


def calibrate(install, data, judge, *, cases=None):
    files = {
        "rubric": data / "rubric.yaml",
        "cases": cases or data / "cases.jsonl",
        "votes": data / "votes.csv",
        "labels": data / "labels.csv",
        "verdicts": data / f"verdicts-{judge}.csv",
    }
    options = [f"--{option}={path}" for option, path in files.items()]
    return json.loads(install.run("calibrate", *options, "--format=json").stdout)


def assert_people(report, expected):
    humans = report["humans"]
    (pair,) = humans["pairs"]
    assert (report["cases"]["total"], report["cases"]["disputed"]) == (expected["cases"], 0)
    assert {
        "cases_with_two_votes": pair["n"],
        "disagreements": humans["raw_agreement"]["n"] - humans["raw_agreement"]["count"],
        "raw_agreement": humans["raw_agreement"]["value"],
        "kappa": pair["kappa"]["value"],
        "alpha": humans["alpha"]["value"],
    } == close(expected["humans"])


def test_the_published_sheet_gives_the_same_agreement_between_people(install, data, expected):
    maps = ["group=id", "vote=annotator1", "vote=annotator2", "label=Acceptable?"]

    done = install.run(
        "calibrate", data / "raw/NQ301_human.tsv", *(f"--map={one}" for one in maps), "--format=json"
    )

    assert_people(json.loads(done.stdout), expected)


def assert_figures(report, expected, judge):
    assert_people(report, expected)
    rate, wanted = report["false_accept_rate"], expected[judge]
    assert (report["confusion"], report["cases"]["unscored"]) == (wanted["confusion"], wanted["unscored"])
    for name in ("false_accept_rate", "false_reject_rate", "kappa"):
        assert report[name]["value"] == close(wanted[name])
    assert {
        "effective_n": rate["effective_n"],
        "low": rate["low"],
        "high": rate["high"],
        "bound": rate["upper_bound"],
    } == close(wanted["false_accept_by_groups"])
    assert len(report["false_accepts"]) == wanted["confusion"]["fp"]


@pytest.mark.parametrize("judge", JUDGES)
def test_calibrate_gives_the_expected_figures(install, data, expected, judge):
    assert_figures(calibrate(install, data, judge), expected, judge)


@pytest.mark.parametrize("judge", JUDGES)
def test_with_a_group_for_each_case_the_interval_is_wilsons(install, data, expected, judge):
    rows = map(json.loads, (data / "cases.jsonl").read_bytes().splitlines())
    cases = install.write("cases.jsonl", "\n".join(json.dumps(row | {"group": row["id"]}) for row in rows))

    rate = calibrate(install, data, judge, cases=cases)["false_accept_rate"]

    assert [rate["low"], rate["high"]] == close(expected[judge]["false_accept_wilson_ignoring_groups"])


def test_project_holds_the_disputes_until_labels_come_and_then_gives_the_figures(install, data, expected):
    install.run("project", "create", "nq", "--rubric", data / "rubric.yaml")
    install.run("import", "cases", "nq", data / "cases.jsonl")
    install.run("import", "votes", "nq", data / "votes.csv")
    for judge in JUDGES:
        install.run("import", "verdicts", "nq", data / f"verdicts-{judge}.csv", "--judge", judge)
    added = install.run("user", "add", "lead", "--project", "nq", "--role", "adjudicator", "--role", "viewer")
    lead = Visitor(install.serve())
    lead.submit(link_path(added.stdout, "password"), **NEW_PASSWORD)

    assert "195 disputes wait for a ruling" in lead.get("/projects/nq/disputes/").text
    assert LEFT_OUT in " ".join(install.run("report", "nq", "gpt-4").stdout.split())
    assert LEFT_OUT in lead.get("/projects/nq/reports/gpt-4/1/").text
    waiting = json.loads(lead.get("/projects/nq/reports/gpt-4/1/report.json").text)
    assert (waiting["cases"]["disputed"], waiting["cases"]["labelled"]) == (195, 1483 - 195)
    assert waiting["humans"]["pairs"][0]["kappa"]["value"] == close(expected["humans"]["kappa"])

    install.run("import", "labels", "nq", data / "labels.csv")

    assert "No dispute waits for you" in lead.get("/projects/nq/disputes/").text
    for judge in JUDGES:
        report = json.loads(install.run("report", "nq", judge, "--format", "json").stdout)
        assert_figures(report, expected, judge)
