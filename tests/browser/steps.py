"""What a person does and reads on a page."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.jurat.visitor import PASSWORD, link_path

EVERY_KEY = "1 2 3 usfbgrhjkenxc?"


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose(page, answer):
    page.get_by_role("radio", name=re.compile(f"^{answer}")).check()


def expect_heading(page, text):
    expect(page.get_by_role("heading", level=1)).to_have_text(text)


def answer_shown(page):
    return page.locator(".answer .rendered").inner_text().strip()


def keys(page, names):
    for name in names.split():
        page.keyboard.press(name)


@contextmanager
def next_screen(page):
    """Waits for the workbench to be replaced, and fails if that took a page load."""
    page.evaluate("window.earlierBench = document.getElementById('workbench'); null")
    yield
    page.wait_for_function("() => !window.earlierBench?.isConnected")
    assert page.evaluate("'earlierBench' in window"), "the page was loaded again"


def send(page, names):
    with next_screen(page):
        keys(page, names)


def chosen(page):
    return page.locator("#workbench :checked").evaluate_all("inputs => inputs.map(input => input.value)")


def drafts(page):
    return page.evaluate("Object.keys(localStorage)")


def drag_over(page, within, first, last=None):
    """Selects with the mouse, from the start of one word to the end of another."""
    edges = page.locator(within).evaluate(_EDGES, [first, last or first])
    page.mouse.move(*edges[0])
    page.mouse.down()
    page.mouse.move(*edges[1], steps=2)
    page.mouse.up()


_EDGES = """(element, words) => words.map((word, isEnd) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (!walker.nextNode().data.includes(word));
  const range = new Range(), node = walker.currentNode, at = node.data.indexOf(word);
  range.setStart(node, at);
  range.setEnd(node, at + word.length);
  const { left, right, top, height } = range.getBoundingClientRect();
  return [isEnd ? right - 1 : left + 1, top + height / 2];
})"""


def highlighted(page, name="evidence"):
    """The marked texts that are in sight."""
    return page.evaluate(
        """name => [...CSS.highlights.get(name)]
          .filter(range => range.startContainer.parentElement.checkVisibility())
          .map(range => range.startContainer.data.slice(range.startOffset, range.endOffset))""",
        name,
    )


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
