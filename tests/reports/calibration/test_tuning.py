"""Choosing a threshold, comparing versions, and planning an exam."""

from itertools import combinations

import pytest

from reports.calibration.build import project_report
from reports.calibration.comparison import compare_versions, standings
from reports.render import advice, charts
from reports.render.text import comparison_text
from tests.reports.examining import add_labelled, locked_project, new_version
from tests.support import build
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db

REPORT = "/projects/support/reports/judge/1/"
FIVE_PERCENT = "budgets: {false_accept: 0.05}"


def dev_project(bad, good, **columns):
    project = build.make_project()
    add_labelled(project, "dev", bad=bad, good=good, **columns)
    return project


def scored(bad, good):
    project = dev_project(len(bad), len(good))
    build.make_judge(project, f"name: judge\nthreshold: 0.1  # A first guess.\n{FIVE_PERCENT}")
    rows = [
        {"case": f"dev-{kind}{number}", "score": score}
        for kind, scores in (("bad", bad), ("good", good))
        for number, score in enumerate(scores, start=1)
    ]
    return build.add_verdicts(project, rows)


@pytest.fixture
def version():
    return scored(bad=[0.2] * 54 + [0.6] * 6, good=[0.5] * 10 + [0.9] * 30)


def test_the_safe_threshold_makes_a_version_that_counts_the_same_scores(version):
    owner = signed_in(build.member(version.project, "owner"))
    page = owner.get(REPORT)
    assert "within the budget of 5% is 0.9, with 0.0% false accepts and 25.0% false rejects" in words_of(page)
    assert 'name="threshold" value="0.9"' in page.text

    after = owner.post(f"{REPORT}threshold/", {"threshold": "0.9"}, follow=True)

    new = after.context["version"]
    assert (new.number, new.source.splitlines()[1]) == (2, "threshold: 0.9  # A first guess.")
    assert (project_report(version).outcome, project_report(new).outcome) == ("fail", "pass")


@pytest.mark.parametrize(
    ("false_accept", "bad_share", "threshold"),
    # At 0.5 an answer costs share * 0.1 * the false accept's cost, and at 0.9, (1 - share) * 0.25.
    [(1, 50, "0.5"), (3, 50, "0.9"), (3, 20, "0.5"), (11, 20, "0.9")],
)
def test_the_cheapest_threshold_follows_the_costs_and_the_share_of_bad_answers(
    version, false_accept, bad_share, threshold
):
    costs = {"false_accept": false_accept, "false_reject": 1, "bad_share": bad_share}

    page = words_of(signed_in(build.member(version.project, "viewer")).get(REPORT, costs))

    assert f"{bad_share}% of answers are bad, the cheapest threshold is {threshold}," in page
    assert ("That is over the false accept budget of 5%." in page) == (threshold == "0.5")


@pytest.mark.parametrize("typed", ["0", "-1", "nan", "dear", ""])
def test_a_cost_that_is_no_cost_is_pointed_out(version, typed):
    costs = {"false_accept": typed, "false_reject": 1, "bad_share": 20}

    page = signed_in(build.member(version.project, "viewer")).get(REPORT, costs)

    assert 'aria-invalid="true"' in page.text
    assert "the cheapest threshold is" not in page.text


@pytest.mark.parametrize(
    "bad", [[0.2] * 58, [0.2] * 55 + [0.95] * 5], ids=["too few bad answers", "bad answers score highest"]
)
def test_it_says_when_no_threshold_is_safe(bad):
    report = project_report(scored(bad, good=[0.9] * 10))

    assert report.score.safest is None
    assert advice.score_in_words(report)[1].startswith("No threshold is safe")


def test_a_comparison_lists_what_was_fixed_and_broke_with_mcnemars_test():
    project = dev_project(20, 20)
    old = new_version(project, *(f"dev-bad{number}" for number in range(1, 9)))
    new = new_version(project, "dev-good1")

    found = compare_versions(old, new)

    assert ([case.id for case in found.broke], len(found.fixed)) == (["dev-good1"], 8)
    assert (found.on_bad.p_value, found.overall.p_value) == pytest.approx((2 / 2**8, 2 * 10 / 2**9))
    page = words_of(
        signed_in(build.member(project, "viewer")).get("/projects/support/reports/judge/2/compare/")
    )
    for text in (page, comparison_text(found)):
        assert "Against judge@1, judge@2 fixes 8 and breaks 1." in text
        assert "Better (p = 0.008)" in text
        assert "dev-good1" in text


def test_fixes_within_one_group_could_be_chance():
    project = dev_project(8, 0, group=lambda number: "one")
    old = new_version(project, *(f"dev-bad{number}" for number in range(1, 9)))

    assert "Could be chance (p = 1.000)" in comparison_text(compare_versions(old, new_version(project)))


def test_a_case_that_one_version_left_unscored_is_neither_fixed_nor_broken():
    project = dev_project(2, 1)
    old = new_version(project, "dev-bad1")
    new = build.add_verdicts(project, [{"case": "dev-bad2", "verdict": "reject"}], "other")

    found = compare_versions(old, new)

    assert (found.fixed, found.overall.n, found.only_before, found.only_after) == ([], 1, 2, 0)


def test_every_version_is_in_the_table_and_has_a_label_of_its_own_on_the_chart():
    project = dev_project(30, 30)
    for number in range(10):
        new_version(project, *(f"dev-bad{n + 1}" for n in range(number % 3)), *["dev-good1"] * (number > 5))

    page = words_of(signed_in(build.member(project, "viewer")).get("/projects/support/reports/"))
    labels = charts.versions_chart(standings(project, list(project.judgeversions.all()))).labels()

    names = [f"judge@{number}" for number in range(1, 11)]
    assert all(f"{name} {index % 3 / 30:.1%} {index % 3} of 30" in page for index, name in enumerate(names))
    assert sorted(name for label in labels for name in label.text.split(", ")) == sorted(names)
    assert not any(one.box.meets(other.box) for one, other in combinations(labels, 2))


def test_the_planner_counts_from_the_rate_on_dev_and_the_cases_in_the_lock():
    project = locked_project(bad=34, good=68)
    add_labelled(project, "more", bad=47, good=0, split="dev")

    plan = project_report(new_version(project, "dev-bad1", budgets=FIVE_PERCENT)).plan

    assert (plan.assumed_rate, plan.fewest_rejected, plan.rejected_needed) == (0.02, 59, 234)
    assert advice.plan_in_words(plan)[2:] == [
        "The locked test split has 34 bad answers.",
        "It needs 200 more bad answers. That takes 600 more cases if bad answers stay as common.",
    ]


def test_no_number_of_cases_helps_a_judge_that_is_over_budget():
    plan = project_report(new_version(dev_project(10, 1), "dev-bad1", budgets=FIVE_PERCENT)).plan

    assert "more cases will not help" in advice.plan_in_words(plan)[1]


def test_the_planner_counts_the_groups_of_the_lock_even_when_dev_has_none():
    project = locked_project(bad=60, good=0, group=lambda number: f"g{number % 6}")

    plan = project_report(new_version(project, budgets=FIVE_PERCENT)).plan

    assert (plan.rejected_at_hand, plan.fewest_rejected) == (60, 590)


def test_it_says_when_the_safe_threshold_rejects_too_many_good_answers(version):
    source = "name: judge\nthreshold: 0.1\nbudgets: {false_accept: 0.05, false_reject: 0.2}"

    report = project_report(build.make_judge(version.project, source))

    assert advice.score_in_words(report)[2].endswith("of 20%, so no threshold meets both.")
