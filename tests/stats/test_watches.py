"""The alarm's promises, and the intervals of weighted rates, by seeded simulation."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from stats.watches import (
    Tally,
    alarm_point,
    draw_from_groups,
    fewest_to_clear,
    have_moved,
    rise_point,
    true_rate,
)

LIMIT = 0.05


def alarm_as_written(is_bad, limit):
    rates = [rise * limit for rise in (1.5, 2, 3, 5) if rise * limit < 1]
    wealths = [0.0] * len(rates)
    for t, bad in enumerate(is_bad):
        stake = 1000 / ((t + 1000) * (t + 1001))
        gains = [q / limit if bad else (1 - q) / (1 - limit) for q in rates]
        wealths = [(wealth + stake) * gain for wealth, gain in zip(wealths, gains, strict=True)]
        if sum(wealths) / len(wealths) >= 20:
            return t + 1
    return None


@pytest.mark.parametrize("limit", [0.01, 0.05, 0.25, 0.5])
def test_the_alarm_is_the_rule_as_it_is_written(limit):
    dice = np.random.default_rng(1)
    runs = [list(dice.random(400) < limit * rise) for rise in (0, 0.5, 1, 1.5, 1.9) * 4]

    found = [alarm_point(run, limit) for run in runs]

    assert found == [alarm_as_written(run, limit) for run in runs]
    assert None in found
    assert alarm_point([], limit) is None
    assert alarm_point([True] * 5000, limit) == alarm_as_written([True] * 100, limit)


def test_a_judge_at_the_limit_raises_an_alarm_in_at_most_one_run_of_twenty():
    dice = np.random.default_rng(2)

    alarms = [alarm_point(dice.random(10_000) < LIMIT, LIMIT) is not None for _run in range(1000)]

    assert 0 < np.mean(alarms) <= 0.05


def test_bad_cases_that_settle_late_can_only_delay_the_alarm():
    """So the share of false alarms above holds for every look, whatever has been settled by then."""
    dice = np.random.default_rng(3)
    for _run in range(30):
        is_bad = dice.random(1000) < 0.08
        settled_at = np.arange(1000) + is_bad * dice.integers(0, 400, 1000)
        in_the_end = alarm_point(is_bad, LIMIT) or np.inf
        for now in range(100, 1001, 100):
            assert (alarm_point((is_bad & (settled_at < now))[:now], LIMIT) or np.inf) >= in_the_end


def test_a_rise_to_15_percent_is_caught_within_a_median_of_120_audits():
    dice = np.random.default_rng(4)
    rates = np.repeat([0.02, 0.15], 1000)
    runs = [dice.random(2000) < rates for _run in range(400)]

    points = [alarm_point(run, LIMIT) for run in runs]

    assert np.median(points) - 1000 <= 120
    rises = [rise_point(run[:point], LIMIT) for run, point in zip(runs, points, strict=True)]
    assert abs(np.median(rises) - 1000) < 10


def test_a_clean_record_clears_a_limit_after_the_fewest_audits_and_no_sooner():
    fewest = fewest_to_clear(LIMIT)

    enough, short = (Tally.of([(False, 3)] * size).rate().upper_bound for size in (fewest, fewest - 1))

    assert fewest == 59
    assert enough <= LIMIT < short


def test_a_case_counts_for_the_traffic_behind_it():
    rate = Tally.of([(False, 100)] * 9 + [(True, 10)] * 10).rate()

    assert (rate.value, rate.count, rate.n) == (pytest.approx(0.1), 10, 19)
    assert rate.effective_n == pytest.approx(1000**2 / (9 * 100**2 + 10 * 10**2))


@pytest.mark.parametrize("audits", [10, 60])
@pytest.mark.parametrize(("passed", "escape"), [((0.9, 0.9), (0.03, 0.03)), ((0.95, 0.6), (0.02, 0.3))])
def test_the_intervals_cover_the_truth_when_days_differ(audits, passed, escape):
    """A busy day and a quiet one get as many verdicts and audits, so their cases weigh 9 and 1."""
    dice, weights = np.random.default_rng(5), np.repeat([9.0, 1.0], 200)
    passes, escapes = np.repeat(passed, 200), np.repeat(escape, 200)
    true_escape = np.average(escapes, weights=weights * passes)
    truth = np.average(passes * (1 - escapes) + (1 - passes) * 0.2, weights=weights)
    audited, covered = np.arange(400) % 200 < audits, []
    for _run in range(200):
        accepted = dice.random(400) < passes
        good = dice.random(400) < np.where(accepted, 1 - escapes, 0.2)
        first, second = (
            Tally.of(zip(good[part].tolist(), weights[part], strict=True)).rate()
            for part in (audited & accepted, audited & ~accepted)
        )
        judged = Tally.of(zip(accepted.tolist(), weights, strict=True)).rate()
        found = true_rate(passed=judged, good_if_passed=first, good_otherwise=second)
        covered.append([found.low <= truth <= found.high, first.low <= 1 - true_escape <= first.high])

    assert np.mean(covered, axis=0).min() >= 0.94


def test_slices_move_by_chance_in_at_most_one_comparison_of_twenty():
    dice = np.random.default_rng(6)

    def tally(share, size=200):
        count = int(dice.binomial(size, share))
        return Tally(size, count, size, count, size)

    by_chance = [any(have_moved([(tally(0.9), tally(0.9)) for _slice in range(20)])) for _run in range(400)]

    assert np.mean(by_chance) <= 0.05
    assert have_moved([(tally(0.9), tally(0.6)), (tally(1), tally(1)), (Tally(), tally(0.5))]) == [
        True,
        False,
        False,
    ]


def test_each_case_is_drawn_with_its_stated_chance_and_no_group_twice():
    groups, dice = ["a", "bc", "defg", "h"], Random(7)

    draws = [draw_from_groups(groups, 1.5, dice) for _run in range(4000)]

    counts = Counter(one for draw in draws for one in draw)
    assert len(counts) == 8
    assert all(count / 4000 == pytest.approx(chance, abs=0.02) for (_case, chance), count in counts.items())
    assert all(sum(case in group for case, _chance in draw) <= 1 for draw in draws for group in groups)


def test_groups_that_share_their_errors_raise_no_more_false_alarms():
    def traffic(seed):
        return [[bad] * 4 for bad in np.random.default_rng(seed).random(2000) < LIMIT]

    drawn = [
        [bad for bad, _chance in draw_from_groups(traffic(seed), 1000, Random(seed))] for seed in range(200)
    ]
    whole = [np.ravel(traffic(seed))[:1000] for seed in range(200)]

    assert np.mean([bool(alarm_point(run, LIMIT)) for run in drawn]) <= 0.05
    assert np.mean([bool(alarm_point(run, LIMIT)) for run in whole]) > 0.3
