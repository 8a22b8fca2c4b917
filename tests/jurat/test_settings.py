"""The operator's variables."""

import ssl

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from accounts.users import find_or_create_user
from jurat.celery import broker_settings
from jurat.settings.environment import settings_from
from tests.judging.runs.test_run_command import sql
from tests.jurat.visitor import PASSWORD

HTTPS = {"JURAT_URL": "https://Jurat.example:443/"}
SSO = {"JURAT_OIDC_CLIENT_ID": "jurat", "JURAT_OIDC_CLIENT_SECRET": "hunter2"}
MAIL = HTTPS | {"JURAT_MAIL_FROM": "jurat@example.com"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"JURAT_URL": "jurat.example"}, "JURAT_URL must look like https://"),
        ({"JURAT_URL": "https://jurat.example/tools/"}, "with no path"),
        ({"JURAT_URL": "https://jurat.example:port"}, "JURAT_URL must"),
        ({"JURAT_SECRET_KEY": "hunter2"}, "needs 50 random characters"),
        ({"REDIS_URL": "amqp://:hunter2@127.0.0.1"}, "REDIS_URL must"),
        ({"REDIS_URL": "redis://:hunter2@127.0.0.1/jurat"}, "REDIS_URL must"),
        (MAIL | {"JURAT_MAIL_URL": "imap://a:hunter2@127.0.0.1"}, "JURAT_MAIL_URL must"),
        ({"JURAT_MAIL_URL": "smtp://a:hunter2@127.0.0.1"}, "also set JURAT_URL and JURAT_MAIL_FROM."),
        (SSO, "also set JURAT_OIDC_ISSUER."),
        (SSO | {"JURAT_OIDC_ISSUER": "http://login.example"}, "must start with https://"),
        (HTTPS | {"JURAT_HSTS_SECONDS": "a year"}, "JURAT_HSTS_SECONDS must be a whole number"),
        ({"JURAT_CALL_SECONDS": "0"}, "1 or more"),
    ],
)
def test_a_mistake_is_named_without_repeating_a_password(variables, message):
    with pytest.raises(ImproperlyConfigured) as refusal:
        settings_from(variables)

    assert (message in str(refusal.value), "hunter2" in str(refusal.value)) == (True, False)


def test_an_empty_variable_is_unset():
    names = ["JURAT_URL", "REDIS_URL", "JURAT_SECRET_KEY", "JURAT_MAIL_URL", "JURAT_OIDC_ISSUER"]

    assert settings_from(dict.fromkeys(names, " ")) == settings_from({})


def test_the_mail_servers_address_gives_its_account_and_encryption():
    found = settings_from(MAIL | {"JURAT_MAIL_URL": "smtp+tls://me%40example.com:a%2Fb@mail.example"})

    names = ("HOST", "PORT", "HOST_USER", "HOST_PASSWORD", "USE_TLS", "USE_SSL")
    assert [found.get(f"EMAIL_{name}", False) for name in names] == [
        "mail.example",
        587,
        "me@example.com",
        "a/b",
        True,
        False,
    ]


def test_redis_over_tls_must_show_a_certificate():
    assert broker_settings("rediss://127.0.0.1")["broker_use_ssl"] == {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    assert not broker_settings("redis://127.0.0.1")["broker_use_ssl"]


def test_behind_a_proxy_everything_but_the_health_checks_is_https(db, settings):
    for name, value in settings_from(HTTPS).items():
        setattr(settings, name, value)
    user = find_or_create_user("ann")
    user.set_password(PASSWORD)
    user.save()
    plain = Client(headers={"Host": "jurat.example"})
    headers = {"Host": "jurat.example", "X-Forwarded-Proto": "https", "Origin": "https://jurat.example"}
    proxied = Client(headers=headers, enforce_csrf_checks=True)

    token = proxied.get("/sign-in/").cookies["jurat_csrf"]
    form = {"username": "ann", "password": PASSWORD, "csrfmiddlewaretoken": token.value}
    signed_in = proxied.post("/sign-in/", form)

    assert (signed_in.url, token["secure"], signed_in.cookies["jurat_session"]["secure"]) == ("/", True, True)
    assert signed_in["Strict-Transport-Security"].startswith("max-age=15552000")
    assert plain.get("/sign-in/").url == "https://jurat.example/sign-in/"
    assert [plain.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_check_is_clean_with_https_and_says_what_is_wrong_otherwise(install):
    assert "Set JURAT_URL to an https:// address." in install.run("check", status=2).stderr

    install.env |= (
        MAIL | SSO | {"JURAT_OIDC_ISSUER": "http://127.0.0.1:1", "JURAT_MAIL_URL": "smtp://127.0.0.1:1"}
    )

    assert install.run("check").stdout == "System check identified no issues (0 silenced).\n"

    # The tables that single sign-on added are no sign of a later version.
    install.env = {name: value for name, value in install.env.items() if "OIDC" not in name}
    install.run("check")
    sql(
        install,
        "UPDATE django_migrations SET name = '9999_later' WHERE app = 'labeling' AND name LIKE '0002%'",
    )
    assert "A later version of Jurat has used this database." in install.run("check", status=2).stderr
