"""What every endpoint shares: the token, the roles, checked input, and its entry in the schema.

    @operation("List the locks", roles=[Role.OWNER], query=Paging, reply=paged(LockSerializer))
    def list_locks(call: Call) -> Page[Lock]:
        return call.page(call.project.locks.order_by("number"))

    urlpatterns = [route(f"{PROJECT}/locks/", "locks", get=list_locks)]

A function gives what its `reply` serializer shows, or that and a status, or a whole response such as a file.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar, cast

from django.db.models import Q, QuerySet
from django.http import Http404, HttpResponseBase, QueryDict
from django.urls import URLPattern, path
from django.utils import timezone
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from drf_spectacular.utils import extend_schema
from knox.auth import TokenAuthentication
from knox.crypto import hash_token
from knox.models import AuthToken
from rest_framework import serializers
from rest_framework.exceptions import AuthenticationFailed, ValidationError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from common.db.prepared import Given, prepared
from common.text import listed
from jurat.api import bodies
from jurat.api.errors import ErrorSerializer
from jurat.api.paging import Page, page_of
from labeling.access import member_at_once, must_wait, signed_in, visiting
from labeling.cases.showing import OWN_KEY, Key, shown_to
from labeling.models import Participant, Project, Role, User
from labeling.projects.backlog import (
    catch_up,
)

T = TypeVar("T")
Shape = type[serializers.Serializer[Any]]

PROJECT = "projects/<slug:slug>"
MAX_INTEGER = 2**63 - 1


@dataclass
class ApiRequest:
    request: Request
    user: User
    query: dict[str, Any] = field(default_factory=dict)
    sent: dict[str, Any] = field(default_factory=dict)
    # Set for every operation that names roles.
    me: Participant = field(init=False)

    @property
    def project(self) -> Project:
        return self.me.project

    def page_of_cases(self, rows: "QuerySet[Any, T] | Sequence[T]", key: Key = OWN_KEY) -> Page[T]:
        """For rows that tell a case's label, votes or verdict."""
        page = self.page(rows)
        return page.showing(shown_to(self.me, page.results, key))

    def page(self, rows: "QuerySet[Any, T] | Sequence[T]") -> Page[T]:
        return page_of(rows, self.request, self.query["page"], self.query["page_size"])


@dataclass(frozen=True)
class Operation:
    run: Callable[..., Any]
    summary: str
    roles: Sequence[Role]
    query: Shape | None
    body: Shape | Mapping[str, Any] | None
    replies: Mapping[Any, Any]
    limit: int | None

    def respond(self, request: Request, **place: Any) -> HttpResponseBase:
        call = ApiRequest(request, signed_in(request.user))
        if self.roles:
            call.me = member_at_once(call.user, place.pop("slug"), *self.roles)
            if must_wait(request, call.me):
                catch_up(call.project)
        if any(isinstance(value, int) and value > MAX_INTEGER for value in place.values()):
            raise Http404
        call.query = self._read_query(request)
        if self.limit is not None:
            bodies.check_size(request, self.limit)
        call.sent = self._read_body(request)

        with visiting(request, call.me) if self.roles else nullcontext():
            result = self.run(call, **place)
        if isinstance(result, HttpResponseBase):
            return result
        shown, status = result if type(result) is tuple else (result, next(iter(self.replies)))
        shape = self.replies[status]
        return Response(
            _instance_of(shape).to_representation(shown) if isinstance(shape, type) else shown, status
        )

    def _read_query(self, request: Request) -> dict[str, Any]:
        shape = self.query or serializers.Serializer
        _refuse_repeats(shape, request.query_params)
        asked = {
            name: values if _takes_many(shape, name) else values[0]
            for name, values in request.query_params.lists()
        }
        return _checked(shape, asked)

    def _read_body(self, request: Request) -> dict[str, Any]:
        shapes = self.body or dict.fromkeys([bodies.JSON, bodies.MULTIPART], serializers.Serializer)
        if not isinstance(shapes, Mapping):
            shapes = {bodies.JSON: shapes}
        if not isinstance(shapes[bodies.JSON], type):
            return {}
        if bodies.MULTIPART in shapes and bodies.media_type(request) == bodies.MULTIPART:
            shape = shapes[bodies.MULTIPART]
            _refuse_repeats(shape, cast(QueryDict, request.data))
            return _checked(shape, request.data)
        return _checked(shapes[bodies.JSON], bodies.json_of(request))


