import re
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from judging.models import Connection
from judging.provider import OPENAI_URL
from labeling.errors import Refused
from labeling.words import listed


def save_connection(
    *, name: str, provider: str, base_url: str | None = None, key_env: str | None = None
) -> Connection:
    """For the operator alone. Saving a name again replaces its settings."""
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
    return Connection.objects.update_or_create(name=name, defaults=settings)[0]


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and url.isprintable() and len(url) <= 500 and not re.search(r"[@?# ]", url)
