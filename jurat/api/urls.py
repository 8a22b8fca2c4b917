from django.urls import include, path, re_path

from jurat.api.errors import unknown_route
from jurat.api.reference import Schema, reference
from jurat.api.resources import (
    assignments,
    audits,
    cases,
    decisions,
    disputes,
    evaluations,
    exams,
    exports,
    judges,
    log,
    manifests,
    members,
    notes,
    projects,
    reports,
    reviews,
    rubrics,
    runs,
    splits,
    traffic,
    uploads,
    verdicts,
    votes,
    watches,
)

# In the order of the work, which the reference page keeps.
RESOURCES = (
    projects,
    members,
    rubrics,
    cases,
    uploads,
    assignments,
    votes,
    notes,
    disputes,
    splits,
    judges,
    runs,
    verdicts,
    reports,
    exams,
    manifests,
    evaluations,
    reviews,
    audits,
    decisions,
    watches,
    traffic,
    exports,
    log,
)

urlpatterns = [
    path("api/v1/", include(([one for resource in RESOURCES for one in resource.urlpatterns], "api"))),
    path("api/schema/", Schema.as_view(), name="schema"),
    path("api/docs/", reference, name="api_reference"),
    re_path(r"^api/", unknown_route, name="api_unknown"),
]
