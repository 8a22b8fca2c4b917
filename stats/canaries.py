"""Canaries: cases whose verdicts are known, which are asked again to see whether the judge is the same."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import zip_longest

from stats.panel_rule import Says

CANARIES = 20
# Asked beside those, to take the places of any that waver.
SPARES = 4
TIMES_ASKED = 5
STABLE_FROM = 4
TRIPPING_CHANGES = 6


class Health(StrEnum):
    """From best to worst."""

    STEADY = "steady"
    UNSURE = "unsure"
    TRIPPED = "tripped"


@dataclass(frozen=True)
class Tally:
    total: int
    changed: int
    failed: int

    @property
    def outcome(self) -> Health:
        """A failed call is no change, and no pass: they are steady only if they would be had it changed."""
        if self.changed >= TRIPPING_CHANGES:
            return Health.TRIPPED
        return Health.UNSURE if self.changed + self.failed >= TRIPPING_CHANGES else Health.STEADY

    @property
    def concern(self) -> tuple[int, int, int]:
        """For finding the worst of several."""
        return list(Health).index(self.outcome), self.changed, self.failed


def majority(heard: Sequence[Says]) -> Says:
    """Unscored unless more than half say the same."""
    says, count = Counter(heard).most_common(1)[0] if heard else (Says.UNSCORED, 0)
    return says if 2 * count > len(heard) else Says.UNSCORED


def tally(expected: Mapping[int, Says], heard: Mapping[int, Sequence[Says]]) -> Tally:
    """Both are by case. One that was not heard has failed."""
    now = {case: majority(heard.get(case, ())) for case in expected}
    failed = sum(says == Says.UNSCORED for says in now.values())
    same = sum(says == expected[case] for case, says in now.items())
    return Tally(total=len(expected), changed=len(expected) - same - failed, failed=failed)


def balanced(expected: Mapping[int, Says], size: int = CANARIES) -> dict[int, Says]:
    """The first rejected and accepted cases by turns. Where one kind runs out, the other fills up."""
    rejected = [case for case, says in expected.items() if says == Says.REJECT]
    accepted = [case for case, says in expected.items() if says == Says.ACCEPT]
    in_turn = [case for pair in zip_longest(rejected, accepted) for case in pair if case is not None]
    return {case: expected[case] for case in in_turn[:size]}


def can_trip(expected: Mapping[int, Says]) -> bool:
    """Whether a judge that accepted everything would trip these. Any others would only give false comfort."""
    return sum(says == Says.REJECT for says in expected.values()) >= TRIPPING_CHANGES


def choose_canaries(expected: Mapping[int, Says], heard: Mapping[int, Sequence[Says]]) -> dict[int, Says]:
    """Of the candidates that were each asked five times, those that held. None, if they could not trip."""
    stable = {case: says for case, says in expected.items() if heard.get(case, ()).count(says) >= STABLE_FROM}
    chosen = balanced(stable)
    return chosen if can_trip(chosen) else {}
