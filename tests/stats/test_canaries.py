import numpy as np
import pytest

from stats.canaries import CANARIES, SPARES, TIMES_ASKED, Health, Tally, balanced, choose_canaries, tally
from stats.panel_rule import Says

ACCEPT, REJECT, DEFER, UNSCORED = Says


def candidates(rejected=12, accepted=12):
    return dict(enumerate([REJECT] * rejected + [ACCEPT] * accepted))


def flipping(truth, times, rng, chance=0.05):
    flips = (rng.random((len(truth), times)) < chance).tolist()
    other = {ACCEPT: REJECT, REJECT: ACCEPT}
    return {
        case: [other[says] if flip else says for flip in own]
        for (case, says), own in zip(truth.items(), flips, strict=True)
    }


def test_a_judge_that_flips_5_percent_seldom_trips_and_one_that_accepts_everything_always_does():
    """With the noise of the stored dev verdict that picks a candidate, and of the five calls that follow."""
    rng, freezes, checks_each = np.random.default_rng(1), 1000, 20
    truth, trips, trips_at_freezing = candidates(20, 20), 0, 0
    for _freeze in range(freezes):
        stored = {case: said[0] for case, said in flipping(truth, 1, rng).items()}
        asked = balanced(stored, CANARIES + SPARES)
        heard = flipping({case: truth[case] for case in asked}, TIMES_ASKED, rng)
        trips_at_freezing += tally(balanced(asked), heard).outcome == Health.TRIPPED
        canaries = choose_canaries(asked, heard)
        assert tally(canaries, {case: [ACCEPT] for case in canaries}).outcome == Health.TRIPPED
        own = {case: truth[case] for case in canaries}
        for _check in range(checks_each):
            trips += tally(canaries, flipping(own, 1, rng)).outcome != Health.STEADY
    assert trips / (freezes * checks_each) <= 0.002
    assert trips_at_freezing / freezes <= 0.002


@pytest.mark.parametrize(
    ("changed", "failed", "outcome"),
    [
        (5, 0, "steady"),
        (6, 0, "tripped"),
        (6, 14, "tripped"),
        (0, 5, "steady"),
        (5, 1, "unsure"),
        (0, 20, "unsure"),
    ],
)
def test_a_failed_call_is_no_change_and_no_pass(changed, failed, outcome):
    assert Tally(20, changed, failed).outcome == outcome


def test_a_deferral_is_a_change_and_a_case_that_was_not_heard_has_failed():
    heard = {0: [DEFER], 1: [UNSCORED], 2: [REJECT]}
    assert tally(candidates(4, 0), heard) == Tally(total=4, changed=1, failed=2)


def test_a_spare_takes_the_place_of_one_that_wavers():
    expected = balanced(candidates(), 24)
    heard = {case: [says] * 5 for case, says in expected.items()} | {0: [REJECT] * 3 + [ACCEPT] * 2}
    chosen = choose_canaries(expected, heard)
    assert sorted(chosen) == [*range(1, 11), *range(12, 22)]


@pytest.mark.parametrize(("rejected", "accepted", "size"), [(5, 30, 0), (6, 0, 6), (6, 30, 20), (30, 2, 20)])
def test_there_are_none_unless_accepting_everything_would_trip_them(rejected, accepted, size):
    expected = candidates(rejected, accepted)
    chosen = choose_canaries(expected, {case: [says] * 5 for case, says in expected.items()})
    assert len(chosen) == size
    assert not chosen or tally(chosen, {case: [ACCEPT] for case in chosen}).outcome == Health.TRIPPED
