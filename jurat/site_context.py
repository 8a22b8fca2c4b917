"""What every template may ask about the site."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest

from accounts.passwords import password_link as password_link
from jurat.demo.context import demo_context


def site_context(request: HttpRequest) -> dict[str, Any]:
    return {
        "demo": demo_context(request) if settings.JURAT_DEMO else None,
        "is_demo": settings.JURAT_DEMO,
        "sso_name": settings.JURAT_SSO_NAME,
        "languages": settings.LANGUAGES,
    }
