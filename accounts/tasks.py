"""Django never removes a session that has ended, and the forms that were sent in one go with it."""

import time

from django.contrib.sessions.backends.db import SessionStore

from accounts.sent_forms import forget_old_forms
from common.background import swept

CLEARING_SECONDS = 3600

_clear_at = 0.0


@swept
def clear_ended_sessions() -> None:
    global _clear_at
    if time.monotonic() >= _clear_at:
        SessionStore.clear_expired()
        forget_old_forms()
        _clear_at = time.monotonic() + CLEARING_SECONDS
