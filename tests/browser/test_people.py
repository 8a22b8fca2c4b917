"""An owner links a newcomer to an imported voter, undoes it, and links them again."""

from playwright.sync_api import expect

from tests.browser.steps import press
from tests.browser.test_accessibility import Audit
from tests.jurat.visitor import PASSWORD
from tests.support import build
from tests.support.build import PASS


def test_an_owner_links_a_voter_on_the_invitation_and_afterwards(visit, new_page):
    project, audit = build.make_project(cases=1), Audit()
    build.add_votes(project, [{"case": "c1", "annotator": "Anna Schmidt", **PASS}])
    page = visit(build.member(project, "owner"), "accounts:people")
    voter = page.get_by_role("form", name="Imported voter Anna Schmidt")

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
