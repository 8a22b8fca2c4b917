"""Handing labelled cases to a reader. Whatever comes through here is on record as seen."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from django.core.paginator import Page, Paginator

from labeling.models import Case, Participant
from labeling.visibility import may_take_votes
from labeling.voting.sightings import record_sightings

T = TypeVar("T")
Key = Callable[[Any], int]
OWN_KEY: Key = attrgetter("pk")


def shown_to(reader: Participant, items: Iterable[T], key: Key = OWN_KEY) -> list[T]:
    """`key` gives an item's case. One that still takes votes is shown with no label, so it stays unseen."""
    shown = list(items)
    telling = [item for item in shown if not (isinstance(item, Case) and may_take_votes(item))]
    record_sightings(reader, list(dict.fromkeys(map(key, telling))))
    return shown


def page_shown_to(reader: Participant, items: Sequence[T], number: str | None, size: int) -> Page[T]:
    page = Paginator(items, size).get_page(number)
    shown_to(reader, page)
    return page
