"""Changing very many rows without keeping other writers waiting. SQLite has only one writer at a time.

    with planned_change(project, draw) as splits:    # `draw` runs before the transaction
        Split.objects.create(...)
        for_cases(project, set_columns, test_cases, split="test")

One short transaction decides the change, and lists its batches as chores. Each chore then takes a transaction
of its own. Whoever made the change works them off, and after a kill a sweep does. Until the last is done:

- pages, the API and commands wait for the project, apart from the labeling screen;
- `lock_case_row` first does the chores of its case, so a vote finds that case as the change left it;
- `Project.hold` first does them all, so background work takes it inside `between_changes`;
- runs claim no calls.

A chore that raises is never dropped, as half a change could pass a gate or leak a test case. It goes to the
back, and is tried again every `RETRY_AFTER`. Whoever would wait for it gets `StuckChange` instead.

A small change, or one inside someone else's transaction, writes its batches at once. So does every change on
PostgreSQL, where it keeps out only those who want the same rows.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from common.batches import BATCH_SIZE, batches
from common.db.turns import LONGEST_GAP, gap_after, has_one_writer
from common.disk import is_disk_full
from common.errors import Refused, StuckChange
from labeling.models import Case, Chore, Event, Project

logger = logging.getLogger(__name__)

T = TypeVar("T")
# It gets the project, a batch and its own arguments, all as JSON keeps them. It never refuses. One case's
# chores may be done in any order. A job is stored by its path, so moving it takes a migration of the chores.
Job = Callable[..., object]

CHORE_SIZE = BATCH_SIZE
KEPT_FOR = timedelta(seconds=2 * LONGEST_GAP)
TRIES = 3
RETRY_AFTER = timedelta(seconds=10)
# What goes on all day, and changes no label that is already settled.
ROUTINE = Q(
    action__in=[
        *("vote.cast", "case.skipped", "case.flagged", "comment.added", "ruling.proposed", "tag.renamed"),
        *("table.exported", "fail.reviewed", "answer.flagged", "check.waived", "false_accept.read"),
    ]
)
# With what can change a label, for a plan that does not rest on any one of those.
LABELING = ROUTINE | Q(
    action__in=["vote.amended", "flag.dismissed", "dispute.ruled", "label.superseded", "case.excluded"]
)

# The project whose change this thread is deciding.
_deciding: ContextVar[int | None] = ContextVar("deciding", default=None)
_sees_through = ContextVar("sees_through", default=True)


@contextmanager
def between_changes(project: Project) -> Iterator[None]:
    """A transaction that waits for the chores, where `Project.hold` would do them all in one."""
    may_wait = _may_leave_chores()
    while True:
        if may_wait:
            catch_up(project)
        with transaction.atomic():
            if not (may_wait and has_backlog(project)):
                yield
                return


@contextmanager
def long_change(project: Project) -> Iterator[None]:
    """A transaction that may leave chores. So nothing inside it may read what its batches write."""
    if not _may_leave_chores():
        with transaction.atomic():
            yield
        return
    with between_changes(project):
        token = _deciding.set(project.pk)
        try:
            yield
        finally:
            _deciding.reset(token)
        if total := project.chores.count():
            project.chores.update(total=total)
    if total and _sees_through.get():
        catch_up(project)


@contextmanager
def planned_change(
    project: Project,
    plan: Callable[[], T],
    *,
    despite: Q = LABELING,
    stamp: Callable[[], object] = lambda: None,
) -> Iterator[T]:
    """A `long_change` with the project held, and with what `plan` worked out before it. `plan` only reads.

    It is worked out again if the log has grown by more than `despite`, or if `stamp` has changed. In a
    project that is never still, the last try is made inside the transaction.
    """
    for _try in range(TRIES if _may_leave_chores() else 0):
        last_event, stamped = Event.objects.aggregate(last=Max("pk", default=0))["last"], stamp()
        news = project.events.filter(pk__gt=last_event).exclude(despite)
        catch_up(project)
        project.reread()
        try:
            planned = plan()
        except Refused:
            if news.exists():
                continue
            raise
        with long_change(project):
            project.hold()
            if not news.exists() and stamp() == stamped:
                yield planned
                return
    with long_change(project):
        project.hold()
        yield plan()


@contextmanager
def left_to_the_sweep() -> Iterator[None]:
    """For a view that only redirects after its change. The next page then shows the progress."""
    token = _sees_through.set(False)
    try:
        yield
    finally:
        _sees_through.reset(token)


def for_cases(project: Project, job: Job, case_ids: Iterable[int], **arguments: object) -> None:
    """For a job that changes these cases."""
    _share_out(project, job, sorted(case_ids), arguments, of_cases=True)


def for_rows(project: Project, job: Job, rows: Sequence[Any], **arguments: object) -> None:
    """For one that no vote depends on."""
    _share_out(project, job, rows, arguments, of_cases=False)


def set_columns(_project: Project, case_ids: list[int], **columns: object) -> None:
    Case.objects.filter(pk__in=case_ids).update(**columns)


def has_backlog(project: Project) -> bool:
    return has_one_writer() and project.chores.exists()


def stuck_projects() -> "QuerySet[Chore, int]":
    """For a sweep that goes through the projects in turn, and must get past these."""
    return Chore.objects.exclude(failed_at=None).values_list("project", flat=True)


def percent_done(project: Project) -> int:
    totals = list(project.chores.values_list("total", flat=True))
    return 100 - 100 * len(totals) // max(totals) if totals else 100


def catch_up(project: Project) -> None:
    for _turn in turns_at_chores(project):
        pass


def do_next_chore(project: Project) -> bool:
    """False if there is none."""
    return next(turns_at_chores(project), False)


def turns_at_chores(project: Project) -> Iterator[bool]:
    """Each turn does the next chore, or finds that someone else has.

    Whoever did one keeps the next for themself a while. Otherwise those who wait would fill every gap.
    """
    # SQLite puts nulls first.
    in_order, gap = project.chores.order_by("failed_at", "pk"), None
    while has_one_writer() and (chore := in_order.only("project", "due_at", "failed_at").first()):
        if chore.failed_at and abs(timezone.now() - chore.failed_at) < RETRY_AFTER:
            raise _stuck()
        kept_for = min(max(chore.due_at - timezone.now(), timedelta()), KEPT_FOR)
        time.sleep(kept_for.total_seconds() if gap is None else gap)
        gap = _try_chore(chore, in_order)
        yield True


def _try_chore(chore: Chore, in_order: QuerySet[Chore]) -> float | None:
    """Gives the gap to leave after it, or None if someone else has done it."""
    mine, began = in_order.filter(pk=chore.pk), None
    if not mine.exists():
        return None
    try:
        with transaction.atomic():
            began = time.monotonic()
            if chore.failed_at:
                mine.update(failed_at=None)
            if not do_chores(mine):
                return None
            following = Chore.objects.filter(pk__in=in_order.values("pk")[:1])
            following.update(due_at=timezone.now() + KEPT_FOR)
    except Exception as error:
        # A database that is busy or full is no fault of this chore.
        if began is None or is_disk_full(error):
            raise
        if not chore.failed_at:
            logger.exception("Chore %d failed, and will be tried again", chore.pk)
        mine.update(failed_at=timezone.now(), failure=type(error).__name__)
        raise _stuck() from error
    return gap_after(time.monotonic() - began)


def do_chores(chores: QuerySet[Chore]) -> int:
    """In this transaction. Says how many there were. One that has failed is left to `turns_at_chores`."""
    found = list(chores.order_by("pk").select_related("project"))
    if any(chore.failed_at for chore in found):
        raise _stuck()
    for chore in found:
        import_string(chore.job)(chore.project, chore.batch, **chore.arguments)
        chore.delete()
    return len(found)


def _stuck() -> StuckChange:
    return StuckChange(
        _(
            "A large change to this project is saved, but a fault keeps a part of it from being applied. "
            "Nothing is lost, and Jurat keeps trying. Tell the operator, who finds it on the Server page."
        )
    )


def finish_others_chores(project: Project) -> None:
    """For a transaction that has begun already, and so cannot wait for them."""
    if has_one_writer() and _deciding.get() != project.pk:
        do_chores(project.chores.all())


def _may_leave_chores() -> bool:
    return has_one_writer() and not connection.in_atomic_block


def _share_out(
    project: Project, job: Job, rows: Sequence[Any], arguments: dict[str, object], *, of_cases: bool
) -> None:
    if _deciding.get() != project.pk or (len(rows) <= CHORE_SIZE and not has_backlog(project)):
        for batch in batches(rows, CHORE_SIZE):
            job(project, batch, **arguments)
        return
    Chore.objects.bulk_create(
        Chore(
            project=project,
            first_case=batch[0] if of_cases else None,
            last_case=batch[-1] if of_cases else None,
            job=f"{job.__module__}.{job.__name__}",
            arguments=arguments,
            batch=batch,
        )
        for batch in batches(rows, CHORE_SIZE)
    )
