from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

import judging.api
import labeling.api
import releases.api

urlpatterns = [
    path(
        "api/v1/",
        include(([*labeling.api.urlpatterns, *judging.api.urlpatterns, *releases.api.urlpatterns], "api")),
    ),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
]
