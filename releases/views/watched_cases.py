"""A watch's cases. One of them is read, reviewed and learned from as an evaluation's is."""

from operator import attrgetter

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST, require_safe

from labeling.cases.metadata import slice_key
from labeling.cases.showing import shown_to
from labeling.models import Case, Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from releases.access import watch_or_404, watched_case_or_404
from releases.review.audits import people_accept
from releases.views.cases import act_on, id_asked, show_case
from releases.views.reviews import PEOPLE, show_queue, work_at_bench
from releases.watches.audits import waiting_audits
from releases.watches.selections import TITLES, selected_cases
from reports.views.selections import PAGE_SIZE


@require_safe
@project_page(*REPORT_READERS)
def listing(request: HttpRequest, me: Participant, watch_name: str) -> HttpResponse:
    watch, query = watch_or_404(me, watch_name), request.GET
    if (shown := query.get("show", "all")) not in TITLES:
        raise Http404
    within = slice_key(query["field"], query.get("value", "")) if "field" in query else None
    cases = (
        selected_cases(watch, shown, within)
        .select_related("case")
        .prefetch_related("start__manifest__exam__version__rubric_version", "start__project")
    )
    page = Paginator(cases, PAGE_SIZE).get_page(query.get("page"))
    copies = me.project.cases.filter(split=Case.Split.DEV, text_key__in=[one.text_key for one in page])
    context = {
        "me": me,
        "texts_in_dev": set(copies.values_list("text_key", flat=True)),
        "watch": watch,
        "titles": TITLES,
        "shown": shown,
        "title": TITLES[shown],
        "page": page,
        "rows": [
            (one, people_accept(one.start, one.case.label) if one.case.label else None)
            for one in shown_to(me, page, attrgetter("case_id"))
        ],
        "hidden": waiting_audits(watch).count(),
    }
    return render(request, "releases/watch_cases.html", context)


@require_safe
@project_page(*REPORT_READERS)
def case(request: HttpRequest, me: Participant, watch_name: str) -> HttpResponse:
    return show_case(
        request, me, watched_case_or_404(watch_or_404(me, watch_name), external_id=id_asked(request))
    )


@require_POST
@project_page(Role.OWNER, Role.REVIEWER)
def act(request: HttpRequest, me: Participant, watch_name: str, case_id: int) -> HttpResponse:
    return act_on(request, me, watched_case_or_404(watch_or_404(me, watch_name), pk=case_id))


@require_GET
@never_cache
@project_page(*PEOPLE)
def queue(request: HttpRequest, me: Participant, watch_name: str) -> HttpResponse:
    return show_queue(request, me, watch_or_404(me, watch_name).start)


@require_http_methods(["GET", "POST"])
@never_cache
@project_page(*PEOPLE)
def bench(request: HttpRequest, me: Participant, watch_name: str, case_id: int) -> HttpResponse:
    return work_at_bench(request, me, watched_case_or_404(watch_or_404(me, watch_name), pk=case_id))
