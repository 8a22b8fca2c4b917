"""Ruling on disputes, alone or by consensus. The votes stay as they were."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from common.errors import Conflict, Refused
from common.free_text import check_reason
from common.text import digest, listed, read_whole_number
from labeling.cases.counts import count_asked, every_vote_of
from labeling.display.names import answer_name
from labeling.labels.history_steps import add_remark, open_for_adjudication
from labeling.labels.refresh_status import lock_case_row, record_of, settle
from labeling.models import (
    FRESH,
    Case,
    Cause,
    Decision,
    Lock,
    Participant,
    Project,
    Proposal,
    Remark,
    Ruling,
    Vote,
    cast_by,
)
from labeling.projects.event_log import record_event
from labeling.rubrics.definition import Answers
from labeling.splits.locks import label_locked_for
from labeling.visibility import revealed
from labeling.voting.ballots import Ballot
from labeling.voting.sightings import record_sightings


def rulable_by(person: Participant) -> QuerySet[Case]:
    """Nobody rules on their own vote, unless a second person confirms it or there is no second person."""
    cases = revealed(person.project.asked_cases)
    if not person.settles_disputes:
        return cases.none()
    if person.project.by_consensus:
        return cases
    return cases.filter(~voted_on_by(person) | ~Exists(person.colleagues))


def disputes_for(person: Participant) -> QuerySet[Case]:
    """Most urgent first, and last the proposals to supersede a label, which would otherwise go unnoticed.

    One that waits for another to confirm this person's proposal is not theirs to do.
    """
    waiting = Q(status=Case.Status.DISPUTED)
    if person.project.by_consensus:
        pending = pending_proposals(person.project).filter(case=OuterRef("pk"))
        waiting |= Q(Exists(pending))
        if not works_alone(person):
            waiting &= ~Q(Exists(pending.filter(author=person)))
    return rulable_by(person).filter(waiting).order_by(F("dispute").asc(nulls_last=True), "position")


def count_disputes_for(person: Participant) -> int:
    if not person.project.by_consensus and may_rule_on_all(person):
        return count_asked(person.project, Case.Status.DISPUTED)
    return disputes_for(person).count()


def may_rule_on_all(person: Participant) -> bool:
    """So far as can be told without reading the cases."""
    return person.settles_disputes and (person.project.by_consensus or not every_vote_of(person).exists())


def voted_on_by(person: Participant) -> Exists:
    return Exists(Vote.objects.filter(FRESH, cast_by(person.pk), case=OuterRef("pk")))


def needs_confirming(person: Participant, case: Case) -> bool:
    outsider = person.is_adjudicator and not case.votes.filter(FRESH, cast_by(person.pk)).exists()
    return not (outsider or works_alone(person))


def pending_proposal(project: Project, case: Case) -> Proposal | None:
    return pending_proposals(project).filter(case=case).first() if project.by_consensus else None


def ballot_for_ruling(project: Project, case: Case) -> Ballot:
    """A pair keeps its sides for everyone who discusses it, and they are drawn in secret."""
    coin = project.draw(case, "sides") % 2 == 1
    return Ballot(project.rubric, candidate_first=coin if project.rubric.is_pairwise else None)


def state_of(project: Project, case: Case) -> str:
    """Changes whenever something happens that a person about to rule should read first."""
    return f"{standing_digest(project, case)}-{comments_on(case).count()}"


def comments_on(case: Case) -> QuerySet[Remark]:
    return case.remarks.filter(FRESH, kind=Remark.Kind.COMMENT).order_by("pk")


def standing_digest(project: Project, case: Case) -> str:
    """The state apart from the discussion. A ruling's draft outlives a comment, but no change of this."""
    latest = [rows.aggregate(pk=Max("pk"))["pk"] for rows in (case.votes, case.rulings, case.proposals)]
    return digest([case.status, project.rubric_version.number, latest])[:16]


