"""Freezing a judge that has passed. Its canaries take calls, and so take time."""

from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from judging.llm.costs import Estimate
from judging.models import JudgeVersion, Run
from judging.runs.lifecycle import estimate_plan
from labeling.models import Participant
from reports.canaries.asking import canary_plan
from reports.canaries.candidates import cases_to_ask, judges_to_watch
from reports.canaries.checks import see_to_end, start_checks
from reports.canaries.concluding import conclude_stopped_checks, latest_round, result_of
from reports.canaries.wording import too_few_rejected
from reports.manifests.conditions import NotYet, exam_to_freeze
from reports.manifests.content import store_manifest
from reports.models import CanaryCheck, Exam, Manifest
from stats.canaries import TIMES_ASKED, TRIPPING_CHANGES, Health


class NoCanaries(NotYet):
    """They could not be made. An owner may try again, or decline them."""

    code = "canaries_not_made"


def freeze(
    *,
    version: JudgeVersion,
    provisional: bool = False,
    canaries: bool = True,
    actor: Participant | None = None,
) -> Manifest:
    """Waits for the canaries. Freezing again gives the same manifest."""
    exam = begin_freezing(version=version, provisional=provisional, canaries=canaries, actor=actor)
    if canaries:
        see_to_end(checks_for_freezing(exam))
    return manifest_made_of(exam)


def begin_freezing(
    *,
    version: JudgeVersion,
    provisional: bool = False,
    canaries: bool = True,
    actor: Participant | None = None,
) -> Exam:
    """The exam has its manifest now, or once its canaries are made. A pass is never `provisional`."""
    project = version.project
    if latest := version.exams.order_by("number").last():
        conclude_stopped_checks(latest)
    with transaction.atomic():
        project.hold()
        if latest and project.manifests.filter(exam=latest).exists():
            return latest
        exam = exam_to_freeze(version, provisional=provisional)
        if is_being_frozen(exam):
            return exam
        if not (cases := cases_to_ask(exam) if canaries else {}):
            store_manifest(exam, {}, actor=actor)
            return exam
        try:
            start_checks(exam, cases, times=TIMES_ASKED, actor=actor, is_for_freezing=True)
        except Refused as refusal:
            raise NoCanaries(" ".join([_("Its canaries cannot be made."), str(refusal)])) from None
    return exam


def manifest_made_of(exam: Exam) -> Manifest:
    """Once its checks have ended. Refuses with the reason why there is none."""
    conclude_stopped_checks(exam)
    if manifest := Manifest.objects.filter(exam=exam).first():
        return manifest
    exam_to_freeze(exam.version, provisional=True)
    raise NoCanaries(why_not_made(exam) or _("It is not frozen yet. Freeze it again."))


def checks_for_freezing(exam: Exam) -> list[CanaryCheck]:
    return latest_round(exam.canary_checks.filter(is_for_freezing=True))


def is_being_frozen(exam: Exam) -> bool:
    return exam.canary_checks.filter(is_for_freezing=True, result=None, run__state=Run.State.RUNNING).exists()


def why_not_made(exam: Exam) -> str:
    """Of the last attempt, if it has ended. It may quote the endpoint, so it is for owners."""
    for check in [] if is_being_frozen(exam) else checks_for_freezing(exam):
        result = result_of(check)
        if result.outcome == Health.STEADY:
            continue
        if result.changed >= TRIPPING_CHANGES:
            cause = ngettext(
                "Nothing was frozen: %(judge)s goes against the labels or its earlier verdicts on "
                "%(changed)d of %(count)d dev case, so its model may have changed since the exam.",
                "Nothing was frozen: %(judge)s goes against the labels or its earlier verdicts on "
                "%(changed)d of %(count)d dev cases, so its model may have changed since the exam.",
                result.total,
            )
        else:
            cause = _("Nothing was frozen: %(judge)s gave too few verdicts to make its canaries.")
        facts = {"judge": check.run.version, "changed": result.changed, "count": result.total}
        return f"{cause % facts} {check.run.why_stopped}".strip()
    return ""


@dataclass(frozen=True)
class Offer:
    """What an owner is told before freezing. With no `estimate`, no judge can have canaries."""

    estimate: Estimate | None
    notes: list[str]


def offer_for(exam: Exam) -> Offer:
    cases = cases_to_ask(exam)
    notes = [too_few_rejected(one) for one in judges_to_watch(exam.version) if one not in cases]
    try:
        each = [estimate_plan(canary_plan(judge, own, TIMES_ASKED)) for judge, own in cases.items()]
    except Refused as refusal:
        return Offer(Estimate.total([]), [*notes, str(refusal)])
    return Offer(Estimate.total(each) if each else None, notes)


def unwatched(manifest: Manifest) -> list[JudgeVersion]:
    """Its judges that call a model or a service, and have no canaries."""
    watched = set(manifest.canaries.values_list("judge", flat=True))
    return [one for one in judges_to_watch(manifest.exam.version) if one.pk not in watched]
