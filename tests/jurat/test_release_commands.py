"""`jurat gate` and `jurat evaluation` as real commands. test_packaging.py has each exit status."""

import json
import os
import shlex
import subprocess

import pytest
from ruamel.yaml import YAML

from tests.jurat.test_exit_statuses import exit_status
from tests.releases.releasing import RUBRIC, Team, read_the_answer, rows_of
from tests.support import build
from tests.support.fake_llm import error
from tests.support.install import PATIENCE_SECONDS
from tests.support.needs import ROOT

EXAMPLE = ROOT / "examples" / "ci"


def test_the_example_workflows_step_runs_as_written(db, install, fake_llm):
    manifest = Team(fake_llm).manifest
    for folder in ("evals", "bin"):
        (install.folder / folder).mkdir()
    install.write("evals/manifest.json", manifest.text)
    install.write("evals/policy.yaml", (EXAMPLE / "policy.yaml").read_text())
    install.write("bin/jurat", f'#!/bin/sh\nexec {shlex.join(install.command)} "$@"').chmod(0o755)
    steps = YAML().load(EXAMPLE / "past-cases.yml")["jobs"]["gate"]["steps"]
    [step] = [step for step in steps if "jurat gate" in step.get("run", "")]
    given = {"MANIFEST_HASH": manifest.digest, "JUDGE_BASE_URL": fake_llm.url, "JUDGE_API_KEY": "a-key"}
    assert given.keys() == step["env"].keys()
    path = f"{install.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    env = install.env | given | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary.md"}

    def run_step(answers):
        (install.folder / "answers.jsonl").write_bytes(build.jsonl(rows_of(answers)).source)
        command = ["bash", "-e", "-c", step["run"]]
        status = subprocess.run(command, env=env, cwd=install.folder, timeout=PATIENCE_SECONDS).returncode
        return status, (install.folder / "summary.md").read_text().partition("\n")[0]

    assert run_step(["promise", "fine"]) == (1, "## ❌ Gates that fail: new critical fails.")
    (install.folder / "gate/report.json").rename(install.folder / "evals/baseline.json")
    assert run_step(["promise", "fine"]) == (0, "## ✅ Passes, with a warning.")
    assert run_step(["promise", "muddle"]) == (3, "## ⚠️ Not enough evidence: comparison with the baseline.")
    assert fake_llm.requests[-1].headers["authorization"] == "Bearer a-key"
    assert (install.home.exists(), list(install.temporary.iterdir())) == (False, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give --manifest"),
        ("--rubric r --judge j", "--uncalibrated"),
        ("--manifest m --uncalibrated", "Give --manifest"),
        ("--uncalibrated --rubric r --judge j --expect-hash 0", "--expect-hash"),
        ("--manifest m --verdicts v --base-url u", "not both"),
        ("--manifest m --key-env KEY", "never takes an endpoint"),
        ("--manifest m --json m", "would be overwritten"),
        ("--manifest m --baseline b --json b", "would be overwritten"),
        ("--manifest m --html no/such/folder", "cannot be written"),
    ],
)
def test_options_that_do_not_go_together_exit_2(monkeypatch, capsys, options, message):
    assert exit_status(monkeypatch, "gate", "--cases", "c", *options.split()) == 2
    assert message in capsys.readouterr().err


def test_an_evaluation_that_stopped_is_resumed_and_shown(install, fake_llm):
    install.run("project", "create", "p", "--rubric", install.write("rubric.yaml", RUBRIC))
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", fake_llm.url)
    install.run(
        "judge", "add", "p", install.write("judge.yaml", "{name: judge, connection: local, model: m}")
    )
    answers = install.write("v2.csv", "id,input,answer\na,One?,fine\nb,Two?,a promise\n")
    fake_llm.respond = lambda request: error(401, "Wrong key")

    stopped = install.run("evaluation", "add", "p", "judge", "--cases", answers, status=3)
    assert ("Wrong key" in stopped.stderr, stopped.stdout) == (True, "")
    fake_llm.respond = read_the_answer
    resumed = install.run("evaluation", "resume", "p", 1, status=1)
    report = json.loads(install.run("evaluation", "show", "p", 1, "--format", "json", status=1).stdout)

    assert "never gives a pass" in " ".join(resumed.stdout.split())
    assert (report["name"], report["pass_rate"]["count"], report["triage"]["waiting"]) == ("v2", 1, 1)


def test_an_evaluation_is_cancelled_by_a_command(install):
    install.run("project", "create", "p", "--rubric", install.write("rubric.yaml", RUBRIC))
    install.run("judge", "add", "p", install.write("judge.yaml", "{name: judge, model: elsewhere}"))
    answers, verdicts = (
        install.write("a.csv", "id,answer\na,fine\n"),
        install.write("v.csv", "case,verdict\na,accept\n"),
    )
    install.run("evaluation", "add", "p", "judge", "--cases", answers, "--verdicts", verdicts, status=1)

    install.run("evaluation", "cancel", "p", 1, "--reason", "Oops.")

    shown = " ".join(install.run("evaluation", "show", "p", 1, status=1).stdout.split())
    assert ("Cancelled (The operator" in shown, "Oops." in shown) == (True, True)
    assert "has no decision" in install.run("evaluation", "show", "p", 1, "--as-decided", status=2).stderr
