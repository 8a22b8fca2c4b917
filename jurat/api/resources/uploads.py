"""Imports that go on in the background."""

from typing import Any

from django.shortcuts import get_object_or_404

from jurat.api.bulk import UploadSerializer, upload_status
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from labeling.models import Role


@operation("Follow an import", roles=[Role.OWNER], reply=UploadSerializer)
def read_upload(call: ApiRequest, upload_id: int) -> dict[str, Any]:
    """With the header `Prefer: respond-async`, an import of 1 MB or more gives 202 and this address.

    Only its sender can read it, for a day after it ends.
    """
    return upload_status(get_object_or_404(call.me.uploads, pk=upload_id))


urlpatterns = [route(f"{PROJECT}/uploads/<int:upload_id>/", "upload", get=read_upload)]
