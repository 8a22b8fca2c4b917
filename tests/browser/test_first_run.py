"""A newcomer who never thinks of the split still has fresh test cases for the exam."""

from playwright.sync_api import expect

from judging.models import Run
from tests.browser.steps import expect_heading, follow, press
from tests.judging.driving import connected_judge, finish
from tests.judging.fake_judges import answers, is_right, labelled_project, passing
from tests.support import build

BUDGETS = "budgets: {false_accept: 0.5, false_reject: 0.5, unscored: 0.5}\n"


def lock_and_open_the_exam(page):
    follow(page, "Exam")
    follow(page, "Go to the split")
    press(page, "Lock the test split")
    follow(page, "Judges")
    follow(page, "judge")
    follow(page, "Exam")
    expect(page.get_by_text("This is exam 1 of the 3")).to_be_visible()


def test_trying_and_running_before_any_split(visit, fake_llm):
    fake_llm.respond = passing(is_right)
    version = connected_judge(fake_llm, project=labelled_project(answers(24)), extra=BUDGETS)
    page = visit(build.member(version.project, "owner"), "judging:version", "judge", 1)

    press(page, "Try it")
    expect(page.get_by_role("progressbar")).to_be_visible()
    finish(Run.objects.get())
    follow(page, "Report")
    expect_heading(page, "This judge has only been tried, on 5 of 24 cases.")
    follow(page, "Run it")
    expect(page.locator("#estimate")).to_contain_text(
        "12 for tuning (dev), 12 held back for the exam. 7 cases."
    )
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("were split first: 12 for tuning (dev)")).to_be_visible()
    finish(Run.objects.get(purpose="dev"))
    follow(page, "Read the report")

    lock_and_open_the_exam(page)


def test_the_first_look_at_imported_verdicts_offers_the_split(visit):
    project = labelled_project(rows := answers(24))
    build.make_judge(project, f"name: judge\n{BUDGETS}")
    build.add_verdicts(project, [{"case": row["id"], "correct": row["correct"]} for row in rows])
    page = visit(build.member(project, "owner"), "reports:report", "judge", 1)

    expect_heading(page, "Set test cases aside before you see the verdicts")
    press(page, "Split and go on")
    expect(page.get_by_text("12 dev cases")).to_be_visible()

    lock_and_open_the_exam(page)
