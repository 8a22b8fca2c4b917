"""The keys under other layouts, and in an input method. Chromium is sent what such a keyboard would send."""

import pytest
from playwright.sync_api import expect

from labeling.models import Remark, Vote
from tests.browser.projects import expert_with
from tests.browser.steps import chosen, keys, next_screen, send
from tests.reports.examining import locked_project
from tests.support import build
from tests.support.talks import refund

SHIFT = 8
TAKEN_BY_INPUT_METHOD = 229


class Keyboard:
    def __init__(self, page):
        self.devtools = page.context.new_cdp_session(page)

    def strike(self, key, code, modifiers=0):
        self._press({"key": key, "code": code, "modifiers": modifiers}, text=key)

    def compose(self, letters):
        self.devtools.send(
            "Input.imeSetComposition", {"text": letters, "selectionStart": 0, "selectionEnd": 0}
        )

    def commit(self, text):
        self.devtools.send("Input.insertText", {"text": text})

    def strike_in_input_method(self, key, modifiers=0):
        event = {
            "key": key,
            "code": key,
            "modifiers": modifiers,
            "windowsVirtualKeyCode": TAKEN_BY_INPUT_METHOD,
        }
        self._press(event, text="\r" if key == "Enter" else "")

    def _press(self, event, text):
        self.devtools.send("Input.dispatchKeyEvent", event | {"type": "keyDown", "text": text})
        self.devtools.send("Input.dispatchKeyEvent", event | {"type": "keyUp"})


def labeling(visit, count=1):
    runs = [{"id": f"c{number}", "conversation": refund(number)} for number in range(1, count + 1)]
    page = visit(expert_with(*runs), "labeling:label")
    return page, Keyboard(page)


def test_keys_go_by_their_place_under_a_russian_layout(visit):
    page, keyboard = labeling(visit, 2)

    for title, key in (
        ("Guidelines", ("п", "KeyG")),
        ("Keys", ("?", "Digit7", SHIFT)),
        ("Keys", (",", "Slash", SHIFT)),
    ):
        keyboard.strike(*key)
        expect(page.get_by_role("dialog", name=title)).to_be_visible()
        keyboard.strike(*key)
    keyboard.strike(".", "Slash")
    expect(page.get_by_role("searchbox")).to_be_focused()
    keys(page, "Escape")
    for key in (*[("ю", "Period")] * 3, ("б", "Comma"), ("ц", "KeyW")):
        keyboard.strike(*key)
    for key in (("о", "KeyJ"), ("2", "Digit2"), ("г", "KeyU"), ("т", "KeyN"), ("ы", "KeyS"), (".", "Slash")):
        keyboard.strike(*key)

    held = []
    page.route("**/label/*/", lambda route: held.append(route), times=1)
    with next_screen(page):
        keys(page, "Control+Enter")
        for key in (("о", "KeyJ"), ("г", "KeyU")):
            keyboard.strike(*key)
        while not held:
            page.wait_for_timeout(10)
        held[0].continue_()

    vote = Vote.objects.get()
    assert (vote.answers, vote.note) == ({"correct": "uncertain", "clarity": "2"}, "ы.")
    assert vote.wrong_steps == {"conversation": 2}
    expect(page.locator("[data-criterion=clarity] :checked")).to_have_value("uncertain")


def test_keys_go_by_their_letter_under_dvorak_and_azerty(visit):
    page, keyboard = labeling(visit)

    dvorak = [
        *[(".", "KeyE")] * 3,
        (",", "KeyW"),
        ("w", "Comma"),
        ("j", "KeyC"),
        ("u", "KeyF"),
        ("Z", "Slash", SHIFT),
    ]
    for key in dvorak:
        keyboard.strike(*key)
    expect(page.locator(".step.wrong")).to_have_id("conversation-2")
    for key in [("é", "Digit2"), (".", "Comma", SHIFT), ("w", "KeyZ"), ("/", "Period", SHIFT)]:
        keyboard.strike(*key)

    expect(page.locator(".step.wrong")).to_have_id("conversation-3")
    expect(page.get_by_role("searchbox")).to_be_focused()
    assert chosen(page) == ["fail", "uncertain"]


def test_no_key_acts_while_an_input_method_has_it(visit):
    page, keyboard = labeling(visit)
    page.evaluate("addEventListener('submit', () => (window.wasSent = true), true)")
    keys(page, "1 3")

    for opener, field in (("t", "#tags"), ("n", "#note"), ("/", "[data-searches]"), ("s", "#skip-reason")):
        keys(page, opener)
        keyboard.compose("cuowu")
        for stroke in (("Enter",), ("Enter", 2), ("Escape",)):
            keyboard.strike_in_input_method(*stroke)
        expect(page.locator(".finder [role=status]")).to_have_text("None" if opener == "s" else "")
        keyboard.commit("错误")
        # Safari's order: the key that ended the composition comes after its end.
        for stroke in (("Enter",), ("Enter", 2), ("Escape",)):
            keyboard.strike_in_input_method(*stroke)
        expect(page.locator(field)).to_be_focused()
        expect(page.locator(field)).to_have_value("错误")
        keys(page, "Escape")
    assert page.evaluate("window.wasSent") is None

    send(page, "Enter")
    vote = Vote.objects.get()
    assert (vote.tags, vote.note, Remark.objects.count()) == (["错误"], "错误", 0)


@pytest.mark.parametrize(
    ("locale", "read_as"),
    [
        ("ru", {"0,5": "0.5", "12,5 %": "12.5", "1 000": "1000", "1.5": "1.5"}),
        ("zh-CN", {"0,5": "0.5", "1。5": "1.5", "1,000": "1000"}),
    ],
)
def test_a_number_field_takes_a_number_as_the_page_writes_it(visit, locale, read_as):
    page = visit(
        build.member(locked_project(bad=1, good=1), "owner", "owner"), "reports:coverage", locale=locale
    )
    field = page.locator("#budget")

    for typed, number in read_as.items():
        for enter in (page.keyboard.type, page.keyboard.insert_text):
            field.clear()
            enter(typed)
            assert field.input_value() == number
