"""Real commands and a real server, with PgBouncer in transaction mode between them and PostgreSQL."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from tests.deployment.stack import free_ports, postgres_programs
from tests.jurat.visitor import Visitor
from tests.support import build
from tests.support.fake_llm import verdict
from tests.support.install import PATIENCE_SECONDS, Install, wait_for
from tests.support.needs import program

pytestmark = pytest.mark.faults

POOL_SIZE = 3
# More than one fetch of a cursor.
CASES = 2_100
SETTINGS = """
[databases]
* = host=127.0.0.1 port={postgres} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {pooler}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {size}
; So that each transaction gets another connection than the last.
server_round_robin = 1
"""


@contextmanager
def running(command, url, stop, **options):
    def answers():
        assert process.poll() is None
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            wait_for(answers, command[0])
            yield
        finally:
            process.send_signal(stop)


@pytest.fixture(scope="module")
def addresses():
    """PostgreSQL's own, and the pooler's."""
    pgbouncer = program("pgbouncer", "/usr/sbin/pgbouncer")
    postgres, pooler = free_ports(2)
    direct, pooled = (f"postgres://postgres@127.0.0.1:{port}" for port in (postgres, pooler))
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        # Both refuse to run as root.
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        Path(folder, "pool.ini").write_text(SETTINGS.format(postgres=postgres, pooler=pooler, size=POOL_SIZE))
        initdb = [postgres_programs() / "initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        server = [postgres_programs() / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", postgres, "-k", ""]
        with (
            running(
                [*server, "-c", "fsync=off", "-c", "timezone=Asia/Tokyo"], direct, signal.SIGQUIT, **options
            ),
            # It has no handler for SIGQUIT, which a shell's background job ignores.
            running([pgbouncer, "pool.ini"], pooled, signal.SIGKILL, **options),
        ):
            yield direct, pooled


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as session:
        cursor = session.execute(statement)
        return cursor.fetchall() if cursor.description else None


def open_every_connection(url):
    with ExitStack() as held:
        for _ in range(POOL_SIZE):
            held.enter_context(psycopg.connect(url)).execute("SELECT 1")


@pytest.fixture
def machines(addresses, tmp_path, request):
    """Installs that share an empty database and no home, and are more than the pool has connections."""
    direct, pooled = addresses
    database = request.node.name[:40]
    sql(direct, f"CREATE DATABASE {database}")
    open_every_connection(f"{pooled}/{database}")
    with ExitStack() as held:
        installs = [held.enter_context(Install(tmp_path / str(number))) for number in range(POOL_SIZE + 1)]
        for install in installs:
            install.env["DATABASE_URL"] = f"{pooled}/{database}"
        yield installs


def test_starts_at_once_migrate_once_and_leave_no_lock(addresses, machines):
    started = [install.start("connection", "list") for install in machines]

    for one in started:
        assert one.process.wait(PATIENCE_SECONDS) == 0, one.output
    assert sql(addresses[0], "SELECT objid FROM pg_locks WHERE locktype = 'advisory'") == []
    twice = "SELECT app, name FROM django_migrations GROUP BY app, name HAVING count(*) > 1"
    assert sql(machines[0].env["DATABASE_URL"], twice) == []


def test_a_project_is_imported_judged_served_and_moved(machines, fake_llm):
    install = machines[0]
    fake_llm.respond = lambda request: verdict(correct="pass")
    cases = "".join(json.dumps(build.case_row(number)) + "\n" for number in range(CASES))
    votes = "case,annotator,correct\n" + "".join(f"c{number},ann,pass\n" for number in range(CASES))
    judge = "name: judge\nconnection: local\nmodel: any\n"

    install.run(
        "project", "create", "support", "--rubric", install.write("r.yaml", build.RUBRIC), "--votes", 1
    )
    install.run("import", "cases", "support", install.write("cases.jsonl", cases))
    install.run("import", "votes", "support", install.write("votes.csv", votes))
    install.run("split", "support", "--seed", 1, "--test", 0.99)
    install.run("lock", "support")
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", fake_llm.url)
    install.run("judge", "add", "support", install.write("judge.yaml", judge))
    install.run("judge", "run", "support", "judge")
    install.run("project", "export", "support", "--output", "support.zip")
    install.run("project", "import", "support.zip", "--slug", "moved")
    exported = [json.loads(line) for line in install.run("export", "votes", "moved").stdout.splitlines()]
    token = install.run("user", "add", "olga", "--project", "moved", "--role", "owner", "--token").stdout
    owner = Visitor(install.serve(), Authorization=f"Token {token.strip()}")
    # psycopg would prepare a statement on its sixth use.
    searches = [owner.get(f"/api/v1/projects/moved/cases/?q=c{CASES - 1}") for _ in range(7)]

    assert len(exported) == CASES
    assert {len(json.loads(page.text)["results"]) for page in searches} == {1}
    # The database's own time zone is nine hours ahead.
    ages = "SELECT bool_and(now() - created_at BETWEEN '0' AND '1 hour') FROM labeling_event"
    assert sql(install.env["DATABASE_URL"], ages) == [(True,)]
