from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST
from django.views.i18n import set_language


@login_not_required
@require_POST
def choose_language(request: HttpRequest) -> HttpResponse:
    """The browser remembers it for the sign-in page, and the account for other browsers and for mail."""
    language = request.POST.get("language", "")
    # The demo's accounts are shared, and a visitor goes from one to another.
    if request.user.is_authenticated and language in dict(settings.LANGUAGES) and not settings.JURAT_DEMO:
        request.user.language = language
        request.user.save(update_fields=["language"])
    return set_language(request)
