"""The reviewers' queue: critical fails and undecided cases, worst first, each leased to one person."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext as _

from common.clock import Lease
from common.db.raw_writes import insert_rows, like
from common.errors import Conflict, Refused
from common.free_text import check_note, check_reason
from judging.verdicts.results import NO_RESULT, Result, combine, results_of
from labeling.labels.refresh_status import lock_case_row
from labeling.models import Case, Participant, Project, Role
from labeling.projects.event_log import record_event
from labeling.projects.members import require_role
from labeling.voting.sightings import record_sightings
from releases.evaluations.case_outcomes import side_of
from releases.models import Action, Evaluation, Review, ReviewTask, Source
from releases.report.schema import Side, Stage, Triage
from releases.review.hiding import withheld_cases

LEASE = Lease("held_until", timedelta(minutes=10))
# One more critical fail outweighs any number of the others.
CRITICAL_WEIGHT = 1_000
NEED_A_REASON = (Action.OVERTURN, Action.ACCEPT, Action.ESCALATE)
FLAGGERS = (Role.OWNER, Role.REVIEWER)


class TaskKind(NamedTuple):
    is_unscored: bool
    is_doubted: bool
    severity: int


def task_for(source: Source, case_id: int, side: Side) -> ReviewTask | None:
    """Unsaved. A failed check is a fact, not an opinion, so it goes to an owner and not to this queue."""
    if side.stage not in (Stage.CRITICAL, Stage.UNSCORED, Stage.DEFERRED):
        return None
    severity = sum(CRITICAL_WEIGHT if deduction.critical else 1 for deduction in side.deductions)
    evaluation = source if isinstance(source, Evaluation) else None
    return ReviewTask(
        evaluation=evaluation, case_id=case_id, is_unscored=side.accepted is None, severity=severity
    )


def by_kind(tasks: Iterable[ReviewTask]) -> dict[TaskKind, list[int]]:
    """Their cases' keys."""
    found = defaultdict(list)
    for task in tasks:
        found[TaskKind(task.is_unscored, task.is_doubted, task.severity)].append(task.case_id)
    return found


def store_tasks(_project: Project, case_ids: list[int], *, evaluation_id: int, **kind: object) -> None:
    """A job, with the fields of a `TaskKind`."""
    template = ReviewTask(evaluation_id=evaluation_id, **kind)
    insert_rows([like(template, case_id=pk) for pk in case_ids])


def result_of(source: Source, case: Case) -> Result:
    found = results_of(source.version, source.cases.filter(pk=case.pk), up_to=source.last_verdict)
    return found.get(case.pk, NO_RESULT)


def waiting_for(person: Participant, source: Source) -> QuerySet[ReviewTask]:
    """An escalated case is not for whoever escalated it, unless they are the only adjudicator."""
    mine = Q(action="") if person.is_reviewer else Q(pk=None)
    if person.is_adjudicator:
        others = person.project.participants.filter(is_adjudicator=True).exclude(pk=person.pk).exists()
        mine |= Q(action=Action.ESCALATE) & (~Q(last_author=person.pk) if others else Q())
    latest = Review.objects.filter(case=OuterRef("case")).order_by("-pk").values("author")[:1]
    tasks = source.tasks.alias(last_author=Subquery(latest)).filter(mine, evaluation__cancellation=None)
    return tasks.exclude(case__in=withheld_cases(source)).order_by("-severity", "pk")


def next_task(person: Participant, source: Source, *, after: ReviewTask | None = None) -> ReviewTask | None:
    """The one that this person holds, or the worst that is free. With `after`, the next one round."""
    while True:
        free = waiting_for(person, source).filter(_is_free_for(person))
        if after:
            later = Q(severity__lt=after.severity) | Q(severity=after.severity, pk__gt=after.pk)
            task = free.filter(later).first() or free.first()
        else:
            task = free.filter(holder=person).first() or free.first()
        if task is None or lease(person, task):
            return task


@transaction.atomic
def lease(person: Participant, task: ReviewTask) -> bool:
    """False if someone else holds it, or has reviewed it since it was read. A person holds one at a time."""
    unchanged = ReviewTask.objects.filter(_is_free_for(person), pk=task.pk, action=task.action)
    if not unchanged.update(holder=person, held_until=LEASE.end()):
        return False
    ReviewTask.objects.filter(holder=person).exclude(pk=task.pk).update(holder=None)
    record_sightings(person, [task.case_id])
    return True


def may_review(person: Participant, task: ReviewTask) -> bool:
    """A finished review may be corrected by its author, or by an adjudicator."""
    if not task.is_done:
        return waiting_for(person, task.source).filter(pk=task.pk).exists()
    if task.case_id in withheld_cases(task.source):
        return False
    return person.is_adjudicator or (person.is_reviewer and task.case.reviews.latest("pk").author == person)


def actions_for(task: ReviewTask) -> list[Action]:
    decisive = (
        [Action.REJECT, Action.ACCEPT, Action.CONFIRM]
        if task.is_unscored or task.is_doubted
        else [Action.CONFIRM, Action.OVERTURN]
    )
    if task.action == Action.ESCALATE or task.source.is_cancelled:
        return decisive
    return [*decisive, Action.ESCALATE]