@transaction.atomic
def rule(
    *,
    case: Case,
    adjudicator: Participant,
    answers: Mapping[str, str],
    reason: str,
    cause: str,
    excluded: bool = False,
    seen: str | None = None,
    step: object = None,
) -> Decision:
    """A ruling or, where it needs confirming, a proposal. Making the pending proposal again confirms it.

    `seen` is `state_of` the case as its author read it. Only with that can a label be superseded.
    """
    project = adjudicator.project
    project.hold()
    adjudicator.hold()
    case = lock_case_row(case.pk)
    if case.status == Case.Status.OPEN:
        raise Conflict(_("This case is waiting for votes, and cannot be ruled on."), "needs_votes")
    if not rulable_by(adjudicator).filter(pk=case.pk).exists():
        raise Refused(_("You cannot rule on this case. Nobody rules on their own vote."), "own_vote")
    ballot = ballot_for_ruling(project, case)
    standing_seen, _dash, comments_seen = (seen or "").partition("-")
    stale = (
        case.status != Case.Status.DISPUTED
        if seen is None
        else standing_seen != standing_digest(project, case)
    )
    if stale and (repeated := _just_made(case, adjudicator, reason)):
        says_the_same = excluded or ballot.shown_answers(repeated.answers) == answers
        if says_the_same and (repeated.cause, repeated.excluded) == (cause, excluded):
            return repeated
    if stale:
        raise Conflict(
            _("This case changed while you were reading it, so your ruling was not recorded."),
            "changed_meanwhile",
        )
    authors = list(comments_on(case).values_list("author", flat=True))
    if seen is not None and set(authors[read_whole_number(comments_seen) or 0 :]) - {adjudicator.pk}:
        raise Conflict(
            _("Someone has commented since you opened this case. Read it, and then send your ruling again."),
            "new_comment",
        )
    locked_label = label_locked_for(project, case)
    if locked_label is not None and case.status != Case.Status.DISPUTED:
        raise Refused(
            _("This case is in the locked test split, so its label stands unless it is doubted."), "locked"
        )

    stored = {} if excluded else ballot.read_answers(answers, allow_uncertain=False)
    # While its lock was outdated, a change of voters or of their number may have put it in dispute.
    if locked_label is not None and stored != locked_label:
        text = _(
            "This case is in the locked test split, so a ruling can only give back its label: %(label)s. "
            "To change that, doubt it afterwards."
        )
        shown = ballot.shown_answers(locked_label)
        label = listed(f"{name} = {answer_name(answer)}" for name, answer in shown.items())
        raise Refused(text % {"label": label}, "locked")
    if not case.case_set.is_calibration and case.status != Case.Status.DISPUTED:
        _check_no_kinder(project, case, stored)
    wrong_steps = {} if excluded else ballot.read_steps(step, case.content)
    if cause not in Cause.values:
        raise Refused(_("Say what caused the dispute."), "cause_needed")
    check_reason(reason)
    decision = {
        "project": project,
        "case": case,
        "step": case.step,
        "rubric_version": project.rubric_version,
        "answers": stored,
        "wrong_steps": wrong_steps,
        "excluded": excluded,
        "cause": cause,
        "reason": reason,
    }
    open_for_adjudication(Case.objects.filter(pk=case.pk))
    record_sightings(adjudicator, [case.pk])

    confirmed = None
    if needs_confirming(adjudicator, case):
        confirmed = pending_proposal(project, case)
        if confirmed and (confirmed.answers, confirmed.wrong_steps, confirmed.excluded) != (
            stored,
            wrong_steps,
            excluded,
        ):
            confirmed = None
        if confirmed and (confirmed.author, confirmed.cause, confirmed.reason) == (
            adjudicator,
            cause,
            reason,
        ):
            return confirmed
        if not confirmed or confirmed.author == adjudicator:
            record_event(project, "ruling.proposed", actor=adjudicator, case=case.pk)
            return Proposal.objects.create(
                author=adjudicator, last_lock=last_lock_number(project), **decision
            )
    action = "dispute.ruled" if case.status == Case.Status.DISPUTED else "label.superseded"
    ruling = Ruling.objects.create(adjudicator=adjudicator, confirms=confirmed, **decision)
    record_event(project, "case.excluded" if excluded else action, actor=adjudicator, case=case.pk)
    settle(project, [case.pk])
    return ruling


@transaction.atomic
def dismiss_flag(*, case: Case, adjudicator: Participant, reason: str) -> None:
    """The case goes back to the experts, other than the one who flagged it."""
    project = adjudicator.project
    project.hold()
    adjudicator.hold()
    case = lock_case_row(case.pk)
    if not rulable_by(adjudicator).filter(pk=case.pk, dispute=Case.Dispute.FLAGGED).exists():
        raise Conflict(_("This case has no flag for you to dismiss."), "no_flag")
    check_reason(reason)
    add_remark(case, adjudicator, Remark.Kind.DISMISSAL, reason)
    record_event(project, "flag.dismissed", actor=adjudicator, case=case.pk)
    settle(project, [case.pk])


def works_alone(person: Participant) -> bool:
    return not person.colleagues.exists()


def pending_proposals(project: Project) -> QuerySet[Proposal]:
    """A case's latest one, unless a ruling, vote, doubt, lock on its label or new rubric has come since."""
    newer = Proposal.objects.filter(case=OuterRef("case"), pk__gt=OuterRef("pk"))
    since = Q(step__gt=OuterRef("step"))
    ruled, voted = (Exists(model.objects.filter(since, case=OuterRef("case"))) for model in (Ruling, Vote))
    locked = Q(
        Exists(Lock.objects.filter(project=project, number__gt=OuterRef("last_lock"))),
        case__split=Case.Split.TEST,
        case__status=Case.Status.SETTLED,
    )
    return Proposal.objects.filter(
        FRESH, ~Exists(newer), ~ruled, ~voted, ~locked, rubric_version=project.rubric_version
    )


def last_lock_number(project: Project) -> int:
    return int(project.locks.aggregate(last=Max("number", default=0))["last"])


def _check_no_kinder(project: Project, case: Case, answers: Answers) -> None:
    """Once an audited case is settled its verdict shows, so a kinder ruling could buy a pass."""
    rubric = project.rubric
    before = record_of(project, case).agreed(rubric.questions) if case.label else {}
    if rubric.accepts(before):
        return
    critical = {name for name in rubric.failed(before) if rubric.questions[name].critical}
    if rubric.accepts(answers) is not False or not critical <= set(rubric.failed(answers)):
        cause = _(
            "An audit counts this answer as bad, and its verdict can now be seen. "
            "So a ruling cannot accept it, exclude it or take back a critical fail."
        )
        raise Refused(cause, "audited")


def _just_made(case: Case, person: Participant, reason: str) -> Decision | None:
    """The case's latest decision, if this person made it for this reason: a form sent twice."""
    ruling, proposal = case.rulings.order_by("pk").last(), case.proposals.order_by("pk").last()
    if proposal and not (ruling and ruling.step > proposal.step):
        return proposal if (proposal.author, proposal.reason) == (person, reason) else None
    return ruling if ruling and (ruling.adjudicator, ruling.reason) == (person, reason) else None
