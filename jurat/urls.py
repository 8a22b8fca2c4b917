from django.contrib.auth.views import LogoutView
from django.urls import include, path

from jurat import demo, health, operations, views
from jurat.signin import account
from labeling.views.projects import new_project
from reports.views.overview import projects

urlpatterns = [
    path("", projects, name="projects"),
    path("healthz", health.health, name="health"),
    path("readyz", health.readiness, name="readiness"),
    path("server/", operations.operations, name="operations"),
    path("sign-in/", views.SignIn.as_view(), name="sign_in"),
    path("sign-in/forgotten/", views.forgotten_password, name="forgotten_password"),
    path("sso/", views.single_sign_on, name="single_sign_on"),
    # django-allauth looks for this name and argument.
    path("sign-in/<slug:provider_id>/done/", views.single_sign_on_done, name="openid_connect_callback"),
    path("account/", account.account, name="account"),
    path("account/address/<token>/", account.confirm_address, name="confirm_address"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("setup/<token>/", views.first_account, name="first_account"),
    path("password/<uidb64>/<token>/", views.ChoosePassword.as_view(), name="choose_password"),
    path("join/<slug:secret>/", views.join, name="join"),
    path("new/", new_project, name="new_project"),
    path("demo/files/<name>", demo.sample_file, name="demo_sample"),
    path("demo/<slug:name>/", demo.sign_in_as, name="demo_sign_in"),
    path("", include("releases.deletion_urls")),
    path("projects/<slug:slug>/export/", include("releases.exports.urls")),
    path("projects/<slug:slug>/releases/", include("releases.urls")),
    path("projects/<slug:slug>/", include("reports.urls")),
    path("projects/<slug:slug>/", include("judging.urls")),
    path("projects/<slug:slug>/", include("labeling.urls")),
    path("", include("jurat.api_urls")),
]
