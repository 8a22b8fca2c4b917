"""Queries that are compiled once, for the path that every vote takes.

Django takes many times longer to build and compile the queue's queries than a database takes to answer them.

    @prepared
    def _votes_on(cases: Given, *, only_blind: bool) -> QuerySet[Vote]: ...

    _votes_on(cases=[1, 2], only_blind=True)

The function runs once for each choice of its flags, so it may depend on nothing but its arguments. Every
argument that is not a flag arrives as a `Given`. It gives `values_list`, or models, which may
`select_related`. No result is ever kept.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from operator import itemgetter
from typing import Any, TypeVar

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BigIntegerField, Expression, QuerySet, query

Row = TypeVar("Row")
Argument = bool | int | str | datetime | list[int]

# With more, it has a long list, and one of that very length seldom comes again.
_MOST_VALUES_PLANNED = 24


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
        if not settings.JURAT_PREPARES_QUERIES:
            return list(build(**arguments))
        database = connections[DEFAULT_DB_ALIAS]
        names = tuple((name, value if isinstance(value, bool) else None) for name, value in arguments.items())
        return compiled(names, database.vendor).rows(database, arguments)

    return run


class _Compiled:
    """Threads share it, so nothing in it changes."""

    def __init__(self, queryset: Any) -> None:
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        self.names = [one.name for one in parameters if isinstance(one, Given)]
        self.pieces = _with_constants(sql, parameters, compiler.connection)
        self.converters = compiler.get_converters([column for column, *_sql in compiler.select])
        self.make = _maker_of(queryset, compiler)

    def rows(self, database: BaseDatabaseWrapper, arguments: dict[str, Argument]) -> list[Any]:
        sql, sent = self.pieces[0], []
        for name, piece in zip(self.names, self.pieces[1:], strict=True):
            values = _values_of(arguments[name], database)
            sql += ", ".join(["%s"] * len(values)) + piece
            sent += values
        with repeating_cursor(database, sent) as cursor:
            cursor.execute(sql, sent)
            found = [list(row) for row in cursor.fetchall()]
        for row in found:
            for index, (converters, column) in self.converters.items():
                for convert in converters:
                    row[index] = convert(row[index], column, database)
        return [self.make(row) for row in found]


def repeating_cursor(database: Any, values: Sequence[object]) -> Any:
    """For a statement that comes again and again. SQLite keeps its plans unasked."""
    if database.vendor == "postgresql" and len(values) <= _MOST_VALUES_PLANNED:
        return database.repeating_cursor()
    return database.cursor()


def _with_constants(sql: str, parameters: Sequence[Any], database: BaseDatabaseWrapper) -> list[str]:
    """The text between the `Given`s, with the query's own constants written into it.

    Where a parameter decides whether a partial index applies, SQLite plans the query afresh on every run.
    """
    literal = database.schema_editor().quote_value
    first, *rest = sql.split("%s")
    pieces = [first]
    for one, piece in zip(parameters, rest, strict=True):
        if isinstance(one, Given):
            pieces.append(piece)
        else:
            pieces[-1] += literal(one).replace("%", "%%") + piece
    return pieces


def _maker_of(queryset: Any, compiler: Any) -> Callable[[list[Any]], Any]:
    """What makes of a row that which the queryset would give."""
    if queryset._iterable_class is query.FlatValuesListIterable:
        return itemgetter(0)
    if queryset._iterable_class is query.ValuesListIterable:
        return tuple
    if queryset._iterable_class is not query.ModelIterable or compiler.annotation_col_map:
        raise TypeError("a prepared query gives values_list, or models with no annotation")
    own = compiler.klass_info["select_fields"]
    names = [compiler.select[index][0].target.attname for index in own]
    related = query.get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[attr-defined]

    def make(row: list[Any]) -> Any:
        found = queryset.model.from_db(DEFAULT_DB_ALIAS, names, row[: len(own)])
        for one in related:
            one.populate(row, found)
        return found

    return make


def _values_of(argument: Argument, database: BaseDatabaseWrapper) -> list[Any]:
    if isinstance(argument, list):
        return [*argument] or [None]
    if isinstance(argument, datetime):
        return [database.ops.adapt_datetimefield_value(argument)]
    return [argument]
