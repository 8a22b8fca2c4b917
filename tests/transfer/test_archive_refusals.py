"""An archive is taken whole or not at all, and gives nobody a role by their name alone."""

import random
import shutil
from contextlib import suppress
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
from django.db import connection
from django.utils import timezone

from accounts.users import create_first_account, find_or_create_user, make_setup_token
from common.errors import Refused
from judging.models import Connection
from labeling.models import Project, User
from releases.evaluations.lifecycle import conclude_evaluations
from tests.support import build
from tests.transfer.archiving import STORED, archived, moved, rewrite
from transfer.archive import unpacking
from transfer.archive.container import open_archive
from transfer.archive.people import Accounts
from transfer.archive.unpacking import import_project
from transfer.erasure import delete_project
from transfer.project_rows import project_models


@pytest.fixture
def path(db, tmp_path):
    return shutil.copy(STORED[-1] / "archive.zip", tmp_path / "archive.zip")


def stored_rows():
    return sum(model._base_manager.count() for model in (*project_models(), User, Connection))


def assert_refused(path, words, **options):
    before = stored_rows()
    with pytest.raises(Refused, match=words):
        import_project(path=path, **options)
    assert stored_rows() == before


def repack(path, method=ZIP_DEFLATED, folder="", **replaced):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w", method) as archive:
        for name, data in (members | {f"{name}.jsonl": data for name, data in replaced.items()}).items():
            if data is not None:
                archive.writestr(folder + name, data)


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_text("id,answer\n"), "not a project archive"),
        (lambda path: path.write_bytes(path.read_bytes()[:-500]), "not all of one"),
        (lambda path: ZipFile(path, "w").close(), "not a project archive"),
        (lambda path: repack(path, votes=None), "damaged: it has no 'votes.jsonl'"),
        (lambda path: repack(path, votes=b""), "damaged: 'votes' does not match its hash"),
        (lambda path: repack(path, votes=bytes(30 * 1024**2)), "unpacks to over 300 times its size"),
        (lambda path: repack(path, ZIP_BZIP2), "unusual method"),
    ],
)
def test_a_file_that_is_no_sound_archive_is_refused_before_any_query(
    path, django_assert_num_queries, harm, words
):
    harm(path)

    with django_assert_num_queries(0), pytest.raises(Refused, match=words):
        import_project(path=path)


def test_any_changed_byte_is_refused_or_changes_nothing(path):
    whole, draw = path.read_bytes(), random.Random(1)

    def content():
        with open_archive(path) as archive:
            return {name: list(archive.lines(name)) for name in archive.tables}

    expected = content()
    for place in draw.sample(range(len(whole)), 150):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ draw.randint(1, 255)]) + whole[place + 1 :])
        with suppress(Refused):
            assert content() == expected


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda tables, index: index.update(format_version=2), "later version of Jurat"),
        (lambda tables, index: tables.update(opinions=[]), "later version of Jurat"),
        (lambda tables, index: tables["votes"][0].update(weight=2), "later version of Jurat"),
        (lambda tables, index: index.update(format_version="one"), "archive.json cannot be read"),
        (lambda tables, index: tables["project"][0].update(slug="../x"), "slug is up to 64"),
        (lambda tables, index: tables["votes"][1].update(case=99), "row 2 of votes cannot be read"),
        (lambda tables, index: tables["votes"][0].update(note="\0"), "row 1 of votes cannot be read"),
        (lambda tables, index: tables["cases"][0].update(position="1"), "row 1 of cases cannot be read"),
        (lambda tables, index: tables["cases"].append(tables["cases"][0]), "cases do not fit together"),
        (lambda tables, index: tables["events"][-1].update(detail=[]), "of events cannot be read"),
    ],
)
def test_a_newer_or_senseless_archive_leaves_nothing(path, change, words):
    rewrite(path, change)

    assert_refused(path, words)


def test_one_that_was_unpacked_and_packed_again_in_a_folder_still_opens(path):
    repack(path, folder="support/")

    assert import_project(path=path).project.cases.count() == 8


def test_its_own_archive_is_never_taken_for_a_bomb(db):
    project = build.make_project()
    build.add_cases(project, [{"answer": "a" * 4_900_000}] * 4)

    assert moved(project).project.cases.count() == 4


def test_nothing_meets_a_half_read_project_and_a_killed_import_is_cleared(path, monkeypatch):
    store = unpacking._Unpacking._store

    def store_until_killed(self, table):
        if table.name == "conclusions":
            raise KeyboardInterrupt
        store(self, table)

    with monkeypatch.context() as patch:
        patch.setattr(unpacking._Unpacking, "_store", store_until_killed)
        patch.setattr(unpacking, "remove_rows", lambda project_id: None)
        with pytest.raises(KeyboardInterrupt):
            import_project(path=path)
    conclude_evaluations()
    operator = create_first_account(token=make_setup_token(), name="operator", password="a long phrase")

    half = Project.with_hidden.get()
    assert (half.evaluations.count(), half.conclusions.count(), Project.objects.count()) == (1, 0, 0)
    assert not operator.participations.exists()
    Project.with_hidden.update(hidden_at=timezone.now() - delete_project.SILENCE)
    assert [import_project(path=path).project] == list(Project.with_hidden.all())


def test_each_batch_is_a_transaction_of_its_own(committed_db, monkeypatch):
    project, in_transaction = build.make_project(cases=3), []
    read_rows = unpacking.read_rows

    def watched(*arguments):
        for batch in read_rows(*arguments):
            in_transaction.append(connection.in_atomic_block)
            yield batch

    monkeypatch.setattr(unpacking, "read_rows", watched)

    assert moved(project).project.cases.count() == 3
    assert set(in_transaction) == {False}


def test_people_get_accounts_with_no_password_and_keep_their_roles(path):
    arrival = import_project(path=path)

    people = {
        one.name: (one.user and one.user.username, one.roles) for one in arrival.project.participants.all()
    }
    assert people["support-first"] == ("support-first", ["expert"])
    assert (people["support-former"], people["a"]) == (("support-former", []), (None, []))
    assert [user.has_usable_password() for user in arrival.members] == [False] * 4
    assert_refused(path, "already a project 'support'")


def test_a_namesake_is_not_taken_for_the_same_person_unless_the_operator_says_so(path):
    namesake = find_or_create_user("Support-Olga")

    assert_refused(path, "already has accounts called 'support-olga'")
    assert_refused(path, "Nobody called 'zed'", accounts=Accounts({"zed": "z"}))
    assert_refused(path, "Two people", accounts=Accounts({"support-olga": "Support-Former"}))
    assert_refused(path, "user name is up to", accounts=Accounts({"support-olga": "no spaces"}))
    project = import_project(path=path, accounts=Accounts({"support-olga": "olga2"})).project

    assert project.participants.get(is_owner=True).user.username == "olga2"
    assert build.member(project, namesake.username, "viewer").roles == ["viewer"]


def test_a_project_that_had_no_owner_goes_to_the_operator(db):
    with archived(build.make_project()) as path:
        operator = create_first_account(token=make_setup_token(), name="operator", password="a long phrase")
        project = import_project(path=path, slug="moved").project

    assert project.participants.get(is_owner=True).user == operator
