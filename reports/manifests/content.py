"""What a manifest says, and storing it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from common.language.english import in_english
from common.text import digest
from judging.checklist.consent import overrides_up_to
from judging.judges.definition import FIRST_KEYS
from judging.models import JudgeVersion
from judging.runs.lifecycle import connection_of
from labeling.models import Case, Participant
from labeling.projects.event_log import record_event
from reports.calibration.schema import Report
from reports.canaries.exporting import entry_for
from reports.canaries.file import hash_of_list
from reports.exams.sittings import exam_report
from reports.exams.spent_cases import corrections_since
from reports.manifests.file import as_text, seal
from reports.manifests.provisional import proved_by
from reports.models import Canary, Exam, Manifest
from stats.budgets import Outcome
from stats.panel_rule import Says

_LATER_CHECKS = ("calls", "steps")
_FIGURES = (
    *("cases", "confusion", "false_accept_rate", "false_reject_rate", "unscored_rate", "raw_agreement"),
    *("kappa", "pairwise", "score", "budgets", "outcome", "votes_per_case", "settled_by"),
)
_DEFERRAL = ("deferred", "deferred_rate")


@in_english()
def store_manifest(
    exam: Exam, canaries: Mapping[JudgeVersion, Mapping[int, Says]], *, actor: Participant | None
) -> Manifest:
    """The project must be held, and `exam_to_freeze` must have given the exam."""
    project, content = exam.project, _content(exam, exam_report(exam))
    rows, entries = [], []
    for judge, expected in canaries.items():
        for case in Case.objects.filter(pk__in=list(expected)).order_by("pk"):
            entries.append(entry := entry_for(judge, case, accepted=expected[case.pk] == Says.ACCEPT))
            rows.append(
                Canary(
                    project=project,
                    judge=judge,
                    case=case,
                    accepted=entry.accepted,
                    text_hash=entry.text_hash,
                )
            )
    if entries:
        pinned = {"hash": hash_of_list(entries), "cases": dict(Counter(one.judge for one in entries))}
        content |= {"format_version": 2, "canaries": pinned}
    content = seal(content)
    record_event(project, "judge.frozen", actor=actor, judge=str(exam.version), digest=content["hash"])
    manifest = Manifest.objects.create(
        project=project, exam=exam, frozen_by=actor, text=as_text(content), digest=content["hash"]
    )
    for row in rows:
        row.manifest = manifest
    Canary.objects.bulk_create(rows)
    return manifest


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
