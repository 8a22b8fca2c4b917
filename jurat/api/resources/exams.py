"""Exams, the ledger, and the one way to a test case's verdict."""

from dataclasses import asdict
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404
from rest_framework import serializers

from common.errors import Refused
from judging.judges.versions import find_version
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from jurat.api.resources.judges import JUDGE_HELP, ByJudge, versions_asked
from jurat.api.resources.runs import LimitsSerializer
from jurat.api.resources.splits import LockSerializer
from jurat.api.resources.verdicts import VerdictSerializer
from labeling.cases.images import with_image_data
from labeling.models import Lock, Role
from labeling.models.people import REPORT_READERS
from labeling.splits.locks import latest_lock
from reports.access import exam_or_404
from reports.calibration.scored_cases import ScoredCase
from reports.exams.false_accepts import READERS, latest_readings, open_exam, opened_cases, record_reading
from reports.exams.fresh_lock import lock_fresh_cases
from reports.exams.sittings import exam_report, start_exam
from reports.exams.spent_cases import state_in_words, use_of
from reports.models import Exam, Manifest, Reading, SpentBy
from stats.budgets import Outcome

CELLS = ("tp", "fp", "tn", "fn")


class ExamSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    judge = serializers.CharField(source="version")
    lock = serializers.IntegerField(source="lock.number")
    outcome = serializers.ChoiceField([outcome.value for outcome in Outcome])
    created_at = serializers.DateTimeField()


class ExamReportSerializer(ExamSerializer):
    report = serializers.DictField(help_text="The JSON that `jurat exam` prints: totals alone")
    manifest = serializers.CharField(allow_null=True, help_text="Its hash, once the judge is frozen")
    stale = serializers.ListField(
        child=serializers.CharField(), help_text="Why the manifest no longer speaks for the judge"
    )


class NewExamSerializer(LimitsSerializer):
    judge = serializers.CharField(help_text=JUDGE_HELP)
    override_reason = serializers.CharField(
        default="", allow_blank=True, help_text="For using spent test cases. The manifest prints it"
    )
    close = serializers.BooleanField(
        default=False, help_text="Score an exam that lacks only failed calls, with those cases unscored"
    )


class SittingSerializer(serializers.Serializer[Any]):
    exam = serializers.IntegerField(allow_null=True, help_text="Its number, once it is scored")
    run = serializers.IntegerField(allow_null=True)


class LedgerSerializer(serializers.Serializer[Any]):
    lock = serializers.IntegerField(allow_null=True, help_text="The latest")
    exams = serializers.IntegerField(help_text="The most that any of its cases has been through")
    spent = serializers.ListField(child=serializers.ChoiceField(SpentBy.values), help_text="Why, if they are")
    summary = serializers.CharField()


class RenewalSerializer(serializers.Serializer[Any]):
    use_reserve = serializers.BooleanField(default=True)


class ExamCaseFilters(Paging):
    cell = serializers.ChoiceField(CELLS, required=False, help_text="fp is a false accept")


class ReadingSerializer(serializers.Serializer[Any]):
    cause = serializers.ChoiceField(Reading.Cause.values)
    note = serializers.CharField()


class ExamCaseSerializer(VerdictSerializer):
    content = serializers.DictField()
    cell = serializers.ChoiceField(CELLS, allow_null=True)
    reading = ReadingSerializer(allow_null=True)


@operation("List the exams", roles=REPORT_READERS, query=ByJudge, reply=paged(ExamSerializer))
def list_exams(call: ApiRequest) -> Page[Exam]:
    """The latest first."""
    exams = call.project.exams.filter(version__in=versions_asked(call)).select_related("version", "lock")
    return call.page(exams.defer("stored_report", "lock__cases").order_by("-number"))


@operation(
    "Take an exam",
    roles=[Role.OWNER],
    body=NewExamSerializer,
    reply={202: SittingSerializer, 200: SittingSerializer},
)
def take_exam(call: ApiRequest) -> tuple[dict[str, Any], int]:
    """202 means that its run is under way: follow that, and then send the same request for the number.

    A version is examined once on a lock, so sending it again uses up no further exam. While calls have failed
    it has no totals, and each request makes them again, unless it says `close`.
    """
    version = find_version(call.project, call.sent.pop("judge"))
    sitting = start_exam(version=version, actor=call.me, **call.sent)
    number = version.exams.filter(lock=sitting.lock).values_list("number", flat=True).first()
    return {"exam": number, "run": sitting.run_id}, 200 if number else 202


