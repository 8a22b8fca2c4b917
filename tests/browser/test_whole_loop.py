"""From an empty home to a calibration report, in Chromium against a real server."""

import re
import threading

from playwright.sync_api import expect

from tests.browser.steps import answer_shown, choose, expect_heading, follow, join, press
from tests.jurat.visitor import PASSWORD, link_path
from tests.support.build import RUBRIC
from tests.support.fake_llm import verdict
from tests.support.install import PATIENCE_SECONDS

# Answers 1 to 6 are good, and 7 to 12 are bad.
NUMBERS = range(1, 13)
CASES = "id,input,answer\n" + "".join(f"c{n},Question {n}?,Answer {n}.\n" for n in NUMBERS)
JUDGE = "name: lenient\nconnection: local\nmodel: fake-model\nbudgets: {false_accept: 0.05}\n"
SEED = "1"
DEV = {2, 3, 5, 8, 10, 11}
DISPUTED = 8
MISJUDGED = {10}


def number_in(text):
    return int(re.search(r"Answer (\d+)\.", text)[1])


def opinion(number, *, wrong_on=()):
    return "pass" if (number <= 6) != (number in wrong_on) else "fail"


def create_first_account(new_page, server):
    page = new_page(server.url + link_path(server.output, "setup"))
    page.get_by_label("Username").fill("owner")
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    press(page, "Create account")
    expect_heading(page, "Make your first project")
    return page


def vote_on_every_case(page, *, wrong_on=()):
    follow(page, "Start labeling")
    page.wait_for_url("**/label/")
    page.evaluate("window.neverReloaded = true")
    seen = []
    for votes in range(1, len(NUMBERS) + 1):
        seen.append(number_in(answer_shown(page)))
        choose(page, opinion(seen[-1], wrong_on=wrong_on))
        if seen[-1] in wrong_on:
            page.get_by_label("Note").fill("Close <b>enough</b>")
        press(page, "Submit vote")
        expect(page.get_by_text(re.compile(rf"You have cast {votes} votes?\."))).to_be_visible()
    expect_heading(page, "Nothing left to label")
    assert sorted(seen) == list(NUMBERS)
    assert page.evaluate("window.neverReloaded") is True


def rule_on_the_dispute(page):
    follow(page, "Open the disputes")
    expect_heading(page, "1 dispute waits for a ruling")
    follow(page, "Start ruling")
    assert number_in(answer_shown(page)) == DISPUTED
    assert sorted(page.locator("tbody .tag").all_text_contents()) == ["fail", "pass"]
    expect(page.get_by_text("Close <b>enough</b>")).to_be_visible()
    choose(page, "fail")
    choose(page, "A slip")
    page.get_by_label("Reason").fill("It answers another question.")
    press(page, "Record ruling")
    expect_heading(page, "No dispute waits for you")


def split_and_lock(page):
    page.reload()
    page.get_by_role("link", name="support").click()
    expect_heading(page, "12 of 12 cases are labelled")
    follow(page, "Split and lock")
    page.get_by_label("Seed").fill(SEED)
    press(page, "Split the cases")
    press(page, "Lock the test split")
    expect_heading(page, "6 test cases are locked")


def run_the_judge(page, fake_llm):
    replies = threading.Semaphore(0)

    def respond(request):
        replies.acquire(timeout=PATIENCE_SECONDS)
        return verdict(correct=opinion(number_in(request.material), wrong_on=MISJUDGED))

    fake_llm.respond = respond
    follow(page, "Judges")
    follow(page, "lenient")
    expect(page.locator("#estimate")).to_contain_text("6 cases. 6 requests")
    press(page, "Run")
    for released, done in ((0, 0), (2, 2), (4, 6)):
        for _reply in range(released):
            replies.release()
        expect_heading(page, f"lenient@1 has given {done} of 6 verdicts")
        expect(page.get_by_role("progressbar")).to_have_attribute("value", str(done))
    assert sorted(number_in(request.material) for request in fake_llm.requests) == sorted(DEV)


def read_the_report(page):
    follow(page, "Read the report")
    expect_heading(page, "This judge lets through 33.3% of bad answers; the budget is 5%.")
    # Wilson's intervals for 1 of 3 and for 0 of 3.
    expect(page.locator(".lead")).to_have_text(
        "It accepted 1 of 3 answers that people reject, "
        "so the true rate is likely 6.1% to 79.2% (95% interval). "
        "It rejected 0.0% of good answers (0 of 3; 0.0% to 56.1%)."
    )
    expect(page.locator(".matrix tbody td")).to_have_text(
        ["3 rightly accepted", "0 wrongly rejected", "1 wrongly accepted", "2 rightly rejected"]
    )
    # Judge and label, then the two experts: each pair agrees on 5 of 6, where chance gives half.
    expect(page.locator(".agreement tbody b")).to_have_text(["83.3%", "0.667", "83.3%", "0.667"])
    page.get_by_text("The judge against people, and people against each other").click()
    page.get_by_role("link", name="1 wrongly accepted").click()
    page.wait_for_url("**/cases/?show=fp")
    expect(page.get_by_role("heading", level=3)).to_have_text([f"c{number}" for number in MISJUDGED])


def test_a_team_goes_from_a_file_of_answers_to_a_report(install, fake_llm, new_page):
    server = install.serve()
    owner = create_first_account(new_page, server)
    install.run("project", "create", "support", "--rubric", install.write("rubric.yaml", RUBRIC))
    install.run("import", "cases", "support", install.write("cases.csv", CASES))

    vote_on_every_case(join(new_page, install, server, "first", "expert"))
    vote_on_every_case(join(new_page, install, server, "second", "expert"), wrong_on={DISPUTED})
    rule_on_the_dispute(join(new_page, install, server, "third", "adjudicator"))
    split_and_lock(owner)

    install.run("connection", "add", "local", "--provider", "openai", "--base-url", fake_llm.url)
    install.run("judge", "add", "support", install.write("judge.yaml", JUDGE))
    run_the_judge(owner, fake_llm)
    read_the_report(owner)

    assert len(server.output.splitlines()) == 2, server.output
