"""What a panel makes of its members' verdicts."""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum


class Says(IntEnum):
    ACCEPT = 0
    REJECT = 1
    DEFER = 2
    UNSCORED = 3


def panel_says(members: Iterable[Says], *, accept: int, reject: int) -> Says:
    """`accept` and `reject` add up to more than the members, so only one of them can be reached."""
    count = Counter(members)
    if count[Says.ACCEPT] >= accept:
        return Says.ACCEPT
    if count[Says.REJECT] >= reject:
        return Says.REJECT
    unknown = count[Says.UNSCORED]
    could_decide = count[Says.ACCEPT] + unknown >= accept or count[Says.REJECT] + unknown >= reject
    return Says.UNSCORED if could_decide else Says.DEFER
