from django.urls import include, path

from jurat.demo import views as demo
from jurat.overview import split_page
from jurat.overview import views as overview
from jurat.server import endpoint_page, health, operator_page, webhook_page
from transfer.views.new_project import new_project

PROJECT = "projects/<slug:slug>/"

handler500 = health.server_error

across_apps = [
    path("", overview.overview, name="overview"),
    path("split/", split_page.split, name="split"),
    path("split/undo/", split_page.undo, name="undo_split"),
    path("split/lock/", split_page.take_lock, name="lock"),
]

urlpatterns = [
    path("", overview.projects, name="projects"),
    path("new/", new_project, name="new_project"),
    path("healthz", health.health, name="health"),
    path("readyz", health.readiness, name="readiness"),
    path("server/", operator_page.operations, name="operations"),
    path("server/endpoints/new/", endpoint_page.endpoint, name="new_endpoint"),
    path("server/endpoints/<int:key>/", endpoint_page.endpoint, name="endpoint"),
    path("server/webhooks/new/", webhook_page.new_webhook, name="new_webhook"),
    path("server/webhooks/<int:key>/", webhook_page.webhook, name="webhook"),
    path("demo/steps/<int:number>/", demo.open_step, name="demo_step"),
    path("demo/projects/<slug:name>/", demo.open_project, name="demo_project"),
    path("demo/<slug:name>/", demo.sign_in_as, name="demo_sign_in"),
    path("", include("accounts.urls")),
    path(PROJECT, include((across_apps, "project"))),
    path(PROJECT, include("labeling.urls")),
    path(PROJECT, include("judging.urls")),
    path(PROJECT, include("reports.urls")),
    path(f"{PROJECT}releases/", include("releases.urls")),
    path(PROJECT, include("transfer.urls")),
    path("", include("jurat.api.urls")),
]
