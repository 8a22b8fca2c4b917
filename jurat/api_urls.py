from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView

from judging.api import judges
from labeling.api import assignments
from labeling.api.errors import unknown_route
from releases.api import evaluations
from releases.exports import api as exports

RESOURCES = (
    assignments,
    judges,
    evaluations,
    exports,
)

urlpatterns = [
    path("api/v1/", include(([one for resource in RESOURCES for one in resource.urlpatterns], "api"))),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    re_path(r"^api/", unknown_route, name="api_unknown"),
]
