from django.urls import path

from releases.views.deletion import delete

urlpatterns = [path("projects/<slug:slug>/delete/", delete, name="delete_project")]
