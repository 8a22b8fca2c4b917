"""The OpenAPI schema, and Swagger UI's page of it, which fetches nothing from elsewhere."""

import threading
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from jurat.api.bodies import JSON
from jurat.api.errors import CODES, error_body

# drf-spectacular loads its extensions on first use, which two threads cannot do at once.
_making = threading.Lock()


class Schema(SpectacularAPIView):
    @extend_schema(exclude=True)
    def get(self, request: Request, *arguments: Any, **named: Any) -> Any:
        with _making:
            return super().get(request, *arguments, **named)  # type: ignore[no-untyped-call]

    def handle_exception(self, error: Exception) -> Response:
        """The schema is YAML unless JSON is asked for, but an error is always JSON."""
        self.request.accepted_renderer, self.request.accepted_media_type = JSONRenderer(), JSON
        return super().handle_exception(error)


@csrf_exempt
@login_not_required
def reference(request: HttpRequest) -> HttpResponse:
    if request.method not in ("GET", "HEAD"):
        error = error_body(CODES[405], "This page can only be read.")
        return JsonResponse(error, status=405, headers={"Allow": "GET, HEAD"})
    return render(request, "site/api_reference.html")
