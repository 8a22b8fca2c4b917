"""A panel's run. Its calls only list the cases, and each member in turn judges those that are still open."""

from common.errors import Refused
from judging.models import Call, Run
from judging.runs.lifecycle import cap_for, carry_up_spending, start_run
from judging.runs.plans import Plan
from judging.runs.store_replies import finish_if_done, halt, hold_run
from labeling.models import Case
from labeling.projects.backlog import (
    long_change,
)
from labeling.visibility import is_split


def next_part(run: Run) -> Run | None:
    """The member's run to work on. None once the panel's own is over."""
    with long_change(run.version.project):
        run.version.project.hold()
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
            if part := _start_next(run):
                return part
        except Refused as refusal:
            halt(run, Run.Stop.REFUSED, str(refusal))
            return None
        run.calls.update(state=Call.State.DONE)
    finish_if_done(run)
    return None


def _start_next(run: Run) -> Run | None:
    calls, asked = run.calls.order_by("pk"), set(run.parts.values_list("version", flat=True))
    if run.is_for_tuning and is_split(run.version.project):
        calls = calls.filter(case__split=Case.Split.DEV)
    cases = list(calls.values_list("case", "case__external_id"))
    whole = Plan(run.version, Run.Purpose(run.purpose), cases=cases, after_verdict=run.after_verdict)
    for plan in whole.of_members():
        if plan.version.pk not in asked:
            cap = cap_for(plan.version, run.spending_cap)
            if part := start_run(plan, concurrency=run.concurrency, spending_cap=cap, parent=run):
                return part
    return None
