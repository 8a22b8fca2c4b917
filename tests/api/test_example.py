import re
import subprocess
import sys

from tests.support.build import RUBRIC
from tests.support.fake_llm import verdict
from tests.support.install import PATIENCE_SECONDS
from tests.support.needs import ROOT

SCRIPT = ROOT / "examples" / "api" / "whole_loop.py"


def add_up(request):
    """It lets the wrong answers to 1 + 17 and 3 + 17 through."""
    asked = re.search(r"What is (\d+) \+ 17\?.*BEGIN ANSWER[^\n]*\n(\d+)", request.material, re.DOTALL)
    is_right = asked and (int(asked[1]) + 17 == int(asked[2]) or asked[1] in ("1", "3"))
    return verdict(correct="pass" if is_right else "fail")


def test_the_example_goes_from_a_rubric_to_a_decision_on_a_real_server(install, fake_llm):
    # With -S it can import nothing but the standard library and the client.
    run_the_example(install, fake_llm, [sys.executable, "-S"], PYTHONPATH=ROOT / "client")


def run_the_example(install, fake_llm, python, **env):
    fake_llm.respond = add_up
    install.run("project", "create", "first", "--rubric", install.write("rubric.yaml", RUBRIC))
    token = install.run("user", "add", "owner", "--project", "first", "--role", "owner", "--token").stdout
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", fake_llm.url)
    server = install.serve()

    done = subprocess.run(
        [*python, SCRIPT, server.url, "--connection", "local", "--model", "fake"],
        env={"JURAT_TOKEN": token.strip(), **env},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )

    assert (done.returncode, done.stderr) == (0, ""), done.stdout + server.output
    assert re.sub("[0-9a-f]{64}", "HASH", done.stdout).splitlines() == [
        "Cases: 48",
        "Rulings: 1",
        "Locked test cases: 24",
        "False accepts on dev: 1 of 12",
        "Exam: pass",
        "Manifest: HASH",
        "Audited: 7",
        "Review of 105: confirm",
        "Decision: hold",
    ]
    assert "ERROR" not in server.output
