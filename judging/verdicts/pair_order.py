"""Which answer of a pair the judge meets first."""

import hmac
from collections.abc import Mapping
from typing import Any

from common.text import digest
from judging.models import JudgeVersion, Order
from labeling.rubrics.definition import SIDES


def orders_for(version: JudgeVersion, case_id: str) -> list[str]:
    """Drawn from the judge's seed and the case's own id, so the same on every machine and in every run."""
    definition = version.definition
    if not (version.questions.is_pairwise and version.kind.is_called):
        return [""]
    drawn = digest([definition.seed, case_id])
    orders = Order.values if int(drawn[0], 16) % 2 else Order.values[::-1]
    return orders if int(drawn[1:13], 16) / 16**12 < definition.both_orders else orders[:1]


def mapping_hash(salt: str, case_id: str, content: Mapping[str, Any], order: str) -> str:
    """Fixes which text was A and which was B, and tells neither to someone who lacks the salt."""
    sides = SIDES if order == Order.BASELINE_FIRST else SIDES[::-1]
    mapping = digest([case_id, [(side, digest(content[side])) for side in sides]])
    return hmac.new(salt.encode(), mapping.encode(), "sha256").hexdigest()
