"""Django's sessions in the database, found by a query that is compiled once: every page begins with it."""

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from common.db.prepared import Given, prepared
from common.text import is_storable


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Session | None:
        key = self.session_key or ""
        if is_storable(key) and (found := _live_session(key=key, now=timezone.now())):
            return found[0]
        self._session_key = None
        return None


@prepared
def _live_session(key: Given, now: Given) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key, expire_date__gt=now)
