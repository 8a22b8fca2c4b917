"""Settling by one stated rule the disputes that cannot change accept or reject."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from django.db.models import Count, Exists, Max, OuterRef, QuerySet
from django.utils.translation import gettext as _

from common.errors import Conflict, Refused
from common.free_text import check_reason
from labeling.disputes.adjudication import (
    disputes_for,
    last_lock_number,
    pending_proposals,
    voted_on_by,
    works_alone,
)
from labeling.disputes.visits import has_new_comments
from labeling.labels.history_steps import open_for_adjudication
from labeling.labels.refresh_status import lock_case_rows, records_of, settle
from labeling.models import BulkRule, Case, Decision, Participant, Project, Proposal, Role, Ruling, Vote
from labeling.projects.backlog import (
    for_cases,
    long_change,
)
from labeling.projects.event_log import record_event
from labeling.projects.members import require_role
from labeling.rubrics.definition import Criterion
from labeling.splits.locks import locked_ids
from labeling.voting.sightings import record_sightings


class BulkResult(NamedTuple):
    ruled: int
    proposed: int


def minor_disputes_for(person: Participant) -> QuerySet[Case]:
    """No rule sweeps away a proposal that was made for one case, or a comment that has not been read."""
    minor = disputes_for(person).filter(~has_new_comments(person), dispute=Case.Dispute.MINOR)
    # Nor does it change a locked label.
    tested = minor.filter(case_set__is_calibration=True, split=Case.Split.TEST, doubted_at=None)
    if ids := set(tested.values_list("external_id", flat=True)):
        minor = minor.exclude(pk__in=tested.filter(external_id__in=ids & locked_ids(person.project)))
    if not person.project.by_consensus:
        return minor.filter(~voted_on_by(person))
    return minor.filter(~Exists(pending_proposals(person.project).filter(case=OuterRef("pk"), bulk_rule="")))


def rules_proposed_to(person: Participant) -> list[tuple[str, str, int]]:
    """Each rule that waits for this person to confirm it: its name, the reason and how many disputes."""
    if not person.project.by_consensus:
        return []
    waiting = pending_proposals(person.project).filter(case__in=minor_disputes_for(person))
    found = waiting.values_list("bulk_rule", "reason").annotate(Count("pk")).order_by("bulk_rule", "reason")
    return [(str(BulkRule(rule).label), reason, count) for rule, reason, count in found]


def last_vote_in(project: Project) -> int:
    return project.votes.aggregate(pk=Max("pk"))["pk"] or 0


def rule_in_bulk(*, adjudicator: Participant, bulk_rule: str, reason: str, up_to_vote: int) -> BulkResult:
    """Each case gets its own ruling, which names the rule. Disputes newer than that vote are left.

    Where a ruling needs confirming this proposes it, and a second person's use of the same rule confirms it.
    """
    project = adjudicator.project
    with long_change(project):
        project.hold()
        adjudicator.hold()
        if not adjudicator.settles_disputes:
            require_role(adjudicator, Role.ADJUDICATOR)
        if bulk_rule not in BulkRule.values:
            raise Refused(_("Choose the rule to settle them by."), "no_rule")
        check_reason(reason)

        newer = Vote.objects.filter(case=OuterRef("pk"), pk__gt=up_to_vote)
        minor = minor_disputes_for(adjudicator).filter(~Exists(newer)).values_list("pk", flat=True)
        lock_case_rows(minor.all())
        case_ids = set(minor.all())
        if not case_ids:
            raise Conflict(_("No minor dispute is left for you to rule on."), "no_dispute")

        # As in `needs_confirming`.
        unconfirmed = set() if works_alone(adjudicator) else case_ids
        if unconfirmed and adjudicator.is_adjudicator:
            unconfirmed = set(minor.filter(voted_on_by(adjudicator)))
        proposed = unconfirmed - set(
            _same_rule_of_others(adjudicator, bulk_rule).values_list("case", flat=True)
        )
        said = {"person_id": adjudicator.pk, "bulk_rule": bulk_rule, "reason": reason}
        for_cases(project, decide_batch, case_ids - unconfirmed, confirming=False, **said)
        for_cases(project, decide_batch, unconfirmed, confirming=True, **said)
        outcome = BulkResult(ruled=len(case_ids) - len(proposed), proposed=len(proposed))
        for action, count in zip(
            ("disputes.ruled_in_bulk", "disputes.proposed_in_bulk"), outcome, strict=True
        ):
            if count:
                record_event(project, action, actor=adjudicator, rule=bulk_rule, cases=count)
        return outcome


def decide_batch(
    project: Project, case_ids: list[int], *, person_id: int, bulk_rule: str, reason: str, confirming: bool
) -> None:
    """A job. With `confirming`, it takes two to rule on these."""
    person = project.participants.get(pk=person_id)
    decisions = list(_decide(person, case_ids, BulkRule(bulk_rule), reason, confirming=confirming))
    Proposal.objects.bulk_create(one for one in decisions if isinstance(one, Proposal))
    rulings = Ruling.objects.bulk_create(one for one in decisions if isinstance(one, Ruling))
    record_sightings(person, case_ids)
    open_for_adjudication(Case.objects.filter(pk__in=case_ids))
    settle(project, [ruling.case_id for ruling in rulings])


def _same_rule_of_others(person: Participant, bulk_rule: str) -> QuerySet[Proposal]:
    return pending_proposals(person.project).filter(bulk_rule=bulk_rule).exclude(author=person)


def _decide(
    person: Participant, case_ids: Collection[int], bulk_rule: BulkRule, reason: str, *, confirming: bool
) -> Iterator[Decision]:
    project = person.project
    same_rule = _same_rule_of_others(person, bulk_rule).filter(case__in=case_ids)
    to_confirm = {proposal.case_id: proposal for proposal in same_rule}
    steps = dict(Case.objects.filter(pk__in=case_ids).values_list("pk", "step"))
    last_lock = last_lock_number(project)
    for case_id, record in records_of(project.rubric_version, case_ids).items():
        decision = {
            "project": project,
            "case_id": case_id,
            "step": steps[case_id],
            "rubric_version": project.rubric_version,
            "answers": {
                name: record.ruled.get(name) or pick(bulk_rule, criterion, record.answers_to(name))
                for name, criterion in project.rubric.questions.items()
            },
            "bulk_rule": bulk_rule,
            "reason": reason,
        }
        if not confirming:
            yield Ruling(adjudicator=person, **decision)
        elif case_id in to_confirm:
            yield Ruling(adjudicator=person, confirms=to_confirm[case_id], **decision)
        else:
            yield Proposal(author=person, last_lock=last_lock, **decision)


def pick(bulk_rule: BulkRule, criterion: Criterion, answers: list[str]) -> str:
    strictest_first = sorted(answers, key=criterion.strictness, reverse=True)
    if bulk_rule == BulkRule.COMMONER:
        return max(strictest_first, key=answers.count)
    return strictest_first[0 if bulk_rule == BulkRule.STRICTER else -1]
