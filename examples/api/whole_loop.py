"""From a rubric to a release decision, through Jurat's API. It needs the package `jurat-client`.

    JURAT_TOKEN=... python whole_loop.py http://127.0.0.1:8000 --connection local --model some-model

The token is the operator's, or that of an owner of any project. The cases are sums, so this script can
work out the votes that people would give.
"""

import argparse
import os
import re
import sys

from jurat_client import Client, JuratError

RUBRIC = """
criteria:
  correct:
    question: Is the sum correct?
    labels: [pass, fail]
    critical: true
"""
BUDGETS = {"false_accept": 0.4, "false_reject": 0.4, "unscored": 0.2}


def sum_case(number, *, wrong):
    return {"id": f"{number:03}", "input": f"What is {number} + 17?", "answer": str(number + 17 + wrong)}


def truth(case):
    is_right = sum(map(int, re.findall(r"\d+", case["input"]))) == int(case["answer"])
    return {"correct": "pass" if is_right else "fail"}


def make_project(server, slug):
    project = server.create_project(slug, RUBRIC, name="Sums", votes_per_case=1)
    [me] = project.rows("members/")
    project.send("PUT", f"members/{me['id']}/", {"roles": ["owner", "expert", "adjudicator", "reviewer"]})
    return project


def vote_on_all(server, project):
    while (handed := project.post("next/"))["assignment"]:
        server.post(f"assignments/{handed['assignment']}/vote/", {"answers": truth(handed["case"])})


def label(server, project):
    cases = [sum_case(number, wrong=number % 2) for number in range(48)]
    print("Cases:", project.add_cases(cases)["added"])

    # Most votes come from elsewhere, and one of them is a slip. The queue hands out the other cases.
    votes = [{"case": case["id"], "annotator": name, **truth(case)} for case in cases[4:] for name in "ab"]
    votes[0]["correct"] = "fail"
    project.add_votes(votes)
    vote_on_all(server, project)

    for listed in list(project.rows("disputes/")):
        dispute = project.get(f"disputes/{listed['key']}/")
        ruling = {"answers": truth(dispute["case"]), "cause": "slip", "reason": "Added up again."}
        project.post(f"disputes/{listed['key']}/ruling/", ruling | {"seen": dispute["seen"]})
    print("Rulings:", project.get("rulings/")["count"])

    project.post("split/", {"test": 0.5, "seed": 1})
    print("Locked test cases:", project.post("locks/")["cases"])


def calibrate(project, connection, model):
    judge = {"name": "adder", "connection": connection, "model": model, "budgets": BUDGETS}
    project.add_judge(judge | {"parameters": {"max_tokens": 500}})
    rate = project.run("adder").false_accept_rate
    print(f"False accepts on dev: {rate.count} of {rate.n}")

    exam = project.exam("adder")
    print("Exam:", exam.outcome)

    # Each false accept must be read before freezing. An owner who opens them spends the test cases.
    if exam.outcome == "pass" and exam.report.confusion.fp:
        project.post(f"exams/{exam.number}/open/")
        for case in project.rows(f"exams/{exam.number}/cases/", cell="fp"):
            reading = {"cause": "judge_wrong", "note": "The sum is off by one."}
            project.post(f"exams/{exam.number}/cases/{case['key']}/reading/", reading)
    print("Manifest:", project.freeze("adder")["hash"])


def release(server, project):
    answers = [sum_case(number, wrong=number == 105) for number in range(100, 112)]
    number = project.evaluate("adder", answers, name="Release 1", audit_size=6, seed=1).number
    evaluation = f"evaluations/{number}/"

    # The audit's cases come through the ordinary queue.
    vote_on_all(server, project)
    print("Audited:", project.get(f"{evaluation}audit/")["audit"]["drawn"])

    while task := project.post(f"{evaluation}reviews/next/")["task"]:
        is_bad = truth(task["content"])["correct"] == "fail"
        agreeing = ("confirm", "reject") if is_bad else ("overturn", "accept")
        action = next(one for one in agreeing if one in task["actions"])
        project.post(f"{evaluation}cases/{task['key']}/review/", {"action": action, "reason": "Added up."})
        print(f"Review of {task['id']}: {action}")

    judged = project.evaluation(number)
    choice = "ship" if judged.report.passed else "hold"
    decision = project.post(f"{evaluation}decisions/", {"choice": choice, "seen": judged.seen})
    print("Decision:", decision["choice"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("server", help="such as http://127.0.0.1:8000")
    parser.add_argument("--connection", required=True, help="as named in `jurat connection add`")
    parser.add_argument("--model", required=True)
    parser.add_argument("--slug", default="sums", help="of the project to make")
    options = parser.parse_args()
    if not (token := os.environ.get("JURAT_TOKEN")):
        parser.error("set JURAT_TOKEN to an API token")

    try:
        server = Client(options.server, token)
        project = make_project(server, options.slug)
        label(server, project)
        calibrate(project, options.connection, options.model)
        release(server, project)
    except JuratError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
