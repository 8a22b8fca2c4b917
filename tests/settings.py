"""Tests run on SQLite, or on the PostgreSQL that TEST_DATABASE_URL names. They never read DATABASE_URL."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from jurat.settings.base import *  # noqa: F403
from jurat.settings.databases import database_settings

# A file, not memory, so that threads lock it as they would in use.
_file = str(Path(tempfile.gettempdir(), f"jurat-test-{os.getpid()}.sqlite3"))
_url = os.environ.get("TEST_DATABASE_URL", "")
DATABASES = {"default": database_settings(_url, sqlite_file=_file)}
DATABASES["default"]["TEST"] = {"NAME": f"jurat_test_{os.getpid()}" if _url else _file}

MEDIA_ROOT = Path(tempfile.gettempdir(), f"jurat-test-{os.getpid()}-uploads")
atexit.register(shutil.rmtree, MEDIA_ROOT, ignore_errors=True)

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

JURAT_PREPARES_QUERIES = not os.environ.get("TEST_PLAIN_ORM")
