from django.urls import path

from releases.exports import views

app_name = "exports"
urlpatterns = [
    path("", views.page, name="page"),
    path("<slug:table>.<slug:extension>", views.download, name="table"),
    path("exams/<int:exam_number>/verdicts.<slug:extension>", views.download_exam, name="exam"),
]
