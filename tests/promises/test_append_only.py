"""Nothing is overwritten, even by raw SQL."""

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from judging.runs.split_undo import undo_split
from judging.verdicts.showings import record_shown_cases
from labeling.cases.mending import record_mends, restore_cases, withdraw_cases
from labeling.db.triggers import drop_triggers, install_triggers
from labeling.disputes.discussion import comment
from labeling.models import Case, History, Import, Mend, Tombstone, Vote
from labeling.notes.sorting import rename_tag
from labeling.splits.locks import lock_test_split
from tests.labeling.disputing import configure, decide
from tests.labeling.projects.test_audit_log import release
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.routes import make_scene
from tests.support.splitting import split_cases
from tests.support.whole_project import whole_project

HISTORY = [model for model in apps.get_models() if issubclass(model, History)]


def full_project(slug):
    project = build.make_project(slug, cases=2)
    first, second = (build.member(project, name, "expert") for name in ("first", "second"))
    for _case in range(2):
        build.vote_next(first, PASS)
        build.vote_next(second, FAIL, tags="curt")
    adjudicator = build.member(project, "adjudicator", "adjudicator", "owner")
    configure(adjudicator, by_consensus=True)
    for case in project.cases:
        comment(case=case, author=adjudicator, text="A hard one.")
        decide(first, PASS, case.external_id)
        decide(adjudicator, PASS, case.external_id)
    rename_tag(owner=adjudicator, old="curt", new="rude")
    for mend in (withdraw_cases, restore_cases):
        mend(project=project, case_ids=[project.every_case.earliest("pk").pk], reason="A slip.")
    split_cases(project=project, test=0.5, seed=2)
    undo_split(project=project, reason="A slip.")
    build.add_verdicts(project, [{"case": "c1", **PASS}])
    split_cases(project=project, test=0.5, seed=1)
    lock_test_split(project=project)
    return project


def execute(statement):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)


def assert_refused(statement):
    with pytest.raises(IntegrityError, match="append-only"):
        execute(statement)


def test_the_promised_tables_are_history():
    promised = {"Vote", "Ruling", "RubricVersion", "JudgeVersion", "Verdict", "Split", "Lock", "Event"}
    promised |= {"Exam", "Reading", "Manifest", "TagRename", "Mend", "SplitUndo"}
    promised |= {"Review", "ReleaseDecision", "Cancellation"}
    also = {"Evaluation", "Conclusion", "AuditCase", "PolicyVersion"}
    also |= {"Proposal", "Remark", "Sighting", "Exchange", "Sitting", "Opening", "Showing"}
    also |= {"Canary", "CanaryCheck", "CanaryResult", "WatchStart", "WatchAudit", "Alarm"}
    assert {model.__name__ for model in HISTORY} == promised | also


def shown_scene(llm):
    project = make_scene(llm).project
    record_shown_cases(project, [project.cases.first().pk])


SCENES = {
    "labels": lambda llm: full_project("support"),
    "judges": shown_scene,
    "releases": lambda llm: release(),
    "watches": whole_project,
}


def scene_of(model):
    if model.__name__ in ("CanaryCheck", "CanaryResult", "WatchStart", "WatchAudit", "Alarm"):
        return "watches"
    return {"labeling": "labels", "releases": "releases"}.get(model._meta.app_label, "judges")


@pytest.mark.parametrize("scene", SCENES)
def test_raw_sql_cannot_change_or_remove_history(db, fake_llm, scene):
    SCENES[scene](fake_llm)

    for model in HISTORY:
        if scene_of(model) == scene:
            assert_guarded(model)


def assert_guarded(model):
    table = model._meta.db_table
    before = list(model._base_manager.order_by("pk").values())
    assert before, table

    assert_refused(f"UPDATE {table} SET created_at = created_at")
    assert_refused(f"DELETE FROM {table}")
    if connection.vendor == "sqlite":
        assert_refused(f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}")
    else:
        assert_refused(f"SET CONSTRAINTS ALL IMMEDIATE; TRUNCATE {table} CASCADE")
    assert list(model._base_manager.order_by("pk").values()) == before


def test_a_tombstone_lets_only_its_own_projects_history_go(db):
    doomed, kept = full_project("doomed"), full_project("kept")
    Tombstone.objects.create(project_id=doomed.pk, slug=doomed.slug, reason="No longer needed.")

    assert_refused(f"UPDATE labeling_vote SET note = 'x' WHERE project_id = {doomed.pk}")
    assert_refused(f"DELETE FROM labeling_vote WHERE project_id = {kept.pk}")
    assert_refused("DELETE FROM labeling_tombstone")
    execute(f"DELETE FROM labeling_vote WHERE project_id = {doomed.pk}")

    assert set(Vote.objects.values_list("project", flat=True)) == {kept.pk}


def test_an_erasure_under_way_lets_only_text_change(db):
    project = full_project("support")
    record_mends(project, [project.cases.first().pk], Mend.Kind.ERASURE, "Private.", None)

    assert_refused("UPDATE labeling_vote SET answers = '{}'")
    assert_refused("DELETE FROM labeling_vote")
    execute("UPDATE labeling_vote SET note = 'x'")
    assert set(Vote.objects.values_list("note", flat=True)) == {"x"}


def test_a_published_import_cannot_be_hidden_again(db):
    project = build.make_project(cases=1)
    build.add_votes(project, [{"case": "c1", "annotator": "first", **PASS}])

    assert_refused(f"UPDATE {Import._meta.db_table} SET published = FALSE")
    assert_refused("DELETE FROM labeling_vote")


def test_a_settled_case_must_have_a_label(db):
    build.make_project(cases=1)
    with pytest.raises(IntegrityError), transaction.atomic():
        Case.objects.update(status=Case.Status.SETTLED)


@pytest.mark.parametrize("restore", [install_triggers, lambda: call_command("migrate", verbosity=0)])
def test_dropped_triggers_come_back(committed_db, restore):
    build.make_project()
    drop_triggers()
    execute("UPDATE labeling_event SET created_at = created_at")

    restore()

    assert_refused("UPDATE labeling_event SET created_at = created_at")


def test_the_audit_log_has_every_step_and_no_vote_or_name(db):
    project = full_project("support")

    events = list(project.events.order_by("pk"))

    assert {event.action for event in events} == {
        "project.created",
        "roles.changed",
        "settings.changed",
        "comment.added",
        "ruling.proposed",
        "cases.imported",
        "vote.cast",
        "dispute.ruled",
        "judge.added",
        "verdicts.imported",
        "cases.split",
        "split.locked",
        "split.undone",
        "tag.renamed",
        "cases.withdrawn",
        "cases.restored",
    }
    details = str([event.detail for event in events])
    assert not any(word in details for word in ("pass", "fail", "first", "second"))
