"""Ruling on disputes. The votes stay as they were."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from labeling.audit import record_event
from labeling.errors import Conflict, Refused
from labeling.models import Case, Participant, Role, Ruling, Vote
from labeling.projects import require_role
from labeling.queue import check_note
from labeling.settling import hold_case, settle


def disputes_for(adjudicator: Participant) -> QuerySet[Case]:
    """Nobody rules on their own vote while another adjudicator could. In a team of two, somebody must."""
    voted = Vote.objects.filter(case=OuterRef("pk"), voter=adjudicator)
    outsiders = adjudicator.project.participants.filter(
        ~Exists(Vote.objects.filter(case=OuterRef(OuterRef("pk")), voter=OuterRef("pk"))),
        is_adjudicator=True,
        user__isnull=False,
    )
    disputed = adjudicator.project.cases.filter(status=Case.Status.DISPUTED)
    return disputed.filter(~Exists(voted) | ~Exists(outsiders)).order_by("position")


@transaction.atomic
def rule(*, case: Case, adjudicator: Participant, answers: Mapping[str, str], reason: str) -> Ruling:
    project = adjudicator.project
    require_role(adjudicator, Role.ADJUDICATOR)
    answers = project.rubric.read_answers(answers, allow_uncertain=False)
    check_note(reason)
    if not reason.strip():
        raise Refused(_("Give a reason, so that the ruling can be understood later."))

    if hold_case(case.pk).status == Case.Status.SETTLED:
        if repeated := case.rulings.filter(adjudicator=adjudicator, answers=answers, reason=reason).first():
            return repeated
        raise Conflict(_("This case was settled while you were reading it, and that label stands."))
    if not disputes_for(adjudicator).filter(pk=case.pk).exists():
        raise Refused(_("This case is not a dispute that you can rule on."))

    ruling = Ruling.objects.create(
        project=project,
        case=case,
        adjudicator=adjudicator,
        rubric_version=project.rubric_version,
        answers=answers,
        reason=reason,
    )
    record_event(project, "dispute.ruled", actor=adjudicator, case=case.pk)
    settle(project, [case.pk])
    return ruling
