"""A watch from an empty start to its alarm and past it."""

from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from releases.watches.rounds import RETRY_AFTER
from tests.browser.steps import expect_heading, follow, press, send
from tests.browser.test_accessibility import Audit
from tests.releases.releasing import Team, read_the_answer
from tests.releases.watching import flow, work
from tests.reports.canaries.keeping import refuse_the_key


def test_a_newcomer_adds_a_watch_and_follows_its_alarm(visit, fake_llm):
    team, audit = Team(fake_llm), Audit()
    page = visit(team.olga, "project:overview", failing="422")
    follow(page, "Start watching")
    follow(page, "Add a watch")
    page.get_by_label("Name").fill("my shop")
    press(page, "Add the watch")
    expect(page.get_by_text("Latin letters")).to_be_visible()
    page.get_by_label("Name").fill("shop")
    page.get_by_label("Cases to audit").fill("0")
    page.get_by_role("button", name="Add the watch").dblclick()
    expect_heading(page, "No traffic has come in yet")
    watch = team.project.watches.get()

    fake_llm.respond = lambda request: (
        refuse_the_key if "leak" in request.material.rpartition("BEGIN ANSWER")[2] else read_the_answer
    )(request)
    flow(watch, ["fine", "promise", "leak"])
    page.reload()
    expect_heading(page, "The judge has stopped, so nothing is known of the latest answers")
    fake_llm.respond = read_the_answer
    work(watch, waited=RETRY_AFTER)
    page.reload()
    follow(page, "Start reviewing")
    send(page, "a 1 Enter")
    send(page, "1 Enter")
    expect_heading(page, "Nothing waits for your review")

    follow(page, "← shop")
    follow(page, "Set up the audit")
    page.get_by_label("Cases to audit").fill("30")
    press(page, "Save")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    flow(watch, ["fine", "sly"], received_at=timezone.now() - timedelta(days=8))
    flow(watch, ["sly"] * 10)
    team.label()
    page.reload()
    expect_heading(page, "Alarm: more than 5% of what the judge accepts is bad")
    expect(page.locator("svg.chart")).to_have_count(2)
    audit(page)
    follow(page, "See the cases")
    page.locator("main .list a").first.click()
    press(page, "Copy to dev")
    expect(page.get_by_text("It is in dev as shop-t15.")).to_be_visible()
    follow(page, "All the bad answers that the judge accepted")
    expect(page.get_by_text("In dev", exact=True)).to_have_count(1)
    page.locator("main .list a").first.click()
    follow(page, "Withdraw or erase")
    page.get_by_label("Why should it be left out?").fill("A test of ours.")
    press(page, "Withdraw")
    page.get_by_label("I know that this cannot be undone").check()
    page.get_by_label("Why? Do not").fill("Private.")
    press(page, "Erase for good")
    follow(page, "← The case")
    expect_heading(page, "t15")

    follow(page, "← shop")
    follow(page, "Start afresh")
    press(page, "Restart the watch")
    expect(page.get_by_text("Give a reason")).to_be_visible()
    page.get_by_label("Why?").fill("The product was rolled back.")
    page.get_by_role("button", name="Restart the watch").dblclick()
    expect_heading(page, "The judge can no longer be trusted: its manifest is stale")
    assert (watch.starts.count(), audit.violations) == (2, [])
