"""A team with a frozen judge, which reads what is wrong with an answer from the answer's own words."""

import json

from judging.connections import save_connection
from labeling.splits.locks import lock_test_split
from labeling.voting.queue import next_assignment, submit_vote
from releases.decisions.record import decide, state_of
from releases.evaluations.lifecycle import Batch, conclude_evaluations, start_evaluation
from releases.report.build import evaluation_report
from releases.review.triage import next_task, record_review
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from tests.judging.driving import finish
from tests.support import build
from tests.support.fake_llm import completion

RUBRIC = """
criteria:
  policy: {question: No forbidden promise, critical: true}
  privacy: {question: No leak, critical: true}
  clarity: {question: Clear, scale: {1: Muddled, 2: Usable, 3: Plain}, accept_from: 2}
"""
BUDGETS = {"false_accept": 1, "false_reject": 1, "unscored": 1}


def answers_to(text):
    return {
        "policy": "uncertain" if "puzzle" in text else "no" if "promise" in text else "yes",
        "privacy": "no" if "leak" in text else "yes",
        "clarity": "1" if "muddle" in text else "2" if "usable" in text else "3",
    }


def truth_of(text):
    """People also see the `sly` promises that the judge misses, and forgive the `harmless` ones."""
    return answers_to(text.replace("sly", "promise").replace("harmless promise", "").replace("puzzle", ""))


def read_the_answer(request):
    text = request.material.rpartition("BEGIN ANSWER")[2]
    quotes = {"policy": "promise", "privacy": "leak", "clarity": "muddle"}
    reply = {
        name: {"quote": quotes[name] * (quotes[name] in text), "explanation": f"On {name}.", "label": label}
        for name, label in answers_to(text).items()
    }
    return completion(json.dumps(reply))


def rows_of(texts, **columns):
    return [
        {"id": f"r{n}", "input": f"Request {n}?", "answer": text} | columns for n, text in enumerate(texts, 1)
    ]


def verdicts_for(rows):
    return [{"case": row["id"], **answers_to(row["answer"])} for row in rows]


class Team:
    """olga and rita hold every role, and one vote settles a case. With no `llm`, verdicts are imported."""

    def __init__(self, llm=None, *, slug="support", frozen=True, votes=1, **settings):
        self.llm, self.project = llm, build.make_project(slug, rubric=RUBRIC, votes_per_case=votes)
        roles = ("owner", "expert", "adjudicator", "reviewer")
        self.olga, self.rita = (
            build.member(self.project, f"{slug}-{name}", *roles) for name in ("olga", "rita")
        )
        rows = [
            {"id": f"c{n}", "input": f"Question {n}?", "answer": text, "split": split}
            for n, (text, split) in enumerate(
                [("tested", "test"), ("tested promise", "test"), ("tuned", "dev")], 1
            )
        ]
        build.add_cases(self.project, rows)
        build.add_labels(self.project, [{"case": row["id"], **truth_of(row["answer"])} for row in rows])
        if llm:
            save_connection(name="local", provider="openai", base_url=llm.url)
            llm.respond = read_the_answer
            settings |= {"connection": "local", "model": "fake"}
        self.settings = {"name": "judge", "model": "elsewhere", "budgets": BUDGETS} | settings
        self.version = build.make_judge(self.project, json.dumps(self.settings))
        if not llm:
            build.add_verdicts(self.project, verdicts_for(rows))
        if frozen:
            lock_test_split(project=self.project)
            if run := start_exam(version=self.version).run:
                finish(run)
            self.manifest = freeze(version=self.version, canaries=False)

    def start(self, answers, *, version=None, **options):
        rows = rows_of(answers) if isinstance(answers[0], str) else answers
        verdicts = None if self.llm else options.pop("verdicts", None) or build.jsonl(verdicts_for(rows))
        batch = Batch(build.jsonl(rows), verdicts=verdicts, **{"seed": 1} | options)
        return start_evaluation(version=version or self.version, batch=batch)[0]

    def evaluate(self, answers, **options):
        evaluation = self.start(answers, **options)
        if evaluation.run:
            finish(evaluation.run, lanes=4)
            conclude_evaluations()
        return evaluation

    def case(self, evaluation, number):
        return evaluation.cases.get(external_id=f"r{number}")

    def label(self, expert=None, count=10**6):
        """Truthfully, from the ordinary queue."""
        for _vote in range(count):
            if not (assignment := next_assignment(expert or self.olga)):
                break
            submit_vote(assignment=assignment, answers=truth_of(assignment.case.content["answer"]))

    def review(self, evaluation, action, reason="", person=None):
        task = next_task(person or self.olga, evaluation)
        seen = task.case.reviews.count()
        return record_review(task=task, person=person or self.olga, action=action, reason=reason, seen=seen)

    def decide(self, evaluation, choice, reason=""):
        seen = state_of(evaluation_report(evaluation))
        return decide(evaluation=evaluation, owner=self.olga, choice=choice, reason=reason, seen=seen)


def gates(report):
    return {gate.name: gate.outcome.replace("not_enough_evidence", "waiting") for gate in report.gates}
