from django.urls import path

from transfer.views import deletion, exports, mending, uploads

app_name = "transfer"
urlpatterns = [
    path("import/", uploads.choose, name="import"),
    path("import/<int:upload_id>/", uploads.show, name="upload"),
    path("import/<int:upload_id>/cancel/", uploads.cancel, name="cancel_upload"),
    path("imports/<int:import_id>/undo/", uploads.undo, name="undo_import"),
    path("cases/withdrawn/", mending.withdrawn, name="withdrawn"),
    path("cases/withdraw/", mending.withdraw_found, name="withdraw_found"),
    path("cases/<int:case_id>/change/", mending.change, name="change_case"),
    path("cases/open/<int:number>/change/", mending.change_open, name="change_open_case"),
    path("export/", exports.page, name="exports"),
    path("export/<slug:table>.<slug:extension>", exports.download, name="table"),
    path("export/copy/<slug:extension>.zip", exports.download_copy, name="copy"),
    path("export/exams/<int:exam_number>/verdicts.<slug:extension>", exports.download_exam, name="exam"),
    path("delete/", deletion.delete, name="delete"),
]
