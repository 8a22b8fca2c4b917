"""One person, from an empty home and a sheet of answers to a report, with no YAML and no shell."""

from playwright.sync_api import expect

from tests.browser.steps import answer_shown, expect_heading, follow, keys, press, send
from tests.browser.test_whole_loop import create_first_account
from tests.support.fake_llm import verdict

GOOD = [f"We open at {hour}." for hour in range(6, 12)]
RUDE = [f"Look it up yourself, we said {hour}." for hour in range(6, 12)]
ANSWERS = GOOD + RUDE
SHEET = "Question,Answer\r\n" + "".join(
    f'When does shop {n} open?,"{text}"\r\n' for n, text in enumerate(ANSWERS)
)


def import_the_sheet(page):
    follow(page, "New project")
    file = {"name": "Shop answers.csv", "mimeType": "text/csv", "buffer": SHEET.encode()}
    page.get_by_label("Your file of answers").set_input_files(file)
    press(page, "Make the project")
    expect_heading(page, "This file is ready to import")
    press(page, "Import")
    follow(page, "Start labeling")


def label_with_notes(page):
    """By keyboard, and with two names for one fault."""
    expect(page.get_by_role("group", name="Is this acceptable?")).to_be_visible()
    page.wait_for_load_state()
    tags = ["curt", *["rude"] * 5]
    for _answer in ANSWERS:
        if answer_shown(page) in GOOD:
            send(page, "1 Enter")
            continue
        keys(page, "2 n")
        page.keyboard.type("It talks down to the customer.")
        keys(page, "Escape t")
        if len(tags) < 6:
            expect(page.locator("#known-tags option").first).to_have_attribute("value", "rude")
        page.keyboard.type(tags.pop())
        send(page, "Enter")
    expect_heading(page, "Nothing left to label")


def make_a_criterion(page):
    follow(page, "Read the notes")
    expect_heading(page, "6 notes on what went wrong")
    follow(page, "curt 1")
    page.get_by_label("A new name").fill("rude")
    press(page, "Rename")
    expect_heading(page, "6 cases are tagged “rude”")
    page.get_by_label("The question").fill("Is it rude?")
    press(page, "Make it a criterion")

    follow(page, "Start labeling")
    expect(page.locator(".question legend")).to_have_text(["Is it rude?"])
    page.wait_for_load_state()
    for _answer in ANSWERS:
        send(page, "2 Enter" if answer_shown(page) in GOOD else "1 Enter")
    follow(page, "See what is next")
    expect_heading(page, "12 of 12 cases are labelled")


def add_a_judge(page, address):
    follow(page, "Add a judge")
    follow(page, "Connect a model")
    page.get_by_label("Name").fill("local")
    page.get_by_label("Address").fill(address)
    press(page, "Add it")
    expect_heading(page, "New judge")
    page.get_by_label("Model", exact=True).fill("fake-model")
    press(page, "Save")
    page.get_by_role("button", name="Run", exact=True).click()
    follow(page, "Read the report")


def test_one_person_goes_from_a_sheet_through_notes_to_a_report(install, fake_llm, new_page):
    # It finds every answer acceptable, so only the new criterion can catch the rude ones.
    fake_llm.respond = lambda request: verdict(
        acceptable="yes", rude="yes" if "yourself" in request.material else "no"
    )
    page = create_first_account(new_page, install.serve())

    import_the_sheet(page)
    label_with_notes(page)
    make_a_criterion(page)
    add_a_judge(page, fake_llm.url)

    expect(page.locator(".matrix tbody td")).to_have_text(
        ["3 rightly accepted", "0 wrongly rejected", "0 wrongly accepted", "3 rightly rejected"]
    )
    assert len(fake_llm.requests) == 6
    assert all("Is it rude?" in str(request.body) for request in fake_llm.requests)
