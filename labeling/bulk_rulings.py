"""Settling by one stated rule the disputes that cannot change accept or reject."""

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from labeling.adjudication import voted_on_by
from labeling.audit import record_event
from labeling.batches import batches
from labeling.errors import Conflict, Refused
from labeling.members import hold_project_as
from labeling.models import BulkRule, Case, Participant, Project, Role, Ruling, Vote
from labeling.notes import check_reason
from labeling.rubric import Criterion
from labeling.settling import hold_cases, records_of, settle


def minor_disputes_for(adjudicator: Participant) -> QuerySet[Case]:
    minor = adjudicator.project.cases.filter(~voted_on_by(adjudicator), dispute=Case.Dispute.MINOR)
    return minor if adjudicator.is_adjudicator else minor.none()


def last_vote_in(project: Project) -> int:
    return project.votes.aggregate(pk=Max("pk"))["pk"] or 0


@transaction.atomic
def rule_in_bulk(*, adjudicator: Participant, bulk_rule: str, reason: str, up_to_vote: int) -> int:
    """Each case gets its own ruling, which names the rule. Disputes newer than that vote are left."""
    project = adjudicator.project
    hold_project_as(adjudicator, Role.ADJUDICATOR)
    if bulk_rule not in BulkRule.values:
        raise Refused(_("Choose the rule to settle them by."))
    check_reason(reason)

    newer = Vote.objects.filter(case=OuterRef("pk"), pk__gt=up_to_vote)
    minor = minor_disputes_for(adjudicator).filter(~Exists(newer)).values_list("pk", flat=True)
    hold_cases(minor.all())
    case_ids = list(minor.all())
    if not case_ids:
        raise Conflict(_("No minor dispute is left for you to rule on."))

    questions = project.rubric.questions
    for batch in batches(case_ids):
        Ruling.objects.bulk_create(
            Ruling(
                project=project,
                case_id=case_id,
                adjudicator=adjudicator,
                rubric_version=project.rubric_version,
                answers={
                    name: record.ruled.get(name)
                    or pick(BulkRule(bulk_rule), criterion, record.answers_to(name))
                    for name, criterion in questions.items()
                },
                bulk_rule=bulk_rule,
                reason=reason,
            )
            for case_id, record in records_of(project.rubric_version, batch).items()
        )
        Case.objects.filter(pk__in=batch).update(opened_at=timezone.now())
    record_event(project, "disputes.ruled_in_bulk", actor=adjudicator, rule=bulk_rule, cases=len(case_ids))
    settle(project, case_ids)
    return len(case_ids)


def pick(bulk_rule: BulkRule, criterion: Criterion, answers: list[str]) -> str:
    strictest_first = sorted(answers, key=criterion.strictness, reverse=True)
    if bulk_rule == BulkRule.COMMONER:
        return max(strictest_first, key=answers.count)
    return strictest_first[0 if bulk_rule == BulkRule.STRICTER else -1]
