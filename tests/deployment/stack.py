"""docker-compose.yml, run as plain processes on loopback.

Commands, variables and health checks are what Compose makes of the file. Only host names, ports and the
volume's path are replaced, since there are no containers to keep them apart.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psycopg

from tests.support.install import PATIENCE_SECONDS, Started, wait_for
from tests.support.needs import ROOT, program

WATCH = Path(__file__).parent / "watch"
DATABASE_PASSWORD = "a p@ss/word:with#marks"
# Each worker gets a key of its own, so that the endpoint can tell who calls.
KEYS = ["sk-first-worker-0123456789", "sk-second-worker-0123456789"]


def compose_config(folder, variables):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in variables.items()))
    return subprocess.run(
        [program("docker-compose"), "config", "--format", "json"],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        capture_output=True,
        text=True,
    )


def free_ports(count):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def postgres_programs():
    """Debian keeps them off PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return Path(found[-1] if found else program("initdb")).parent


class Stack:
    def __init__(self, folder):
        self.folder = folder
        self.ports = dict(zip(("web", "postgres", "redis"), free_ports(3), strict=True))
        self.url = f"http://127.0.0.1:{self.ports['web']}"
        variables = {"POSTGRES_PASSWORD": DATABASE_PASSWORD, "JURAT_URL": self.url, "JUDGE_KEY": KEYS[0]}
        done = compose_config(folder, variables)
        assert done.returncode == 0, done.stderr
        self.services = json.loads(done.stdout)["services"]
        self.contacts = folder / "contacts"
        self.path = os.pathsep.join(
            map(str, [Path(sys.executable).parent, postgres_programs(), Path(program("redis-server")).parent])
        )
        self.started = []
        self.database_folder = Path(tempfile.mkdtemp(prefix="jurat-stack-"))

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            self._make_database()
            self.start_redis()
            # All at once, on an empty database.
            self.web = self.start("web")
            replicas = self.services["worker"]["deploy"]["replicas"]
            self.workers = [self.start("worker", JUDGE_KEY=KEYS[number]) for number in range(replicas)]
            self.wait_until_healthy("web", self.web)
            wait_for(lambda: len(self.live_workers()) == replicas, "the workers")
            undo.pop_all()
        return self

    def __exit__(self, *exception):
        for started in reversed(self.started):
            if started.process.poll() is None:
                is_database = started is getattr(self, "postgres", None)
                self.kill(started, signal.SIGQUIT if is_database else signal.SIGKILL)
        shutil.rmtree(self.database_folder, ignore_errors=True)

    def local(self, text):
        if text in (exact := {"0.0.0.0": "127.0.0.1", "/data": str(self.folder / "data")}):
            return exact[text]
        for service, port in (("web", "8000"), ("postgres", "5432"), ("redis", "6379")):
            if text == port:
                return str(self.ports[service])
            for host in (service, "127.0.0.1"):
                text = text.replace(f"{host}:{port}/", f"127.0.0.1:{self.ports[service]}/")
        return text

    def env(self, service, **changes):
        given = {
            name: self.local(value) for name, value in self.services[service].get("environment", {}).items()
        }
        watch = {"PYTHONPATH": str(WATCH), "CONTACTS_FILE": str(self.contacts)}
        return {"PATH": f"{self.path}:/usr/bin:/bin", "LANG": "C.UTF-8"} | watch | given | changes

    def start(self, service, *more, command=None, options=None, **variables):
        words = [*(command or map(self.local, self.services[service]["command"])), *more]
        log = self.folder / f"{service}-{len(self.started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, words)),
                env=self.env(service, **variables),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
                **{"cwd": self.folder} | (options or {}),
            )
        self.started.append(Started(process, log, self.url))
        return self.started[-1]

    def jurat(self, *arguments, **variables):
        """As `docker compose exec web jurat …`, without waiting."""
        return self.start("web", command=["jurat", *arguments], **variables)

    def kill(self, started, number=signal.SIGKILL):
        started.signal_all(number)
        started.process.wait(PATIENCE_SECONDS)

    def is_healthy(self, service):
        kind, *words = self.services[service]["healthcheck"]["test"]
        assert kind == "CMD"
        done = subprocess.run(list(map(self.local, words)), env=self.env(service), capture_output=True)
        return done.returncode == 0

    def wait_until_healthy(self, service, started):
        def is_up():
            assert started.process.poll() is None, started.output
            # Cheaper than the check itself.
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.ports[service])):
                return self.is_healthy(service)

        wait_for(is_up, service)

    def start_web(self):
        self.web = self.start("web")
        self.wait_until_healthy("web", self.web)

    def start_worker(self, number):
        self.workers[number] = self.start("worker", JUDGE_KEY=KEYS[number])
        wait_for(lambda: self.workers[number].process.pid in self.live_workers(), "the worker")

    def start_redis(self):
        self.redis = self.start("redis", "--bind", "127.0.0.1")
        self.wait_until_healthy("redis", self.redis)

    def start_postgres(self):
        where = ["-D", "data", "-h", "127.0.0.1", "-p", self.ports["postgres"], "-k", ""]
        self.postgres = self.start("postgres", *where, options=self._as_database_user)
        self.wait_until_healthy("postgres", self.postgres)

    def sql(self, statement, *parameters, database=None):
        url, options = self.env("web")["DATABASE_URL"], {"dbname": database} if database else {}
        with closing(psycopg.connect(url, password=DATABASE_PASSWORD, autocommit=True, **options)) as session:
            cursor = session.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def live_workers(self):
        """Their process ids."""
        names = self.sql("SELECT name FROM labeling_worker WHERE seen_at > now() - interval '15 seconds'")
        return {int(name.split("/")[1]) for (name,) in names}

    def _make_database(self):
        """What PostgreSQL's image does with its variables."""
        self._as_database_user = {"cwd": self.database_folder}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            shutil.chown(self.database_folder, "nobody")
            self._as_database_user["user"] = "nobody"
        given = self.env("postgres")
        (self.database_folder / "password").write_text(given["POSTGRES_PASSWORD"])
        account = ["--username", given["POSTGRES_USER"], "--pwfile", "password", "--auth", "scram-sha-256"]
        subprocess.run(
            ["initdb", "--pgdata", "data", "--encoding", "UTF8", "--no-sync", *account],
            env=given,
            check=True,
            capture_output=True,
            **self._as_database_user,
        )
        self.start_postgres()
        self.sql(f"CREATE DATABASE {given['POSTGRES_DB']}", database="postgres")
