"""The addresses of the pages that an evaluation and a watch both have."""

from urllib.parse import urlencode

from django.urls import reverse

from labeling.models import Case
from releases.models import Evaluation, Source


def address_in(source: Source, page: str = "", *more: int) -> str:
    """With no page, its own."""
    if isinstance(source, Evaluation):
        return reverse(f"releases:{page or 'evaluation'}", args=[source.project.slug, source.number, *more])
    name = f"watch_{page}" if page else "watch"
    return reverse(f"releases:{name}", args=[source.project.slug, source.name, *more])


def address_of_case(source: Source, case: Case) -> str:
    """The case's own id is a query parameter, because it may hold any character."""
    return f"{address_in(source, 'case')}?{urlencode({'id': case.external_id})}"
