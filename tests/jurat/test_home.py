"""Where the commands keep their data."""

import json
import re
import socket
import stat
import urllib.request

import pytest
from django.core.exceptions import ImproperlyConfigured

from jurat.settings.databases import database_settings
from tests.support.build import RUBRIC
from tests.support.install import PATIENCE_SECONDS, opener


def test_empty_home_sets_itself_up_for_commands_that_meet_it_at_once(install):
    rubric = install.write("rubric.yaml", RUBRIC)
    creating = {slug: install.start("project", "create", slug, "--rubric", rubric) for slug in ("a", "b")}
    server = install.serve()

    for slug, command in creating.items():
        assert (command.process.wait(PATIENCE_SECONDS), command.output) == (0, f"Created project {slug}.\n")
    assert stat.S_IMODE(install.home.stat().st_mode) == 0o700
    assert (install.home / "jurat.sqlite3").exists() == ("DATABASE_URL" not in install.env)

    # A script can take all that `--token` prints as the token.
    done = install.run("user", "add", "expert", "--project", "b", "--role", "Expert", "--token")
    assert re.fullmatch(r"\w{40,}\n", done.stdout)
    assert done.stderr == ""
    headers = {"Authorization": f"Token {done.stdout.strip()}"}
    with opener.open(urllib.request.Request(f"{server.url}/api/v1/projects/b/next/", b"", headers)) as reply:
        assert json.load(reply) == {"assignment": None, "case": None, "criteria": {}, "reserved": 0}


@pytest.mark.parametrize(
    "url",
    [
        "nonsense",
        "mysql://user:hunter2@127.0.0.1/jurat",
        "postgres://user:hunter2@127.0.0.1:port/jurat",
        "postgres://user:hunter2@127.0.0.1",
        "postgres://user:hunter2@[::1/jurat",
        "sqlite://",
        "sqlite:///:memory:",
    ],
)
def test_malformed_database_url_is_refused_without_repeating_its_password(url):
    with pytest.raises(ImproperlyConfigured, match=r"^DATABASE_URL must look like") as refusal:
        database_settings(url, sqlite_file="")

    assert "hunter2" not in str(refusal.value)


def test_database_that_cannot_be_used_gets_a_message_and_exit_2(install):
    def message(url):
        install.env["DATABASE_URL"] = url
        return install.run("lock", "support", status=2).stderr

    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        refused = message(f"postgres://user:hunter2@127.0.0.1:{not_listening.getsockname()[1]}/jurat")
    notes = install.write("notes.txt", "These are notes, and no database. " * 10)

    assert refused.startswith("Cannot open the database jurat: connection failed")
    assert "hunter2" not in refused
    assert message("nonsense").startswith("DATABASE_URL must look like")
    assert message(f"sqlite:///{notes}") == f"Cannot open the database {notes}: file is not a database\n"
