"""Backups, and what earlier versions stored, through the real commands."""

import gzip
import json
import os
import re
import sqlite3
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import psycopg
import pytest

from common.errors import Refused
from jurat.server import backups
from reports.manifests.frozen_judge import FrozenJudge
from tests.support import build
from tests.support.install import PATIENCE_SECONDS, POSTGRES_URL, Install, opener, wait_for
from tests.support.needs import ROOT, postgres_program
from tests.transfer.archiving import STORED, assert_holds_all_of, tables_in

on_sqlite = pytest.mark.skipif(bool(POSTGRES_URL), reason="These commands are for SQLite.")
each_version = pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)


def stored_database(folder, path):
    path.write_bytes(gzip.decompress((folder / "database.sqlite3.gz").read_bytes()))
    return path


def query(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


@on_sqlite
@each_version
def test_a_database_of_any_earlier_version_is_migrated_and_whole(install, folder):
    install.run("restore", stored_database(folder, install.folder / "old.sqlite3"))

    install.run("verify", folder / "manifest.json", "--project", "support")
    install.run("project", "export", "support", "--output", "now.zip")
    assert_holds_all_of(tables_in(install.folder / "now.zip"), tables_in(folder / "archive.zip"))
    for statement in ("UPDATE labeling_vote SET note = ''", "DELETE FROM labeling_vote"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            query(install.home / "jurat.sqlite3", statement)


@each_version
def test_a_manifest_of_any_earlier_version_still_gives_its_judge(folder):
    judge = FrozenJudge.read(build.file((folder / "manifest.json").read_bytes()))

    [manifest] = tables_in(folder / "archive.zip")["manifests"]
    assert (str(judge), judge.hash) == ("judge@1", manifest["digest"])
    assert list(judge.definition.checklist) == ["fuss", "lie"]


@on_sqlite
def test_a_backup_taken_during_voting_restores_with_every_vote_before_it(install):
    install.run("restore", stored_database(STORED[-1], install.folder / "old.sqlite3"))
    install.run("import", "cases", "support", install.write("new.csv", "answer\n" + "New.\n" * 2000))
    token = install.run("user", "add", "voter", "--project", "support", "--role", "expert", "--token").stdout
    server, acknowledged, enough = install.serve(), [], Event()

    def post(path, body):
        headers = {"Authorization": f"Token {token.strip()}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{server.url}/api/v1/{path}", json.dumps(body).encode(), headers)
        with opener.open(request, timeout=PATIENCE_SECONDS) as reply:
            return json.load(reply)

    def vote():
        while not enough.wait(0.05) and (assignment := post("projects/support/next/", {})["assignment"]):
            acknowledged.append(post(f"assignments/{assignment}/vote/", {"answers": build.PASS}))

    with ThreadPoolExecutor() as pool:
        voting = pool.submit(vote)
        try:
            before = wait_for(lambda: len(acknowledged) or voting.done(), "a vote")
            install.run("backup", "copy.sqlite3")
            refused = install.run("restore", "copy.sqlite3", status=2)
        finally:
            enough.set()
        voting.result()
    server.stop()
    install.run("restore", "copy.sqlite3")

    def votes_in(path):
        mine = "SELECT id FROM labeling_participant WHERE name = 'voter'"
        return len(query(path, f"SELECT id FROM labeling_vote WHERE voter_id IN ({mine})"))

    assert "Stop the server" in refused.stderr
    assert (install.folder / "copy.sqlite3").stat().st_mode & 0o077 == 0
    assert before <= votes_in(install.home / "jurat.sqlite3") < len(acknowledged)
    assert [votes_in(path) for path in install.home.glob("*before-restore*.sqlite3")] == [len(acknowledged)]


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_bytes(b""), "not a whole backup"),
        (lambda path: path.write_text("id,answer\n" * 100), "not a whole backup"),
        (lambda path: path.write_bytes(path.read_bytes()[:200_000]), "not a whole backup"),
        (lambda path: query(path, "DELETE FROM django_migrations WHERE app = 'labeling'"), "not a backup"),
        (
            lambda path: query(path, "UPDATE django_migrations SET name = '9999_x' WHERE id = 1"),
            "later version",
        ),
        (lambda path: Path(f"{path}-wal").write_text("changes"), "database in use"),
    ],
)
def test_what_is_no_whole_backup_is_refused(tmp_path, harm, words):
    harm(backup := stored_database(STORED[-1], tmp_path / "backup"))

    with pytest.raises(Refused, match=words):
        backups.stage(backup, tmp_path / "draft")


def test_a_ruined_database_is_set_aside_and_an_empty_one_is_not_backed_up(tmp_path):
    (database := tmp_path / "jurat.sqlite3").write_text("ruined" * 1000)

    assert backups.set_aside(database).read_text() == "ruined" * 1000
    with pytest.raises(Refused, match="Cannot back up"):
        backups.back_up(database, tmp_path / "draft")
    with pytest.raises(Refused, match="nothing to back up"):
        backups.back_up(tmp_path / "absent", tmp_path / "draft")
    with pytest.raises(Refused, match="the database itself"):
        backups.check_target(tmp_path / "." / "jurat.sqlite3", database)


def test_a_project_is_moved_exported_anonymised_and_deleted_by_command(install):
    arrived = install.run("project", "import", STORED[-1] / "archive.zip", "--person", "support-olga=boss")
    install.run("user", "anonymise", "support-first", "--confirm", "support-first")
    told = install.run("export", "votes", "support", "--output", "votes.CSV").stderr
    install.run("project", "delete", "support", "--confirm", "support", "--reason", "It has moved.")

    assert "no password yet: boss, support-first" in arrived.stdout
    votes = (install.folder / "votes.CSV").read_text()
    assert re.search(r"^c7,anonymous-\w+,pass,On reflection", votes, re.MULTILINE)
    assert "Cases left out until their votes are in: 1." in told
    assert "support, by the operator: It has moved." in install.run("project", "deleted").stdout


@pytest.mark.skipif(not POSTGRES_URL, reason="It needs TEST_DATABASE_URL.")
def test_the_pg_dump_recipe_in_the_docs(install, tmp_path):
    page = (ROOT / "docs" / "operating" / "backups.md").read_text()
    dump, restore = (
        re.search(rf"^    ({name} .*)$", page, re.MULTILINE)[1] for name in ("pg_dump", "pg_restore")
    )
    path = f"{postgres_program('pg_dump').parent}{os.pathsep}{os.environ['PATH']}"

    def run(line, env):
        subprocess.run(["bash", "-c", line], env=env | {"PATH": path}, cwd=tmp_path, check=True, timeout=120)

    install.run("project", "import", STORED[-1] / "archive.zip")
    assert "pg_dump" in install.run("backup", "copy", status=2).stderr
    run(dump, install.env)
    with Install(tmp_path / "new") as new:
        run(restore, new.env)

        with psycopg.connect(new.env["DATABASE_URL"], autocommit=True) as database:
            for statement in ("UPDATE labeling_vote SET note = ''", "DELETE FROM labeling_vote"):
                with pytest.raises(psycopg.IntegrityError, match="append-only"):
                    database.execute(statement)
        new.run("project", "export", "support", "--output", "now.zip")
    expected = tables_in(STORED[-1] / "archive.zip") | {"consultations": []}
    assert_holds_all_of(tables_in(new.folder / "now.zip"), expected)
