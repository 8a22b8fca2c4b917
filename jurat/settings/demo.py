"""Only `jurat demo` runs on these, so no variable can switch on its one-click sign-in elsewhere."""

from jurat.server.home import open_home, sqlite_file
from jurat.settings.base import *  # noqa: F403
from jurat.settings.databases import database_settings

JURAT_DEMO = True
MEDIA_ROOT = open_home() / "uploads"
DATABASES = {"default": database_settings("", sqlite_file=sqlite_file(open_home()))}

# Cookies ignore the port, and the demo must not sign anyone out of a real server on this machine.
SESSION_COOKIE_NAME = "jurat_demo_session"
CSRF_COOKIE_NAME = "jurat_demo_csrf"
