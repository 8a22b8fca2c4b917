from django.urls import path

from labeling.views import cases, disputes, event_log, images, notes, projects, rubric, ruling, voting

app_name = "labeling"
urlpatterns = [
    path("label/", voting.label, name="label"),
    path("label/<int:assignment_id>/", voting.vote, name="vote"),
    path("label/<int:assignment_id>/pass/", voting.skip_or_flag, name="pass"),
    path("label/<int:assignment_id>/amend/", voting.amend, name="amend"),
    path("notes/", notes.notes, name="notes"),
    path("notes/rename/", notes.rename, name="rename_tag"),
    path("notes/criterion/", notes.to_criterion, name="tag_to_criterion"),
    path("notes/suggestions/", notes.suggestions, name="tag_suggestions"),
    path("disputes/", disputes.queue, name="disputes"),
    path("disputes/bulk/", disputes.bulk, name="bulk"),
    path("disputes/<int:case_id>/", ruling.dispute, name="dispute"),
    path("disputes/<int:case_id>/comment/", ruling.add_comment, name="comment"),
    path("disputes/<int:case_id>/dismiss/", ruling.dismiss_flag, name="dismiss"),
    path("cases/", cases.browse, name="cases"),
    path("cases/open/<int:number>/", cases.open_case, name="open_case"),
    path("cases/<int:case_id>/", cases.case_page, name="case"),
    path("cases/<int:case_id>/doubt/", cases.doubt, name="doubt"),
    path("images/<slug:digest>/<slug:ticket>/", images.image, name="image"),
    path("rubric/", rubric.current, name="rubric"),
    path("rubric/<int:number>/", rubric.version, name="rubric_version"),
    path("rubric/<int:number>/restore/", rubric.restore, name="rubric_restore"),
    path("rubric/edit/", rubric.edit, name="rubric_edit"),
    path("rubric/preview/", rubric.preview, name="rubric_preview"),
    path("settings/", projects.settings, name="settings"),
    path("log/", event_log.log, name="log"),
]
