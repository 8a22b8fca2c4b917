from django.urls import path, register_converter
from django.urls.converters import StringConverter

from judging.judges.definition import NAME_PATTERN
from judging.views import edit_review, runs, split_offer, versions


class JudgeName(StringConverter):
    regex = NAME_PATTERN


register_converter(JudgeName, "judge")
VERSION = "<judge:name>/<int:number>"

app_name = "judging"
urlpatterns = [
    path("judges/new/", versions.edit, name="new"),
    path("judges/gate/", edit_review.decide, name="gate"),
    path("judges/offer/", split_offer.answer_offer, name="offer"),
    path("judges/draft/", versions.draft, name="draft"),
    path(f"judges/{VERSION}/", versions.version, name="version"),
    path(f"judges/{VERSION}/edit/", versions.edit, name="edit"),
    path(f"judges/{VERSION}/prompt/", versions.prompt, name="prompt"),
    path(f"judges/{VERSION}/estimate/", runs.estimate, name="estimate"),
    path(f"judges/{VERSION}/run/", runs.start, name="start"),
    path(f"judges/{VERSION}/trial/", runs.trial, name="trial"),
    path("runs/<int:run_id>/", runs.follow, name="run"),
    path("runs/<int:run_id>/stop/", runs.stop, name="stop"),
    path("runs/<int:run_id>/resume/", runs.resume, name="resume"),
]
