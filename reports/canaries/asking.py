"""Putting canaries to a judge, past the cache. The server and `jurat gate` both do it this way."""

from collections import defaultdict
from collections.abc import Iterable

from judging.models import JudgeVersion, Run, Verdict
from judging.runs.plans import Plan
from judging.verdicts.results import combine
from labeling.models import Case
from stats.panel_rule import Says


def canary_plan(judge: JudgeVersion, cases: Iterable[int], times: int = 1) -> Plan:
    """Without the cases that have been erased."""
    order = list(cases)
    ids = dict(Case.objects.filter(pk__in=order, is_erased=False).values_list("pk", "external_id"))
    return Plan(judge, Run.Purpose.CANARY, times, cases=[(pk, ids[pk]) for pk in order if pk in ids])


def heard_in(run: Run, judge: JudgeVersion) -> dict[int, list[Says]]:
    """What it said each time that a case was asked. `judge` is as its panel counts it."""
    verdicts = {one.call_id: one for one in Verdict.objects.filter(call__run=run)}
    calls = defaultdict(list)
    for call in run.calls.order_by("pk"):
        calls[call.case_id, call.repeat].append(call)
    heard = defaultdict(list)
    for (case, _repeat), own in calls.items():
        given = [verdicts[call.pk] for call in own if call.pk in verdicts]
        heard[case].append(combine(judge, given, [call.order for call in own]).says)
    return dict(heard)


def says_of(accepted: bool) -> Says:
    return Says.ACCEPT if accepted else Says.REJECT
