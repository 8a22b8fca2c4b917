"""Having a watch's judge read its sample, a round at a time. Any worker may take any step, and twice."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q, QuerySet, Sum
from django.urls import reverse_lazy
from django.utils import timezone

from accounts.webhooks.announcing import announce
from common.clock import within
from common.errors import Refused
from common.language.english import in_english
from judging.models import Exchange, Run
from judging.runs.lifecycle import check_run, resume_run, start_run, stop_run
from judging.runs.plans import Plan
from judging.verdicts.results import NO_RESULT, results_of
from labeling.imports.staging import SILENCE
from labeling.projects.backlog import between_changes
from releases.evaluations.case_outcomes import side_of
from releases.models import ReviewTask, Round, Watch, WatchedCase, WatchStart
from releases.report.schema import Stage
from releases.review.triage import LEASE, task_for
from releases.watches.allowance import cases_allowed, midnight, money_left
from releases.watches.audits import draw_audits
from releases.watches.sampling import ROUND_CASES, choose_sample, store_sample, waiting_in
from reports.manifests.staleness import last_verdict_of_changed_model

# A trickle of traffic is gathered for so long, or each case would be a run of its own.
PAUSE = timedelta(seconds=5)
RETRY_AFTER = timedelta(minutes=2)
# Even the lowest cap allows a round in this time.
LONGEST_REST = timedelta(days=1)


@in_english()
def take_step(watch: Watch) -> None:
    """Ends the round that the judge has finished, and begins the next."""
    latest = latest_round(watch)
    if latest and latest.run.is_running and latest.start == watch.start:
        return
    try:
        if latest and _unjudged(latest.start).exists():
            _end_or_retry(watch, latest)
        if watch.sample and not watch.watched.filter(stage="").exists():
            _begin_round(watch)
    except Refused as refusal:
        _note_trouble(watch, str(refusal))


def latest_round(watch: Watch) -> Round | None:
    return Round.objects.filter(start__watch=watch).select_related("run", "start").order_by("pk").last()


def is_stalled(watch: Watch) -> bool:
    """Whatever the cause: no worker runs, none has the judge's key, or each step meets the same fault."""
    long_ago = Q(received_at__lt=timezone.now() - LONGEST_REST)
    return not _is_recent(watch, LONGEST_REST) and any(
        rows.filter(long_ago).exists() for rows in (_unjudged(watch.start), waiting_in(watch))
    )


def _unjudged(start: WatchStart) -> QuerySet[WatchedCase]:
    return start.watched.filter(stage="").order_by("pk")


def _end_or_retry(watch: Watch, latest: Round) -> None:
    if latest.start != watch.start:
        # The judge that was replaced is paid no more. What it has not read stays unscored.
        with between_changes(watch.project):
            stop_run(run=latest.run)
        _conclude(watch, latest.start, latest)
    elif latest.run.state == Run.State.FINISHED:
        _conclude(watch, latest.start, latest)
    elif watch.sample and not _is_recent(watch, RETRY_AFTER):
        with between_changes(watch.project):
            _retry(watch, latest)


def _begin_round(watch: Watch) -> None:
    waiting = waiting_in(watch)[:ROUND_CASES].count()
    if not waiting or (waiting < ROUND_CASES and _is_recent(watch, PAUSE)):
        return
    start = watch.start
    check_run(start.version, Run.Purpose.WATCH, None, None)
    allowed = cases_allowed(watch)
    _note_trouble(watch, "")
    if (sample := choose_sample(watch, allowed)) is None:
        return
    with between_changes(watch.project):
        watch.project.hold()
        watch.hold()
        # An import's hidden rows may yet be taken back, with an image that these cases share.
        is_importing = watch.project.imports.filter(within("touched_at", SILENCE), published=False).exists()
        if watch.start == start and watch.sampled_up_to == sample.after and not is_importing:
            store_sample(start, sample)
            _run_judge(watch)


