"""Linking a member to an imported voter. An owner or the operator does it, and a name never does.

A linked voter's votes are read as the member's: see `cast_by` and `person_behind`. Where both voted on a
case, the later vote counts.
"""

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from common.errors import Conflict, Refused
from common.text import listed, quoted
from labeling.labels.refresh_status import settle, settle_again
from labeling.models import (
    Assignment,
    Case,
    Participant,
    Project,
    Role,
    Ruling,
    User,
    Vote,
    VoterLink,
    cast_by,
)
from labeling.projects.backlog import (
    long_change,
)
from labeling.projects.event_log import record_event
from labeling.projects.members import hold_project_as, participants_by_name, voter_name
from labeling.splits.locks import locked_ids
from labeling.visibility import waits_for


def imported_voters(project: Project) -> QuerySet[Participant]:
    """Those whom files named. A member who was anonymised has no account either, and is not one of them."""
    voted = Exists(Vote.objects.filter(voter=OuterRef("pk")).exclude(imported=None))
    ruled = Exists(Ruling.objects.filter(adjudicator=OuterRef("pk")).exclude(imported=None))
    voters = project.participants.filter(voted | ruled, user=None, was_expert=False)
    return voters.select_related("link__person").order_by("name")


def find_voter(project: Project, name: str) -> Participant:
    """By their name in the files, in any letter case."""
    wanted = voter_name(User.normalize_username(name.strip()), participants_by_name(project))
    voters = list(imported_voters(project))
    for voter in voters:
        if voter.name.casefold() == wanted.casefold():
            return voter
    names = {
        "name": quoted(name),
        "known": listed(quoted(voter.name) for voter in voters) or pgettext("an empty list", "none"),
    }
    raise Refused(
        _("No imported voter is called %(name)s. The imported voters are: %(known)s.") % names,
        "no_such_voter",
    )


def unlinked_namesake(project: Project, username: str) -> Participant | None:
    wanted = voter_name(username, participants_by_name(project)).casefold()
    unlinked = imported_voters(project).filter(link=None)
    return next((voter for voter in unlinked if voter.name.casefold() == wanted), None)


def require_unlinked(project: Project, voter: Participant) -> None:
    if not imported_voters(project).filter(pk=voter.pk).exists():
        raise Refused(
            _("%(voter)s is not an imported voter of this project.") % {"voter": quoted(voter.name)},
            "no_such_voter",
        )
    if link := VoterLink.objects.filter(voter=voter).first():
        names = {"voter": quoted(voter.name), "person": quoted(link.person.name)}
        raise Conflict(
            _("%(voter)s is already linked to %(person)s. Undo that link first.") % names, "already_linked"
        )


def link_voter(*, voter: Participant, person: Participant, owner: Participant | None) -> None:
    """With no owner, it is the operator who does it."""
    project = person.project
    with long_change(project):
        _hold(person, owner)
        if VoterLink.objects.filter(voter=voter, person=person).exists():
            return
        if person.user is None:
            raise Refused(_("Only someone with an account can be linked to a voter."), "no_account")
        require_unlinked(project, voter)
        VoterLink.objects.create(voter=voter, person=person)
        _count_again(voter, person)
        project.invitations.filter(voter=voter).update(voter=None)
        still_theirs = Case.objects.filter(waits_for(person.pk), pk=OuterRef("case"))
        person.assignments.filter(~Exists(still_theirs), state=Assignment.State.HELD).update(
            state=Assignment.State.LOST
        )
        _hand_over_name(voter, person, person.user.username)
        record_event(project, "voter.linked", actor=owner, voter=voter.pk, participant=person.pk)


def unlink_voter(*, voter: Participant, owner: Participant | None) -> None:
    """The member keeps the votes that they cast here."""
    with long_change(voter.project):
        voter.project.hold()
        if (link := VoterLink.objects.filter(voter=voter).first()) is None:
            raise Conflict(
                _("%(voter)s is not linked to anyone.") % {"voter": quoted(voter.name)}, "not_linked"
            )
        _hold(link.person, owner)
        link.delete()
        _count_again(voter, link.person)
        record_event(voter.project, "voter.unlinked", actor=owner, voter=voter.pk, participant=link.person_id)


def _hold(person: Participant, owner: Participant | None) -> None:
    """Holding the person keeps out a vote that they are sending this instant."""
    person.project.hold()
    if owner:
        hold_project_as(owner, Role.OWNER)
    person.hold()


def _count_again(voter: Participant, person: Participant) -> None:
    """A locked label may not change this way, or a link could take a hard case out of an exam."""
    project = person.project
    cases = project.cases.filter(pk__in=Vote.objects.filter(voter=voter).values("case"))
    # A label can change only where the person has another vote.
    other_votes = Vote.objects.filter(cast_by(person.pk)).exclude(voter=voter)
    voted_too = Exists(Vote.objects.filter(case=OuterRef("pk"), voter=voter))
    at_stake = project.cases.filter(
        voted_too, pk__in=other_votes.values("case"), split=Case.Split.TEST, status=Case.Status.SETTLED
    )
    labels = at_stake.values_list("pk", "external_id", "label")
    before = list(labels.all()) if project.locks.exists() else []
    settle_again(project, cases)
    settle(project, [pk for pk, _name, _label in before])
    after = {pk: label for pk, _name, label in labels.all()} if before else {}
    changed = {name for pk, name, label in before if after.get(pk) != label}
    if changed and (locked := sorted(changed & locked_ids(project))):
        cause = _(
            "That would change locked labels that rest on the votes of both: %(count)d, such as that of "
            "case %(case)s. Doubt them first."
        )
        raise Conflict(cause % {"count": len(locked), "case": quoted(locked[0])}, "locked")


def _hand_over_name(voter: Participant, person: Participant, username: str) -> None:
    """Someone who joined under the voter's own name had to go by another until now."""
    if voter.name.casefold() != username.casefold():
        return
    people = participants_by_name(person.project) | {username.casefold(): person}
    marked = voter_name(voter.name, people)
    if marked.casefold() in people:
        return
    voter.name = marked
    voter.save(update_fields=["name"])
    person.name = username
    person.save(update_fields=["name"])
