"""Settings that touch nothing: the database is in memory. `jurat calibrate` runs on them as they are."""

import secrets
from pathlib import Path
from typing import Any

from jurat.settings.api import *  # noqa: F403

_package = Path(__file__).resolve().parent.parent
# A wheel carries these folders inside the package. In a checkout they stand beside it.
ASSETS = _package if (_package / "templates").is_dir() else _package.parent

DEBUG = False
SECRET_KEY = secrets.token_urlsafe(50)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
JURAT_DEMO = False
# It is part of the address to which the provider sends people back.
JURAT_SSO_PROVIDER = "sso"

# An install's variables may change these: see `environment.py`.
JURAT_URL = ""
JURAT_PROXIES = 0
JURAT_REDIS_URL = ""
JURAT_SENDS_MAIL = False
JURAT_SSO_NAME = ""
JURAT_CALL_SECONDS = 300

DATABASES: dict[str, Any] = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
# `common/db/prepared.py` leans on private parts of Django. Without it, the same queries go through the ORM.
JURAT_PREPARES_QUERIES = True
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular_sidecar",
    "knox",
    "labeling",
    "accounts",
    "judging",
    "reports",
    "releases",
    "transfer",
]
# What to conclude when a run of each purpose has made its last call. A package may not import those above
# it, so it finds these by name.
JURAT_RUN_CONCLUSIONS = {
    "exam": "reports.exams.sittings.conclude_exam",
    "evaluation": "releases.evaluations.lifecycle.conclude_run",
    "canary": "reports.canaries.concluding.conclude_check",
}
# Likewise, what a worker does before it makes such a run's calls. It may stop the run.
JURAT_RUN_PRELUDES = {"evaluation": "reports.canaries.checks.check_before"}
# Likewise, what finds the audits that make an exam stale.
JURAT_AUDIT_CONTRADICTIONS = "releases.review.contradictions.all_contradictions"

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "accounts.languages.ReadersLanguage",
    "jurat.server.middleware.write_postponed_first",
    "accounts.sent_forms.FormsActOnce",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "jurat.server.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "jurat.server.middleware.refuse_large_forms",
]
SESSION_ENGINE = "accounts.sessions"
ROOT_URLCONF = "jurat.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "jurat.site_context.site_context",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.contrib.humanize.templatetags.humanize",
                "common.language.filters",
            ],
        },
    }
]

# Nothing inline runs, and nothing is fetched from or sent to another site.
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **dict.fromkeys(["default-src", "base-uri", "frame-ancestors"], ("'none'",)),
        **dict.fromkeys(["script-src", "style-src", "connect-src", "form-action"], ("'self'",)),
        "img-src": ("'self'", "data:"),
    }
}

STATIC_URL = "static/"
STATICFILES_DIRS = [ASSETS / "static"]
# Served from where they are installed, so there is nothing to collect.
WHITENOISE_USE_FINDERS = True

# Uploads wait in MEDIA_ROOT for a worker. No route serves them.
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700

AUTH_USER_MODEL = "labeling.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "accounts.passwords.LongEnough"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "projects"
SESSION_COOKIE_NAME = "jurat_session"
CSRF_COOKIE_NAME = "jurat_csrf"

LANGUAGE_CODE = "en"
# Each is named in its own words, for a reader who cannot read the page.
LANGUAGES = [("en", "English"), ("ru", "Русский"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [_package / "locale"]
LANGUAGE_COOKIE_NAME = "jurat_language"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LANGUAGE_COOKIE_SAMESITE = "Lax"
TIME_ZONE = "UTC"

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "jurat.server.logs.Discreet",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    # The level is the handler's too, because OPENAI_LOG and its like make the SDKs log whole requests.
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain", "level": "WARNING"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
