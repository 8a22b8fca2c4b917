"""Ship or hold, on the record and with the figures that it was decided on."""

from dataclasses import replace

from django.db import transaction
from django.urls import reverse_lazy
from django.utils.translation import gettext as _

from accounts.webhooks.announcing import announce
from common.errors import Conflict, Refused
from common.free_text import check_note
from common.language.english import in_english
from common.text import digest
from labeling.models import Participant, Role
from labeling.projects.event_log import record_event
from labeling.projects.members import hold_project_as
from releases.decisions.as_decided import to_store
from releases.decisions.gates import gated
from releases.decisions.policy import Policy
from releases.models import Evaluation, ReleaseDecision
from releases.report.build import report_in_brief
from releases.report.schema import EvaluationReport
from stats.budgets import Outcome


@in_english()
def state_of(report: EvaluationReport) -> str:
    """Changes whenever a gate does, so that nobody decides on figures that they have not seen.

    It is the same for a report in any language. So the gates are worked out again from its figures, without
    the sentences that came with its judge.
    """
    canaries = report.judge.canaries
    if canaries:
        canaries = replace(canaries, sentence=f"{canaries.total} {canaries.changed} {canaries.failed}")
    judge = replace(report.judge, stale=[""] * len(report.judge.stale), canaries=canaries)
    gates = gated(replace(report, judge=judge), Policy.model_validate(report.policy)).gates
    return digest([(gate.name, gate.outcome, gate.finding) for gate in gates])[:16]


def goes_against(report: EvaluationReport, choice: str) -> bool:
    return (choice == ReleaseDecision.Choice.SHIP) != (report.outcome == Outcome.PASS)


def decide(
    *, evaluation: Evaluation, owner: Participant, choice: str, reason: str, seen: str
) -> ReleaseDecision:
    """A later decision does not replace an earlier one. Both stay."""
    if choice not in ReleaseDecision.Choice.values:
        raise Refused(_("Choose to ship or to hold."), "no_choice")
    check_note(reason)
    evaluation.check_not_cancelled()
    with in_english():
        report = report_in_brief(evaluation)
    if seen != state_of(report):
        raise Conflict(
            _("The gates changed while you were reading, so nothing was recorded. Look again."),
            "changed_meanwhile",
        )
    if (is_against := goes_against(report, choice)) and not reason.strip():
        raise Refused(_("This goes against the gates, so it needs a reason."), "reason_needed")
    made = {"author": owner, "choice": choice, "reason": reason.strip(), "against_gates": is_against}
    stored = to_store(report)
    with transaction.atomic():
        hold_project_as(owner, Role.OWNER)
        evaluation.check_not_cancelled()
        latest = evaluation.decisions.order_by("pk").last()
        if latest and evaluation.decisions.filter(pk=latest.pk, stored_report=stored, **made).exists():
            return latest
        record_event(
            owner.project, "release.decided", actor=owner, evaluation=evaluation.number, choice=choice
        )
        decision = ReleaseDecision.objects.create(
            project=owner.project, evaluation=evaluation, stored_report=stored, **made
        )
        announce(
            owner.project,
            "decision.recorded",
            key=str(decision.pk),
            path=reverse_lazy("releases:record", args=[owner.project.slug, decision.pk]),
            evaluation=evaluation.number,
            choice=choice,
            against_gates=is_against,
        )
        return decision
