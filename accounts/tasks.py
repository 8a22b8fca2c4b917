"""Django never removes a session that has ended."""

import time

from django.contrib.sessions.backends.db import SessionStore

from common.background import swept

CLEARING_SECONDS = 3600

_clear_at = 0.0


@swept
def clear_ended_sessions() -> None:
    global _clear_at
    if time.monotonic() >= _clear_at:
        SessionStore.clear_expired()
        _clear_at = time.monotonic() + CLEARING_SECONDS
