"""Two people who hold every role take three versions through exam and freeze."""

import json

from playwright.sync_api import expect

from labeling.models import Role
from tests.browser.steps import choose, expect_heading, follow, press
from tests.reports.examining import locked_project, new_version
from tests.support import build

FIRST_OF_THREE = "This is exam 1 of the 3 that these test cases can take before they are spent."
NO_RESERVE = "There is no reserve, so a fresh test split needs new cases"


def says(page, *texts):
    for text in texts:
        expect(page.get_by_role("main")).to_contain_text(text)


def read_the_false_accept(page, case_id):
    expect_heading(page, f"{case_id}: the judge accepted an answer that people reject")
    says(page, f"Verdict on {case_id}.")
    choose(page, "The judge is wrong")
    page.get_by_label("Note").fill("It missed the error.")
    press(page, "Record, and go on")


def freeze(page):
    says(page, "That costs the test split nothing.")
    press(page, "Freeze this version")
    with page.expect_download() as download:
        follow(page, "Download the manifest")
    manifest = json.loads(download.value.path().read_text())
    says(page, manifest["hash"])
    return manifest["judge"]["version"], manifest["lock"]["number"], manifest["exam"]["override"]


def test_three_versions_are_frozen_and_each_step_says_what_it_costs(visit):
    project = locked_project(reserve=20)
    first, second = (build.member(project, name, *Role.values) for name in ("first", "second"))

    new_version(project, "test-bad1")
    page = visit(first, "reports:sit", "judge", 1)
    says(page, FIRST_OF_THREE)
    press(page, "Take the exam")
    says(page, "It passed its exam", "can take 2 more exams", "1 false accept has yet to be read")
    follow(page, "Read the false accepts")
    expect_heading(page, "Opening these cases spends the test split")
    says(page, "not stop judge@1 from being frozen", "The reserve has 40 cases")
    press(page, "Open them, and spend the split")
    read_the_false_accept(page, "test-bad1")
    says(page, "The test cases are spent")
    assert freeze(page) == (1, 1, None)

    new_version(project, "reserve-bad1")
    page = visit(second, "reports:sit", "judge", 2)
    says(page, "These test cases are spent", "The reserve has 40 cases")
    follow(page, "Go to the ledger")
    says(page, "The 40 used cases move to dev for good")
    press(page, "Lock fresh cases")
    says(page, "Lock 2 holds the fresh test cases.", "can take 3 more exams")
    page = visit(second, "reports:sit", "judge", 2)
    says(page, FIRST_OF_THREE)
    press(page, "Take the exam")
    follow(page, "Read the false accepts")
    says(page, NO_RESERVE)
    press(page, "Open them, and spend the split")
    read_the_false_accept(page, "reserve-bad1")
    assert freeze(page) == (2, 2, None)

    new_version(project)
    page = visit(first, "reports:sit", "judge", 3)
    says(page, "the manifest will print your reason", NO_RESERVE)
    page.get_by_label("Your reason").fill("No new cases until next month.")
    press(page, "Take the exam")
    says(page, "but on spent test cases")
    says(page, "attempt 2 on these test cases", "up to 10%", "because: No new cases until next month.")
    assert freeze(page) == (3, 2, {"reason": "No new cases until next month.", "of": ["opened"]})

    page = visit(second, "reports:ledger")
    expect(page.get_by_role("row").filter(has_text="frozen")).to_have_count(3)
