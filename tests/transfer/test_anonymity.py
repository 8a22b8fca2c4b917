from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection

from common.errors import BadFile, Refused
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import VoteImporter
from labeling.models import Participant, Project, Tombstone, User
from labeling.splits.locks import lock_test_split
from reports.exams.sittings import exam_report
from reports.manifests.file import read_manifest
from tests.labeling.disputing import voted
from tests.promises.test_append_only import assert_refused
from tests.support import build
from tests.support.build import PASS
from tests.support.clients import api_client, signed_in
from tests.support.whole_project import whole_project
from transfer.erasure.anonymise import anonymise
from transfer.erasure.delete_project import delete_project

NAME = "support-first"


def whole_database():
    return str([list(model._base_manager.values()) for model in apps.get_models()]).casefold()


def test_the_name_is_left_nowhere_and_the_work_and_hashes_stay(committed_db, fake_llm):
    project, other = whole_project(fake_llm), build.make_project("other", cases=1)
    votes = build.file(f"case,annotator,correct\nc1,{NAME.upper()},pass\n", f"votes_{NAME}.csv")
    import_entries(VoteImporter(other, votes))
    person = project.participants.get(name=NAME)
    User.objects.filter(pk=person.user_id).update(email=f"{NAME}@example.org")
    browser, script, cast = signed_in(person), api_client(person), person.votes.count()

    done = anonymise(NAME.title())

    assert (done.projects, done.mentions) == (["support", "other"], {})
    assert NAME not in whole_database()
    if connection.vendor == "sqlite":
        files = Path(connection.settings_dict["NAME"])
        assert not any(
            NAME.encode() in one.read_bytes().lower() for one in files.parent.glob(f"{files.name}*")
        )
    assert project.votes.filter(voter__name=done.alias).count() == cast == 11
    assert done.alias in exam_report(project.exams.get()).to_json()
    assert lock_test_split(project=project) == project.locks.get()
    manifest = project.manifests.get()
    assert read_manifest(build.file(manifest.text), expected_hash=manifest.digest)
    assert browser.get("/projects/support/").status_code == 302
    assert script.post("/api/v1/projects/support/next/").status_code == 401


def test_typed_text_that_holds_the_name_is_pointed_out(db):
    project = build.make_project(cases=2)
    notes = {"c1": "As Ann said.", "c2": "A channel."}
    build.add_votes(project, [{"case": one, "annotator": "ann", "note": notes[one], **PASS} for one in notes])

    assert anonymise("ann").mentions == {("support", "vote note"): 1}


def test_an_imported_voter_can_be_told_from_a_namesake_elsewhere(db):
    project, other = voted([PASS]), build.make_project("other")
    build.member(other, "ann", "viewer")

    anonymise("ann", only_in=project)

    assert Participant.objects.get(name="ann").project == other
    with pytest.raises(Refused, match="in every project or in none"):
        anonymise("ann", only_in=other)
    with pytest.raises(Refused, match="Nobody is called 'zed'"):
        anonymise("zed")


def test_an_only_owner_must_hand_over_first_and_a_tombstone_keeps_only_their_alias(db):
    project = build.make_project()
    owner = build.member(project, "zoltan", "owner")
    signed_in(owner)
    with pytest.raises(Refused, match="only owner of support"):
        anonymise("zoltan")
    delete_project(project=project, confirm="support", reason="Over.", owner=owner)

    alias = anonymise("zoltan").alias

    stub = Tombstone.objects.get().deleted_by
    assert (stub.username, stub.is_active, stub.auth_token_set.count()) == (alias, False, 0)
    assert "zoltan" not in str(User.objects.values())


def test_a_failed_import_does_not_clear_away_someone_anonymised(db):
    project = build.make_project(cases=1)
    build.member(project, "viewer")
    alias = anonymise("viewer").alias

    with pytest.raises(BadFile):
        build.add_cases(project, [{"id": "c1", "answer": "Other."}])

    assert Project.objects.get().participants.get().name == alias
    assert_refused("UPDATE labeling_import SET kind = 'votes'")
