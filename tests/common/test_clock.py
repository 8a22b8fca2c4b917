"""What was leased, throttled or heard from before the clock was corrected holds up nothing after it."""

import pytest
from django.test import Client

from judging.runs.heartbeats import beat, live_workers
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import Pace, import_entries
from labeling.models import Import
from tests.support import build
from tests.support.clients import signed_in, words_of
from transfer.erasure.delete_project import abandoned_projects, delete_project

pytestmark = [pytest.mark.django_db, pytest.mark.parametrize("minutes", [-219, 219])]


def test_the_sign_in_throttle_ends_and_starts_afresh(move_clock, minutes):
    def statuses():
        guess = {"username": "ann", "password": "wrong"}
        return [Client().post("/sign-in/", guess).status_code for _ in range(11)]

    assert statuses() == [200] * 10 + [429]
    move_clock(minutes)
    assert statuses() == [200] * 10 + [429]


def test_a_dead_import_makes_way(move_clock, minutes):
    project = build.make_project()
    Import.objects.create(project=project, kind="cases", file_name="dead.csv")
    move_clock(minutes)

    def never_wait(line):
        assert line

    import_entries(CaseImporter(project, build.jsonl([build.case_row(1)])), pace=Pace(never_wait))

    assert project.cases.count() == 1


def test_a_deletion_is_finished(move_clock, minutes):
    project, _living = build.make_project(), build.make_project("living")
    delete_project(project=project, confirm=project.slug, reason="Done.")
    assert list(abandoned_projects()) == []

    move_clock(minutes)

    assert list(abandoned_projects()) == [project]


def test_a_worker_is_alive_only_if_it_was_heard_from_since(move_clock, minutes):
    operator = build.member(build.make_project(), "operator", "viewer")
    operator.user.is_operator = True
    operator.user.save()
    beat(connections=[])

    move_clock(minutes)

    page = words_of(signed_in(operator).get("/server/"))
    assert (live_workers().count(), "Silent" in page, "from now" in page) == (0, True, False)
    beat(connections=[])
    assert live_workers().count() == 1
