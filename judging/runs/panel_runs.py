"""A panel's run. Its calls only list the cases, and each member in turn judges those that are still open."""

from django.db.models import Max

from common.errors import Refused
from judging.models import Call, Run
from judging.runs.lifecycle import Owed, cap_for, carry_up_spending, start_run
from judging.runs.plans import Plan
from judging.runs.store_replies import finish_if_done, halt, hold_run
from labeling.models import Case, Project
from labeling.projects.backlog import (
    for_rows,
    planned_change,
)
from labeling.visibility import is_split


def next_part(run: Run) -> Run | None:
    """The member's run to work on. None once the panel's own is over."""
    project, parts = run.version.project, run.parts.order_by("pk").values_list("pk", "state")

    def stamp() -> object:
        """Joining a run or resuming it adds calls, and other workers start and finish its parts."""
        return list(parts.all()), run.calls.aggregate(Max("pk"))

    with planned_change(project, lambda: _plan_next(run), stamp=stamp) as planned:
        run = hold_run(run)
        carry_up_spending(run)
        last = run.parts.order_by("pk").last()
        if not run.is_running:
            return None
        if last and last.is_running:
            return last
        if last and last.state == Run.State.STOPPED:
            halt(run, last.stop_cause, last.message)
            return None
        try:
            if part := _start_next(run, planned):
                return part
        except Refused as refusal:
            halt(run, Run.Stop.REFUSED, str(refusal))
            return None
        for_rows(project, close_calls, list(run.calls.values_list("pk", flat=True)))
    finish_if_done(run)
    return None


def close_calls(_project: Project, call_ids: list[int]) -> None:
    """A job."""
    Call.objects.filter(pk__in=call_ids).update(state=Call.State.DONE)


def _plan_next(run: Run) -> list[tuple[Plan, Owed]]:
    """For the members that have yet to be asked, up to the first that has anything to answer."""
    if (last := run.parts.order_by("pk").last()) and last.state != Run.State.FINISHED:
        return []
    calls, asked = run.calls.order_by("pk"), set(run.parts.values_list("version", flat=True))
    if run.is_for_tuning and is_split(run.version.project):
        calls = calls.filter(case__split=Case.Split.DEV)
    cases = list(calls.values_list("case", "case__external_id"))
    whole = Plan(run.version, Run.Purpose(run.purpose), cases=cases, after_verdict=run.after_verdict)
    planned = []
    for plan in whole.of_members():
        if plan.version.pk not in asked:
            planned.append((plan, owed := Owed.by(plan)))
            if owed.slots:
                break
    return planned


def _start_next(run: Run, planned: list[tuple[Plan, Owed]]) -> Run | None:
    for plan, owed in planned:
        cap = cap_for(plan.version, run.spending_cap)
        if part := start_run(plan, concurrency=run.concurrency, spending_cap=cap, parent=run, owed=owed):
            return part
    return None
