"""What the demo's first page, and its bar above every other, are drawn from."""

from typing import Any

from django.http import HttpRequest

from jurat.demo.other_projects import PROJECTS, TEAM
from jurat.demo.samples import ORDERS_SLUG
from jurat.demo.story import SESSION_KEY, STEPS, Step


def demo_context(request: HttpRequest) -> dict[str, Any]:
    return {
        "steps": list(STEPS.values()),
        "step": _step_of(request),
        "story_slug": ORDERS_SLUG,
        "projects": PROJECTS,
        "team": TEAM,
    }


def _step_of(request: HttpRequest) -> Step:
    """A step's own page names it, so that Back goes back a step. Other pages keep the last one."""
    for step in STEPS.values():
        if request.GET.get("step") == str(step.number):
            return step
    # A page that refuses a request may be drawn before there is a session.
    return STEPS[getattr(request, "session", {}).get(SESSION_KEY, 1)]
