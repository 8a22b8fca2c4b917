from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from labeling.cases.images import as_judged, image_for
from labeling.models import Participant, Role
from labeling.views.access import project_page


@require_safe
@project_page(*Role)
def image(request: HttpRequest, me: Participant, digest: str, ticket: str) -> HttpResponse:
    if (found := image_for(me, digest, ticket)) is None:
        raise Http404
    media_type, data = as_judged(found)
    return HttpResponse(data, media_type, headers={"Cache-Control": "private, max-age=300"})
