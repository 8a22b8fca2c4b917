"""An owner deletes a whole project, on purpose and on the record."""

from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.utils import timezone

from common.errors import Conflict, Refused
from judging.models import Run, Upload
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from labeling.db.triggers import drop_triggers, install_triggers
from labeling.models import Event, Project, Tombstone
from tests.judging.driving import connected_judge
from tests.promises.test_append_only import assert_refused
from tests.support import build
from tests.support.clients import signed_in, words_of
from tests.support.whole_project import whole_project
from transfer import tasks
from transfer.erasure import delete_project as deletion
from transfer.erasure.delete_project import delete_project, remove_rows
from transfer.project_rows import project_models, rows_of

PAGE = "/projects/support/delete/"


def counts(project):
    return {model.__name__: rows_of(model, project.pk).count() for model in project_models()}


def delete(project):
    delete_project(project=project, confirm=project.slug, reason="It is over.")


def test_every_row_and_file_of_it_goes_and_nothing_else(
    committed_db, fake_llm, monkeypatch, settings, tmp_path
):
    settings.MEDIA_ROOT = tmp_path
    monkeypatch.setattr(deletion, "BATCH_SIZE", 7)
    project, kept = whole_project(fake_llm), build.make_project("kept", cases=2)
    owner = project.participants.get(is_owner=True)
    build.member(kept, owner.name, "owner")
    Upload.objects.create(project=project, owner=owner, kind="cases", file=ContentFile(b"answer\n", "a.csv"))
    owner.voter_links.create(voter=project.participants.create(name="Olga"))
    project.chores.create(job="labeling.labels.refresh_status.settle", arguments={}, batch=[])
    before = counts(kept)
    assert all(counts(project).values())
    assert list(tmp_path.iterdir())

    delete(project)
    remove_rows(project.pk)

    assert {model.__name__: model._base_manager.count() for model in project_models()} == before
    assert not list(tmp_path.iterdir())
    assert_refused("DELETE FROM labeling_event")


def test_the_page_needs_the_slug_and_a_reason_and_leaves_a_record(db, fake_llm):
    version = connected_judge(fake_llm)
    project, run = version.project, start_run(Plan(version))
    owner, expert = build.member(project, "owner"), build.member(project, "expert")
    client = signed_in(owner)

    for form in ({"confirm": "other", "reason": "Over."}, {"confirm": "support", "reason": " "}):
        assert client.post(PAGE, form).status_code == 422
    assert not Tombstone.objects.exists()
    done = client.post(PAGE, {"confirm": "support", "reason": "It is over."}, follow=True)

    assert "support has been deleted" in words_of(done)
    record = Tombstone.objects.values_list("project_id", "slug", "reason", "deleted_by").get()
    assert record == (project.pk, "support", "It is over.", owner.user.pk)
    # All of this holds before any row has gone.
    assert signed_in(expert).get("/projects/support/label/").status_code == 404
    assert Run.objects.get(pk=run.pk).state == "stopped"
    with pytest.raises(Conflict, match="deleted"):
        build.add_cases(project, [build.case_row(9)])
    assert build.make_project("support").pk != project.pk


def test_someone_who_is_no_longer_an_owner_cannot(db):
    project = build.make_project()
    owner = build.member(project, "owner")
    project.participants.update(is_owner=False)

    with pytest.raises(Refused, match="owner role"):
        delete_project(project=project, confirm="support", reason="Over.", owner=owner)


def test_a_sweep_finishes_what_a_killed_process_left_and_spares_the_living(db, monkeypatch):
    monkeypatch.setattr(tasks, "wake", lambda task, key: task(key))
    project, living = build.make_project(cases=1), build.make_project("living", cases=1)
    delete(project)

    tasks.sweep_abandoned_projects()
    assert counts(project)["Case"] == 1
    Project.with_hidden.filter(pk=project.pk).update(hidden_at=timezone.now() - deletion.SILENCE)
    tasks.sweep_abandoned_projects()
    remove_rows(living.pk)

    assert (list(Project.with_hidden.all()), counts(living)["Case"]) == ([living], 1)


def test_a_row_that_arrives_late_goes_too(committed_db, monkeypatch):
    project = build.make_project(cases=1)
    remove_batch, late = deletion._remove_batch, [Event(project=project, action="run.stopped")]

    def write_behind(model, project_id):
        if model is Project and late:
            late.pop().save()
        return remove_batch(model, project_id)

    monkeypatch.setattr(deletion, "_remove_batch", write_behind)
    delete(project)
    remove_rows(project.pk)

    assert (late, Project.with_hidden.count()) == ([], 0)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite rebuilds its tables.")
def test_after_a_migration_no_new_project_inherits_a_tombstone(committed_db):
    project = build.make_project()
    delete(project)
    remove_rows(project.pk)
    drop_triggers()
    with connection.schema_editor() as editor:
        editor._remake_table(Project)
    install_triggers()

    assert build.make_project().pk > project.pk
    assert_refused("DELETE FROM labeling_event")


def test_no_file_of_sqlite_still_holds_a_deleted_projects_text(committed_db):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL reuses the space in its own time")
    project = build.make_project()
    build.add_cases(project, [{"id": "c1", "answer": "A zebra's secret."}])
    database = Path(connection.settings_dict["NAME"])

    def is_on_disk():
        return any(b"zebra's secret" in one.read_bytes() for one in database.parent.glob(f"{database.name}*"))

    assert is_on_disk()
    delete_project(project=project, confirm="support", reason="The contract has ended.")
    remove_rows(project.pk)

    assert not is_on_disk()
