"""A team's own judges, through the real commands."""

import csv
import json
import re
import sys
from collections import defaultdict

import pytest

from tests.support import build
from tests.support.fake_llm import Response, completion
from tests.support.needs import SAMPLE, public_data

BUDGETS = {"false_accept": 0.5, "false_reject": 0.5, "unscored": 0.5}
PAIRS = "kind: pairwise\npreference: {question: Which is better}\n"
FUNCTION = """\
def check(case):
    if "answer" in case:
        return "good" in case["answer"]
    return "A" if "good" in case["answer_a"] else "B"
"""


def rows(name, count, *, pairs, **columns):
    """Good and bad by turns."""
    for number in range(count):
        new, old = ("really good", "really bad") if number % 2 else ("really bad", "really good")
        sides = {"baseline": old, "candidate": new} if pairs else {"answer": new}
        yield {
            "id": f"{name}{number}",
            "input": f"Question {name}{number}?",
            "context": "Facts.",
            **sides,
            **columns,
        }


def write_rows(install, name, table):
    return install.write(name, build.jsonl(table).source.decode())


def make_project(install, *, pairs=False):
    cases = [*rows("d", 6, pairs=pairs, split="dev"), *rows("t", 16, pairs=pairs, split="test")]
    question, words = ("preference", ["baseline", "candidate"]) if pairs else ("correct", ["fail", "pass"])
    labels = [{"case": case["id"], question: words[number % 2]} for number, case in enumerate(cases)]
    install.run(
        "project", "create", "p", "--rubric", install.write("r.yaml", PAIRS if pairs else build.RUBRIC)
    )
    install.run("import", "cases", "p", write_rows(install, "cases.jsonl", cases))
    install.run("import", "labels", "p", write_rows(install, "labels.jsonl", labels))
    install.run("lock", "p")


def from_a_run_to_a_manifest(install, *, pairs=False, **keys):
    budgets = BUDGETS | ({"flips": 0.5} if pairs else {})
    judge = {"name": "own", "connection": "ours", "budgets": budgets} | keys
    install.run("judge", "add", "p", install.write("judge.yaml", json.dumps(judge)))
    install.run("judge", "run", "p", "own")
    exam = json.loads(install.run("exam", "p", "own", "--format=json").stdout)
    assert exam["confusion"] == {"tp": 8, "fp": 0, "tn": 8, "fn": 0}
    install.run("freeze", "p", "own", "--output", "judge.json")


def serve_both(request):
    if "messages" not in request.body:
        exec(FUNCTION, names := {})
        return Response(json.dumps(names["check"](request.body)))
    return completion("[[A]]" if "first: really good" in request.material else "[[B]]")


@pytest.mark.parametrize(("kind", "pairs"), [("prompt", True), ("service", False), ("function", True)])
def test_each_kind_goes_from_a_trial_to_a_gate(install, fake_llm, kind, pairs):
    fake_llm.respond = serve_both
    install.write("mine.py", FUNCTION)
    prompt = {
        "model": "m",
        "prompt": "{{input}} first: {{answer_a}} then: {{answer_b}}",
        "reply": {"pattern": r"\[\[(.)"},
    }
    provider, where, keys = {
        "prompt": ("openai", ["--base-url", fake_llm.url], prompt),
        "service": ("http", ["--base-url", fake_llm.url], {}),
        "function": ("python", ["--function", "mine.py:check", "--python", sys.executable], {}),
    }[kind]
    make_project(install, pairs=pairs)
    install.run("connection", "add", "ours", "--provider", provider, *where)

    from_a_run_to_a_manifest(install, pairs=pairs, **keys)

    assert "judge accept, people accept" in install.run("judge", "try", "p", "own").stdout
    assert "Verbosity" in install.run("judge", "probe", "p", "own").stdout
    answers = write_rows(install, "answers.jsonl", list(rows("n", 8, pairs=pairs))[1::2])
    evaluation = install.run("evaluation", "add", "p", "own", "--cases", answers, "--format=json")
    gate = install.run("gate", "--manifest", "judge.json", "--cases", answers, *where, "--format=json")
    for report in (json.loads(evaluation.stdout), json.loads(gate.stdout)):
        assert (report["pass_rate"]["count"], report["judge"]["calibrated"]) == (4, True)
    assert "of 4 judged" in gate.stderr or "of 8 judged" in gate.stderr


