from playwright.sync_api import expect

from tests.api.test_tokens import works
from tests.browser.steps import press
from tests.browser.test_accessibility import Audit
from tests.support import build


def test_a_token_is_made_and_revoked_and_the_reference_is_read(visit):
    page, audit = visit(build.member(build.make_project(), "viewer"), "project:overview"), Audit()

    page.get_by_role("link", name="API", exact=True).click()
    page.get_by_label("What is it for?").fill("Nightly")
    press(page, "Make a token")
    secret = page.get_by_label("Copy it now").input_value()
    assert works(secret)
    audit(page)
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("You have 1 API token")
    expect(page.get_by_label("Copy it now")).to_have_value(secret)
    press(page, "Revoke")
    expect(page.get_by_role("heading", level=1)).to_have_text("You have no API token yet")
    assert not works(secret)

    page.get_by_role("link", name="Read the API reference").click()
    expect(page.get_by_text("Start a run", exact=True)).to_be_visible()
    assert audit.violations == []
