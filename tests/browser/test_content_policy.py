"""The browser reports a violation as a console error, and any of those fails a browser test.

So the walk through every page in test_accessibility.py also shows that none breaks the policy.
"""

from playwright.sync_api import expect

from tests.support import build

INLINE = """() => {
  window.blocked = [];
  document.addEventListener("securitypolicyviolation", (event) => {
    blocked.push(event.effectiveDirective);
    document.body.dataset.blocked = blocked.sort().join(" ");
  });
  const script = document.createElement("script");
  script.textContent = "window.ran = true";
  document.body.append(script);
  document.body.insertAdjacentHTML("beforeend", '<style>h1 { display: none }</style><p style="color: red">');
}"""


def test_inline_script_and_style_are_blocked_and_reported_as_errors(visit):
    owner = build.member(build.make_project(), "owner")
    page, errors = visit(owner, "project:overview", failing="Content Security Policy"), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    page.evaluate(INLINE)

    blocked = "script-src-elem style-src-attr style-src-elem"
    expect(page.locator("body")).to_have_attribute("data-blocked", blocked)
    expect(page.locator("h1")).to_be_visible()
    assert (page.evaluate("window.ran"), len(errors)) == (None, 3)
