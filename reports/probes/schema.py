"""What a report says of a probe, as plain data."""

from dataclasses import dataclass
from enum import StrEnum

from stats.rates import Rate


class Sign(StrEnum):
    FOUND = "found"
    UNCLEAR = "unclear"
    NOT_SEEN = "not_seen"


@dataclass(frozen=True)
class Finding:
    """`against` counts the changes that went the other way: to reject, or to the second answer."""

    probe: str
    rate: Rate
    sign: Sign
    p_value: float | None
    against: int
    unscored: int
    # Why it cannot tell, where that is not for lack of cases: `unreadable` or `length`.
    doubt: str = ""
