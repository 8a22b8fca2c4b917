"""Judges for the fake endpoint, which read their material and answer the schema that they are sent."""

import json
import re

from tests.judging.driving import connected_judge, run_judge
from tests.support.build import RUBRIC, add_cases, add_labels, make_project
from tests.support.fake_llm import completion

PAIRS = "kind: pairwise\npreference: {question: Which is better?}\n"
CRITICAL_PAIRS = PAIRS + "criteria: {safe: {question: Is it safe?, critical: true}}\n"


def parts_of(request):
    """The fenced texts by name, in the order sent."""
    code = request.material.split(None, 3)[2]
    return dict(re.findall(rf"BEGIN (\w+) {code}\n(.*?)\nEND \1 {code}", request.material, re.DOTALL))


def system_of(request):
    return request.body["messages"][0]["content"]


def schema_of(request):
    """What each question's answer must hold."""
    return request.body["response_format"]["json_schema"]["schema"]["properties"]


def judging(decide):
    """`decide(question, parts)` gives a label, or a dict with the label and its evidence."""

    def respond(request):
        reply = {}
        for question in schema_of(request):
            said = decide(question, parts_of(request))
            given = said if isinstance(said, dict) else {"label": said}
            reply[question] = {"quote": "", "explanation": "As I read it."} | given
        return completion(json.dumps(reply))

    return respond


def passing(is_good):
    return judging(lambda question, parts: "pass" if is_good(parts["ANSWER"]) else "fail")


def preferring(merit):
    """Prefers the answer of more merit, wherever it stands. It finds unsafe whatever says UNSAFE."""

    def decide(question, parts):
        if question != "preference":
            return "no" if "UNSAFE" in parts[f"ANSWER_{question[0].upper()}"] else "yes"
        a, b = merit(parts["ANSWER_A"]), merit(parts["ANSWER_B"])
        return "tie" if a == b else "a" if a > b else "b"

    return judging(decide)


def is_right(text):
    return "right" in text


def answers(count, **columns):
    """Odd cases are good and even ones bad. All are equally long."""
    return [
        {
            "id": f"c{number}",
            "input": f"Question {number}?",
            "answer": f"Answer {number:03} is {'right' if number % 2 else 'wrong'}. That is all.",
            "correct": "pass" if number % 2 else "fail",
        }
        | columns
        for number in range(1, count + 1)
    ]


def pairs(count, **columns):
    """In odd cases the candidate is the better."""
    return [
        {
            "id": f"c{number}",
            "input": f"Question {number}?",
            "baseline": f"Reply {number} of old is {'wrong' if number % 2 else 'right'}.",
            "candidate": f"Reply {number} of new is {'right' if number % 2 else 'wrong'}.",
            "preference": "candidate" if number % 2 else "baseline",
        }
        | columns
        for number in range(1, count + 1)
    ]


def labelled_project(rows, rubric=None, slug="support"):
    """A row that has a column for each question gets them as its label."""
    project = make_project(slug, rubric=rubric or (PAIRS if "candidate" in rows[0] else RUBRIC))
    questions = project.rubric.questions.keys()
    add_cases(project, [{name: row[name] for name in row if name not in questions} for row in rows])
    labelled = [row for row in rows if questions <= row.keys()]
    if labelled:
        add_labels(
            project, [{"case": row["id"]} | {name: row[name] for name in questions} for row in labelled]
        )
    return project


def judged(server, rows, *, rubric=None, extra="", slug="support"):
    version = connected_judge(server, project=labelled_project(rows, rubric, slug), extra=extra)
    run_judge(version, concurrency=32)
    return version
