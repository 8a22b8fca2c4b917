"""The buttons under a report's answer. They follow `advice.next_step`, which says the same in words."""

from django.urls import reverse
from django.utils.translation import gettext as _

from judging.models import JudgeVersion
from labeling.splits.locks import latest_lock
from reports.calibration.schema import Report
from reports.improving.lifecycle import can_improve
from stats.budgets import Outcome


def next_actions(report: Report, version: JudgeVersion) -> list[tuple[str, str]]:
    """For an owner: each button's words and address, the likeliest first."""
    slug = version.project.slug

    def own(route: str) -> str:
        return reverse(route, args=[slug, version.name, version.number])

    if not report.cases.labelled:
        return []
    if version.is_outdated:
        return [(_("Follow the new rubric"), own("judging:edit"))]
    if report.unfinished:
        if version.kind.can_run:
            return [(_("Run it"), own("judging:version"))]
        return [
            (_("Import its verdicts"), reverse("transfer:import", args=[slug], query={"kind": "verdicts"}))
        ]
    if report.outcome is None:
        return [(_("Set its budgets"), own("judging:edit"))]
    if report.outcome == Outcome.FAIL or report.has_failed_exam or report.stale:
        ways = [(_("Improve its prompt"), own("reports:improve"))] if can_improve(version) else []
        ways.append((_("Find a combination"), reverse("reports:combine", args=[slug])))
        return [*ways, (_("Edit it"), own("judging:edit"))]
    if report.exam:
        # The exam's own card has its next step.
        return []
    if report.last_exam:
        return [(_("Go to its exam"), reverse("reports:exam", args=[slug, report.last_exam.number]))]
    if report.missing_budgets:
        return [(_("Set its budgets"), own("judging:edit"))]
    if latest_lock(version.project) is None:
        return [(_("Lock the test cases"), reverse("project:split", args=[slug]))]
    return [(_("Go to the exam"), own("reports:sit"))]
