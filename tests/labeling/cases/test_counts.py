"""The tallies equal a count of the cases, whatever writes them."""

import random
import threading

import pytest
from django.core.management import call_command
from django.db import connection, connections, transaction
from django.db.models import Count

from labeling.cases.counts import count_asked, count_by
from labeling.db.tallies import drop_tallies
from labeling.disputes.adjudication import count_disputes_for, disputes_for
from labeling.models import Case
from labeling.voting import queue
from labeling.voting.queue import cases_left_for, count_cases_left_for, next_assignment, skip_assignment
from tests.support import build
from tests.support.build import FAIL, PASS


def assert_exact(project):
    for column in ("status", "split"):
        assert count_by(project, column) == dict(project.cases.values_list(column).annotate(Count("pk")))
    for status in Case.UNSETTLED:
        assert count_asked(project, status) == project.asked_cases.filter(status=status).count()


def test_they_follow_any_statement(db):
    draw, projects = random.Random(0), [build.make_project(slug, cases=20) for slug in ("one", "two")]
    hidden = projects[0].imports.create(kind="cases")
    changes = [{"status": "open"}, {"status": "disputed"}, {"split": "dev"}, {"split": ""}, {"step": 1}]
    changes += [{"is_withdrawn": True}, {"is_withdrawn": False}]
    keys = list(Case.objects.values_list("pk", flat=True))
    Case.objects.filter(pk__in=keys[:3]).update(imported=hidden)

    for turn in range(30):
        Case._base_manager.filter(pk__in=draw.sample(keys, 9)).update(**draw.choice(changes))
        if turn % 10 == 0:
            Case._base_manager.filter(pk=draw.choice(keys)).delete()
        for project in projects:
            assert_exact(project)


def test_a_migration_counts_afresh(committed_db):
    project = build.make_project(cases=3)
    drop_tallies()
    project.cases.filter(external_id="c1").update(status="disputed")

    call_command("migrate", verbosity=0)

    assert count_by(project, "status") == {"open": 2, "disputed": 1}


@pytest.mark.parametrize("few_begun", [0, queue.FEW_BEGUN])
def test_the_cases_and_disputes_left_to_a_person_are_those_of_their_queues(db, monkeypatch, few_begun):
    monkeypatch.setattr(queue, "FEW_BEGUN", few_begun)
    project = build.make_project(cases=7)
    build.add_votes(project, [{"case": "c1", "annotator": "ann", **PASS}])
    ann = build.voter_as_member(project, "ann", "expert", "adjudicator")
    bob, judge = build.member(project, "bob", "expert"), build.member(project, "adjudicator")
    skip_assignment(assignment=next_assignment(bob), reason="Not my field.")

    for expert in [ann, ann, bob, bob, bob, ann, bob, ann]:
        build.vote_next(expert, PASS if expert == ann else FAIL, "A note.")
        for person in (ann, bob, judge):
            assert count_cases_left_for(person) == cases_left_for(person).count()
            assert count_disputes_for(person) == disputes_for(person).count()
    assert count_disputes_for(judge) > count_disputes_for(ann)


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer at a time")
def test_a_writer_does_not_wait_for_another_that_changed_the_same_counts(committed_db):
    project = build.make_project(cases=3)

    def dispute_the_second():
        project.cases.filter(external_id="c2").update(status="disputed")
        connections.close_all()

    other = threading.Thread(target=dispute_the_second)
    with transaction.atomic():
        project.cases.filter(external_id="c1").update(status="disputed")
        other.start()
        other.join(20)
        assert not other.is_alive()

    assert count_by(project, "status") == {"open": 1, "disputed": 2}