def test_an_edit_to_the_function_is_caught_by_the_gate_and_the_project(install):
    install.write("mine.py", FUNCTION)
    where = ["--function", "mine.py:check", "--python", sys.executable]
    make_project(install)
    install.run("connection", "add", "ours", "--provider", "python", *where)
    from_a_run_to_a_manifest(install)
    answers = write_rows(install, "answers.jsonl", [{"answer": "bad"}])

    install.write("mine.py", "def check(case): return True")

    refused = install.run("gate", "--manifest", "judge.json", "--cases", answers, *where, status=1)
    assert "not the one that own@1 was examined with" in refused.stderr
    assert "source of its function has changed" in install.run("report", "p", "own", status=1).stdout
    assert "uncalibrated version: own@2" in install.run("judge", "run", "p", "own").stderr


def test_word_overlap_on_nq301_has_the_matrix_of_a_count_without_jurat(install):
    """The labels are those of Kamalloo et al. (ACL 2023)."""
    data = public_data("nq301")
    install.run("project", "create", "nq", "--rubric", data / "rubric.yaml")
    for kind, name in (("cases", "cases.jsonl"), ("votes", "votes.csv"), ("labels", "labels.csv")):
        install.run("import", kind, "nq", data / name)
    function = ["--function", f"{SAMPLE / 'overlap.py'}:score", "--python", sys.executable]
    install.run("connection", "add", "overlap", "--provider", "python", *function)
    install.run("judge", "add", "nq", SAMPLE / "judge-overlap.yaml")

    install.run("judge", "run", "nq", "word-overlap", "--all")

    report = json.loads(install.run("report", "nq", "word-overlap", "--format=json", status=1).stdout)
    assert report["confusion"] == counted_without_jurat(data)
    probed = install.run("judge", "probe", "nq", "word-overlap", "--all").stdout
    print(report["confusion"], probed)
    assert "Verbosity" in probed


def counted_without_jurat(data):
    votes = defaultdict(list)
    for row in csv.DictReader((data / "votes.csv").read_text().splitlines()):
        votes[row["case"]].append(row["correct"])
    labels = {case: cast[0] for case, cast in votes.items() if len(cast) > 1 and len({*cast}) == 1}
    labels |= {
        row["case"]: row["correct"] for row in csv.DictReader((data / "labels.csv").read_text().splitlines())
    }
    cells = {"tp": 0, "fp": 0, "tn": 0, "fn": 0}
    for case in map(json.loads, (data / "cases.jsonl").read_text().splitlines()):
        answer, known = ({*re.findall(r"\w+", str(case[name]).lower())} for name in ("answer", "reference"))
        accepts = bool(answer) and 5 * len(answer & known) >= 2 * len(answer)
        if case["id"] in labels:
            cells[
                ("t" if accepts == (labels[case["id"]] == "pass") else "f") + ("p" if accepts else "n")
            ] += 1
    return cells


def test_a_frozen_panel_of_a_function_and_a_prompt_gates_a_pull_request(install, fake_llm):
    fake_llm.respond = lambda request: completion(
        "yes" if "good" in request.material or "sly" in request.material else "no"
    )
    install.write("mine.py", FUNCTION)
    make_project(install)
    install.run("connection", "add", "mine", "--provider", "python", "--function", "mine.py:check")
    install.run("connection", "add", "llm", "--provider", "openai", "--base-url", fake_llm.url)
    prompt = "{name: llm, connection: llm, model: m, prompt: '{{input}} {{answer}}'}"
    for text in ("{name: mine, connection: mine}", prompt):
        install.run("judge", "add", "p", install.write("member.yaml", text))
    panel = {
        "connection": None,
        "panel": {"members": ["mine", "llm"]},
        "budgets": BUDGETS | {"deferred": 0.5},
    }
    from_a_run_to_a_manifest(install, **panel)
    install.write(
        "members.yaml", f"mine: {{function: 'mine.py:check'}}\nLLM@1: {{base_url: '{fake_llm.url}'}}\n"
    )
    answers = write_rows(install, "answers.jsonl", [{"answer": "good"}, {"answer": "sly"}])
    gate = ["gate", "--manifest", "judge.json", "--cases", answers]

    assert "with --members" in install.run(*gate, status=2).stderr
    gate += ["--members", "members.yaml"]
    assert "1 of 2 cases wait for a person" in install.run(*gate, status=3).stdout
    install.run(*gate, "--policy", install.write("policy.yaml", "deferred: 0.5"))
    install.write("mine.py", "def check(case): return True")
    assert "has been edited" in install.run(*gate, status=1).stderr


def test_the_gate_says_why_a_function_failed(install):
    install.write("mine.py", "def check(case): raise ValueError('no key set')")
    files = {"rubric": build.RUBRIC, "judge": "name: mine", "cases": '{"answer": "Yes."}'}
    options = [f"--{name}={install.write(name, text)}" for name, text in files.items()]

    done = install.run("gate", "--uncalibrated", *options, "--function", "mine.py:check", status=3)

    assert "ValueError: no key set" in done.stderr
