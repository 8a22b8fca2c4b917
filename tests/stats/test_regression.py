import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stats.regression import check_regression, loss_test, paired_difference


def difference(gains, losses, ties):
    changes = np.repeat([1, -1, 0], [gains, losses, ties])
    return paired_difference(changes, np.arange(len(changes)))


def test_no_change_passes_only_on_enough_cases():
    assert [check_regression(difference(0, 0, n), 0.05) for n in (0, 58, 59)] == [
        "not_enough_evidence",
        "not_enough_evidence",
        "pass",
    ]


def test_a_clear_loss_fails_and_a_small_one_is_undecided():
    assert check_regression(difference(2, 30, 68), 0.05) == "fail"
    assert check_regression(difference(2, 9, 89), 0.05) == "not_enough_evidence"
    assert check_regression(difference(20, 2, 78), 0) == "pass"


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 40))
def test_the_sides_are_alike_and_one_more_loss_never_helps(gains, losses, ties):
    found, mirrored = difference(gains, losses, ties), difference(losses, gains, ties)

    assert found.low <= found.value <= found.high
    assert (found.lower_bound, found.low) == pytest.approx((-mirrored.upper_bound, -mirrored.high))
    assert difference(gains, losses + 1, ties - 1).lower_bound <= found.lower_bound


@pytest.mark.parametrize(("groups", "size"), [(30, 1), (200, 1), (40, 10)])
@pytest.mark.parametrize("gain", [0, 0.05, 0.3])
def test_a_candidate_just_past_the_margin_seldom_passes(groups, size, gain):
    draw, trials = np.random.default_rng(3), 2000
    tables, counts = np.unique(
        draw.multinomial(groups, [gain, gain + 0.1, 0.9 - 2 * gain], trials), axis=0, return_counts=True
    )
    passed = covered = 0
    for table, count in zip(tables, counts, strict=True):
        changes = np.repeat([1, -1, 0], table).tolist()
        found = paired_difference(np.tile(changes, size), np.tile(np.arange(len(changes)), size))
        passed += count * (check_regression(found, 0.1) == "pass")
        covered += count * (found.low <= -0.1 <= found.high)

    assert passed / trials <= 0.06
    assert covered / trials >= 0.92


def share_blocked(groups, size, loss, gain, trials=4000):
    """Each group gains or loses as one."""
    tables, counts = np.unique(
        np.random.default_rng(5).multinomial(groups, [gain, loss, 1 - gain - loss], trials),
        axis=0,
        return_counts=True,
    )
    blocked = 0
    for table, count in zip(tables, counts, strict=True):
        changes = [(change, group) for group, change in enumerate(np.repeat([1, -1, 0], table).tolist())]
        blocked += count * loss_test(changes * size, range(groups)).shows_loss
    return blocked / trials


@pytest.mark.parametrize(("groups", "size"), [(10, 1), (50, 1), (300, 1), (30, 10)])
@pytest.mark.parametrize("noise", [0.05, 0.25])
def test_noise_alone_seldom_shows_a_loss(groups, size, noise):
    assert share_blocked(groups, size, noise, noise) <= 0.05


def test_a_real_loss_is_shown_and_takes_five_groups():
    assert share_blocked(100, 1, 0.2, 0.05) > 0.85
    for groups in (4, 5):
        found = loss_test([(-1, group) for group in range(groups)], range(groups))
        assert found.shows_loss == found.could_show_loss == (groups == 5)
