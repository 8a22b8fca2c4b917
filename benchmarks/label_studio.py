"""A Label Studio as it comes, on loopback and with its call-outs off, driven through its API."""

import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2

from benchmarks.meter import Usage, metered
from benchmarks.site import PATIENCE_SECONDS, plain_cases

# Label Studio prefers a setting with this prefix to any other.
NO_CALL_OUTS = {
    "LABEL_STUDIO_COLLECT_ANALYTICS": "false",
    "LABEL_STUDIO_LATEST_VERSION_CHECK": "false",
    "LABEL_STUDIO_SENTRY_DSN": "",
    "LABEL_STUDIO_FRONTEND_SENTRY_DSN": "",
    "LABEL_STUDIO_FEATURE_FLAGS_OFFLINE": "true",
}
FORM = """<View>
  <Text name="answer" value="$answer"/>
  <Choices name="verdict" toName="answer"><Choice value="pass"/><Choice value="fail"/></Choices>
</View>"""
VOTE = [{"from_name": "verdict", "to_name": "answer", "type": "choices", "value": {"choices": ["pass"]}}]


@dataclass
class Studio:
    url: str
    pid: int
    owner_token: str
    start_seconds: float = 0
    project: str = ""

    def connect(self, token: str = "") -> httpx2.Client:
        """A new connection for every request, as Jurat is measured."""
        return httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Token {token}"} if token else {},
            limits=httpx2.Limits(max_keepalive_connections=0),
            timeout=PATIENCE_SECONDS,
            trust_env=False,
        )

    def version(self) -> str:
        with self.connect(self.owner_token) as client:
            return str(client.get("/api/version/").raise_for_status().json()["release"])

    def import_cases(self, size: int) -> Usage:
        """Into a new project that asks for two votes on each, in one request."""
        body = json.dumps(list(plain_cases(size))).encode()
        with self.connect(self.owner_token) as client:
            settings = {"title": "bench", "label_config": FORM, "maximum_annotations": 2}
            made = client.post("/api/projects/", json=settings).raise_for_status().json()
            self.project = f"/api/projects/{made['id']}"
            with metered(self.pid) as usage:
                reply = client.post(
                    f"{self.project}/import", content=body, headers={"Content-Type": "application/json"}
                )
        if (count := reply.raise_for_status().json()["task_count"]) != size:
            raise SystemExit(f"Label Studio imported {count:,} of {size:,} cases.")
        return usage

    def export_seconds(self, size: int) -> float:
        with self.connect(self.owner_token) as client, metered(self.pid) as usage:
            reply = client.get(
                f"{self.project}/export", params={"exportType": "JSON", "download_all_tasks": "true"}
            )
        if (count := len(reply.raise_for_status().json())) != size:
            raise SystemExit(f"Label Studio exported {count:,} of {size:,} cases.")
        return usage.seconds

    def sign_up(self, name: str) -> str:
        """The new person's token."""
        with self.connect() as client:
            client.get("/user/signup/").raise_for_status()
            form = {"email": f"{name}@example.com", "password": secrets.token_hex()}
            client.post("/user/signup/", data=form | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})
            return str(client.get("/api/current-user/token").raise_for_status().json()["token"])


class Annotator:
    """Two requests a cycle: the vote, and the next task."""

    def __init__(self, studio: Studio, name: str) -> None:
        self.client, self.project = studio.connect(studio.sign_up(name)), studio.project
        self.milliseconds: list[float] = []
        self.errors = 0

    def work(self, *, seconds: float, cycles: int = 10**9) -> None:
        end, task = time.perf_counter() + seconds, None
        while len(self.milliseconds) < cycles and time.perf_counter() < end:
            try:
                if (task := task or self._next_task()) is None:
                    return
                began = time.perf_counter()
                self.client.post(f"/api/tasks/{task}/annotations/", json={"result": VOTE}).raise_for_status()
                # The vote counts even if asking for the next task fails.
                try:
                    task = self._next_task()
                finally:
                    self.milliseconds.append((time.perf_counter() - began) * 1000)
            except httpx2.HTTPError:
                self.errors, task = self.errors + 1, None

    def _next_task(self) -> int | None:
        reply = self.client.get(f"{self.project}/next/")
        return None if reply.status_code == 404 else int(reply.raise_for_status().json()["id"])


@contextmanager
def new_studio(executable: Path) -> Iterator[Studio]:
    """On an empty folder, and so on SQLite."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex(20)
    with tempfile.TemporaryDirectory(prefix="jurat-benchmark-") as folder:
        command = [str(executable.absolute()), "start", "--no-browser", "--data-dir", folder]
        command += ["--internal-host", "127.0.0.1", "--port", str(port), "--enable-legacy-api-token"]
        command += [
            "--username",
            "owner@example.com",
            "--password",
            secrets.token_hex(),
            "--user-token",
            token,
        ]
        # Nothing else is inherited, so that no setting of the shell's gives it a database or a proxy.
        env = NO_CALL_OUTS | {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "LABEL_STUDIO_BASE_DATA_DIR": folder,
        }
        log, began = Path(folder) / "log", time.perf_counter()
        with (
            log.open("w") as output,
            subprocess.Popen(
                command, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            ) as process,
        ):
            try:
                studio = Studio(f"http://127.0.0.1:{port}", process.pid, token)
                while not _shows_a_page(studio):
                    if process.poll() is not None or time.perf_counter() - began > PATIENCE_SECONDS:
                        raise SystemExit(f"Label Studio did not start:\n{log.read_text()}")
                    time.sleep(0.1)
                studio.start_seconds = time.perf_counter() - began
                yield studio
            finally:
                process.terminate()


def _shows_a_page(studio: Studio) -> bool:
    with suppress(httpx2.TransportError), studio.connect() as client:
        return client.get("/user/login/").is_success
    return False
