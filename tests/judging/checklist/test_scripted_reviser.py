"""What the review of edits is for: many plausible edits in a row."""

import random

import pytest

from judging.checklist.answers import AnswerBook, rule_of
from judging.verdicts.results import verdicts_of
from reports.calibration.build import project_report
from stats.checklists import two_rates
from tests.judging.checklist.test_edit_review import counts
from tests.judging.checklisting import Bench, checklist

pytestmark = pytest.mark.django_db


@pytest.mark.slow
def test_a_scripted_reviser_wrecks_both_rates_without_the_gate_and_not_with_it(fake_llm):
    draw = random.Random(6)
    useful, needless = ["lie", "leak", "gap", "rude"], ["emoji", "list", "joke", "link"]

    def quirks():
        return " ".join(name for name in needless if draw.random() < 0.12)

    good = [quirks() for _ in range(50)]
    bad = [f"{useful[number % 4]} {quirks()}" for number in range(50)]
    script = [("add", name) for name in needless] + [("remove", name) for name in useful[1:]]

    def revise(bench, **consent):
        for action, name in script:
            names = [*bench.latest.definition.checklist]
            edit = checklist(*([*names, name] if action == "add" else [one for one in names if one != name]))
            if not consent:
                bench.try_items(edit)
            bench.save(edit, **consent or {"accepted_only": True})
        if not verdicts_of(bench.latest).exists():
            bench.judge()
        report = project_report(bench.latest)
        return 1 - report.false_reject_rate.value, 1 - report.false_accept_rate.value

    bench = Bench(checklist(*useful), llm=fake_llm, good=good, bad=bad)
    start = two_rates(
        AnswerBook(bench.project, "judge").sheet(bench.latest).rows, rule_of(bench.latest.questions)
    )
    gated = revise(bench)
    ungated = revise(bench, override="The reviser knows best.")

    assert counts(start) == (50, 50)
    assert gated == pytest.approx((1, 1), abs=0.05)
    assert max(ungated) < 0.7
