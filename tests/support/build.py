"""Small projects, made through the same workflows as real ones."""

import json
from unittest.mock import patch

from accounts.users import add_member
from common.files.source_file import TextFile
from judging.judges.versions import add_judge, find_version
from judging.verdicts.imports import import_verdicts
from labeling.cases import search_index
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.models import Role
from labeling.projects.setup import create_project
from labeling.projects.voter_links import find_voter, link_voter
from labeling.voting.queue import next_assignment, submit_vote

RUBRIC = """
criteria:
  correct:
    question: Is the answer correct?
    labels: [pass, fail]
"""
PASS = {"correct": "pass"}
FAIL = {"correct": "fail"}


def file(text, name="file"):
    return TextFile(name, text.encode() if isinstance(text, str) else text)


def jsonl(rows):
    return file("".join(json.dumps(row) + "\n" for row in rows), "rows.jsonl")


def make_project(slug="support", *, rubric=RUBRIC, cases=0, **options):
    """Its cases are c1, c2 and so on, each in a group of its own."""
    project = create_project(slug=slug, rubric=file(rubric), **options)
    if cases:
        add_cases(project, [case_row(number) for number in range(1, cases + 1)])
    return project


def case_row(number, **columns):
    return {"id": f"c{number}", "input": f"Question {number}?", "answer": f"Answer {number}."} | columns


def add_cases(project, rows):
    return import_entries(CaseImporter(project, jsonl(rows)))


def add_votes(project, rows):
    return import_entries(VoteImporter(project, jsonl(rows)))


def add_labels(project, rows):
    return import_entries(LabelImporter(project, jsonl(rows)))


def add_verdicts(project, rows, judge="judge"):
    import_verdicts(project=project, file=jsonl(rows), judge=judge)
    return find_version(project, judge)


def make_judge(project, text):
    return add_judge(project=project, file=file(text))[0]


def member(project, name, *roles):
    """With no roles given, the name is the role."""
    user = add_member(project=project, name=name, roles=[Role(role) for role in roles or [name]])
    return project.participants.get(user=user)


def vote_next(expert, answers, note="", tags=""):
    return submit_vote(assignment=next_assignment(expert), answers=answers, note=note, tags=tags)[0]


def voter_as_member(project, name, *roles):
    """The member who is the imported voter of this name."""
    voter, person = find_voter(project, name), member(project, name, *roles)
    link_voter(voter=voter, person=person, owner=None)
    return person


def index_cases(project, block=1000):
    """Every one, in blocks of so many."""
    with patch.multiple(search_index, SMALLEST_BLOCK=1, LARGEST_BLOCK=block):
        while search_index.index_next_block(project):
            pass
