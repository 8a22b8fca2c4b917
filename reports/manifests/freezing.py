"""Freezing a judge that has passed, and asking whether its manifest still holds."""

from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.text import digest, listed
from judging.checklist.consent import overrides_up_to
from judging.judges.definition import FIRST_KEYS
from judging.models import JudgeVersion
from judging.runs.lifecycle import connection_of
from labeling.models import Participant
from labeling.projects.event_log import record_event
from reports.calibration.schema import Report
from reports.exams.sittings import exam_report
from reports.exams.spent_cases import corrections_since
from reports.manifests.file import as_text, seal
from reports.manifests.provisional import proved_by, why_not_provisional
from reports.manifests.staleness import staleness_of
from reports.models import Exam, Manifest
from stats.budgets import Outcome

_LATER_CHECKS = ("calls", "steps")
_FIGURES = (
    *("cases", "confusion", "false_accept_rate", "false_reject_rate", "unscored_rate", "raw_agreement"),
    *("kappa", "pairwise", "score", "budgets", "outcome", "votes_per_case", "settled_by"),
)
_DEFERRAL = ("deferred", "deferred_rate")


class Failed(Refused):
    """The judge is over a budget, or its pass no longer speaks for it."""

    code = "failed"


class NotYet(Refused):
    """More evidence, or people's work, could still let it through."""

    code = "not_yet"


class Unread(NotYet):
    """False accepts wait for a person."""

    code = "unread"


class OnlyProvisional(NotYet):
    """Every rate is within its budget, and an owner may settle for the bounds that were proved."""


def exam_to_freeze(version: JudgeVersion, *, provisional: bool = False) -> Exam:
    """Its latest exam, unless something stands in the way."""
    if (exam := version.exams.order_by("number").last()) is None:
        raise Refused(_("%s has taken no exam. It must pass one to be frozen.") % version, "no_exam")
    if exam.outcome == Outcome.FAIL:
        raise Failed(_("%s failed its exam.") % version)
    report = Report.from_json(exam.stored_report)
    if missing := report.missing_budgets:
        raise Refused(
            _("Freezing needs these budgets too: %s. Add them, as a new version.") % listed(missing),
            "no_budgets",
        )
    if exam.outcome != Outcome.PASS:
        cause = _("The exam of %s gave not enough evidence.") % version
        if obstacle := why_not_provisional(report):
            raise NotYet(f"{cause} {obstacle}")
        if not provisional:
            raise OnlyProvisional(f"{cause} {_('It can be frozen as provisional.')}")
    if reasons := staleness_of(exam):
        raise Failed(" ".join([_("The exam of %s is stale.") % version, *reasons]))
    if unread := len({*exam.false_accepts} - {*exam.readings.values_list("case", flat=True)}):
        text = ngettext(
            "%d false accept has yet to be read.", "%d false accepts have yet to be read.", unread
        )
        raise Unread(text % unread)
    return exam


def superseded(exam: Exam) -> str:
    """Why a pass no longer lets its version be frozen, which the exam's own report cannot know."""
    if exam.outcome != Outcome.PASS:
        return ""
    latest = exam.version.exams.latest("number")
    return "" if latest.outcome == Outcome.PASS else _("It did not pass its later exam %d.") % latest.number


def freeze(*, version: JudgeVersion, provisional: bool = False, actor: Participant | None = None) -> Manifest:
    """Freezing again gives the same manifest. One that has passed is never `provisional`."""
    project = version.project
    with transaction.atomic():
        project.hold()
        if frozen := project.manifests.filter(exam=version.exams.order_by("number").last()).first():
            return frozen
        exam = exam_to_freeze(version, provisional=provisional)
        content = seal(_content(exam, exam_report(exam)))
        record_event(project, "judge.frozen", actor=actor, judge=str(version), digest=content["hash"])
        return Manifest.objects.create(
            project=project, exam=exam, frozen_by=actor, text=as_text(content), digest=content["hash"]
        )


def _content(exam: Exam, report: Report) -> dict[str, Any]:
    """No key, address, person's name or test case."""
    assert report.exam
    version, figures, facts = exam.version, asdict(report), asdict(report.exam)
    rubric_version = version.rubric_version
    rubric = rubric_version.rubric.model_dump(mode="json", exclude_defaults=True)
    judge = _judge(version) | {"answered_by": report.judge.answered_by}
    later: dict[str, Any] = {}
    if report.outcome != Outcome.PASS:
        proved = proved_by(report)
        later |= {"provisional": proved.bounds, "more_labels": proved.more_labels}
    return later | {
        "format_version": 2 if later or report.can_defer or _is_later(version) else 1,
        "project": exam.project.slug,
        "judge": judge,
        "rubric": {"version": rubric_version.number, "hash": digest(rubric), "content": rubric},
        "lock": {
            "number": exam.lock.number,
            "hash": exam.lock.digest,
            "corrections": facts["corrections"],
            "corrections_since": [asdict(one) for one in corrections_since(exam.lock)],
        },
        "exam": {
            "number": exam.number,
            "attempt": facts["attempt"],
            "taken_at": exam.created_at.isoformat(timespec="seconds"),
            "override": {"reason": facts["override_reason"], "of": facts["overridden"]}
            if facts["overridden"]
            else None,
            "false_accept_causes": facts["causes"],
        },
        "calibration": {name: figures[name] for name in (*_FIGURES, *(_DEFERRAL if report.can_defer else ()))}
        | {"humans_alpha": figures["humans"]["alpha"]},
    }


def _judge(version: JudgeVersion) -> dict[str, Any]:
    """Keys that came after the first format are there only if they are used."""
    definition = version.definition
    connection = connection_of(version) if version.kind.is_called else None
    keys = definition.model_dump(mode="json", include=FIRST_KEYS - {"connection"}) | _later_keys(version)
    if definition.budgets.deferred is None:
        del keys["budgets"]["deferred"]
    keys["checks"] = {
        name: check for name, check in keys["checks"].items() if check or name not in _LATER_CHECKS
    }
    return keys | {
        "version": version.number,
        "verdicts": "imported" if version.kind.is_imported else "called",
        "provider": connection and connection.provider,
        "prompts": version.stored_prompts,
        "prompt_hash": digest(version.stored_prompts),
        "message_format": version.message_format,
        "gate_overrides": overrides_up_to(version),
    }


def _later_keys(version: JudgeVersion) -> dict[str, Any]:
    keys = version.definition.model_dump(mode="json", exclude=FIRST_KEYS, exclude_defaults=True)
    if version.source_hash:
        keys["source_hash"] = version.source_hash
    if version.members:
        keys["members"] = [_judge(member) for member in version.members]
    return keys


def _is_later(version: JudgeVersion) -> bool:
    definition = version.definition
    has_later_settings = "response_format" in definition.parameters or definition.budgets.deferred is not None
    has_later_settings |= not {*definition.checks.names}.isdisjoint(_LATER_CHECKS)
    return bool(_later_keys(version)) or definition.brings_own_verdicts or has_later_settings
