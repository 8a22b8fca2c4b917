"""An install: its data is in JURAT_HOME, or in the database that DATABASE_URL names."""

import os

from jurat.server.home import open_home, secret_key, sqlite_file
from jurat.settings.base import *  # noqa: F403
from jurat.settings.databases import database_settings
from jurat.settings.environment import settings_from

_chosen = settings_from(os.environ)
_home = open_home()
_url = os.environ.get("DATABASE_URL", "").strip()

MEDIA_ROOT = _home / "uploads"
SECRET_KEY = _chosen.get("SECRET_KEY") or secret_key(_home)
DATABASES = {"default": database_settings(_url, sqlite_file="" if _url else sqlite_file(_home))}
globals().update(_chosen)
