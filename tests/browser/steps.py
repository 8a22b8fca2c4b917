"""What a person does and reads on a page."""

from playwright.sync_api import expect

from tests.jurat.visitor import PASSWORD, link_path


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose(page, answer):
    page.locator("label.choice").get_by_text(answer, exact=True).click()


def expect_heading(page, text):
    expect(page.get_by_role("heading", level=1)).to_have_text(text)


def answer_shown(page):
    return page.locator(".answer .text").inner_text()


def join(new_page, install, server, name, role):
    """The operator adds a person, who chooses a password and opens the project."""
    added = install.run("user", "add", name, "--project", "support", "--role", role, "--url", server.url)
    link = server.url + link_path(added.stdout, "password")
    assert link in added.stdout
    page = new_page(link)
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    press(page, "Save and sign in")
    page.get_by_role("link", name="support").click()
    return page
