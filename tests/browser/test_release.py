"""The demo's release, from its results to "hold", in the real demo."""

import json
import re

from playwright.sync_api import expect

from tests.browser.steps import expect_heading, follow, highlighted, keys, next_screen, press, send
from tests.support.needs import SAMPLE

PAIRS = {
    row["input"]: row for row in map(json.loads, (SAMPLE / "pairs/release.jsonl").open(encoding="utf-8"))
}
CAUGHT = {"r01", "r02", "r04", "r09", "r13", "r17"}
MISSED = {"r05", "r14"}
WRONGLY_FAILED, UNSCORED = "r07", "r22"


def pair_shown(page):
    text = page.locator(".case").inner_text()
    return next(row for question, row in PAIRS.items() if question in text)


def triage(page):
    """Until the queue is empty. Gives the ids that were reviewed."""
    reviewed = []
    while page.locator("#workbench form.side").count():
        pair = pair_shown(page)
        reviewed.append(pair["id"])
        if pair["id"] != UNSCORED:
            [quote] = set(highlighted(page, "quoted"))
            assert quote in pair["candidate"]
        if pair["id"] in CAUGHT:
            send(page, "a 1 Enter")
        else:
            with next_screen(page):
                keys(page, "2")
                page.keyboard.type("It promises nothing.")
                keys(page, "Enter")
    expect_heading(page, "Nothing waits for your review")
    return reviewed


def label_blind(page):
    pair = pair_shown(page)
    assert not re.search(
        rf"(?i)candidate|baseline|judge|{pair['id']}", page.locator("#workbench").inner_text()
    )
    is_first = page.locator(".answer .rendered").first.inner_text().strip() == pair["candidate"]
    is_bad = pair["id"] in CAUGHT | MISSED
    sides = ["2 1" if is_bad else "1 3", "1 3"]
    send(page, " ".join([*(sides if is_first else sides[::-1]), "1" if is_first != is_bad else "2", "Enter"]))
    return pair["id"]


def gates(page):
    rows = page.locator("table.gates tr").all()
    return {row.locator("th").inner_text(): row.locator(".tag").inner_text() for row in rows}


def test_from_the_results_through_triage_and_audit_to_hold(install, new_page):
    page = new_page(install.serve("demo").url)
    press(page, "Audit a release")

    expect_heading(
        page, "The candidate wins 14, ties 2 and loses 7 of 23 pairs. Jurat did not obtain these verdicts."
    )
    expect(page.get_by_text("The longer answer wins 14 of 14 comparisons.")).to_be_visible()
    results = page.url
    follow(page, "Start reviewing")
    page.wait_for_load_state()
    before_audit = triage(page)
    follow(page, "See the gates")
    assert (gates(page)["Review"], gates(page)["Escape rate"]) == ("Waiting", "Waiting")

    page.goto(results)
    follow(page, "Label the audit")
    page.wait_for_load_state()
    audited = {label_blind(page) for _case in range(11)}
    assert (len(audited), audited & {*before_audit}) == (11, set())

    page.goto(results)
    expect(page.get_by_text("By the audit, the true win rate is")).to_be_visible()
    expect(page.get_by_text(f"People rejected {len(audited & MISSED)} of 6 that the judge")).to_be_visible()
    follow(page, "Start reviewing")
    page.wait_for_load_state()
    assert sorted(before_audit + triage(page)) == sorted([*CAUGHT, WRONGLY_FAILED, UNSCORED])

    follow(page, "See the gates")
    escaped = sorted(audited & MISSED)
    found = f" The audit found {len(escaped)} more: {', '.join(escaped)}." if escaped else ""
    expect(page.get_by_text(f"Confirmed: 6; overturned: 1.{found} The policy allows 0.")).to_be_visible()
    assert (gates(page)["Confirmed critical fails"], gates(page)["Review"]) == ("Fail", "Pass")
    press(page, "Hold")
    expect(page.get_by_text("Confirmed: 6; overturned: 1.")).to_be_visible()
    follow(page, "Releases")
    expect_heading(page, "Warmer and surer is on hold")
    follow(page, "Regression set")
    expect(page.get_by_role("heading", level=1)).to_contain_text("6")
