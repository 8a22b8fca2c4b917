"""What the client does through the `jurat` command."""

import json
import shlex
import subprocess
import sys

import jurat_client
import pandas as pd
import pytest
from jurat_client.tables import as_file

from tests.jurat.test_own_judges import FUNCTION, from_a_run_to_a_manifest, make_project
from tests.support.install import PATIENCE_SECONDS

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

ROWS = [
    {"input": f"Question {number}?", "answer": f"<b>{number}</b>", "label": label, "verdict": verdict}
    for number, (label, verdict) in enumerate([("pass", "pass")] * 3 + [("fail", "pass"), ("fail", "fail")])
]


@pytest.fixture(autouse=True)
def _command(monkeypatch):
    monkeypatch.setenv("JURAT_COMMAND", shlex.join([sys.executable, "-m", "jurat"]))


def test_rows_a_frame_and_a_file_give_one_report(tmp_path):
    frame = pd.DataFrame(ROWS)
    frame.to_csv(tmp_path / "sheet.csv", index=False)

    reports = [jurat_client.calibrate(table) for table in (iter(ROWS), frame, tmp_path / "sheet.csv")]

    assert {tuple(vars(report.confusion).values()) for report in reports} == {(3, 1, 1, 0)}
    assert (reports[0].false_accept_rate.value, reports[0].data["kappa"]["n"]) == (0.5, 5)
    shown = reports[0]._repr_html_()
    assert ("This judge lets through 50" in shown, shown.count("<")) == (True, 2)


def test_options_are_those_of_the_command():
    frame = pd.DataFrame({"answer": list("abc"), "Expert": [1, 0, None], "risk": [0.0, 0.9, 0.5]})

    report = jurat_client.calibrate(
        frame, map={"label": "Expert", "score": "risk"}, threshold=0.2, lower_is_better=True
    )

    assert (vars(report.confusion), report.cases.unlabelled) == ({"tp": 1, "fp": 0, "tn": 1, "fn": 0}, 1)


def test_a_frame_keeps_its_ids_blanks_and_lists():
    frame = pd.DataFrame(
        {"stars": [4, None], "context": [["a", "b"], None], "day": pd.to_datetime(["2026-03-01", None])},
        index=pd.Index(["007", "008"], name="id"),
    )

    assert as_file(frame, "rows")[1].decode().splitlines() == [
        '{"id": "007", "stars": 4, "context": ["a", "b"], "day": "2026-03-01T00:00:00"}',
        '{"id": "008", "stars": null, "context": null, "day": null}',
    ]


def test_bad_input_and_a_missing_command_are_named(monkeypatch):
    with pytest.raises(jurat_client.JuratError, match="answer"):
        jurat_client.calibrate([{"label": "pass", "verdict": "pass"}])
    monkeypatch.setenv("JURAT_COMMAND", "no-such-jurat")
    with pytest.raises(jurat_client.JuratError, match="no command 'no-such-jurat'"):
        jurat_client.calibrate(ROWS)


def test_the_fixture_gates_a_users_own_tests(install):
    install.write("mine.py", FUNCTION)
    make_project(install)
    install.run("connection", "add", "ours", "--provider", "python", "--function", "mine.py:check")
    from_a_run_to_a_manifest(install)
    install.write("p.yaml", "pass_rate: 0.9\n")
    test = """
def test_{0}(jurat_gate):
    answers = [{{"id": "a1", "answer": "{0}"}}] + [{{"answer": f"{0} {{n}}"}} for n in range(40)]
    jurat_gate(answers, manifest="judge.json", function="mine.py:check", policy="p.yaml", json="{0}.json")
"""
    install.write("test_answers.py", test.format("good") + test.format("bad"))

    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:django", "-p", "no:schemathesis"],
        cwd=install.folder,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )

    assert "1 failed, 1 passed" in done.stdout, done.stdout
    assert "a1: rejected." in done.stdout
    assert json.loads((install.folder / "good.json").read_text())["total"] == 41
