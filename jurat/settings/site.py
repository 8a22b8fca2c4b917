"""An install: its data is in JURAT_HOME, or in the database that DATABASE_URL names."""

import environ

from jurat.home import open_home, secret_key
from jurat.settings import base
from jurat.settings.base import *  # noqa: F403
from jurat.settings.databases import database_settings

_env = environ.Env()
_home = open_home()

SECRET_KEY = secret_key(_home)
ALLOWED_HOSTS = base.ALLOWED_HOSTS + _env.list("JURAT_ALLOWED_HOSTS", default=[])
DATABASES = {
    "default": database_settings(_env.str("DATABASE_URL", ""), sqlite_file=str(_home / "jurat.sqlite3"))
}
