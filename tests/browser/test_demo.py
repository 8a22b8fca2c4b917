from playwright.sync_api import expect

from tests.browser.steps import expect_heading, follow, press

READING = ["Overview", "Cases", "Agreement", "Judges", "Releases", "Rubric"]
TABS = {
    "Owner": [*READING, "Settings"],
    "Adjudicator": ["Overview", "Disputes", "Rubric"],
    "Expert": ["Overview", "Label", "Disputes", "Rubric"],
    "Second expert": ["Overview", "Label", "Disputes", "Rubric"],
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
