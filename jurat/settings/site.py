"""An install: its data is in JURAT_HOME, or in the database that DATABASE_URL names."""

import os

from jurat.home import open_home, secret_key, sqlite_file
from jurat.settings import base
from jurat.settings.base import *  # noqa: F403
from jurat.settings.databases import database_settings

_home = open_home()
_hosts = os.environ.get("JURAT_ALLOWED_HOSTS", "").replace(",", " ").lower().split()
_url = os.environ.get("DATABASE_URL", "").strip()

MEDIA_ROOT = _home / "uploads"
SECRET_KEY = secret_key(_home)
ALLOWED_HOSTS = base.ALLOWED_HOSTS + _hosts
# Behind a proxy that adds HTTPS, forms come from https:// though the request that arrives is plain.
CSRF_TRUSTED_ORIGINS = [
    f"https://*{host}" if host.startswith(".") else f"https://{host}" for host in _hosts if "*" not in host
]
DATABASES = {"default": database_settings(_url, sqlite_file="" if _url else sqlite_file(_home))}
