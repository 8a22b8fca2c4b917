"""The one shape of every error under /api."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.core.handlers.exception import response_for_exception
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.urls import resolve
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions, serializers, views
from rest_framework.response import Response

from common.disk import NO_ROOM, DiskFull
from common.errors import BadFile, Conflict, Refused, StuckChange, TryLater

CODES = {
    400: "invalid",
    401: "not_authenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    406: "not_acceptable",
    409: "conflict",
    411: "length_required",
    413: "too_large",
    415: "unsupported_media_type",
    429: "try_later",
    500: "server_error",
    503: "unavailable",
    507: "disk_full",
}
MAX_PROBLEMS = 20


class ErrorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="The kind of error, for a script to branch on")
    cause = serializers.CharField(required=False, help_text="Which rule refused, such as `no_budgets`")
    detail = serializers.CharField(help_text="For a person to read")
    problems = serializers.ListField(
        child=serializers.CharField(), help_text="One for each bad row or field. Often empty"
    )
    fields = serializers.DictField(  # type: ignore[assignment]
        required=False, help_text="With the code `invalid`: the messages by field"
    )


class LengthRequired(exceptions.APIException):
    status_code = 411


class TooLarge(exceptions.APIException):
    status_code = 413


def error_body(code: str, detail: object, problems: list[str] | None = None) -> dict[str, Any]:
    return {"code": code, "detail": str(detail), "problems": problems or []}


def handle_exception(error: Exception, context: dict[str, Any]) -> Response:
    if isinstance(error, DiskFull):
        return Response(error_body(CODES[507], error), 507)
    if isinstance(error, StuckChange):
        return Response(error_body(CODES[503], error) | {"cause": error.code}, 503)
    if isinstance(error, BadFile):
        return Response(error_body("bad_file", error, list(map(str, error.problems))), 400)
    if isinstance(error, TryLater):
        body = error_body(CODES[429], error) | {"cause": error.code}
        return Response(body, 429, headers={"Retry-After": str(error.seconds)})
    if isinstance(error, Conflict):
        return Response(error_body("conflict", error) | {"cause": error.code}, 409)
    if isinstance(error, Refused):
        return Response(error_body("refused", error) | {"cause": error.code}, 400)
    if isinstance(error, serializers.ValidationError):
        problems = list(_by_field(error.detail))[:MAX_PROBLEMS]
        return Response(error_body("invalid", "\n".join(problems), problems) | {"fields": error.detail}, 400)
    if isinstance(error, Http404):
        # Django's own words name the model, and so would tell what is hidden from what is not there.
        error = exceptions.NotFound(_nothing_here())
    if isinstance(error, exceptions.APIException | PermissionDenied):
        response = views.exception_handler(error, context)
        assert response is not None
        code = "unreadable" if isinstance(error, exceptions.ParseError) else CODES[response.status_code]
        response.data = error_body(code, response.data["detail"])
        return response

    # Django logs it, and knows which of its own errors are the request's fault.
    status = response_for_exception(context["request"]._request, error).status_code
    if status == 507:
        return Response(error_body(CODES[507], NO_ROOM), 507)
    if status == 400:
        return Response(error_body("unreadable", "The request could not be read."), 400)
    return Response(error_body(CODES[500], "The server failed. Its log has the cause."), 500)


@csrf_exempt
@login_not_required
def unknown_route(request: HttpRequest) -> HttpResponse:
    if not request.path_info.endswith("/") and resolve(f"{request.path_info}/").func is not unknown_route:
        # Django's own redirect is a 301, which clients follow by turning a POST into a GET.
        return HttpResponseRedirect(request.get_full_path(force_append_slash=True), status=308)
    return JsonResponse(error_body(CODES[404], _nothing_here()), status=404)


def _nothing_here() -> str:
    return "There is nothing here, or nothing that you may see."


def _by_field(detail: object, place: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from _by_field(inner, place if key == "non_field_errors" else (*place, str(key)))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _by_field(inner, place if isinstance(inner, str) else (*place, str(index)))
    else:
        yield f"{'.'.join(place)}: {detail}" if place else str(detail)
