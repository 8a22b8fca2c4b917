from collections.abc import Mapping
from typing import Any


class JuratError(Exception):
    """Jurat could not do what was asked. The message says why."""


class ApiError(JuratError):
    """The server refused a call. `code` and `cause` are for a script to test."""

    # The seconds after which the server asks to be tried again.
    retry_after: float | None = None

    def __init__(self, status: int, body: Mapping[str, Any]) -> None:
        super().__init__(status, body)
        self.status = status
        self.code: str = body.get("code", "")
        self.cause: str = body.get("cause") or ""
        self.detail: str = body.get("detail", "")
        self.problems: list[str] = body.get("problems", [])

    def __str__(self) -> str:
        more = [problem for problem in self.problems if problem not in self.detail]
        return "\n".join([f"{self.detail} (HTTP {self.status})", *more])


class NoReply(JuratError):
    """The server could not be reached, or broke off."""


class StillRunning(JuratError, TimeoutError):
    """A run has outlasted the wait, and goes on."""
