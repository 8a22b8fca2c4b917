"""One-time links to choose a password, and what a new password ends."""

from enum import Enum

from django.contrib.auth.password_validation import MinimumLengthValidator
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import ngettext
from knox.models import AuthToken

from accounts.invitations import withdraw_all_from
from accounts.users import hold_accounts
from labeling.models import User


class LongEnough(MinimumLengthValidator):
    """Django's own message has no Chinese translation."""

    def get_error_message(self) -> str:
        return ngettext(
            "This password is too short. It must contain at least %(count)d character.",
            "This password is too short. It must contain at least %(count)d characters.",
            self.min_length,
        ) % {"count": self.min_length}


class LinkKind(Enum):
    """Each value is the salt that its links are signed with."""

    WELCOME = "first-password"
    MAILED_RESET = "mailed-reset"
    OPERATORS_RESET = PasswordResetTokenGenerator.key_salt

    @property
    def tokens(self) -> PasswordResetTokenGenerator:
        generator = PasswordResetTokenGenerator()
        generator.key_salt = self.value
        return generator


class AnyLinksTokens(PasswordResetTokenGenerator):
    def check_token(self, user: User | None, token: str | None) -> bool:
        return kind_of_link(user, token) is not None


def password_link(user: User, kind: LinkKind = LinkKind.OPERATORS_RESET) -> str:
    """A path that works once: choosing a password changes what the token signs."""
    user_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("choose_password", args=[user_id, kind.tokens.make_token(user)])


def kind_of_link(user: User | None, token: str | None) -> LinkKind | None:
    return next((kind for kind in LinkKind if kind.tokens.check_token(user, token)), None)


@transaction.atomic
def choose_password(user: User, password: str, *, link: LinkKind) -> None:
    """A first password replaces none, so a token that the operator made with the account still works."""
    change_password(user, password, end_other_access=link is not LinkKind.WELCOME)
    if link is LinkKind.OPERATORS_RESET:
        # Whoever had the old password may have given their own address, and could reset it again.
        user.email = ""
        user.save(update_fields=["email"])


@transaction.atomic
def change_password(user: User, password: str, *, end_other_access: bool) -> None:
    """Sessions, password links and address links end in any case, as they are signed with the password."""
    hold_accounts()
    user.set_password(password)
    user.save(update_fields=["password"])
    if end_other_access:
        AuthToken.objects.filter(user=user).delete()
        user.identities.all().delete()
        withdraw_all_from(user)
