"""Whoever knows a Slack address can post there. So addresses are encrypted, and no backup gives one away."""

import base64
import json
from dataclasses import asdict, dataclass, field

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


@dataclass(frozen=True)
class Target:
    url: str = field(repr=False)
    secret: str = field(repr=False)


def seal(target: Target) -> str:
    return _cipher().encrypt(json.dumps(asdict(target)).encode()).decode()


def unseal(sealed: str) -> Target | None:
    """None if the install's secret key has changed since."""
    try:
        return Target(**json.loads(_cipher().decrypt(sealed)))
    except InvalidToken:
        return None


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("webhooks", "", algorithm="sha256").digest()))
