"""An owner links a newcomer to an imported voter, undoes it, and links them again."""

from playwright.sync_api import expect

from tests.browser.steps import press
from tests.browser.test_accessibility import Audit
from tests.jurat.visitor import PASSWORD
from tests.labeling.disputing import afresh
from tests.support import build
from tests.support.build import PASS


def test_an_owner_links_a_voter_on_the_invitation_and_afterwards(visit, new_page):
    project, audit = build.make_project(cases=1), Audit()
    build.add_votes(project, [{"case": "c1", "annotator": "Anna Schmidt", **PASS}])
    page = visit(build.member(project, "owner"), "accounts:people")
    voter = page.get_by_role("form", name="Imported voter Anna Schmidt")

    page.get_by_label("Who is it for?").fill("Anna")
    page.get_by_label("Have they voted").select_option(label="Yes, as Anna Schmidt")
    press(page, "Make a link")
    audit(page)
    newcomer = new_page(page.get_by_label("Copy it now").input_value())
    newcomer.get_by_label("Username").fill("anna")
    for field in newcomer.get_by_label("Password").all():
        field.fill(PASSWORD)
    press(newcomer, "Join")
    newcomer.wait_for_url("**/projects/support/")

    page.goto(page.url)
    expect(voter).to_contain_text("Linked to anna")
    press(page, "Undo")
    page.get_by_label("Who is Anna Schmidt?").select_option(label="anna")
    voter.get_by_role("button", name="Link").click()
    expect(voter).to_contain_text("Linked to anna")
    assert audit.violations == []


def test_a_refused_form_keeps_its_ticks_and_remove_asks_first(visit):
    project, audit = build.make_project(), Audit()
    ann, ben = (build.member(project, name, "expert") for name in ("ann", "ben"))
    page = visit(build.member(project, "owner"), "accounts:people")
    first, second = (page.get_by_role("group", name=name) for name in ("ann", "ben"))

    first.get_by_label("Viewer", exact=True).check()
    second.get_by_label("Expert").uncheck()
    press(page, "Save the roles")
    expect(page.get_by_text("Give ben at least one role")).to_be_visible()
    expect(first.get_by_label("Viewer", exact=True)).to_be_checked()
    second.get_by_label("Reviewer").check()
    press(page, "Save the roles")
    expect(page.get_by_text("The roles of ann, ben are saved.")).to_be_visible()
    assert [afresh(person).roles for person in (ann, ben)] == [["expert", "viewer"], ["reviewer"]]

    second.get_by_role("link", name="Remove").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Remove ben from this project?")
    audit(page)
    press(page, "Remove")
    expect(page.get_by_text("Removed so far: ben.")).to_be_visible()
    assert audit.violations == []


def test_unsaved_ticks_outlast_an_invitation_and_a_link(visit):
    project = build.make_project(cases=1)
    build.add_votes(project, [{"case": "c1", "annotator": "A. N.", **build.PASS}])
    ann = build.member(project, "ann", "expert")
    page = visit(build.member(project, "owner"), "accounts:people")
    tick = page.get_by_role("group", name="ann").get_by_label("Viewer", exact=True)

    tick.check()
    page.get_by_label("Who is it for?").fill("Ben")
    press(page, "Make a link")
    page.get_by_label("Copy it now").wait_for()
    expect(page.get_by_text("not saved yet")).to_be_visible()
    page.get_by_label("Who is A. N.?").select_option(label="ann")
    page.get_by_role("button", name="Link", exact=True).click()
    page.get_by_text("Linked to ann").wait_for()
    expect(tick).to_be_checked()
    assert afresh(ann).roles == ["expert"]

    press(page, "Save the roles")
    expect(page.get_by_text("The roles of ann are saved.")).to_be_visible()
    expect(page.get_by_text("not saved yet")).to_be_hidden()
