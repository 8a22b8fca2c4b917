"""Settings from the operator's variables. A refusal never repeats a value, which may hold a password."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import SplitResult, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from jurat.settings import base

Variables = Mapping[str, str]
Settings = dict[str, Any]

HSTS_SECONDS = 180 * 24 * 3600
SHORTEST_SECRET_KEY = 50
MAIL_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}


def settings_from(environment: Variables) -> Settings:
    """An empty variable counts as unset, which is how Compose passes on one that is."""
    variables = {name: value.strip() for name, value in environment.items() if value.strip()}
    found: Settings = {}
    for part in (_address, _secret_key, _redis, _mail, single_sign_on):
        found |= part(variables)
    found["JURAT_CALL_SECONDS"] = _number(variables, "JURAT_CALL_SECONDS", base.JURAT_CALL_SECONDS, least=1)
    return found


def _address(variables: Variables) -> Settings:
    hosts = variables.get("JURAT_ALLOWED_HOSTS", "").replace(",", " ").lower().split()
    found: Settings = {
        "ALLOWED_HOSTS": base.ALLOWED_HOSTS + hosts,
        # Behind a proxy that adds HTTPS, forms come from https:// though the request that arrives is plain.
        "CSRF_TRUSTED_ORIGINS": [
            f"https://*{host}" if host.startswith(".") else f"https://{host}"
            for host in hosts
            if "*" not in host
        ],
    }
    if "JURAT_URL" not in variables:
        return found
    example = "https://jurat.example.com, with no path"
    url = _url(variables, "JURAT_URL", ("https", "http"), example)
    if url.path.strip("/") or url.query or url.fragment or url.username:
        raise ImproperlyConfigured(f"JURAT_URL must look like {example}.")
    host = f"[{url.hostname}]" if ":" in str(url.hostname) else str(url.hostname)
    # As a browser writes it in the Origin header.
    place = host if url.port in (None, {"https": 443, "http": 80}[url.scheme]) else f"{host}:{url.port}"
    found["JURAT_URL"] = f"{url.scheme}://{place}"
    found["ALLOWED_HOSTS"].append(host)
    found["CSRF_TRUSTED_ORIGINS"].append(found["JURAT_URL"])
    if url.scheme == "http":
        return found
    return found | {
        "JURAT_PROXIES": _number(variables, "JURAT_PROXIES", 1),
        "SECURE_PROXY_SSL_HEADER": ("HTTP_X_FORWARDED_PROTO", "https"),
        "SECURE_SSL_REDIRECT": True,
        "SECURE_SSL_HOST": place,
        "SECURE_REDIRECT_EXEMPT": ["^healthz$", "^readyz$"],
        "SECURE_HSTS_SECONDS": _number(variables, "JURAT_HSTS_SECONDS", HSTS_SECONDS),
        "SECURE_HSTS_INCLUDE_SUBDOMAINS": True,
        "SECURE_HSTS_PRELOAD": True,
        "SESSION_COOKIE_SECURE": True,
        "CSRF_COOKIE_SECURE": True,
    }


def _secret_key(variables: Variables) -> Settings:
    if not (key := variables.get("JURAT_SECRET_KEY")):
        return {}
    if len(key) < SHORTEST_SECRET_KEY:
        raise ImproperlyConfigured(
            f"JURAT_SECRET_KEY needs {SHORTEST_SECRET_KEY} random characters or more. "
            "Unset it, and Jurat makes a key and keeps it in JURAT_HOME."
        )
    return {"SECRET_KEY": key}


def _redis(variables: Variables) -> Settings:
    if "REDIS_URL" not in variables:
        return {}
    example = "redis://HOST:PORT/0, or rediss://:PASSWORD@HOST:PORT/0 for TLS"
    number = _url(variables, "REDIS_URL", ("redis", "rediss"), example).path.strip("/")
    if number and not number.isdecimal():
        raise ImproperlyConfigured(f"REDIS_URL must look like {example}.")
    return {"JURAT_REDIS_URL": variables["REDIS_URL"]}


def _mail(variables: Variables) -> Settings:
    if "JURAT_MAIL_URL" not in variables:
        return {}
    url = _url(variables, "JURAT_MAIL_URL", tuple(MAIL_PORTS), "smtp+tls://USER:PASSWORD@HOST:587")
    # Links in a mail are never made from a request's Host header, which its sender chooses.
    _require(variables, "JURAT_MAIL_URL", "JURAT_URL", "JURAT_MAIL_FROM")
    mail: Settings = environ.Env.email_url_config(url.geturl())
    return mail | {
        "JURAT_SENDS_MAIL": True,
        "DEFAULT_FROM_EMAIL": variables["JURAT_MAIL_FROM"],
        "EMAIL_PORT": url.port or MAIL_PORTS[url.scheme],
        "EMAIL_TIMEOUT": 15,
    }


def single_sign_on(variables: Variables) -> Settings:
    """django-allauth is loaded only where it is used, as it would slow the start of every command."""
    names = ("JURAT_OIDC_ISSUER", "JURAT_OIDC_CLIENT_ID", "JURAT_OIDC_CLIENT_SECRET")
    if not (given := [name for name in names if name in variables]):
        return {}
    _require(variables, given[0], *names)
    issuer = _url(variables, "JURAT_OIDC_ISSUER", ("https", "http"), "https://login.example.com")
    # It is TLS that vouches for the provider's tokens.
    if issuer.scheme == "http" and not _is_loopback(str(issuer.hostname)):
        raise ImproperlyConfigured("JURAT_OIDC_ISSUER must start with https://.")
    name = variables.get("JURAT_OIDC_NAME", str(issuer.hostname))
    app = {
        "provider_id": base.JURAT_SSO_PROVIDER,
        "name": name,
        "client_id": variables["JURAT_OIDC_CLIENT_ID"],
        "secret": variables["JURAT_OIDC_CLIENT_SECRET"],
        "settings": {"server_url": issuer.geturl().rstrip("/"), "oauth_pkce_enabled": True},
    }
    return {
        "JURAT_SSO_NAME": name,
        "INSTALLED_APPS": [
            *base.INSTALLED_APPS,
            "allauth",
            "allauth.account",
            "allauth.socialaccount",
            "allauth.socialaccount.providers.openid_connect",
        ],
        "MIDDLEWARE": [*base.MIDDLEWARE, "allauth.account.middleware.AccountMiddleware"],
        "SOCIALACCOUNT_ADAPTER": "accounts.openid.Adapter",
        "SOCIALACCOUNT_PROVIDERS": {"openid_connect": {"APPS": [app], "SCOPE": ["openid", "profile"]}},
    }


def _url(variables: Variables, name: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    with suppress(ValueError):
        url = urlsplit(variables[name])
        if url.scheme in schemes and url.hostname and url.port != 0:
            return url
    raise ImproperlyConfigured(f"{name} must look like {example}.")


def _number(variables: Variables, name: str, default: int, *, least: int = 0) -> int:
    text = variables.get(name, str(default))
    if not (text.isdecimal() and least <= int(text) < 10**9):
        raise ImproperlyConfigured(f"{name} must be a whole number, {least} or more.")
    return int(text)


def _require(variables: Variables, given: str, *names: str) -> None:
    if missing := [name for name in names if name not in variables]:
        raise ImproperlyConfigured(f"With {given}, also set {' and '.join(missing)}.")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
