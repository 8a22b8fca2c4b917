"""Accounts on this server. There is no default password: people choose theirs through a one-time link."""

from datetime import timedelta

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from knox.models import AuthToken

from common.errors import Refused
from common.text import is_storable
from labeling.models import Project, Role, TokenName, User
from labeling.projects.backlog import (
    long_change,
)
from labeling.projects.members import grant_roles

SETUP_LINK_LIFETIME = timedelta(days=1)
# Any number will do, as long as no other advisory lock uses it.
ACCOUNTS_LOCK = 1
MAX_TOKEN_NAME = 100


def find_user(name: str) -> User | None:
    """Letter case aside, in any script, which SQLite's own comparison does not manage."""
    wanted = User.normalize_username(name.strip()).casefold()
    names = User.objects.values_list("pk", "username")
    return User.objects.filter(pk__in=[pk for pk, username in names if username.casefold() == wanted]).first()


def hold_accounts() -> None:
    """Nobody else makes an account until this transaction ends. Call it before holding a project.

    An account that is still to be made has no row to lock. On SQLite, IMMEDIATE transactions do this job.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ACCOUNTS_LOCK])


@transaction.atomic
def find_or_create_user(name: str) -> User:
    hold_accounts()
    if user := find_user(name):
        return user
    user = User(username=User.normalize_username(name.strip()))
    user.set_unusable_password()
    try:
        if not is_storable(name):
            raise ValidationError(name)
        user.full_clean()
    except ValidationError:
        raise Refused(
            _("A user name is up to 150 letters, digits and @ . + - _, with no spaces."), "bad_name"
        ) from None
    user.save()
    return user


def add_member(*, project: Project, name: str, roles: list[Role]) -> User:
    with long_change(project):
        user = find_or_create_user(name)
        grant_roles(project=project, user=user, roles=roles)
        return user


@transaction.atomic
def create_api_token(user: User, *, name: str = "", lifetime: timedelta | None = None) -> str:
    """Only its hash is stored, so this is the one chance to read it."""
    if len(name) > MAX_TOKEN_NAME or not is_storable(name):
        raise Refused(
            ngettext(
                "A token's name is up to %(count)d character of text.",
                "A token's name is up to %(count)d characters of text.",
                MAX_TOKEN_NAME,
            )
            % {"count": MAX_TOKEN_NAME},
            "bad_name",
        )
    token, secret = AuthToken.objects.create(user, expiry=lifetime)
    if name:
        TokenName.objects.create(token=token, name=name)
    return str(secret)


def api_tokens_of(user: User) -> list[AuthToken]:
    """Those that still work, newest first. One made on the command line has no name."""
    live = AuthToken.objects.filter(user=user).exclude(expiry__lt=timezone.now())
    return list(live.annotate(name=F("named__name")).order_by("-created"))


def revoke_api_token(*, user: User, key: str) -> bool:
    """`key` is its first characters, which are stored as they are. False if they had no such token."""
    return bool(AuthToken.objects.filter(user=user, token_key=key).delete()[0])


def needs_first_account() -> bool:
    """Nobody can sign in. The link can claim any name, so it must not return to a team on single sign-on."""
    has_password = ~Q(password__startswith=UNUSABLE_PASSWORD_PREFIX)
    return not User.objects.filter(has_password | Q(identities__isnull=False)).exists()


def _setup_signer() -> signing.TimestampSigner:
    return signing.TimestampSigner(salt="first-account", sep=".")


def make_setup_token() -> str:
    return _setup_signer().sign("setup")


def setup_token_is_valid(token: str) -> bool:
    try:
        _setup_signer().unsign(token, max_age=SETUP_LINK_LIFETIME)
    except signing.BadSignature:
        return False
    return needs_first_account()


@transaction.atomic
def create_first_account(*, token: str, name: str, password: str) -> User:
    """The operator's account, which also takes on the projects that have no owner."""
    hold_accounts()
    if not setup_token_is_valid(token):
        raise Refused(_("This link has been used, or has expired."), "link_used")
    user = find_or_create_user(name)
    user.is_operator = True
    user.set_password(password)
    user.save()
    for project in Project.objects.exclude(participants__is_owner=True):
        grant_roles(project=project, user=user, roles=[Role.OWNER])
    return user
