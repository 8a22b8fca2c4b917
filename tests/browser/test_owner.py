from playwright.sync_api import expect

from accounts.users import make_setup_token
from labeling.models import Project, Vote
from tests.browser.steps import answer_shown, expect_heading, follow, press, send
from tests.jurat.visitor import PASSWORD
from tests.support.build import RUBRIC, add_labels, make_project, member

CASES = b"input,answer\r\nWhen do you open?,At nine.\r\n"
TONE = "  tone:\n    question: Is it polite?\n"


def make_account(page, name, button):
    page.get_by_label("Username").fill(name)
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    press(page, button)


def test_owner_runs_the_labeling_with_no_terminal(committed_db, live_server, new_page):
    owner = new_page(f"{live_server.url}/setup/{make_setup_token()}/")
    make_account(owner, "owner", "Create account")
    follow(owner, "New project")
    owner.get_by_label("Name", exact=True).fill("Shop answers")
    owner.get_by_text("Ask other questions, or label as a team").click()
    owner.get_by_label("RAG groundedness").check()
    owner.get_by_label("I will label answers myself").uncheck()
    press(owner, "Make the project")
    expect_heading(owner, "This project has no cases yet")

    follow(owner, "Rubric")
    follow(owner, "Edit the rubric")
    press(owner, "YAML")
    editor, preview = owner.get_by_label("The rubric, in YAML"), owner.locator("#preview")
    owner.wait_for_load_state()
    template = editor.input_value().rstrip() + "\n"
    editor.fill(template + TONE.replace("question", "qestion"))
    expect(preview.get_by_role("alert").first).to_contain_text("qestion")
    editor.fill(template + TONE)
    expect(preview.get_by_role("group").last).to_contain_text("Is it polite?")
    expect(editor).to_be_focused()
    assert Project.objects.get().rubric_version.number == 1
    press(owner, "Review the changes")
    expect(owner.locator("ins")).to_have_text(["+ tone:", "+ question: Is it polite?"])
    press(owner, "Save as version 2")

    follow(owner, "Overview")
    follow(owner, "Import a file")
    owner.locator("[type=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": CASES})
    press(owner, "Preview")
    press(owner, "Import")
    expect_heading(owner, "The file is imported")
    follow(owner, "Overview")
    follow(owner, "Invite people")
    owner.get_by_label("Who is it for?").fill("Ann")
    press(owner, "Make a link")

    expert = new_page(owner.get_by_label("Copy it now").input_value())
    expect_heading(expert, "Join Shop answers")
    make_account(expert, "newcomer", "Join")
    follow(expert, "Start labeling")
    expert.wait_for_url("**/label/")
    assert answer_shown(expert) == "At nine."
    send(expert, "1 1 2 2 Enter")

    follow(owner, "Overview")
    expect_heading(owner, "1 of 1 case is labelled")
    answers = {"supported": "yes", "relevant": "yes", "complete": "partial", "tone": "no"}
    assert list(Vote.objects.values_list("voter__name", "answers")) == [("newcomer", answers)]


def test_a_rename_on_the_form_outlives_leaving_the_page_and_keeps_the_label(visit):
    project = make_project(cases=1)
    add_labels(project, [{"case": "c1", "correct": "pass"}])
    page = visit(member(project, "owner"), "labeling:rubric_edit")
    page.get_by_label("Short name").fill("right")
    page.get_by_label("Question").fill("Is it right?")
    page.get_by_label("Answer 1").fill("good")
    expect(page.locator("#preview")).to_contain_text("good")
    follow(page, "Rubric")
    follow(page, "Edit the rubric")

    press(page, "Review the changes")
    expect(page.locator("#effect")).to_contain_text("sends no label back")
    page.get_by_role("checkbox").check()
    expect(page.locator("#effect")).to_contain_text("sends 1 label back")
    page.get_by_role("checkbox").uncheck()
    expect(page.locator("#effect")).to_contain_text("sends no label back")
    page.get_by_label("Reason").fill("Plainer.")
    press(page, "Save as version 2")

    expect_heading(page, "Rubric, version 2")
    assert project.cases.get().label == {"right": "good"}


def test_going_back_from_the_review_previews_the_text_in_the_editor(visit):
    page = visit(member(make_project(), "owner"), "labeling:rubric_edit")
    press(page, "YAML")
    page.get_by_label("The rubric, in YAML").fill(RUBRIC + TONE)
    press(page, "Review the changes")
    expect_heading(page, "Review the changes")

    page.go_back()

    expect(page.get_by_label("The rubric, in YAML")).to_have_value(RUBRIC + TONE)
    expect(page.locator("#preview")).to_contain_text("Is it polite?")
