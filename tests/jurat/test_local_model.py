"""A real model, served by llama.cpp, judges a few NQ301 cases (Kamalloo et al., ACL 2023) up to a report."""

import json
import os
import re
import socket
import subprocess

import pytest

from tests.support.install import opener, wait_for
from tests.support.needs import program, public_data, skip_or_fail

pytestmark = pytest.mark.local_model

MODEL = "SmolLM2-360M-Instruct"
JUDGE = f"""
name: smol
connection: local
model: {MODEL}
parameters: {{temperature: 0, max_tokens: 300}}
fields: [input, reference, answer]
"""
# So small a model keeps to a format only when it is shown examples.
OWN_PROMPT = r"""
name: smol
connection: local
model: SmolLM2-360M-Instruct
parameters: {temperature: 0, max_tokens: 20}
prompt:
  - {role: system, content: 'Grade the answer. Reply [[A]] if it matches the reference, or else [[B]].'}
  - {role: user, content: 'Question: capital of France Reference: Paris Answer: Paris'}
  - {role: assistant, content: '[[A]]'}
  - {role: user, content: 'Question: largest planet Reference: Jupiter Answer: Mars'}
  - {role: assistant, content: '[[B]]'}
  - {role: user, content: 'Question: {{input}} Reference: {{reference}} Answer: {{answer}}'}
reply:
  pattern: '\[\[(\w)\]\]'
  means: {A: accept, B: reject}
"""
CASES = 6
RUN_SECONDS = 600
# Eight rewrites on one thread, which the other tests share.
SEARCH_SECONDS = 1500


@pytest.fixture
def llama_url(tmp_path):
    weights = os.environ.get("JURAT_TEST_GGUF") or skip_or_fail(f"JURAT_TEST_GGUF names no file of {MODEL}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {
        "model": weights,
        "alias": MODEL,
        "host": "127.0.0.1",
        "port": port,
        "ctx-size": 2048,
        "parallel": 1,
        "threads": 1,
    }
    command = [
        program("llama-server"),
        *(word for name, value in options.items() for word in (f"--{name}", str(value))),
    ]
    log = tmp_path / "llama.log"

    def answering():
        assert server.poll() is None, log.read_text()
        try:
            with opener.open(f"http://127.0.0.1:{port}/health", timeout=5):
                return True
        except OSError:
            return False

    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            wait_for(answering, "llama.cpp")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_real_model_judges_real_cases_through_to_a_report(install, llama_url):
    data = public_data("nq301")
    install.run("project", "create", "nq", "--rubric", data / "rubric.yaml")
    for kind, name in (("cases", "cases.jsonl"), ("votes", "votes.csv"), ("labels", "labels.csv")):
        install.run("import", kind, "nq", data / name)
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", llama_url)
    install.run("judge", "add", "nq", install.write("judge.yaml", JUDGE))

    trial = install.start("judge", "try", "nq", "smol", "--cases", CASES, "--concurrency", 1)

    assert trial.process.wait(RUN_SECONDS) == 0, trial.output
    print(trial.output)
    report = json.loads(install.run("report", "nq", "smol", "--format", "json", status=3).stdout)
    assert (report["outcome"], report["unfinished"]["stage"]) == ("not_enough_evidence", "tried")
    # So small a model may be wrong, long-winded or unsure, but the schema keeps its reply readable.
    causes = report["unscored_causes"]
    assert causes.keys() <= {"missing", "truncated", "uncertain"}
    assert causes["missing"] == report["cases"]["labelled"] - CASES
    assert sum(report["confusion"].values()) == report["cases"]["scored"] >= CASES / 2
    usage = report["usage"]
    assert (usage["cases"], usage["looks_cut"]) == (CASES, 0)
    assert usage["input_tokens"] > 200
    assert usage["output_tokens"] > 10
    assert report["judge"]["answered_by"] == [MODEL]


def test_a_teams_own_prompt_is_read_from_a_real_models_replies(install, llama_url):
    data = public_data("nq301")
    install.run("project", "create", "nq", "--rubric", data / "rubric.yaml")
    for kind, name in (("cases", "cases.jsonl"), ("labels", "labels.csv")):
        install.run("import", kind, "nq", data / name)
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", llama_url)
    install.run("judge", "add", "nq", install.write("judge.yaml", OWN_PROMPT))

    trial = install.start("judge", "try", "nq", "smol", "--cases", CASES, "--concurrency", 1)

    assert trial.process.wait(RUN_SECONDS) == 0, trial.output
    print(trial.output)
    read = re.findall(r"judge (accept|reject), .*?Read from: \[\[(\w)\]\]", trial.output, re.DOTALL)
    assert len(read) >= CASES / 2
    assert {*read} <= {("accept", "A"), ("reject", "B")}


def test_improve_runs_to_its_end(install, llama_url):
    rows = [
        {
            "id": number,
            "input": f"What is {number} + 1?",
            "reference": number + 1,
            "answer": number + 1 + number % 2,
        }
        | {"split": "dev", "label": "no" if number % 2 else "yes"}
        for number in range(1, 19)
    ]
    install.run(
        "project",
        "create",
        "sums",
        "--rubric",
        install.write("rubric.yaml", "criteria: {right: {question: Right}}"),
    )
    install.run("import", "sheet", "sums", install.write("sums.jsonl", "\n".join(map(json.dumps, rows))))
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", llama_url)
    install.run(
        "judge", "add", "sums", install.write("judge.yaml", OWN_PROMPT.replace("20}", "20, n_predict: 100}"))
    )

    search = install.start("judge", "improve", "sums", "smol")

    assert search.process.wait(SEARCH_SECONDS) in (0, 3), search.output
    print(search.output)
    assert "Rewrites so far: 1 of" in search.output
    assert re.search("found no better prompt|new prompt", search.output)