def _retry(watch: Watch, latest: Round) -> None:
    """A run's spending counts for the day on which it began, so on a later day a new one takes over."""
    watch.project.hold()
    watch.hold()
    left = money_left(watch)
    if _is_recent(watch, RETRY_AFTER) or watch.start != latest.start or (left is not None and left <= 0):
        return
    _note_trouble(watch, "")
    if latest.run.created_at < midnight():
        _run_judge(watch)
        return
    Round.objects.filter(pk=latest.pk).update(tried_at=timezone.now())
    resume_run(run=latest.run, spending_cap=None if left is None else latest.run.spent + left)


def _run_judge(watch: Watch) -> None:
    start = watch.start
    cases = list(_unjudged(start).values_list("case", "case__external_id"))
    # Replies that were outdated for its exam, or came from a model that had changed, are no better here.
    exam = start.manifest.exam
    outdated = max(exam.after_verdict, last_verdict_of_changed_model(exam))
    plan = Plan(start.version, Run.Purpose.WATCH, cases=cases, after_verdict=outdated)
    if run := start_run(plan, spending_cap=money_left(watch)):
        Round.objects.create(start=start, run=run, cases=len(cases))
    elif cases:
        _conclude(watch, start, latest_round(watch))


def _conclude(watch: Watch, start: WatchStart, latest: Round | None) -> None:
    """The audit is drawn in the step that shows the verdicts, so nobody has seen one of its cases."""
    judged = list(_unjudged(start).select_related("case"))
    if latest_round(watch) != latest:
        # Another worker has begun the next round meanwhile, so these may be cases that are yet to be read.
        return
    keys = [one.case_id for one in judged]
    results = results_of(start.version, start.cases.filter(pk__in=keys))
    exchanges = Exchange.objects.filter(call__case__in=keys).values_list("call__case")
    costs = dict(exchanges.annotate(Sum("cost", default=0)))
    tasks = []
    for one in judged:
        side = side_of(start.version, results.get(one.case_id, NO_RESULT), one.case.content)
        one.stage, one.cost = side.stage, costs.get(one.case_id, 0)
        if side.stage in (Stage.CRITICAL, Stage.DEFERRED) and (task := task_for(start, one.case_id, side)):
            tasks.append(task)
    with between_changes(watch.project):
        watch.project.hold()
        watch.hold()
        if not (judged and _unjudged(start).filter(pk=judged[0].pk).exists()):
            return
        WatchedCase.objects.bulk_update(judged, ["stage", "cost"])
        if watch.start == start:
            drawn = draw_audits(watch, judged)
            _refer(watch, [task for task in tasks if task.case_id not in drawn])


def _refer(watch: Watch, tasks: Sequence[ReviewTask]) -> None:
    """The worst wait for the reviewers, and of equals the newest. One that someone has opened stays."""
    if not tasks:
        return
    ReviewTask.objects.bulk_create(tasks)
    waiting = watch.start.tasks.filter(action="")
    surplus = list(waiting.order_by("-severity", "-pk").values_list("pk", flat=True)[watch.reviews :])
    waiting.filter(pk__in=surplus).exclude(LEASE.held(), holder__isnull=False).delete()


def _is_recent(watch: Watch, span: timedelta) -> bool:
    return watch.start.rounds.filter(within("tried_at", span)).exists()


def _note_trouble(watch: Watch, trouble: str) -> None:
    if trouble != watch.trouble:
        if trouble:
            _tell_of_trouble(watch)
        watch.trouble = trouble
        Watch.objects.filter(pk=watch.pk).update(trouble=trouble)


def _tell_of_trouble(watch: Watch) -> None:
    """No run has stopped, since none could begin. It is told once, until another round has begun."""
    latest = latest_round(watch)
    announce(
        watch.project,
        "run.stopped",
        key=f"watch start {watch.start.pk} after {latest.pk if latest else 0}",
        path=reverse_lazy("releases:watch", args=[watch.project.slug, watch.name]),
        judge=str(watch.start.version),
        purpose=Run.Purpose.WATCH.value,
        cause=Run.Stop.REFUSED.value,
    )
