"""Calling a function in long-lived child processes of the user's own Python. No database."""

import json
import os
import signal
import subprocess
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.text import storable
from judging.llm.providers.base import MAX_REPLY_CHARACTERS, CallFailed, Trouble
from judging.models.connections import OWN_SECRETS
from judging.programs.functions import Function

IDLE_SECONDS = 300
# Loading a model can take longer than the shortest time that an operator would allow a call.
LEAST_LOADING_SECONDS = 120
MAX_CAUSE = 1_000
# These are the server's, and none of a judge's business.
_WITHHELD = (*OWN_SECRETS, "JURAT_", "DJANGO_SETTINGS_MODULE", "CELERY_")

_idle: dict[tuple[Function, str], list["_Child"]] = defaultdict(list)
_choosing = threading.Lock()


def call_function(function: Function, source_hash: str, request: str) -> tuple[Any, float]:
    """What it returns for this JSON, and the seconds that it took."""
    with _choosing:
        idle = _idle[function, source_hash]
        child = idle.pop() if idle else None
    if child is None or not child.is_alive:
        child = _Child(function, source_hash)
    started = time.monotonic()
    try:
        returned, seconds = child.call(request), time.monotonic() - started
        # It may have read a file, or imported one, since it was loaded.
        child.check_source()
        return returned, seconds
    finally:
        if child.is_alive:
            child.idle_since = time.monotonic()
            with _choosing:
                _idle[function, source_hash].append(child)


def end_idle_children(*, after: float = IDLE_SECONDS) -> None:
    with _choosing:
        for children in _idle.values():
            for child in [one for one in children if time.monotonic() - one.idle_since >= after]:
                children.remove(child)
                child.end()


class _Child:
    def __init__(self, function: Function, source_hash: str) -> None:
        """A function that cannot be loaded would fail on every case, so that stops the run."""
        self.idle_since = 0.0
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        self._printed: deque[bytes] = deque(maxlen=1)
        self._function, self._source_hash = function, source_hash
        self._stamps: object = None
        self.check_source()
        try:
            self._process = subprocess.Popen(
                [function.python, str(Path(__file__).with_name("child.py")), function.file, function.name],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=Path(function.file).parent,
                env={name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)},
                # So that Ctrl+C does not reach it, and whatever it starts ends with it.
                start_new_session=True,
            )
        except OSError as error:
            raise CallFailed(Trouble.SETTINGS, _not_loaded(error)) from None
        self._listeners = [
            threading.Thread(target=listen, args=[stream], daemon=True)
            for listen, stream in (
                (self._take_replies, self._process.stdout),
                (self._take_printed, self._process.stderr),
            )
        ]
        for listener in self._listeners:
            listener.start()
        try:
            self._next_reply(max(settings.JURAT_CALL_SECONDS, LEAST_LOADING_SECONDS))
        except CallFailed as failure:
            self.end()
            raise CallFailed(Trouble.SETTINGS, _not_loaded(failure)) from None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def check_source(self) -> None:
        stamps = self._function.stamps()
        if stamps is not None and stamps == self._stamps:
            return
        was_loaded = self._stamps is not None
        try:
            if self._function.source_hash() != self._source_hash:
                raise Refused(_("The function's source has changed, which makes it a new version."))
        except Refused as refusal:
            if was_loaded:
                self.end()
            raise CallFailed(Trouble.SETTINGS, str(refusal)) from None
        self._stamps = stamps

    def call(self, request: str) -> Any:
        assert self._process.stdin
        # If it has died, the lack of a reply says so.
        with suppress(OSError):
            self._process.stdin.write(request.encode() + b"\n")
            self._process.stdin.flush()
        return self._next_reply(settings.JURAT_CALL_SECONDS)

    def end(self) -> None:
        with suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _next_reply(self, seconds: float) -> Any:
        try:
            line = self._replies.get(timeout=seconds)
        except Empty:
            self.end()
            cause = ngettext(
                "It gave no answer in %(count)d second.",
                "It gave no answer in %(count)d seconds.",
                int(seconds),
            )
            raise CallFailed(Trouble.FUNCTION, cause % {"count": seconds}) from None
        if not line.endswith(b"\n"):
            raise CallFailed(Trouble.FUNCTION, self._why_it_ended(line))
        message = json.loads(line)
        if "error" in message:
            raise CallFailed(Trouble.FUNCTION, storable(message["error"][:MAX_CAUSE]))
        return message["returned"]

    def _why_it_ended(self, line: bytes) -> str:
        if len(line) >= MAX_REPLY_CHARACTERS:
            self.end()
            return _("What it returned is too long.")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.end()
        self._listeners[-1].join(1)
        last_words = b"".join(self._printed).decode(errors="replace").strip()
        ended = _("Its process ended with status %(status)d.") % {"status": self._process.returncode}
        return storable(f"{ended} {last_words}".strip())

    def _take_replies(self, stream: IO[bytes]) -> None:
        with stream:
            while (line := stream.readline(MAX_REPLY_CHARACTERS)).endswith(b"\n"):
                self._replies.put(line)
        self._replies.put(line)

    def _take_printed(self, stream: IO[bytes]) -> None:
        """Only the last line is kept, for a crash. The rest may hold cases, so it goes in no log."""
        with stream:
            while line := stream.readline(MAX_CAUSE):
                if line.strip():
                    self._printed.append(line)


def _not_loaded(cause: Exception) -> str:
    return _("The function could not be loaded. %(error)s") % {"error": cause}
