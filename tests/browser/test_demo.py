import re

from playwright.sync_api import expect

from tests.browser.steps import choose, expect_heading, follow, press
from tests.support.install import wait_for

READING = ["Overview", "Notes", "Cases", "Agreement", "Judges", "Releases", "Rubric"]
TABS = {
    "Owner": [*READING, "Settings"],
    "Adjudicator": ["Overview", "Disputes", "Rubric"],
    "Expert": ["Overview", "Label", "Notes", "Disputes", "Rubric"],
    "Second expert": ["Overview", "Label", "Notes", "Disputes", "Rubric"],
    "Reviewer": READING,
    "Viewer": READING,
}


def test_one_click_signs_in_as_each_role_and_every_page_says_what_the_sample_is(install, new_page):
    page = new_page(install.serve("demo").url)
    notice = page.get_by_text("Its text, votes and verdicts are model-written illustrations")

    for role, tabs in TABS.items():
        expect(notice).to_be_visible()
        page.get_by_role("button").filter(has=page.get_by_text(role, exact=True)).click()
        expect(page.locator("nav.tabs a")).to_have_text(tabs)
        for tab in tabs:
            follow(page, tab)
            expect(page.locator("header [aria-current=page]")).to_have_text(tab)
            expect(notice).to_be_visible()
            if (role, tab) == ("Adjudicator", "Disputes"):
                expect_heading(page, "8 disputes wait for a ruling")
        press(page, "Switch role")


def test_a_newcomer_takes_a_failing_judge_to_a_frozen_one(install, new_page):
    page = new_page(install.serve("demo").url)
    press(page, "Read the failing report")
    judges = page.url.replace("reports/word-overlap/1/", "judges/")
    wait_for(lambda: page.request.get(judges).text().count("over budget on dev") == 2, "the judges' runs")
    page.reload()

    for key in ("j", "j", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text(re.compile("Mistake 1 of"))).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("j")
    expect(page.get_by_text(re.compile("Mistake 2 of"))).to_be_visible()
    follow(page, "← Report on word-overlap@1")

    follow(page, "Find a combination")
    expect(page.get_by_text("A panel of numbers@1, word-overlap@1.")).to_be_visible()
    press(page, "Save it as a judge")
    follow(page, "Go to the exam")
    press(page, "Take the exam")
    follow(page, "Go to the exam")
    follow(page, "Read the false accepts")
    press(page, "Open them")
    for unread in range(int(page.get_by_text(re.compile(r"^\d+ unread$")).inner_text().split()[0]), 0, -1):
        expect(page.get_by_text(f"{unread} unread")).to_be_visible()
        choose(page, "The judge is wrong")
        page.get_by_label("Note", exact=True).fill("It does not look at the order of the numbers.")
        press(page, "Record, and go on")
    press(page, "Freeze this version")
    expect(page.get_by_text("It is frozen, and its manifest is current.")).to_be_visible()
