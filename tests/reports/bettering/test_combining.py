import json

import numpy as np
import pytest

from judging.judges.versions import find_version
from reports.calibration.build import project_report
from reports.combining.finding import find_combination, limits_for, save_combination
from stats.combinations import Contender, Limits, search
from stats.panel_rule import Says
from tests.reports.examining import add_labelled, give_verdicts
from tests.support import build
from tests.support.clients import signed_in, words_of

LIMITS = {"false_accept": 0.1, "false_reject": 0.25, "deferred": 0.3}


@pytest.fixture
def project(db):
    """Each judge lets a third of the bad answers through, but not the same ones."""
    project = build.make_project()
    for split in ("dev", "test"):
        add_labelled(project, split, bad=45, good=45)
    for name, left in (("one", 0), ("two", 1)):
        wrong = [f"dev-bad{number}" for number in range(1, 46) if number % 3 == left]
        give_verdicts(project, wrong, name)
    return project


def test_it_finds_the_least_work_for_people_and_saves_that(project):
    found = find_combination(project, limits_for(project, **LIMITS))

    assert found.keys["panel"] == {"members": ["one@1", "two@1"], "accept": 2, "reject": 1}
    assert (found.holds_up, found.held_out.false_accept_rate.count, found.cases) == (True, 0, 90)
    report = project_report(save_combination(project=project, combined=found, name="both"))
    assert (report.false_accept_rate, report.outcome) == (found.on_dev.false_accept_rate, "pass")


@pytest.mark.parametrize("sign", [1, -1])
def test_it_finds_a_band_of_scores(db, sign):
    project = build.make_project()
    add_labelled(project, "dev", bad=100, good=100)
    build.make_judge(project, json.dumps({"name": "s", "threshold": 0, "lower_is_better": sign < 0}))
    # A fifth of each kind have scores that tell nothing.
    scores = [
        {"case": f"dev-{kind}{number}", "score": sign * side * (number > 20)}
        for kind, side in (("bad", -1), ("good", 1))
        for number in range(1, 101)
    ]
    build.add_verdicts(project, scores, "s")

    found = find_combination(project, limits_for(project, false_accept=0.05, false_reject=0.05, deferred=0.3))

    report = project_report(save_combination(project=project, combined=found, name="banded"))
    assert (report.confusion.fp, report.confusion.fn, report.deferred_rate.value) == (0, 0, 0.2)


def test_the_page_saves_it_once_and_says_when_nothing_meets_the_budgets(project):
    owner, url = (
        signed_in(build.member(project, "owner")),
        "/projects/support/judges/combine/?false_accept=10",
    )
    rule = owner.get(url).context["found"].fingerprint

    for _click in range(2):
        assert owner.post(url, {"name": "both", "rule": rule}).status_code == 302

    assert (
        find_version(project, "both").number,
        "frozen" in owner.get("/projects/support/judges/").text,
    ) == (1, False)
    assert owner.post(url, {"name": "both", "rule": "Another."}).status_code == 422
    assert owner.get(url + "&deferred=lots").status_code == 422
    other = build.make_project("other")
    add_labelled(other, "dev", bad=20, good=20)
    give_verdicts(other, [f"dev-bad{number}" for number in range(1, 11)])
    page = signed_in(build.member(other, "olga", "owner")).get("/projects/other/judges/combine/")
    assert "No combination of these judges meets the budgets." in words_of(page)
    assert "Save it" not in page.text


def test_the_figures_come_from_cases_that_did_not_choose():
    """Judges that toss coins: the best of them looks good on dev, and the held-out figure does not."""
    draw, on_dev, held_out = np.random.default_rng(1), [], []
    good, groups = np.arange(60) % 2 == 0, np.arange(60)
    for _run in range(20):
        contenders = [Contender(draw.integers(0, 2, 60)) for _judge in range(8)]
        found = search(contenders, good, groups, Limits(0.3, 0.3, 0.05, 0))
        for errors, says in ((on_dev, found.best.says(contenders)), (held_out, found.held_out)):
            errors.append(np.mean((says == Says.ACCEPT) != good))

    assert np.mean(on_dev) < 0.42
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.04)
