"""A real `jurat serve` on loopback with a home of its own, and its people's connections."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.meter import Usage, metered
from benchmarks.scene import SLUG
from tests.support.install import Install

ROOT = Path(__file__).parent.parent
PAGES, API = f"/projects/{SLUG}", f"/api/v1/projects/{SLUG}"
PATIENCE_SECONDS = 600
SEED, WORDS = 0, "the model answer refund policy order because customer should"
CSRF = "benchmark".ljust(32, "0")


class Site:
    def __init__(self, install: Install, release: Path | None = None) -> None:
        """`release` is another commit's code, with its own environment. Its own `scene` arranges it."""
        self.install, self.root = install, release or ROOT
        self.python = str(release / ".venv/bin/python") if release else sys.executable
        install.command[0] = self.python
        self.keys: dict[str, dict[str, str]] = {}

    def start(self, *options: object) -> float:
        """The seconds until its first page has been sent."""
        began = time.perf_counter()
        self.server = self.install.serve("serve", *options)
        self.pid: int = self.server.process.pid
        with self._connect() as client:
            client.get("/sign-in/").raise_for_status()
        return time.perf_counter() - began

    def arrange(self, step: str, *numbers: int) -> Any:
        """Runs that function of `benchmarks.scene`."""
        command = [self.python, "-m", "benchmarks.scene", step, *map(str, numbers)]
        done = subprocess.run(
            command, env=self.install.env, cwd=self.root, stdout=subprocess.PIPE, check=True
        )
        return json.loads(done.stdout)

    def invite(self, experts: int) -> None:
        self.keys = self.arrange("team", experts)

    def copy_from(self, other: "Site") -> None:
        self.install.copy_from(other.install)
        self.keys = other.keys

    def post(self, path: str, body: Any = None, **options: Any) -> Any:
        return self.send(path, body, **options).json()

    def send(self, path: str, body: Any = None, **options: Any) -> httpx2.Response:
        """As the owner, to the project's API. A refusal says why."""
        with self.script("owner") as client:
            reply = client.post(path if path.startswith("/") else f"{API}/{path}", json=body, **options)
        if not reply.is_success:
            raise RuntimeError(f"{path}: {reply.status_code} {reply.text[:500]}")
        return reply

    def send_table(self, path: str, rows: Iterable[object]) -> Any:
        return self.post(path, content=json_lines(rows), headers={"Content-Type": "application/jsonl"})

    def script(self, name: str) -> httpx2.Client:
        return self._connect(headers={"Authorization": f"Token {self.keys[name]['token']}"})

    def browser(self, name: str) -> httpx2.Client:
        cookies = {"jurat_session": self.keys[name]["session"], "jurat_csrf": CSRF}
        return self._connect(cookies=cookies, headers={"X-CSRFToken": CSRF})

    def upload(self, size: int, suffix: str = "csv") -> Usage:
        """As on the Import page: send the file, see its preview, press Import, and wait until it is in."""
        path = self.install.folder / f"cases.{suffix}"
        _write_cases(path, size)
        with self.browser("owner") as client, path.open("rb") as file, metered(self.pid) as usage:
            page = client.post(f"{PAGES}/import/", data={"kind": "cases"}, files={"file": file})
            address = page.headers["Location"]
            client.get(address).raise_for_status()
            client.post(address, data={"step": "import", "use-0": "id", "use-1": "answer"})
            while "<progress" in (shown := client.get(address).raise_for_status().text):
                time.sleep(0.2)
        path.unlink()
        if "The file is imported" not in shown or f"{size:,}" not in shown:
            sys.exit(f"The import failed:\n{shown}")
        return usage

    def _connect(self, **options: Any) -> httpx2.Client:
        """A new connection for every request, as the peer is measured."""
        return httpx2.Client(
            base_url=self.server.url,
            limits=httpx2.Limits(max_keepalive_connections=0),
            timeout=PATIENCE_SECONDS,
            trust_env=False,
            **options,
        )


@contextmanager
def new_site(release: Path | None = None) -> Iterator[Site]:
    """On SQLite, or on the PostgreSQL that TEST_DATABASE_URL names."""
    with tempfile.TemporaryDirectory(prefix="jurat-benchmark-") as folder, Install(Path(folder)) as install:
        # With the first of these, every start would compile Django afresh.
        for name in ("PYTHONDONTWRITEBYTECODE", "REDIS_URL"):
            install.env.pop(name, None)
        yield Site(install, release)


def require_database(*, postgres: bool) -> None:
    if bool(os.environ.get("TEST_DATABASE_URL")) != postgres:
        sys.exit("Set TEST_DATABASE_URL to a PostgreSQL." if postgres else "Unset TEST_DATABASE_URL.")


def json_lines(rows: Iterable[object]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def plain_cases(size: int) -> Iterator[dict[str, str]]:
    """The same for Jurat and for Label Studio."""
    draw, words = random.Random(SEED), WORDS.split()
    for number in range(size):
        yield {"id": f"item-{number}", "answer": " ".join(draw.choices(words, k=260))[:1500]}


def _write_cases(path: Path, size: int) -> None:
    with path.open("w") as file:
        if is_csv := path.suffix == ".csv":
            file.write("id,answer\n")
        for case in plain_cases(size):
            file.write((",".join(case.values()) if is_csv else json.dumps(case)) + "\n")
