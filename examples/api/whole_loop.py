"""From a rubric to a release decision, through Jurat's API alone. It needs only the standard library.

    JURAT_TOKEN=... python whole_loop.py http://127.0.0.1:8000 --connection local --model some-model

The token is the operator's, or that of an owner of any project. The cases are sums, so this script can
work out the votes that people would give.
"""

import argparse
import json
import os
import re
import sys
import time
import urllib.error
import urllib.request

RUBRIC = """
criteria:
  correct:
    question: Is the sum correct?
    labels: [pass, fail]
    critical: true
"""
BUDGETS = {"false_accept": 0.4, "false_reject": 0.4, "unscored": 0.2}


class Api:
    def __init__(self, root, token):
        self.root, self.token = root, token

    def send(self, method, path, body=None):
        request = urllib.request.Request(
            path if "://" in path else self.root + path,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Token {self.token}", "Content-Type": "application/json"},
            method=method,
        )
        try:
            with urllib.request.urlopen(request, timeout=120) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            sys.exit(f"{method} {path}: {error.code}: {json.load(error)['detail']}")

    def get(self, path):
        return self.send("GET", path)

    def post(self, path, body=None):
        return self.send("POST", path, body)

    def rows(self, path):
        """All the pages of a list."""
        found = []
        while path:
            page = self.get(path)
            found += page["results"]
            path = page["next"]
        return found

    def wait_for(self, run_id):
        while (run := self.get(f"runs/{run_id}/"))["state"] == "running":
            time.sleep(0.3)
        if run["state"] == "stopped":
            sys.exit(f"The run stopped. {run['message']}")


def sum_case(number, *, wrong):
    return {"id": f"{number:03}", "input": f"What is {number} + 17?", "answer": str(number + 17 + wrong)}


def truth(case):
    is_right = sum(map(int, re.findall(r"\d+", case["input"]))) == int(case["answer"])
    return {"correct": "pass" if is_right else "fail"}


def make_project(server, slug):
    server.post("projects/", {"slug": slug, "name": "Sums", "rubric": RUBRIC, "votes_per_case": 1})
    project = Api(f"{server.root}projects/{slug}/", server.token)
    [me] = project.rows("members/")
    project.send("PUT", f"members/{me['id']}/", {"roles": ["owner", "expert", "adjudicator", "reviewer"]})
    return project


def vote_on_all(server, project):
    while (handed := project.post("next/"))["assignment"]:
        server.post(f"assignments/{handed['assignment']}/vote/", {"answers": truth(handed["case"])})


def label(server, project):
    cases = [sum_case(number, wrong=number % 2) for number in range(48)]
    print("Cases:", project.post("cases/", cases)["added"])

    # Most votes come from elsewhere, and one of them is a slip. The queue hands out the other cases.
    votes = [{"case": case["id"], "annotator": name, **truth(case)} for case in cases[4:] for name in "ab"]
    votes[0]["correct"] = "fail"
    project.post("votes/", votes)
    vote_on_all(server, project)

    for listed in project.rows("disputes/"):
        dispute = project.get(f"disputes/{listed['key']}/")
        ruling = {"answers": truth(dispute["case"]), "cause": "slip", "reason": "Added up again."}
        project.post(f"disputes/{listed['key']}/ruling/", ruling | {"seen": dispute["seen"]})
    print("Rulings:", project.get("rulings/")["count"])

    project.post("split/", {"test": 0.5, "seed": 1})
    print("Locked test cases:", project.post("locks/")["cases"])


def calibrate(project, connection, model):
    # JSON is YAML too.
    judge = {"name": "adder", "connection": connection, "model": model, "budgets": BUDGETS}
    version = project.post("judges/", {"file": json.dumps(judge | {"parameters": {"max_tokens": 500}})})
    project.wait_for(project.post("runs/", {"judge": "adder"})["id"])
    rate = project.get(f"judges/adder/{version['version']}/report/")["false_accept_rate"]
    print(f"False accepts on dev: {rate['count']} of {rate['n']}")

    # The first request starts the exam. Each later one makes its failed calls again, or gives its number.
    for _request in range(4):
        sitting = project.post("exams/", {"judge": "adder"})
        if sitting["exam"]:
            break
        project.wait_for(sitting["run"])
    else:
        sys.exit("Some of the exam's calls keep failing, so it stays open.")
    exam = f"exams/{sitting['exam']}/"
    taken = project.get(exam)
    print("Exam:", taken["outcome"])

    # Each false accept must be read before freezing. An owner who opens them spends the test cases.
    if taken["outcome"] == "pass" and taken["report"]["confusion"]["fp"]:
        project.post(f"{exam}open/")
        for case in project.rows(f"{exam}cases/?cell=fp"):
            reading = {"cause": "judge_wrong", "note": "The sum is off by one."}
            project.post(f"{exam}cases/{case['key']}/reading/", reading)
    frozen = project.post("manifests/", {"judge": "adder"})
    print("Manifest:", project.get(f"manifests/{frozen['exam']}/")["hash"])


def release(server, project):
    answers = [sum_case(number, wrong=number == 105) for number in range(100, 112)]
    batch = {"judge": "adder", "name": "Release 1", "cases": answers, "audit_size": 6, "seed": 1}
    started = project.post("evaluations/", batch)
    evaluation = f"evaluations/{started['number']}/"
    project.wait_for(started["run"])

    # Reading it draws the audit at once, whose cases come through the ordinary queue.
    project.get(evaluation)
    vote_on_all(server, project)
    print("Audited:", project.get(f"{evaluation}audit/")["audit"]["drawn"])

    while task := project.post(f"{evaluation}reviews/next/")["task"]:
        is_bad = truth(task["content"])["correct"] == "fail"
        action = "confirm" if is_bad else "overturn" if "overturn" in task["actions"] else "accept"
        project.post(f"{evaluation}cases/{task['key']}/review/", {"action": action, "reason": "Added up."})
        print(f"Review of {task['id']}: {action}")

    judged = project.get(evaluation)
    choice = "ship" if judged["report"]["outcome"] == "pass" else "hold"
    decision = project.post(f"{evaluation}decisions/", {"choice": choice, "seen": judged["seen"]})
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

    server = Api(f"{options.server.rstrip('/')}/api/v1/", token)
    project = make_project(server, options.slug)
    label(server, project)
    calibrate(project, options.connection, options.model)
    release(server, project)


if __name__ == "__main__":
    main()
