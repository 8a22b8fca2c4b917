import re
from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from judging.models import Connection, Run, Verdict
from judging.provider import OPENAI_URL
from labeling.errors import Refused
from labeling.words import listed


@transaction.atomic
def save_connection(
    *, name: str, provider: str, base_url: str | None = None, key_env: str | None = None
) -> Connection:
    """For the operator alone. Saving a name again replaces its settings, and stops its runs."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise Refused(_("A connection's name is up to 64 letters, digits and . - _"))
    if provider.lower() not in Connection.Provider.values:
        raise Refused(_("The provider must be one of: %s.") % listed(Connection.Provider.values))
    base_url = (base_url or OPENAI_URL).strip().rstrip("/").removesuffix("/chat/completions")
    if not _is_plain_url(base_url):
        raise Refused(
            _("The base URL must look like http://localhost:8080/v1, with no password or query in it.")
        )
    if key_env is None:
        key_env = "OPENAI_API_KEY" if base_url == OPENAI_URL else ""
    if key_env and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,199}", key_env):
        raise Refused(_("Give the name of the environment variable that holds the key, not the key itself."))
    settings = {"provider": provider.lower(), "base_url": base_url, "key_env": key_env}
    if old := Connection.objects.filter(name=name).exclude(**settings).first():
        _prepare_change(old, base_url)
    return Connection.objects.update_or_create(
        name=name, defaults=settings | {"paused_until": timezone.now()}
    )[0]


def _prepare_change(connection: Connection, base_url: str) -> None:
    replies = Verdict.objects.filter(call__run__connection=connection).exclude(fault=Verdict.Fault.ERROR)
    if base_url != connection.base_url and replies.exists():
        # Otherwise one judge version would hold the verdicts of two servers.
        raise Refused(
            _(
                "Judges have verdicts from %(name)s at %(url)s, so its URL cannot change. "
                "Add the new URL under another name, and put that name in the judge file."
            )
            % {"name": connection.name, "url": connection.base_url}
        )
    # Their workers may lack the new key, and would wait for ever.
    connection.runs.filter(state=Run.State.RUNNING).update(
        state=Run.State.STOPPED, message=_("The operator changed the connection.")
    )


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and url.isprintable() and len(url) <= 500 and not re.search(r"[@?# ]", url)
