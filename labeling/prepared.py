"""Queries that are compiled once, for the path that every vote takes.

Django takes many times longer to build and compile the queue's queries than a database takes to answer them.

    @prepared
    def _votes_on(cases: Given, *, only_blind: bool) -> QuerySet[Vote]: ...

    _votes_on(cases=[1, 2], only_blind=True)

The function runs once for each choice of its flags, so it may depend on nothing but its arguments. Every
argument that is not a flag arrives as a `Given`. No result is ever kept.
"""

from collections.abc import Callable
from copy import copy
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BigIntegerField, Expression, QuerySet

Row = TypeVar("Row")
Argument = bool | int | str | datetime | list[int]


class Given(Expression):
    """Stands in a filter for a number, a text or a time, or for the list of an `in` that is not negated."""

    def __init__(self, name: str) -> None:
        # Django wants a type, and compiles no comparison differently for it.
        super().__init__(output_field=BigIntegerField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]

    def get_group_by_cols(self) -> list[Any]:
        return []


def prepared(build: Callable[..., "QuerySet[Any, Row]"]) -> Callable[..., list[Row]]:
    @cache
    def compiled(names: tuple[tuple[str, bool | None], ...], _vendor: str) -> _Compiled:
        return _Compiled(build(**{name: Given(name) if flag is None else flag for name, flag in names}))

    def run(**arguments: Argument) -> list[Row]:
        database = connections[DEFAULT_DB_ALIAS]
        names = tuple((name, value if isinstance(value, bool) else None) for name, value in arguments.items())
        return compiled(names, database.vendor).rows(database, arguments)

    return run


class _Compiled:
    """Threads share it, so nothing in it changes."""

    def __init__(self, queryset: Any) -> None:
        self.queryset = queryset
        self.compiler = queryset.query.chain().get_compiler(DEFAULT_DB_ALIAS)
        sql, self.parameters = self.compiler.as_sql()
        self.pieces = sql.split("%s")
        self.converters = self.compiler.get_converters([column for column, *_sql in self.compiler.select])

    def rows(self, database: BaseDatabaseWrapper, arguments: dict[str, Argument]) -> list[Any]:
        sql, sent = self.pieces[0], []
        for one, piece in zip(self.parameters, self.pieces[1:], strict=True):
            values = _values_of(arguments[one.name], database) if isinstance(one, Given) else [one]
            sql += ", ".join(["%s"] * len(values)) + piece
            sent += values
        with database.cursor() as cursor:
            cursor.execute(sql, sent)
            found = cursor.fetchall()
        if not found:
            return []

        # Django makes the tuples or models, from a compiler that has its results already.
        queryset, compiler = self.queryset.all(), copy(self.compiler)
        compiler.connection = database
        compiler.execute_sql = lambda *_kind, **_chunks: [found]
        compiler.get_converters = lambda _columns: self.converters
        queryset.query.get_compiler = lambda *_alias, **_named: compiler
        return list(queryset)


def _values_of(argument: Argument, database: BaseDatabaseWrapper) -> list[Any]:
    if isinstance(argument, list):
        return [*argument] or [None]
    if isinstance(argument, datetime):
        return [database.ops.adapt_datetimefield_value(argument)]
    return [argument]
