"""The steps of the loop that take several calls, or waiting. For the rest, use `get`, `post` and `rows`."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jurat_client.api import Api
from jurat_client.errors import ApiError, JuratError, StillRunning
from jurat_client.reports import Evaluation, Exam, Report, read
from jurat_client.tables import Table, as_file
from jurat_client.watch import Watch

# The YAML itself, its keys, or a file.
Document = str | Mapping[str, Any] | os.PathLike[str]

EXAM_ATTEMPTS = 3
LONGEST_PAUSE = 2.0
# As an import would have replied, had it not gone on in the background.
_STATUSES = {"conflict": 409, "server_error": 500, "disk_full": 507}


class Client(Api):
    """`timeout` is for one call, in seconds. An import is waited for, however long it takes."""

    def __init__(self, url: str, token: str, *, timeout: float = 600) -> None:
        if not url.startswith(("http://", "https://")):
            raise JuratError("The server's address must look like http://127.0.0.1:8000.")
        super().__init__(url.rstrip("/").removesuffix("/api/v1") + "/api/v1/", token.strip(), timeout)

    def project(self, slug: str) -> "Project":
        return Project(f"{self.root}projects/{quote(slug, safe='')}/", self._token, self._timeout)

    def create_project(self, slug: str, rubric: Document, **settings: Any) -> "Project":
        self.post("projects/", {"slug": slug, "rubric": _text_of(rubric), **settings})
        return self.project(slug)


class Project(Api):
    """A judge is NAME for its latest version, or NAME@2. `wait` is the most seconds to wait for a run."""

    def add_cases(self, table: Table, **options: Any) -> dict[str, Any]:
        """The options are those of the call, such as `map={"answer": "Reply"}`."""
        return self._add("cases", table, options)

    def add_votes(self, table: Table, **options: Any) -> dict[str, Any]:
        return self._add("votes", table, options)

    def add_labels(self, table: Table, **options: Any) -> dict[str, Any]:
        return self._add("labels", table, options)

    def add_verdicts(self, judge: str, table: Table, **options: Any) -> dict[str, Any]:
        return self._add("verdicts", table, {"judge": judge, **options})

    def add_judge(self, judge: Document, **consent: Any) -> str:
        """Its name and version, as NAME@1."""
        while "version" not in (added := self.post("judges/", {"file": _text_of(judge), **consent})):
            # A checklist's new items are being judged.
            time.sleep(LONGEST_PAUSE)
        return f"{added['name']}@{added['version']}"

    def run(self, judge: str, *, wait: float | None = None, **options: Any) -> Report:
        """Judges the dev cases that have no verdict yet, and gives the report."""
        if started := self.post("runs/", {"judge": judge, **options}):
            # A function whose source has changed runs as a new version.
            judge = self.wait_for(started["id"], wait=wait)["judge"]
        return self.report(judge)

    def report(self, judge: str) -> Report:
        return read(Report, self.get(f"{self._version_path(judge)}report/"))

    def probes(self, judge: str, **options: Any) -> dict[str, Any]:
        return dict(self.get(f"{self._version_path(judge)}probes/", **options))

    def exam(self, judge: str, *, wait: float | None = None, **options: Any) -> Exam:
        """Scores the judge on the locked test cases. Calls that fail are made again, a few times."""
        sitting = self.post("exams/", {"judge": judge, **options})
        for _attempt in range(EXAM_ATTEMPTS):
            if not sitting["exam"]:
                self.wait_for(sitting["run"], wait=wait)
                sitting = self.post("exams/", {"judge": judge, **options})
        if not sitting["exam"]:
            raise JuratError("Some of the exam's calls keep failing, so it stays open.")
        return read(Exam, self.get(f"exams/{sitting['exam']}/"))

    def freeze(
        self, judge: str, *, output: str | os.PathLike[str] | None = None, **options: Any
    ) -> dict[str, Any]:
        """The manifest. With `output`, it is saved there for `jurat gate`, and any canaries beside it.

        Their file holds the text of dev cases. `canaries=False` goes without them.
        """
        frozen = self.post("manifests/", {"judge": judge, "canaries": True, **options})
        manifest = dict(self.get(f"manifests/{frozen['exam']}/"))
        if output is not None:
            path = Path(output)
            _save(path, manifest)
            if "canaries" in manifest:
                canaries = self.get(f"manifests/{frozen['exam']}/canaries/")
                _save(path.with_name(f"{path.stem}.canaries.json"), canaries)
        return manifest

    def evaluate(
        self,
        judge: str,
        answers: Table,
        *,
        verdicts: Table | None = None,
        wait: float | None = None,
        **options: Any,
    ) -> Evaluation:
        """Judges a batch for a release. It waits for the judge, and not for people."""
        files = {"cases": as_file(answers, "answers")}
        if verdicts is not None:
            files["verdicts"] = as_file(verdicts, "verdicts")
        started = self._post_form("evaluations/", files, {"judge": judge, **options})
        number, run_id = started["number"], started["run"]
        if self._poll(f"evaluations/{number}/state/", run_id, wait)["state"] != "judged" and run_id:
            # The run says why it stopped.
            self.wait_for(run_id, wait=wait)
        return self.evaluation(number)

    def evaluation(self, number: int) -> Evaluation:
        return read(Evaluation, self.get(f"evaluations/{number}/"))

    def watch(self, name: str) -> Watch:
        return Watch(Api(f"{self.root}watches/{quote(name, safe='')}/", self._token, self._timeout))

    def wait_for(self, run_id: int, *, wait: float | None = None) -> dict[str, Any]:
        """The finished run. One that outlasts `wait` goes on without us."""
        run = self._poll(f"runs/{run_id}/", run_id, wait)
        if run["state"] == "stopped":
            raise JuratError(f"Run {run_id} has stopped. {run['message']}".strip())
        return run

    def _poll(self, path: str, run_id: int, wait: float | None) -> dict[str, Any]:
        """Until its state is no longer `running`."""
        started, pause = time.monotonic(), 0.1
        while (found := self.get(path))["state"] == "running":
            if wait is not None and time.monotonic() - started >= wait:
                raise StillRunning(f"Run {run_id} is still going after {wait} seconds.")
            time.sleep(pause)
            pause = min(pause * 1.3, LONGEST_PAUSE)
        return dict(found)

    def _add(self, kind: str, table: Table, query: Mapping[str, Any]) -> dict[str, Any]:
        reply = self._post_form(f"{kind}/", {"file": as_file(table, kind)}, {}, **query)
        if "state" not in reply:
            return dict(reply)
        pause = 0.1
        while reply["state"] == "running":
            time.sleep(pause)
            pause = min(pause * 1.3, LONGEST_PAUSE)
            reply = self.get(f"uploads/{reply['id']}/")
        if error := reply["error"]:
            raise ApiError(_STATUSES.get(error["code"], 400), error)
        return dict(reply["result"])

    def _version_path(self, judge: str) -> str:
        name, _at, number = judge.partition("@")
        if not number:
            number = str(self.get("judges/", judge=name, page_size=1)["results"][0]["version"])
        return f"judges/{quote(name, safe='')}/{quote(number, safe='')}/"


def _save(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _text_of(document: Document) -> str:
    if isinstance(document, Mapping):
        # JSON is YAML too.
        return json.dumps(dict(document), ensure_ascii=False)
    if isinstance(document, str) and ("\n" in document or not document.endswith((".yaml", ".yml", ".json"))):
        return document
    return Path(document).read_text(encoding="utf-8-sig")
