from django.urls import include, path, re_path

from judging.api import cases as case_files
from judging.api import judges, runs, verdicts
from judging.api import splits as draws
from jurat.api_reference import Schema, reference
from labeling.api import assignments, cases, disputes, members, projects, rubrics, splits, votes
from labeling.api.errors import unknown_route
from labeling.views import tokens
from releases.api import audits, decisions, evaluations, reviews
from releases.exports import api as exports
from reports.api import exams, manifests, reports

# In the order of the work, which the reference page keeps.
RESOURCES = (
    projects,
    members,
    rubrics,
    case_files,
    cases,
    assignments,
    votes,
    disputes,
    draws,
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
    exports,
)

urlpatterns = [
    path("api/v1/", include(([one for resource in RESOURCES for one in resource.urlpatterns], "api"))),
    path("api/schema/", Schema.as_view(), name="schema"),
    path("api/docs/", reference, name="api_reference"),
    re_path(r"^api/", unknown_route, name="api_unknown"),
    path("tokens/", tokens.tokens, name="tokens"),
    path("tokens/<slug:key>/revoke/", tokens.revoke, name="revoke_token"),
]
