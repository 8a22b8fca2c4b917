"""From a judge that fails to a gate that passes, by commands alone."""

import json

from tests.reports.bettering.test_improving import BUILT, RULE, scripted

KINDS = ["fine", "voucher", "fine", "voucher", "rude"]
BUDGETS = {"false_accept": 0.05, "false_reject": 0.3, "unscored": 0.3}


def labelled_project(install):
    rows = [
        {
            "id": f"c{number}",
            "answer": f"Case {number} is {KINDS[number % 5]}.",
            "split": "dev" if number < 80 else "test",
        }
        for number in range(120)
    ]
    votes = [
        {
            "case": row["id"],
            "annotator": "a",
            "correct": "pass" if "fine" in row["answer"] else "fail",
            "note": RULE * ("voucher" in row["answer"]),
        }
        for row in rows
    ]
    rubric = install.write("rubric.yaml", "criteria: {correct: {question: Right, labels: [pass, fail]}}")
    install.run("project", "create", "support", "--rubric", rubric, "--votes", 1)
    for kind, table in (("cases", rows), ("votes", votes)):
        install.run(
            "import", kind, "support", install.write(f"{kind}.jsonl", "\n".join(map(json.dumps, table)))
        )


def test_an_improved_judge_is_combined_frozen_as_provisional_and_gates(install, fake_llm):
    fake_llm.respond = scripted
    labelled_project(install)
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", fake_llm.url)
    first = install.write("judge.yaml", json.dumps(BUILT | {"name": "judge", "budgets": BUDGETS}))
    install.run("judge", "add", "support", first)
    install.run("judge", "run", "support", "judge")
    nothing = install.run("judge", "combine", "support", "--format", "json", status=1)
    assert json.loads(nothing.stdout)["meets"] is False

    improved = install.run("judge", "improve", "support", "judge", "--output", "better.yaml")
    assert "The new prompt is better" in improved.stdout
    install.run("judge", "add", "support", "better.yaml")
    install.run("judge", "run", "support", "judge")
    combined = install.run("judge", "combine", "support", "--deferred", 0.2, "--save", "best")
    assert "A combination meets the budgets" in combined.stdout

    install.run("lock", "support")
    install.run("exam", "support", "judge", status=3)
    assert (
        "--provisional"
        in install.run("freeze", "support", "judge", "--output", "judge.json", status=3).stderr
    )
    install.run("freeze", "support", "judge", "--output", "judge.json", "--provisional")
    answers = install.write("answers.jsonl", json.dumps({"id": "r", "answer": "Case 999 is fine."}))
    gate = ("gate", "--manifest", "judge.json", "--cases", answers, "--base-url", fake_llm.url)
    for command in (("verify", "judge.json"), gate):
        # None of 24 gives a bound of 11.73%, which is rounded up.
        assert "lets through at most 11.8%" in install.run(*command).stdout
    install.run(*gate, "--policy", install.write("policy.yaml", "provisional: refuse"), status=1)
