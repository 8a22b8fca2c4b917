"""From a lock to a verified manifest, with the real command and a fake endpoint."""

import json

from tests.support.build import RUBRIC
from tests.support.fake_llm import error, verdict

JUDGE = """
name: judge
connection: local
model: some-model
budgets: {false_accept: 0.3, false_reject: 0.3, unscored: 0.2}
"""


def rightly(request):
    return verdict(correct="pass" if "is pass" in request.material else "fail")


def lock_a_project(install, fake_llm):
    fake_llm.respond = rightly
    rows = [(f"{label}{n}", label) for label in ("pass", "fail") for n in range(10)]
    cases = "".join(f"{case},Answer {case} is {label},test\n" for case, label in rows)
    labels = "".join(f"{case},{label}\n" for case, label in rows)
    install.run("project", "create", "p", "--rubric", install.write("rubric.yaml", RUBRIC))
    install.run("import", "cases", "p", install.write("cases.csv", f"id,answer,split\n{cases}"))
    install.run("import", "labels", "p", install.write("labels.csv", f"case,correct\n{labels}"))
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", fake_llm.url)
    install.run("judge", "add", "p", install.write("judge.yaml", JUDGE))
    install.run("lock", "p")


def test_exam_freeze_and_verify(install, fake_llm):
    lock_a_project(install, fake_llm)

    first, again = (install.run("exam", "p", "judge", "--format", "json") for _time in range(2))

    assert json.loads(first.stdout)["confusion"] == {"tp": 10, "fp": 0, "tn": 10, "fn": 0}
    assert (again.stdout, len(fake_llm.requests)) == (first.stdout, 20)
    assert "can take 2 more exams" in first.stderr

    install.run("freeze", "p", "judge", "--output", "no/such/folder.json", status=2)
    assert "Frozen" not in install.run("ledger", "p").stdout
    pinned = install.run("freeze", "p", "judge", "--output", "manifest.json").stdout.strip()
    text = (install.folder / "manifest.json").read_text()
    edited = install.write("edited.json", text.replace("some-model", "cheap-model"))

    checked = install.run("verify", "manifest.json", "--expect-hash", pinned, "--project", "p")
    assert checked.stdout == f"The manifest of judge@1 is unchanged and current: {pinned}\n"
    assert "has been changed" in install.run("verify", edited, status=1).stderr
    assert "pinned" in install.run("verify", "manifest.json", "--expect-hash", "0" * 64, status=1).stderr


def test_an_exam_with_failed_calls_stays_open_until_they_are_made_again(install, fake_llm):
    lock_a_project(install, fake_llm)
    fake_llm.respond = lambda request: error(500, "Down") if len(fake_llm.requests) > 12 else rightly(request)

    unlucky = install.run("exam", "p", "judge", status=2)

    assert (unlucky.stdout, "8 calls failed. The exam stays open" in unlucky.stderr) == ("", True)
    assert "judge@1 is open" in install.run("ledger", "p").stdout
    fake_llm.respond = rightly
    report = json.loads(install.run("exam", "p", "judge", "--format", "json").stdout)
    assert (report["outcome"], report["exam"]["attempt"], report["cases"]["scored"]) == ("pass", 1, 20)


def test_plan(install):
    done = install.run("plan", "--budget", 0.05, "--rate", 0.02, "--bad-share", 0.3)

    assert done.stdout == "Bad answers needed: 234. Cases: 780.\n"
    assert "give 5% as 0.05" in install.run("plan", "--budget", 5, "--rate", 2, status=2).stderr
