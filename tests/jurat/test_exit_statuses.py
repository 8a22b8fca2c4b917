"""Scripts read the exit status, and 1 means one thing only: a budget fails."""

import json
import os
import subprocess
import sys

import pytest

import jurat
from jurat import cli
from tests.support.build import RUBRIC
from tests.support.install import PATIENCE_SECONDS
from tests.support.needs import ROOT


def calibration(install, *, cases=20, budget=0.5):
    """Every answer is bad, and the judge accepts two of them."""

    def table(name, header, row):
        return install.write(name, "\n".join([header, *(f"c{n},{row(n)}" for n in range(cases))]))

    files = {
        "rubric": install.write("rubric.yaml", RUBRIC),
        "judge": install.write("judge.yaml", f"name: judge\nbudgets: {{false_accept: {budget}}}"),
        "cases": table("cases.csv", "id,answer", lambda n: f"Answer {n}"),
        "labels": table("labels.csv", "case,correct", lambda n: "fail"),
        "verdicts": table("verdicts.csv", "case,verdict", lambda n: "accept" if n < 2 else "reject"),
    }
    return ["calibrate", *(f"--{option}={path}" for option, path in files.items())]


@pytest.mark.parametrize(
    ("budget", "outcome", "status"), [(0.5, "pass", 0), (0.05, "fail", 1), (0.15, "not_enough_evidence", 3)]
)
def test_calibrate_exits_by_its_outcome_and_leaves_nothing_behind(install, budget, outcome, status):
    arguments = calibration(install, budget=budget)
    install.env["DATABASE_URL"] = "would be refused, if it were read"
    before = sorted(install.folder.rglob("*"))

    done = install.run(*arguments, "--format", "json", status=status)

    report = json.loads(done.stdout)
    assert (report["outcome"], report["confusion"]) == (outcome, {"tp": 0, "fp": 2, "tn": 18, "fn": 0})
    assert (done.stderr, sorted(install.folder.rglob("*"))) == ("", before)


def test_bad_input_exits_2_and_names_the_file_place_and_cause(install):
    arguments = calibration(install)
    install.write("labels.csv", "case,correct\nc0,fail\nc1,maybe\n")

    done = install.run(*arguments, status=2)

    assert done.stdout == ""
    assert all(part in done.stderr for part in ("labels.csv", "line 3", "maybe")), done.stderr


@pytest.mark.parametrize("command", ["report", "--help", "--version"])
def test_closed_pipe_ends_quietly_as_other_programs_do(install, command):
    arguments = [*calibration(install), "--format=html"] if command == "report" else [command]
    install.env.pop("PYTHONUNBUFFERED", None)
    reading, writing = os.pipe()
    os.close(reading)

    with os.fdopen(writing) as pipe:
        done = subprocess.run(
            [*install.command, *arguments],
            env=install.env,
            stdout=pipe,
            stderr=subprocess.PIPE,
            timeout=PATIENCE_SECONDS,
        )

    assert (done.returncode, done.stderr) == (141, b"")


def exit_status(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["jurat", *arguments])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
    with pytest.raises(SystemExit) as stop:
        cli.main()
    return stop.value.code


@pytest.mark.parametrize("arguments", [[], ["no-such-command"], ["calibrate"], ["serve", "--port", "65536"]])
def test_bad_usage_exits_2(monkeypatch, arguments):
    assert exit_status(monkeypatch, *arguments) == 2


@pytest.mark.parametrize(
    ("trouble", "status", "message"),
    [
        (ZeroDivisionError("a fault"), 70, "ZeroDivisionError: a fault"),
        (EOFError(), 70, "Aborted"),
        (SystemExit(1), 70, ""),
        (PermissionError(13, "Permission denied", "home"), 2, "Permission denied: 'home'"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_trouble_never_reads_as_a_failed_budget(monkeypatch, capsys, trouble, status, message):
    def open_judge(*names):
        raise trouble

    monkeypatch.setattr(cli.reports, "open_judge", open_judge)

    assert exit_status(monkeypatch, "report", "support", "judge") == status
    assert message in capsys.readouterr().err


def test_a_users_own_modules_do_not_stand_in_for_jurats(install, tmp_path):
    for name in jurat.PACKAGES:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong one')")
    install.env["PYTHONPATH"] = str(tmp_path)

    assert "lets through" in install.run("calibrate", ROOT / "examples/support/sheet.csv").stdout
