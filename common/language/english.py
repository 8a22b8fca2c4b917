"""What is stored, hashed, exported, sent to a judge or read by a script is the same in every language."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC

from django.conf import settings
from django.utils import timezone, translation


@contextmanager
def in_english() -> Iterator[None]:
    """For a block, or as `@in_english()` for a function that is no generator. Times are in UTC."""
    with translation.override(settings.LANGUAGE_CODE), timezone.override(UTC):
        yield