@operation("Read an exam", roles=REPORT_READERS, reply=ExamReportSerializer)
def read_exam(call: ApiRequest, number: int) -> dict[str, Any]:
    exam = exam_or_404(call.me, number)
    frozen, report = Manifest.objects.filter(exam=exam).first(), exam_report(exam)
    return vars(exam) | {
        "version": exam.version,
        "lock": exam.lock,
        "report": asdict(report),
        "manifest": frozen and frozen.digest,
        "stale": report.stale,
    }


@operation("Open an exam's cases", roles=READERS, reply={204: None})
def open_cases(call: ApiRequest, number: int) -> None:
    """An owner's opening spends the test cases. That of a reviewer who is no owner spends nothing."""
    open_exam(exam=exam_or_404(call.me, number), reader=call.me)


@operation("List an exam's cases", roles=READERS, query=ExamCaseFilters, reply=paged(ExamCaseSerializer))
def list_exam_cases(call: ApiRequest, number: int) -> Page[dict[str, Any]]:
    """Once you have opened them: all for an owner, and the false accepts for a reviewer."""
    exam = exam_or_404(call.me, number)
    page = call.page_of_cases(
        [one for one in _opened(call, exam) if call.query.get("cell") in (None, one.cell)]
    )
    keys, readings = [one.pk for one in page.results], latest_readings(exam)
    content = dict(call.project.every_case.filter(pk__in=keys).values_list("pk", "content"))
    return page.showing(
        [
            {"key": one.pk, "case": one.id, "label": one.label, "result": one.result, "cell": one.cell}
            | {"content": with_image_data(call.project.pk, content[one.pk]), "reading": readings.get(one.pk)}
            for one in page.results
        ]
    )


@operation("Explain a false accept", roles=READERS, body=ReadingSerializer, reply={201: ReadingSerializer})
def explain(call: ApiRequest, number: int, key: int) -> Reading:
    """Each one must be read before the judge is frozen."""
    exam = exam_or_404(call.me, number)
    if key not in {one.pk for one in _opened(call, exam)}:
        raise Http404
    return record_reading(exam=exam, case_id=key, reader=call.me, **call.sent)


@operation("Ask whether the test cases are spent", roles=REPORT_READERS, reply=LedgerSerializer)
def read_ledger(call: ApiRequest) -> dict[str, Any]:
    if (lock := latest_lock(call.project)) is None:
        return {"lock": None, "exams": 0, "spent": [], "summary": ""}
    use = use_of(lock)
    return {"lock": lock.number, "exams": use.exams, "spent": use.wear, "summary": state_in_words(use)}


@operation("Lock fresh test cases", roles=[Role.OWNER], body=RenewalSerializer, reply={201: LockSerializer})
def renew(call: ApiRequest) -> Lock:
    """The used ones move to dev for good."""
    return lock_fresh_cases(project=call.project, actor=call.me, **call.sent)


def _opened(call: ApiRequest, exam: Exam) -> list[ScoredCase]:
    try:
        return opened_cases(exam, call.me)
    except Refused as refusal:
        raise PermissionDenied(str(refusal)) from None


EXAM = f"{PROJECT}/exams/<int:number>"
urlpatterns = [
    route(f"{PROJECT}/exams/", "exams", get=list_exams, post=take_exam),
    route(f"{EXAM}/", "exam", get=read_exam),
    route(f"{EXAM}/open/", "open_exam", post=open_cases),
    route(f"{EXAM}/cases/", "exam_cases", get=list_exam_cases),
    route(f"{EXAM}/cases/<int:key>/reading/", "reading", post=explain),
    route(f"{PROJECT}/ledger/", "ledger", get=read_ledger),
    route(f"{PROJECT}/ledger/renew/", "renew", post=renew),
]
