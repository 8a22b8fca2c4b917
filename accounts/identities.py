"""Which account a person from the OpenID Connect provider gets.

Only the provider's issuer and subject find an account. A name or an address never does, verified or not:
at many providers people choose their own, and one that is given up may go to someone else.
"""

import re
from itertools import count

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import invitations
from accounts.users import find_or_create_user, find_user, hold_accounts
from common.errors import Refused
from labeling.models import Identity, Invitation, User

LONGEST_NAME = 140


@transaction.atomic
def admit(*, issuer: str, subject: str, wished_name: str, invitation: Invitation | None) -> User:
    """Someone new needs an invitation, since the provider may know far more people than the team."""
    hold_accounts()
    user = User.objects.filter(identities__issuer=issuer, identities__subject=subject).first()
    if user and not user.is_active:
        raise Refused(_("This account has been closed."), "account_closed")
    if user is None:
        if invitation is None:
            raise Refused(
                _(
                    "No account here is connected to that one. Open an invitation link, or sign in with "
                    "your password and connect the two under Account."
                ),
                "not_connected",
            )
        user = find_or_create_user(_free_name(wished_name))
        user.identities.create(issuer=issuer, subject=subject)
    if invitation:
        invitations.accept(invitation=invitation, user=user)
    return user


@transaction.atomic
def connect(*, user: User, issuer: str, subject: str) -> None:
    hold_accounts()
    if Identity.objects.filter(issuer=issuer, subject=subject).exclude(user=user).exists():
        raise Refused(_("That account is already connected to another one here."), "already_connected")
    Identity.objects.update_or_create(user=user, issuer=issuer, defaults={"subject": subject})


def _free_name(wished: str) -> str:
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(wished))[:LONGEST_NAME].strip("-") or "member"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not find_user(name))
