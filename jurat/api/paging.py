"""Every list comes in pages of the same shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

T = TypeVar("T")

PAGE_SIZE = 100
MAX_PAGE_SIZE = 500


class Paging(serializers.Serializer[Any]):
    """A list's filters are a subclass of this."""

    page = serializers.IntegerField(default=1, min_value=1, max_value=10**9)
    page_size = serializers.IntegerField(default=PAGE_SIZE, min_value=1, max_value=MAX_PAGE_SIZE)


@dataclass
class Page(Generic[T]):
    count: int
    next: str | None
    previous: str | None
    results: list[T]

    def showing(self, results: list[Any]) -> "Page[Any]":
        return Page(self.count, self.next, self.previous, results)


def page_of(rows: "QuerySet[Any, T] | Sequence[T]", request: Request, number: int, size: int) -> Page[T]:
    """A page past the end is empty."""
    count = rows.count() if isinstance(rows, QuerySet) else len(rows)
    address = request.build_absolute_uri()
    return Page(
        count=count,
        next=replace_query_param(address, "page", number + 1) if number * size < count else None,
        previous=replace_query_param(address, "page", number - 1) if number > 1 else None,
        results=list(rows[(number - 1) * size : number * size]),
    )


@cache
def paged(row: type[serializers.Serializer[Any]]) -> type[serializers.Serializer[Any]]:
    fields = {
        "count": serializers.IntegerField(help_text="On all pages"),
        "next": serializers.CharField(allow_null=True, help_text="The next page's address"),
        "previous": serializers.CharField(allow_null=True),
        "results": row(many=True),
    }
    return type(row.__name__.replace("Serializer", "PageSerializer"), (serializers.Serializer,), fields)
