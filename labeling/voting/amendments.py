"""Going back to change one's own vote, for as long as that is still a blind act."""

from collections.abc import Mapping, Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Conflict
from common.free_text import check_note
from labeling.labels.refresh_status import lock_case_row, settle
from labeling.models import Assignment, Case, Role, Vote
from labeling.notes.tags import TagNames, read_tags
from labeling.projects.event_log import record_event
from labeling.projects.members import hold_project_as
from labeling.splits.locks import is_locked, was_locked
from labeling.voting.ballots import Ballot
from labeling.voting.sightings import has_seen_text


def latest_vote(assignment: Assignment) -> Vote:
    return assignment.votes.latest("revision")


def why_final(vote: Vote, case: Case) -> str | None:
    """None while the vote may be amended."""
    project = vote.voter.project
    if case.sightings.filter(participant=vote.voter).exists():
        return _("You have seen others' answers on this case, so your vote stands.")
    if vote.step < case.doubted_step or case.is_withdrawn or case.status == Case.Status.UNASKED:
        return _("This vote can no longer be amended.")
    if vote.step < case.opened_step:
        return _("This case has been opened for adjudication, so your vote stands.")
    if is_locked(project, case) or was_locked(project, case, since_version=vote.given_under):
        return _("This case has been locked, so your vote stands.")
    if not vote.answers.keys() <= project.rubric_version.names_from(vote.given_under).keys():
        return _("The rubric has changed since, so this vote can no longer be amended.")
    return None


@transaction.atomic
def amend_vote(
    *,
    assignment: Assignment,
    answers: Mapping[str, str],
    note: str = "",
    tags: str | Sequence[str] = (),
    evidence: object = None,
    step: object = None,
) -> Vote:
    """The earlier vote stays in the case's history."""
    expert = assignment.expert
    # A lock is taken with the project held, and must see this amendment or come before it.
    hold_project_as(expert, Role.EXPERT)
    case = lock_case_row(assignment.case_id)
    vote = latest_vote(assignment)
    ballot = ballot_to_amend(assignment, vote)
    answers = ballot.read_answers(answers, allow_uncertain=True)
    marked = ballot.read_evidence(evidence or [], case.content)
    wrong_steps = ballot.read_steps(step, case.content)
    check_note(note)
    tags, names = read_tags(tags), TagNames(expert.project)
    same_words = (vote.note, names.of(vote.tags)) == (note, names.of(tags))
    if same_words and (vote.answers, vote.evidence, vote.wrong_steps) == (answers, marked, wrong_steps):
        return vote
    if cause := why_final(vote, case):
        raise Conflict(cause, "vote_is_final")

    assignment.refresh_from_db(fields=["counts_seen"])
    amended = Vote.objects.create(
        project=expert.project,
        case=case,
        step=case.step,
        voter=expert,
        rubric_version=vote.rubric_version,
        assignment=assignment,
        revision=vote.revision + 1,
        blind=vote.blind and not assignment.counts_seen and not has_seen_text(expert, case),
        answers=answers,
        evidence=marked,
        wrong_steps=wrong_steps,
        note=note,
        tags=tags,
    )
    record_event(expert.project, "vote.amended", actor=expert, case=case.pk)
    settle(expert.project, [case.pk])
    return amended


def ballot_to_amend(assignment: Assignment, vote: Vote) -> Ballot:
    answered = [name for name in assignment.questions if name in vote.answers]
    return Ballot(assignment.rubric_version.rubric, answered, assignment.candidate_first)
