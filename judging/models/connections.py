import os
from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext as _

from common.clock import time_left
from common.errors import Refused
from judging.programs.functions import Function

# No connection may send these as its key, and no function is handed them.
OWN_SECRETS = (
    *("JURAT_SECRET_KEY", "JURAT_MAIL_URL", "JURAT_OIDC_"),
    *("DATABASE_URL", "REDIS_URL", "POSTGRES_PASSWORD", "PGPASSWORD"),
)
MAX_CONCURRENCY = 256
MILLION = 1_000_000
LONGEST_GAP = timedelta(minutes=1)


class Connection(models.Model):
    """An endpoint that the operator lets the server call. The key itself stays in the environment."""

    class Provider(models.TextChoices):
        OPENAI = "openai"
        ANTHROPIC = "anthropic"
        HTTP = "http"
        PYTHON = "python"

    name = models.CharField(max_length=64, unique=True)
    provider = models.CharField(max_length=16, choices=Provider)
    base_url = models.CharField(max_length=500)
    key_env = models.CharField(max_length=200, blank=True)
    function = models.JSONField(null=True, help_text="Of the provider python: the parts of a `Function`.")
    listed_models = models.JSONField(default=list, help_text="As the endpoint gave them at its last test.")

    concurrency = models.PositiveSmallIntegerField(default=64, help_text="Over all runs together.")
    requests_per_minute = models.PositiveIntegerField(null=True)
    tokens_per_minute = models.PositiveIntegerField(null=True)
    context_size = models.PositiveIntegerField(null=True, help_text="In tokens, for prompt and reply.")
    prices = models.JSONField(default=dict, help_text="For each model, a million input and output tokens.")

    paused_until = models.DateTimeField(default=timezone.now, help_text="Every worker waits out a back-off.")
    pause_length = models.DurationField(default=timedelta)
    next_call_at = models.DateTimeField(default=timezone.now, help_text="What the rate limits allow.")

    @property
    def is_program(self) -> bool:
        return self.provider in (self.Provider.HTTP, self.Provider.PYTHON)

    @property
    def named_function(self) -> Function | None:
        if self.function is None:
            return None
        return Function(**self.function | {"sources": tuple(self.function["sources"])})

    @property
    def known_models(self) -> list[str]:
        return sorted({*self.prices, *self.listed_models})

    @property
    def price_list(self) -> list[tuple[str, dict[str, float]]]:
        return sorted(self.prices.items())

    @property
    def target(self) -> str:
        return str(self.named_function or self.base_url)

    @property
    def key(self) -> str:
        return os.environ.get(self.key_env, "").strip()

    @property
    def has_key(self) -> bool:
        return not self.key_env or bool(self.key)

    def check_key(self) -> None:
        if not self.has_key:
            cause = _("The environment variable %(variable)s, which should hold the key, is not set.")
            raise Refused(cause % {"variable": self.key_env}, "no_key")

    @property
    def token_cap_key(self) -> str:
        """OpenAI's own models refuse the older name, and some other servers know no newer."""
        return (
            "max_completion_tokens" if self.base_url.startswith("https://api.openai.com/") else "max_tokens"
        )

    @property
    def pause_left(self) -> timedelta:
        return time_left(self.paused_until, self.pause_length)

    @property
    def is_paced(self) -> bool:
        return bool(self.requests_per_minute or self.tokens_per_minute)

    @property
    def wait_left(self) -> timedelta:
        """Until the next call may start."""
        gap_left = time_left(self.next_call_at, LONGEST_GAP) if self.is_paced else timedelta()
        return max(self.pause_left, gap_left)

    def cost(
        self, model: str | None, input_tokens: float, output_tokens: float, cached_tokens: float = 0
    ) -> float | None:
        """None where the operator gave no price."""
        if (price := self.prices.get(model)) is None:
            return None
        cached = min(cached_tokens, input_tokens)
        read = price["input"] * (input_tokens - cached) + price.get("cached_input", price["input"]) * cached
        return float(read + price["output"] * output_tokens) / MILLION