@transaction.atomic
def record_review(*, task: ReviewTask, person: Participant, action: str, reason: str, seen: int) -> Review:
    """`seen` is how many reviews the case had when it was shown. A form that is sent twice stores one."""
    person.hold()
    lock_case_row(task.case_id)
    task.refresh_from_db(from_queryset=ReviewTask.objects.select_for_update(no_key=True))
    reviews = list(task.case.reviews.order_by("pk"))
    if len(reviews) == seen + 1 and (reviews[-1].author, reviews[-1].action, reviews[-1].reason) == (
        person,
        action,
        reason,
    ):
        return reviews[-1]
    if len(reviews) != seen:
        raise Conflict(
            _("Someone has reviewed this case meanwhile, so your review was not recorded."),
            "changed_meanwhile",
        )
    if not may_review(person, task):
        raise Conflict(_("This case is not waiting for you."), "not_waiting")
    if not ReviewTask.objects.filter(_is_free_for(person), pk=task.pk).exists():
        raise Conflict(
            _("This case has gone to another reviewer, so your review was not recorded."), "place_lost"
        )
    if action not in actions_for(task):
        raise Refused(_("Choose what to do with this case."), "no_choice")
    if action == Action.ESCALATE and not person.project.participants.filter(is_adjudicator=True).exists():
        raise Refused(_("The project has no adjudicator to escalate to."), "no_adjudicator")
    (check_reason if action in NEED_A_REASON or task.action else check_note)(reason)

    ReviewTask.objects.filter(pk=task.pk).update(action=action, holder=None)
    record_event(person.project, "fail.reviewed", actor=person, **task.source.in_log)
    return Review.objects.create(
        project=person.project, case=task.case, author=person, action=action, reason=reason
    )


def may_flag(person: Participant, evaluation: Evaluation, case: Case) -> bool:
    """Any other answer is rejected already, or has its own review."""
    return (
        person.has_any(*FLAGGERS)
        and not ReviewTask.objects.filter(case=case).exists()
        and case.pk not in withheld_cases(evaluation)
        and bool(side_of(evaluation.version, result_of(evaluation, case), case.content).accepted)
    )


@transaction.atomic
def flag_answer(
    *, evaluation: Evaluation, case: Case, person: Participant, reason: str, critical: bool = False
) -> Review:
    """A review of an answer that the judge accepted. It counts at once, and is corrected like any other."""
    person.hold()
    check_reason(reason)
    lock_case_row(case.pk)
    action = Action.CONFIRM if critical else Action.REJECT
    latest = case.reviews.order_by("pk").last()
    if latest and (latest.author, latest.action, latest.reason) == (person, action, reason):
        return latest
    if not may_flag(person, evaluation, case):
        raise Conflict(
            _("Only an answer that the judge accepted, and that has no review, can be flagged."),
            "cannot_flag",
        )
    ReviewTask.objects.create(
        evaluation=evaluation, case=case, is_unscored=False, is_doubted=True, severity=0, action=action
    )
    record_sightings(person, [case.pk])
    record_event(person.project, "answer.flagged", actor=person, evaluation=evaluation.number)
    return Review.objects.create(
        project=person.project, case=case, author=person, action=action, reason=reason
    )


@transaction.atomic
def waive_checks(*, evaluation: Evaluation, case: Case, owner: Participant, reason: str) -> None:
    """A model is not asked about an answer that fails a check, so the case then goes to the reviewers."""
    owner.hold()
    require_role(owner, Role.OWNER)
    check_reason(reason)
    evaluation.check_not_cancelled()
    lock_case_row(case.pk)
    if case.pk in withheld_cases(evaluation) or not result_of(evaluation, case).is_barred:
        raise Refused(_("This case has no failed check to waive."), "no_failed_check")
    if case.reviews.filter(action=Action.WAIVE).exists():
        return
    Review.objects.create(project=owner.project, case=case, author=owner, action=Action.WAIVE, reason=reason)
    record_event(owner.project, "check.waived", actor=owner, evaluation=evaluation.number)
    if task := task_for(evaluation, case.pk, side_without_checks(evaluation, case)):
        # An earlier evaluation may have put it in the queue already.
        ReviewTask.objects.bulk_create([task], ignore_conflicts=True)


def side_without_checks(evaluation: Evaluation, case: Case) -> Side:
    """What is left of a verdict once its failed checks are waived."""
    version, verdicts = evaluation.version, result_of(evaluation, case).verdicts
    for verdict in verdicts:
        # Only on these copies: the stored verdict stays as it was.
        verdict.failed_checks = []
    result = Result(accepted=True) if not version.kind.has_opinion else combine(version, verdicts)
    return side_of(version, result, case.content)


def triage_of(evaluation: Evaluation) -> Triage:
    actions = Counter(evaluation.tasks.values_list("action", flat=True))
    # The project's are few. Asked for one evaluation's, the database would go through all its cases.
    waivers = evaluation.project.reviews.filter(action=Action.WAIVE).values_list("case__case_set", flat=True)
    waiting = actions[""] + actions[Action.ESCALATE]
    return Triage(
        waiting=waiting,
        escalated=actions[Action.ESCALATE],
        done=actions.total() - waiting,
        confirmed=actions[Action.CONFIRM],
        overturned=actions[Action.OVERTURN],
        waived=sum(case_set == evaluation.case_set_id for case_set in waivers),
    )


def _is_free_for(person: Participant) -> Q:
    return Q(holder=None) | Q(holder=person) | ~LEASE.held()
