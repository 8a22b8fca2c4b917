"""The OpenAPI schema, and a page of it that needs no script and nothing from elsewhere."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView
from rest_framework.renderers import JSONRenderer
from rest_framework.response import Response

from common.text import listed
from jurat.api.bodies import JSON, MAX_BODY_BYTES, MAX_BULK_BYTES
from jurat.api.errors import CODES, error_body
from jurat.api.paging import MAX_PAGE_SIZE, PAGE_SIZE

Node = Mapping[str, Any]
PREFIX = "/api/v1"


@dataclass(frozen=True)
class Field:
    """One inside another is named as `outer.inner`, or `outer[].inner` in a list."""

    name: str
    kind: str
    required: bool
    meaning: str


class Schema(SpectacularAPIView):
    def handle_exception(self, error: Exception) -> Response:
        """The schema is YAML unless JSON is asked for, but an error is always JSON."""
        self.request.accepted_renderer, self.request.accepted_media_type = JSONRenderer(), JSON
        return super().handle_exception(error)


@csrf_exempt
@login_not_required
def reference(request: HttpRequest) -> HttpResponse:
    if request.method not in ("GET", "HEAD"):
        error = error_body(CODES[405], _("This page can only be read."))
        return JsonResponse(error, status=405, headers={"Allow": "GET, HEAD"})
    resources = defaultdict(list)
    for path, methods in _schema()["paths"].items():
        for method, operation in methods.items():
            resources[operation["tags"][0]].append(_described(path, method, operation))
    context = {
        "resources": dict(resources),
        "root": request.build_absolute_uri(PREFIX),
        "error": list(_fields(_schema()["components"]["schemas"]["Error"])),
        "limits": {"body": MAX_BODY_BYTES // 1024**2, "bulk": MAX_BULK_BYTES // 1024**2},
        "pages": {"usual": PAGE_SIZE, "most": MAX_PAGE_SIZE},
    }
    return render(request, "site/api_reference.html", context)


@cache
def _schema() -> Node:
    return dict(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]


def _described(path: str, method: str, operation: Node) -> dict[str, Any]:
    bodies = operation.get("requestBody", {}).get("content", {})
    replies = {status: reply for status, reply in operation["responses"].items() if status.startswith("2")}
    return {
        "id": operation["operationId"],
        "method": method.upper(),
        "path": path.removeprefix(PREFIX),
        "summary": operation.get("summary", ""),
        "description": operation.get("description", ""),
        "roles": operation.get("x-roles", []),
        "query": [
            _field(one["name"], {**one["schema"], **one}, one.get("required", False))
            for one in operation.get("parameters", ())
            if one["in"] == "query"
        ],
        "body_types": list(bodies),
        "body": _json_fields(bodies),
        "statuses": list(replies),
        "reply": _json_fields(next(iter(replies.values())).get("content", {})),
    }


def _json_fields(content: Node) -> list[Field]:
    return list(_fields(content.get(JSON, {}).get("schema", {})))


def _fields(schema: Node, prefix: str = "") -> Iterator[Field]:
    schema = _resolved(schema)
    for name, inner in schema.get("properties", {}).items():
        inner = _resolved(inner)
        yield _field(prefix + name, inner, name in schema.get("required", ()))
        yield from _fields(inner.get("items", inner), f"{prefix}{name}{'[]' * ('items' in inner)}.")


def _field(name: str, schema: Node, required: bool) -> Field:
    facts = [schema.get("description", "")]
    if choices := schema.get("items", schema).get("enum"):
        facts.append(_("One of %s") % listed(f"`{choice}`" for choice in choices if choice))
    if schema.get("default") not in (None, ""):
        facts.append(_("By default `%s`") % str(schema["default"]).lower())
    return Field(name, _kind(schema), required, " ".join(f"{fact}." for fact in facts if fact))


def _kind(schema: Node) -> str:
    kind = schema.get("format") if schema.get("format") == "date-time" else schema.get("type", "any")
    if "items" in schema:
        kind = f"{_kind(_resolved(schema['items']))}[]"
    return f"{kind} | null" if schema.get("nullable") else str(kind)


def _resolved(schema: Node) -> Node:
    if "allOf" in schema:
        return {**_resolved(schema["allOf"][0]), **{key: schema[key] for key in schema if key != "allOf"}}
    return _schema()["components"]["schemas"][schema["$ref"].split("/")[-1]] if "$ref" in schema else schema
