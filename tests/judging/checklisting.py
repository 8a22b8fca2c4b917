"""A checklist judge whose answers a test decides: each case says which questions it fails."""

import json
import re

from judging.checklist.consent import Consent, Stopped
from judging.checklist.trials import start_trials
from judging.connections import save_connection
from judging.judges.versions import add_judge, draft_version, find_version
from tests.judging.driving import finish, run_judge
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.fake_llm import completion

GUIDELINES = "guidelines: Every claim must be backed by a source.\n"


def question(topic):
    return f"Is it free of {topic}?"


def checklist(*names, max_failures=0, **options):
    """An item asks about the topic of its own name, unless its options say otherwise."""
    items = {name: {"question": question(name)} | options.get(name, {}) for name in names}
    return {"checklist": items, "accept": {"max_failures": max_failures}}


def read_the_marks(request):
    """The answer `Answer 7. [x y?]` fails the question about x, and leaves the judge unsure about y."""
    marks = re.search(r"\[(.*?)\]", request.material)[1].split()
    asked = re.findall(r"## (.+)\nIs it free of (\w+)\?", request.body["messages"][0]["content"])
    reply = {
        name: {
            "quote": topic if topic in marks else "",
            "explanation": f"On {topic}.",
            "label": "no" if topic in marks else "uncertain" if f"{topic}?" in marks else "yes",
        }
        for name, topic in asked
    }
    return completion(json.dumps(reply))


class Bench:
    """`good` and `bad` hold the marks of each dev case. With no `llm`, the judge's verdicts are imported."""

    def __init__(self, first, *, good, bad, llm=None, slug="support", **settings):
        self.llm, self.settings = llm, {"name": "judge"} | settings
        self.project = build.make_project(slug, rubric=GUIDELINES + build.RUBRIC)
        self.marks = {f"c{number}": marks for number, marks in enumerate([*good, *bad], start=1)}
        rows = [
            case_row(n, answer=f"Answer {n}. [{self.marks[f'c{n}']}]", split="dev") for n in self._numbers
        ]
        build.add_cases(self.project, rows)
        labels = [{"case": f"c{n}", **(PASS if n <= len(good) else FAIL)} for n in self._numbers]
        build.add_labels(self.project, labels)
        self.owner = build.member(self.project, f"{slug}-olga", "owner")
        if llm:
            save_connection(name="local", provider="openai", base_url=llm.url)
            llm.respond = read_the_marks
            self.settings |= {"connection": "local", "model": "fake"}
        self.save(first)
        self.judge()

    @property
    def latest(self):
        return find_version(self.project, "judge")

    def source(self, edit):
        return json.dumps(self.settings | edit, indent=1)

    def verdicts(self, items):
        def answer(marks, item):
            topic = re.search(r"of (\w+)", item["question"])[1]
            return "no" if topic in marks.split() else "uncertain" if f"{topic}?" in marks.split() else "yes"

        return [
            {"case": case} | {name: answer(marks, item) for name, item in items.items()}
            for case, marks in self.marks.items()
        ]

    def judge(self):
        if self.llm:
            run_judge(self.latest, concurrency=8)
        else:
            items = self.latest.definition.model_dump()["checklist"]
            build.add_verdicts(self.project, self.verdicts(items))

    def try_items(self, edit):
        for launch in start_trials(draft_version(self.project, build.file(self.source(edit)))):
            finish(launch.run, lanes=4)

    def save(self, edit, **consent):
        file = build.file(self.source(edit))
        return add_judge(project=self.project, file=file, consent=Consent(**consent))[0]

    def stopped(self, edit, **consent):
        """The review of an edit that must not be saved."""
        before = self.latest
        try:
            self.save(edit, **consent)
        except Stopped as stopped:
            assert self.latest == before
            return stopped.review
        raise AssertionError("the review let it through")

    @property
    def _numbers(self):
        return range(1, len(self.marks) + 1)


def findings(review):
    return [(step.change.kind, step.change.item, step.finding) for step in review.steps]
