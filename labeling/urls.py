from django.urls import path

from labeling.views import disputes, rubric, voting

app_name = "labeling"
urlpatterns = [
    path("rubric/", rubric.rubric, name="rubric"),
    path("label/", voting.label, name="label"),
    path("label/<int:assignment_id>/", voting.vote, name="vote"),
    path("disputes/", disputes.queue, name="disputes"),
    path("disputes/<int:case_id>/", disputes.dispute, name="dispute"),
]
