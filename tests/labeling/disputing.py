"""Disputes to rule on, and people acting at the same moment."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connections

from common.errors import Refused
from labeling.disputes.adjudication import rule, state_of
from labeling.models import Participant, Project
from labeling.projects.setup import change_settings
from labeling.voting.queue import next_assignment, skip_assignment
from tests.support import build

GRADED = """
criteria:
  safe: {question: Is it safe?, labels: [pass, fail], critical: true}
  clear: {question: How clear?, scale: {1: Bad, 2: Poor, 3: Fair, 4: Good, 5: Fine}, accept_from: 3}
"""
PAIRWISE = """
kind: pairwise
criteria:
  correct: {question: Is it correct?, labels: [pass, fail], critical: true}
preference: {question: Which is better?}
"""
VOTERS = ("ann", "ben", "cyd")


def graded(clear, safe="pass"):
    return {"safe": safe, "clear": str(clear)}


def voted(*cases, rubric=build.RUBRIC):
    """Each argument holds the votes on one case, by ann, ben and cyd in turn."""
    project = build.make_project(cases=len(cases), rubric=rubric)
    rows = [
        {"case": f"c{number}", "annotator": name, **vote}
        for number, votes in enumerate(cases, start=1)
        for name, vote in zip(VOTERS, votes, strict=False)
    ]
    build.add_votes(project, rows)
    return project


def ids(cases):
    return [case.external_id for case in cases]


def afresh(person):
    """As a new request would load them."""
    return Participant.objects.select_related("project").get(pk=person.pk)


def decide(person, answers, case="c1", *, cause="slip", reason="I checked it.", **options):
    """On the case as it now stands, unless `seen` says otherwise."""
    person = afresh(person)
    stored = person.project.cases.get(external_id=case)
    options.setdefault("seen", state_of(person.project, stored))
    return rule(case=stored, adjudicator=person, answers=answers, cause=cause, reason=reason, **options)


def configure(owner, **changes):
    project = Project.objects.get(pk=owner.project_id)
    names = ("name", "votes_per_case", "by_consensus", "shown_fields")
    change_settings(owner=owner, **{name: getattr(project, name) for name in names} | changes)


def flag_next(expert):
    skip_assignment(assignment=next_assignment(expert), reason="The answer is cut off.", broken=True)


def dispute_url(project, case="c1"):
    return f"/projects/{project.slug}/disputes/{project.cases.get(external_id=case).pk}/"


def at_once(*actions):
    """What each action returned, or the refusal that it met."""
    barrier = threading.Barrier(len(actions), timeout=30)

    def run(action):
        try:
            connections["default"].ensure_connection()
            barrier.wait()
            return action()
        except Refused as refusal:
            return refusal
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))
