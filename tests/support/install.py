"""The real `jurat` command, with a home and a database of its own."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

POSTGRES_URL = os.environ.get("TEST_DATABASE_URL", "")
PATIENCE_SECONDS = 120
SETTING_UP = [("project", "create"), ("connection", "add")]

# No proxy from the environment: requests stay on loopback.
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


@contextmanager
def _default_signals():
    """A child inherits the signals that `nohup` or `&` made this process ignore, but not its handlers."""
    ignored = [
        number for number in (signal.SIGINT, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_IGN
    ]
    for number in ignored:
        signal.signal(number, lambda *_frame: None)
    try:
        yield
    finally:
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)


@dataclass
class Started:
    process: subprocess.Popen
    log: Path
    url: str = ""

    @property
    def output(self):
        return self.log.read_text()

    def signal_all(self, number):
        """As a terminal does on Ctrl+C: to the command and to the processes that it started."""
        os.killpg(self.process.pid, number)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)


class Install:
    """`migrated` gives an install with a database and nothing in it, to be copied in place of migrating."""

    def __init__(self, folder, migrated=None):
        self.folder = folder
        self.home = folder / "home"
        self.temporary = folder / "tmp"
        self.command = [sys.executable, "-m", "jurat"]
        inherited = ("DATABASE_URL", "DJANGO_", "JURAT_", "OPENAI_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(inherited)}
        self.env["JURAT_HOME"] = str(self.home)
        self.env["TMPDIR"] = str(self.temporary)
        self._database = f"jurat_test_{uuid.uuid4().hex}"
        self._started = []
        self._migrated = migrated

    def __enter__(self):
        self.temporary.mkdir(parents=True, exist_ok=True)
        if POSTGRES_URL:
            self._on_postgres(f"CREATE DATABASE {self._database}")
            self.env["DATABASE_URL"] = urlsplit(POSTGRES_URL)._replace(path=f"/{self._database}").geturl()
        self._at_first = self._set_up()
        return self

    def __exit__(self, *exception):
        for started in self._started:
            started.stop()
        if POSTGRES_URL:
            self._on_postgres(f"DROP DATABASE {self._database} WITH (FORCE)")

    def copy_from(self, other):
        """Its data, which is quicker than migrating an empty database. No process may have it open."""
        shutil.copytree(other.home, self.home)
        if POSTGRES_URL:
            self._on_postgres(f"DROP DATABASE {self._database}")
            self._on_postgres(f"CREATE DATABASE {self._database} TEMPLATE {other._database}")

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name

    def run(self, *arguments, status=0):
        if arguments[:2] in SETTING_UP:
            self._spare_migrating()
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )
        assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def start(self, *arguments):
        self._migrated = None
        log = self.folder / f"process-{len(self._started)}.log"
        with log.open("w") as output, _default_signals():
            process = subprocess.Popen(
                [*self.command, *map(str, arguments)],
                env=self.env,
                cwd=self.folder,
                stdout=output,
                stderr=output,
                process_group=0,
                stdin=subprocess.DEVNULL,
            )
        self._started.append(Started(process, log))
        return self._started[-1]

    def serve(self, command="serve", *options):
        if command == "serve":
            self._spare_migrating()
        server = self.start(command, "--port", 0, *options)

        def answering():
            assert server.process.poll() is None, server.output
            if found := re.search(r"http://127\.0\.0\.1:\d+", server.output):
                server.url = found[0]
                try:
                    with opener.open(f"{server.url}/healthz", timeout=PATIENCE_SECONDS):
                        return True
                except OSError:
                    pass
            return False

        wait_for(answering, "the server")
        return server

    def _spare_migrating(self):
        """Migrating takes as long as five commands. A test with a home of its own making still does it."""
        if self._migrated and not self.home.exists() and self._set_up() == self._at_first:
            self.copy_from(self._migrated())

    def _set_up(self):
        return self.command[0], self.env.get("JURAT_HOME"), self.env.get("DATABASE_URL")

    @staticmethod
    def _on_postgres(statement):
        with psycopg.connect(POSTGRES_URL, autocommit=True) as connection:
            connection.execute(statement)
