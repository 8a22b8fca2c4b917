"""The endpoints that judges may call, with their limits and prices. For the operator alone."""

import math
import os
import re
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.text import is_storable, listed, quoted
from judging.calling import call
from judging.llm.providers import PROVIDERS, list_models
from judging.llm.providers.base import CallFailed
from judging.models import Connection, Exchange, Run
from judging.models.connections import MAX_CONCURRENCY, OWN_SECRETS
from judging.programs.functions import Function

MAX_RATE = 2_000_000_000
LONGEST_WORD = 20
MAX_MODELS = 2_000
# It suits a judge of single answers and one of pairs.
TEST_CASE = {"input": "What is 2 + 2?", "context": "", "reference": "4", "answer": "4"} | {
    "answer_a": "4",
    "answer_b": "5",
    "baseline": "4",
    "candidate": "5",
}


@transaction.atomic
def save_connection(
    *,
    name: str,
    provider: str,
    base_url: str | None = None,
    key_env: str | None = None,
    function: Function | None = None,
) -> Connection:
    """Saving a name again replaces these settings and stops its runs. Its limits and prices stay."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise Refused(_("A connection's name is up to 64 letters, digits and . - _"), "bad_name")
    if (provider := provider.strip().lower()) not in Connection.Provider.values:
        raise Refused(
            _("The provider must be one of: %(choices)s.") % {"choices": listed(Connection.Provider.values)},
            "bad_provider",
        )
    if (provider == Connection.Provider.PYTHON) != bool(function) or (function and base_url):
        raise Refused(
            _("The provider python takes a --function, and the others a --base-url."), "bad_provider"
        )
    base_url = "" if function else _base_url_for(provider, base_url)
    if key_env is None:
        api = PROVIDERS.get(provider)
        key_env = api.KEY_ENV if api and base_url == api.URL else ""
    if key_env.upper().startswith(OWN_SECRETS):
        raise Refused(
            _("%(variable)s is one of Jurat's own settings, and no key.") % {"variable": key_env},
            "bad_key_variable",
        )
    if key_env and not _is_variable_name(key_env):
        raise Refused(
            _("Give the name of the environment variable that holds the key, not the key itself."),
            "bad_key_variable",
        )
    settings: dict[str, Any] = {"provider": provider, "base_url": base_url, "key_env": key_env}
    old = Connection.objects.select_for_update(no_key=True).filter(name=name).first()
    if old and (old.provider, old.base_url, old.key_env, old.named_function) != (
        *settings.values(),
        function,
    ):
        _prepare_change(old, provider, base_url)
    return Connection.objects.update_or_create(
        name=name,
        defaults=settings | {"function": function and asdict(function), "paused_until": timezone.now()},
    )[0]


@transaction.atomic
def set_limits(
    *,
    name: str,
    concurrency: int | None = None,
    requests_per_minute: int | None = None,
    tokens_per_minute: int | None = None,
    context_size: int | None = None,
) -> Connection:
    """None leaves a limit as it is, and 0 lifts a rate or the context size. Runs under way follow at once."""
    connection = _hold(name)
    if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
        raise Refused(
            _("Concurrency must be between 1 and %(limit)d.") % {"limit": MAX_CONCURRENCY}, "bad_concurrency"
        )
    connection.concurrency = concurrency or connection.concurrency
    for field, rate in (
        ("requests_per_minute", requests_per_minute),
        ("tokens_per_minute", tokens_per_minute),
    ):
        if rate is not None:
            if not 0 <= rate <= MAX_RATE:
                raise Refused(
                    _("A rate limit is a whole number from 0, for none, to %(limit)d.") % {"limit": MAX_RATE},
                    "bad_rate",
                )
            setattr(connection, field, rate or None)
            connection.next_call_at = timezone.now()
    if context_size is not None:
        if not 0 <= context_size <= MAX_RATE:
            raise Refused(
                _("A context size is a whole number of tokens, or 0 if it is not known."), "bad_context_size"
            )
        connection.context_size = context_size or None
    connection.save()
    return connection


@transaction.atomic
def set_price(
    *, name: str, model: str, input_price: float, output_price: float, cached_price: float | None = None
) -> Connection:
    """For a million tokens. What was spent before keeps the price of its day."""
    connection = _hold(name)
    if not all(0 <= price < math.inf for price in (input_price, output_price, cached_price or 0)):
        raise Refused(_("A price is a number from 0 up."), "bad_price")
    if not (model.strip() and is_storable(model)):
        raise Refused(_("Name the model as the judge file does."), "bad_model")
    connection.prices[model.strip()] = {"input": input_price, "output": output_price}
    if cached_price is not None:
        connection.prices[model.strip()]["cached_input"] = cached_price
    connection.save()
    return connection


def try_connection(connection: Connection) -> str:
    """What it answered. A model's endpoint is asked for its list of models, which costs nothing."""
    connection.check_key()
    try:
        if connection.is_program:
            function = connection.named_function
            trip = call(connection, TEST_CASE, function.source_hash() if function else "")
            return _("For a sample case, it answers: %(reply)s") % {"reply": trip.received[:300]}
        models = list_models(connection)[:MAX_MODELS]
    except CallFailed as failure:
        raise Refused(str(failure), "call_failed") from None
    Connection.objects.filter(pk=connection.pk).update(listed_models=models)
    text = ngettext(
        "It answers, and lists %(count)d model.", "It answers, and lists %(count)d models.", len(models)
    )
    return text % {"count": len(models)}


def _base_url_for(provider: str, typed: str | None) -> str:
    """A service's is called as it is."""
    base_url = (typed or "").strip()
    if api := PROVIDERS.get(provider):
        base_url = (base_url or api.URL).rstrip("/")
        # People paste the whole address, or part of the route, to which the SDK would add the route again.
        for route in api.ROUTES:
            base_url = base_url.removesuffix(route)
    if not _is_plain_url(base_url):
        cause = _("The base URL must look like http://localhost:8080/v1, with no password or query in it.")
        raise Refused(cause, "bad_url")
    return base_url


def _hold(name: str) -> Connection:
    if connection := Connection.objects.select_for_update(no_key=True).filter(name=name).first():
        return connection
    raise Refused(
        _("There is no connection %(connection)s. `jurat connection list` shows them.")
        % {"connection": quoted(name)},
        "no_connection",
    )


def _prepare_change(connection: Connection, provider: str, base_url: str) -> None:
    is_elsewhere = (provider, base_url) != (connection.provider, connection.base_url)
    if is_elsewhere and Exchange.objects.filter(call__run__connection=connection).exists():
        # Otherwise one judge version would hold the verdicts of two servers.
        raise Refused(
            _(
                "Judges have verdicts from %(name)s at %(url)s, so its provider and URL cannot change. "
                "Add the new URL under another name, and put that name in the judge file."
            )
            % {"name": connection.name, "url": connection.base_url},
            "connection_in_use",
        )
    # Their workers may lack the new key, and would wait for ever.
    connection.runs.filter(state=Run.State.RUNNING).update(
        state=Run.State.STOPPED, stop_cause=Run.Stop.CONNECTION_CHANGED
    )


def _is_variable_name(name: str) -> bool:
    """Many keys are valid names too. A name that is long is made of words, in one letter case."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,199}", name):
        return False
    is_words = (name.isupper() or name.islower()) and max(map(len, name.split("_"))) <= LONGEST_WORD
    return is_words or len(name) <= LONGEST_WORD or name in os.environ


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and url.isprintable() and len(url) <= 500 and not re.search(r"[@?# ]", url)
