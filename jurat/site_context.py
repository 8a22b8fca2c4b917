"""What every template may ask about the site."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest

from accounts.passwords import password_link as password_link


def site_context(request: HttpRequest) -> dict[str, Any]:
    return {
        "is_demo": settings.JURAT_DEMO,
        "sso_name": settings.JURAT_SSO_NAME,
        "languages": settings.LANGUAGES,
    }
