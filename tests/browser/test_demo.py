import re

from playwright.sync_api import expect

from tests.browser.steps import choose, expect_heading, follow, press

READING = ["Overview", "Cases", "Rubric", "Judges", "Releases"]
TABS = {
    "Owner": [*READING, "Settings"],
    "Adjudicator": ["Overview", "Disputes", "Rubric"],
    "Expert": ["Overview", "Label", "Disputes", "Rubric"],
    "Second expert": ["Overview", "Label", "Disputes", "Rubric"],
    "Reviewer": READING,
    "Viewer": READING,
}
OTHER_PROJECTS = {
    "Compare three judges": "support/judges/",
    "Label what an agent did": "agent/label/",
    "Watch production": "live/releases/watches/production/",
}


def test_one_click_signs_in_as_each_role_and_every_page_says_what_the_sample_is(install, new_page):
    page = new_page(install.serve("demo").url)
    notice = page.get_by_text("Its text, votes and verdicts are model-written illustrations")

    for role, tabs in TABS.items():
        expect(notice).to_be_visible()
        page.get_by_role("button").filter(has=page.get_by_text(role, exact=True)).click()
        expect(page.locator("header nav.tabs a")).to_have_text(tabs)
        for tab in tabs:
            follow(page, tab)
            expect(page.locator("header [aria-current=page]")).to_have_text(tab)
            expect(notice).to_be_visible()
            if (role, tab) == ("Adjudicator", "Disputes"):
                expect_heading(page, "8 disputes wait for a ruling")
        page.get_by_role("link", name="Story, projects and roles").click()


def test_the_story_goes_from_a_judge_that_fails_to_a_release_that_is_held(install, new_page):
    page = new_page(install.serve("demo").url, viewport={"width": 1200, "height": 800})
    heading, account = page.get_by_role("heading", level=1), page.locator(".account")

    press(page, "See a judge fail")
    expect(heading).to_have_text(re.compile(r"lets through [45]\d\.\d% of bad answers; the budget is 10%"))
    assert page.locator(".bar").bounding_box()["height"] < 60
    press(page, "Next: Combine it with another")
    expect(heading).to_contain_text("A combination meets the budgets")
    press(page, "Next: Pass the exam")
    expect(page.get_by_text("It passed its exam")).to_be_visible()
    page.get_by_role("button", name="Next: Try a new release").dblclick()
    expect_heading(page, "The judge passes 80.0% of these answers.")
    press(page, "Next: Check what it rejected")
    expect(account).to_contain_text("Reviewer")
    expect(page.get_by_text("The context does not have")).to_be_visible()

    page.go_back()
    page.go_back()
    press(page, "Next: Try a new release")
    expect(page).to_have_url(re.compile(r"/releases/1/\?step=4$"))
    press(page, "Next: Check what it rejected")
    press(page, "Next: Hold the release")
    expect(account).to_contain_text("Owner")
    expect(page.get_by_text("Decided to hold")).to_be_visible()
    expect(page.get_by_text("Confirmed: 8; overturned: 0.")).to_be_visible()

    for sample, address in OTHER_PROJECTS.items():
        follow(page, "Story, projects and roles")
        press(page, sample)
        expect(page).to_have_url(re.compile(f"/projects/{address}$"))
        expect(page.locator(".story-bar")).to_have_count(0)


def test_a_newcomer_freezes_a_judge_on_the_pages_and_the_story_goes_on_from_there(install, new_page):
    page = new_page(install.serve("demo").url)
    press(page, "See a judge fail")
    page.wait_for_load_state()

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

    follow(page, "Story, projects and roles")
    press(page, "Hold the release")
    expect(page.get_by_text("Decided to hold")).to_be_visible()
