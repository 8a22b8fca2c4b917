"""The list of judges, a judge's probes, and judges beside each other."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from common.errors import Refused
from common.slow_pages import slow_page
from judging.access import version_or_404
from judging.judges.examples import record_examples_seen
from judging.judges.versions import find_version
from judging.models import JudgeVersion, Run
from judging.runs.completion import unfinished_versions
from judging.runs.lifecycle import active_run, active_runs_in
from judging.runs.plans import Plan
from judging.runs.probe_edits import PLAIN
from judging.runs.split_first import forecast_run
from judging.verdicts.showings import cases_spent_by_showing
from judging.views.split_offer import offer_to_split
from labeling.cases.showing import page_shown_to, shown_to
from labeling.models import Participant
from labeling.models.people import REPORT_READERS
from labeling.rubrics.versions import diff_lines
from labeling.views.access import project_page
from labeling.visibility import cases_with_open_verdicts, is_split, tuning_cases
from reports.calibration.case_summaries import describe_cases
from reports.calibration.comparison import compare_versions, standings
from reports.manifests.staleness import staleness_by_exam
from reports.probes.altered import probe_results
from reports.probes.summary import CASES_SHOWN, survey
from reports.render.charts import versions_chart
from reports.views.selections import PAGE_SIZE


@require_safe
@project_page(*REPORT_READERS)
def listing(request: HttpRequest, me: Participant) -> HttpResponse:
    """With the figures of each judge's latest version, unless showing them would spend test cases."""
    project = me.project
    versions = list(project.judgeversions.select_related("rubric_version").order_by("name", "-number"))
    unfinished, runs = unfinished_versions(versions), active_runs_in(project)
    latest = [
        one for one in {one.name: one for one in reversed(versions)}.values() if one.pk not in unfinished
    ]
    if cases_spent_by_showing(latest, cases_with_open_verdicts(project)).exists():
        latest = []
    figures = {row.version.pk: row for row in standings(project, latest)}
    exams = list(project.exams.select_related("manifest").order_by("number"))
    last_exams, stale = {exam.version_id: exam for exam in exams}, staleness_by_exam(project, exams)
    rows = [
        {
            "version": version,
            "unfinished": unfinished.get(version.pk),
            "run": runs.get(version.family),
            "figures": figures.get(version.pk),
            "exam": (exam := last_exams.get(version.pk)),
            "is_stale": exam and stale.get(exam.pk),
        }
        for version in versions
    ]
    context = {
        "me": me,
        "rows": rows,
        "is_split": is_split(project),
        "case_count": tuning_cases(project).count(),
    }
    return render(request, "reports/judges.html", context)


@require_safe
@project_page(*REPORT_READERS)
def probes(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    second = _other(request, version, "beside")
    if offer := offer_to_split(request, me, filter(None, [version, second])):
        return offer
    try:
        found = survey(version, second=second, writer_field=request.GET.get("field"), reader=me)
    except Refused:
        raise Http404 from None
    context: dict[str, Any] = {"me": me, "version": version, "survey": found, "others": _others(version)}
    context |= {
        "first_few": f":{CASES_SHOWN}",
        "biases": [one.finding for one in found.altered if one.finding.sign == "found"],
        "is_unreadable": any(one.finding.doubt == "unreadable" for one in found.altered),
    }
    if me.is_owner and version.kind.is_called:
        context["active"] = active_run(version)
        try:
            context |= vars(forecast_run(Plan(version, Run.Purpose.PROBE)))
        except Refused as refusal:
            context["refusal"] = str(refusal)
    return render(request, "reports/probes.html", context)


@require_safe
@project_page(*REPORT_READERS)
def probed_case(
    request: HttpRequest, me: Participant, name: str, number: int, case_id: int, probe: str
) -> HttpResponse:
    version = version_or_404(me, name, number)
    case = get_object_or_404(tuning_cases(me.project), label__isnull=False, pk=case_id)
    results = probe_results(version, [case.pk])
    if probe not in results:
        raise Http404
    [case] = shown_to(me, [case])
    views = [
        {
            "probe": one,
            "content": version.altered(case.content, one),
            "result": results[one][case.pk],
        }
        for one in dict.fromkeys([PLAIN, probe])
        if one in results
    ]
    return render(
        request, "reports/probed_case.html", {"me": me, "version": version, "stored": case, "views": views}
    )


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def compare(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    context: dict[str, Any] = {"me": me, "version": version, "others": _others(version)}
    if before := _other(request, version, "with"):
        if offer := offer_to_split(request, me, [before, version]):
            return offer
        found, kind = (
            compare_versions(before, version),
            "fixed" if request.GET.get("show") == "fixed" else "broke",
        )
        page = page_shown_to(me, getattr(found, kind), request.GET.get("page"), PAGE_SIZE)
        for one in (before, version):
            record_examples_seen(me, one)
        prompts = ["\n\n".join(prompt.system for prompt in one.prompts) for one in (before, version)]
        context |= {
            "before": before,
            "comparison": found,
            "kind": kind,
            "page": page,
            "summaries": list(describe_cases(list(page), me.project.rubric)),
            "file_diff": diff_lines(before.source, version.source),
            "prompt_diff": diff_lines(*prompts),
        }
    return render(request, "reports/compare.html", context)


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def versions(request: HttpRequest, me: Participant) -> HttpResponse:
    if offer := offer_to_split(request, me, me.project.judgeversions.all()):
        return offer
    rows = standings(
        me.project, list(me.project.judgeversions.select_related("rubric_version").order_by("name", "number"))
    )
    exams = {exam.version_id: exam for exam in me.project.exams.defer("stored_report").order_by("number")}
    context = {
        "me": me,
        "rows": [(row, exams.get(row.version.pk)) for row in rows],
        "chart": versions_chart(rows),
    }
    return render(request, "reports/versions.html", context)


def _others(version: JudgeVersion) -> list[JudgeVersion]:
    return list(version.project.judgeversions.exclude(pk=version.pk).order_by("name", "-number"))


def _other(request: HttpRequest, version: JudgeVersion, parameter: str) -> JudgeVersion | None:
    """The one asked for. Otherwise a comparison takes the version before, and a probe another judge."""
    if reference := request.GET.get(parameter):
        try:
            return find_version(version.project, reference)
        except Refused:
            raise Http404 from None
    others = _others(version)
    earlier = [other for other in others if other.name == version.name and other.number < version.number]
    rivals = [other for other in others if other.name != version.name]
    return next(iter([*earlier, *others] if parameter == "with" else rivals), None)
