from django.urls import path, register_converter
from django.urls.converters import StringConverter

from judging import views
from judging.definition import NAME_PATTERN


class JudgeName(StringConverter):
    regex = NAME_PATTERN


register_converter(JudgeName, "judge")
VERSION = "<judge:name>/<int:number>"

app_name = "judging"
urlpatterns = [
    path("judges/", views.judges, name="judges"),
    path(f"judges/{VERSION}/run/", views.start, name="start"),
    path("runs/<int:run_id>/", views.follow, name="run"),
    path("runs/<int:run_id>/stop/", views.stop, name="stop"),
]
