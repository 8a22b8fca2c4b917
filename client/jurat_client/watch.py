"""Sending a watch its traffic, and asking whether its judge is still fine."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from time import monotonic, sleep
from typing import Any

from jurat_client.api import Api
from jurat_client.errors import ApiError, NoReply
from jurat_client.tables import Table, as_file, lines_of

BATCH_ROWS = 1000
BATCH_BYTES = 5_000_000
PASSING = (429, 502, 503, 504)
LONGEST_PAUSE = 30.0


class Watch:
    def __init__(self, api: Api) -> None:
        self._api = api

    def status(self) -> dict[str, Any]:
        """With `state`, `alarm`, `received`, `judged` and `audited`, among others."""
        return dict(self._api.get())

    def send(self, table: Table, *, wait: float = 300, **options: Any) -> dict[str, Any]:
        """Gives `added`, `unchanged` and `notes`. Rows go in batches, and a file whole.

        While the server is busy or away, a batch is sent again for up to `wait` seconds. After an error,
        the batches before it have been stored, and it is safe to send everything again.
        """
        total: dict[str, Any] = {"added": 0, "unchanged": 0, "notes": []}
        files = [as_file(table, "")] if isinstance(table, str | os.PathLike) else _batches(table)
        for file in files:
            reply = self._send_patiently(file, wait, options)
            total["added"] += reply["added"]
            total["unchanged"] += reply["unchanged"]
            total["notes"] += [note for note in reply["notes"] if note not in total["notes"]]
        return total

    def _send_patiently(self, file: tuple[str, bytes], wait: float, query: dict[str, Any]) -> Any:
        end, pause = monotonic() + wait, 0.5
        while True:
            try:
                return self._api._post_form("cases/", {"file": file}, {}, **query)
            except (ApiError, NoReply) as error:
                if isinstance(error, ApiError):
                    if error.status not in PASSING:
                        raise
                    pause = error.retry_after or pause
                if monotonic() + pause > end:
                    raise
            sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)


def _batches(table: Any) -> Iterator[tuple[str, bytes]]:
    first = 1
    sent: Counter[bytes] = Counter()
    for lines in _in_batches(lines_of(table)):
        content = b"".join(lines)
        # Rows with no id are named after their file's bytes, so two equal batches must be made to differ.
        digest = hashlib.sha256(content).digest()
        yield f"rows-{first}-to-{first + len(lines) - 1}.jsonl", content + b"\n" * sent[digest]
        sent[digest] += 1
        first += len(lines)


def _in_batches(lines: Iterator[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if len(batch) == BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
