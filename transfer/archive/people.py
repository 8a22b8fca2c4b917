"""Giving an archive's people their accounts. A name alone does not show that two are the same person."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.db.models import CharField, Value
from django.db.models.functions import Concat

from accounts.users import find_or_create_user, find_user
from common.errors import Refused
from common.text import listed, quoted
from labeling.models import Participant, Project, Role, User, VoterLink
from labeling.projects.members import VOTER_MARK, grant_roles, member_name, participants_by_name


@dataclass(frozen=True)
class Accounts:
    """`chosen` maps a name in the archive to an account's. With `same_names`, namesakes are one person."""

    chosen: Mapping[str, str] = field(default_factory=dict)
    same_names: bool = False

    def choose(self, had: Mapping[str, str | None]) -> dict[str, str]:
        """From the account that each participant had, if any, the one that they will have."""
        accounts = {name: account for name, account in had.items() if account}
        spelt = {name.casefold(): name for name in accounts}
        if unknown := [quoted(name) for name in self.chosen if name.casefold() not in spelt]:
            cause = (
                f"Nobody called {listed(unknown)} had an account. These did: "
                f"{listed(map(quoted, accounts)) or 'nobody'}."
            )
            raise Refused(
                cause,
                "no_such_person",
            )
        chosen = {spelt[name.casefold()]: User.normalize_username(one) for name, one in self.chosen.items()}
        unsure = [name for name, account in accounts.items() if name not in chosen and find_user(account)]
        if unsure and not self.same_names:
            cause = (
                f"This server already has accounts called {listed(map(quoted, unsure))}. If they "
                "are the same people, add --same-people. Otherwise give each an account with "
                "--person NAME=ACCOUNT."
            )
            raise Refused(cause, "name_taken")
        accounts |= chosen
        names = [account.casefold() for account in accounts.values()]
        if twice := [account for account in accounts.values() if names.count(account.casefold()) > 1]:
            raise Refused(f"Two people in the project would be called {quoted(twice[0])}.", "name_taken")
        return accounts


class LinksByName:
    """Version 0.1.0 kept a member and an imported voter of one name as one participant. This parts them."""

    def __init__(self, project: Project, had: Mapping[str, str | None]) -> None:
        """Make it once the participants are stored."""
        self._project = project
        self._people = participants_by_name(project)
        self._members = {person.pk: person for person in self._people.values() if had.get(person.name)}
        self._voters: dict[int, int] = {}

    def voter_for(self, author_id: int) -> int:
        """Whom an imported row points to: never a member, but a voter who is linked to them."""
        if author_id not in self._members:
            return author_id
        if author_id not in self._voters:
            member = self._members[author_id]
            name = member.name
            while name.casefold() in self._people:
                name += VOTER_MARK
            voter = self._people[name.casefold()] = Participant.objects.create(
                project=self._project, name=name
            )
            VoterLink.objects.create(voter=voter, person=member, by_name=True)
            self._voters[author_id] = voter.pk
        return self._voters[author_id]


def seat_members(project: Project, accounts: Mapping[str, str]) -> list[User]:
    """Those with a role. A new account has no password. With no owner, the operator's account becomes one."""
    people = list(project.participants.filter(name__in=accounts).order_by("pk"))
    # Two people may be swapping names.
    project.participants.filter(name__in=accounts).update(
        name=Concat(Value(" "), "pk", output_field=CharField())
    )
    for person in people:
        person.user = find_or_create_user(accounts[person.name])
        if person.user.username.casefold() != person.name.casefold():
            person.name = person.user.username
        person.name = member_name(person.name, participants_by_name(project))
        person.save()
    if not any(person.is_owner for person in people):
        for user in User.objects.filter(is_operator=True):
            grant_roles(project=project, user=user, roles=[Role.OWNER])
    return [person.user for person in people if person.user and person.roles]