def operation(
    summary: str,
    *,
    roles: Sequence[Role] = (),
    query: Shape | None = None,
    body: Shape | Mapping[str, Any] | None = None,
    reply: Shape | Mapping[Any, Any],
    limit: int | None = bodies.MAX_BODY_BYTES,
) -> Callable[[Callable[..., Any]], Operation]:
    """The function's docstring is its description in the schema.

    With `roles`, the address has a project's slug. `body` may be by media type. Where that gives no
    serializer, the body is a table, which the function reads. `reply` may be by status, the usual one first.
    With no `limit`, the function keeps to one as it reads.
    """
    replies = reply if isinstance(reply, Mapping) else {200: reply}
    return lambda run: Operation(run, summary, roles, query, body, replies, limit)


def _checked(shape: Shape, data: Any) -> dict[str, Any]:
    """A misspelt name is an error: ignored, it would change the result in silence."""
    form = _instance_of(shape)
    if unknown := _unknown_names(form, data):
        raise ValidationError(unknown)
    # Of null, `run_validation` speaks as if the whole body were a field.
    return dict(form.to_internal_value(data) if data is None else form.run_validation(data))


def _unknown_names(kind: object, data: object) -> dict[Any, Any]:
    """At any depth, in the shape of a serializer's errors. Data of another type is left to it."""
    found: dict[Any, Any] = {}
    if isinstance(kind, serializers.Serializer) and isinstance(data, Mapping):
        for name in data:
            if name in kind.fields:
                found[name] = _unknown_names(kind.fields[name], data[name])
            else:
                names = listed(kind.fields) or "none"
                found[name] = [f"This name is unknown. The names here are: {names}."]
    elif (child := getattr(kind, "child", None)) is not None:
        if isinstance(data, Mapping):
            found = {key: _unknown_names(child, item) for key, item in data.items()}
        elif isinstance(data, list):
            found = {index: _unknown_names(child, item) for index, item in enumerate(data)}
    return {place: errors for place, errors in found.items() if errors}


def _refuse_repeats(shape: Shape, given: QueryDict) -> None:
    for name, values in given.lists():
        if len(values) > 1 and not _takes_many(shape, name):
            raise ValidationError({name: ["Give this once."]})


def _takes_many(shape: Shape, name: str) -> bool:
    return isinstance(_instance_of(shape).fields.get(name), serializers.ListField)


@cache
def _instance_of(shape: Shape) -> "serializers.Serializer[Any]":
    """Making one copies all its fields. This one is given no data to keep, so every request can use it."""
    return shape()


class Token(TokenAuthentication):  # type: ignore[misc]
    def authenticate_credentials(self, token: bytes) -> Any:
        # Knox would crash on bytes that are not text.
        if not token.isalnum():
            raise AuthenticationFailed("Invalid token.")
        # Knox's own search takes two unprepared queries, so it is left to refuse the rest.
        for found in _tokens(digest=hash_token(token.decode()), now=timezone.now()):
            return self.validate_user(found)
        return super().authenticate_credentials(token)


@prepared
def _tokens(digest: Given, now: Given) -> QuerySet[Any]:
    live: QuerySet[Any] = AuthToken.objects.filter(Q(expiry=None) | Q(expiry__gt=now), digest=digest)
    return live.select_related("user")


class TokenScheme(KnoxTokenScheme):  # type: ignore[no-untyped-call]
    target_class = "jurat.api.operations.Token"


class AlwaysJson(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        """This also leaves the name `format` free for an endpoint's own use."""
        return renderers[0], renderers[0].media_type


class Endpoint(APIView):
    authentication_classes = [Token]
    content_negotiation_class = AlwaysJson
    # JSON is read in `bodies`.
    parser_classes = [MultiPartParser]
    http_method_names = ["get", "head", "post", "put", "patch", "delete"]


def route(pattern: str, name: str, base: type[Endpoint] = Endpoint, /, **operations: Operation) -> URLPattern:
    """`operations` are by method."""
    methods = {method: _method(one) for method, one in operations.items()}
    view: type[Endpoint] = type(name, (base,), methods)
    return path(pattern, view.as_view(), name=name)


def _method(one: Operation) -> Any:
    def method(view: APIView, request: Request, **place: Any) -> HttpResponseBase:
        response = one.respond(request, **place)
        response["Cache-Control"] = "no-store"
        return response

    return extend_schema(
        operation_id=one.run.__name__,
        summary=one.summary,
        description=" ".join((one.run.__doc__ or "").split()),
        tags=[_tag_of(one.run)],
        parameters=[one.query] if one.query else [],
        request={bodies.JSON: one.body} if isinstance(one.body, type) else one.body,
        responses={**one.replies, "4XX": one.replies.get("4XX", ErrorSerializer)},
        extensions={"x-roles": [role.value for role in one.roles]},
    )(method)


def _tag_of(function: Callable[..., Any]) -> str:
    """The resource that its file is named for."""
    return function.__module__.rpartition(".")[2]
