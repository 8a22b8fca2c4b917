"""Giving an archive's people their accounts. A name alone does not show that two are the same person."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.db.models import CharField, Value
from django.db.models.functions import Concat
from django.utils.translation import gettext as _

from labeling.accounts import find_or_create_user, find_user
from labeling.errors import Refused
from labeling.members import grant_roles
from labeling.models import Project, Role, User
from labeling.words import listed, quoted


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
            cause = _("Nobody called %(names)s had an account. These did: %(known)s.")
            raise Refused(
                cause % {"names": listed(unknown), "known": listed(map(quoted, accounts)) or _("nobody")}
            )
        chosen = {spelt[name.casefold()]: User.normalize_username(one) for name, one in self.chosen.items()}
        unsure = [name for name, account in accounts.items() if name not in chosen and find_user(account)]
        if unsure and not self.same_names:
            cause = _(
                "This server already has accounts called %s. If they are the same people, add --same-people. "
                "Otherwise give each an account with --person NAME=ACCOUNT."
            )
            raise Refused(cause % listed(map(quoted, unsure)))
        accounts |= chosen
        names = [accounts.get(name, name).casefold() for name in had]
        if twice := [account for account in accounts.values() if names.count(account.casefold()) > 1]:
            raise Refused(_("Two people in the project would be called %s.") % quoted(twice[0]))
        return accounts


def seat_members(project: Project, accounts: Mapping[str, str]) -> list[User]:
    """Those with a role. A new account has no password. With no owner, the operator's account becomes one."""
    people = list(project.participants.filter(name__in=accounts).order_by("pk"))
    # Two people may be swapping names.
    project.participants.filter(name__in=accounts).update(
        name=Concat(Value(" "), "pk", output_field=CharField())
    )
    for person in people:
        person.user = find_or_create_user(accounts[person.name])
        # Whoever is later given roles under a participant's name is taken to be that participant.
        if person.user.username.casefold() != person.name.casefold():
            person.name = person.user.username
        person.save()
    if not any(person.is_owner for person in people):
        for user in User.objects.filter(is_operator=True):
            grant_roles(project=project, user=user, roles=[Role.OWNER])
    return [person.user for person in people if person.user and person.roles]
