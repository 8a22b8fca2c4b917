import pytest
from playwright.sync_api import expect

from labeling.models import Vote
from tests.browser.projects import PAIRWISE, expert_with
from tests.browser.steps import highlighted, keys, send
from tests.support.talks import assistant, data_address, image_part, picture, refund, text_part, user


def runs(count=1):
    return [{"id": f"c{number}", "conversation": refund(number)} for number in range(1, count + 1)]


def quotes():
    return [(item["criterion"], item["quote"]) for item in Vote.objects.get().evidence]


def folds(page):
    return page.locator("[data-fold]").evaluate_all("folds => folds.map(fold => fold.open)")


def test_a_run_is_labelled_with_no_mouse(visit):
    page = visit(expert_with(*runs()), "labeling:label")
    expect(page.locator(".use.failed")).to_contain_text("the card has expired")
    expect(page.locator("#conversation-4 .fields")).to_contain_text("amount19.5")

    keys(page, ". . . w . w 2 e . Shift+Period Shift+Period Shift+Comma Shift+E")
    expect(page.locator(".step.wrong")).to_have_id("conversation-4")
    page.reload()
    expect(page.locator(".step.wrong")).to_have_id("conversation-4")
    send(page, "3 Enter")

    assert Vote.objects.get().wrong_steps == {"conversation": 4}
    assert quotes() == [
        ("correct", "One moment."),
        ("correct", '{"order": "W1", "amount": 19.5}'),
        ("clarity", "It is refunded."),
    ]


@pytest.mark.parametrize(
    ("strokes", "quote"),
    [
        (". e", "It left on **Monday**. It is late."),
        ("Shift+Period Shift+Period e", "It is late."),
        (". . Shift+Period e", "Parcels leave daily."),
    ],
)
def test_evidence_in_any_case_needs_no_mouse_and_goes_to_the_question_just_answered(visit, strokes, quote):
    row = {
        "input": "Where?",
        "answer": "It left on **Monday**. It is late.",
        "context": ["Parcels leave daily. Or not."],
    }
    page = visit(expert_with(row), "labeling:label")
    send(page, f"2 {strokes} 3 Enter")
    assert quotes() == [("correct", quote)]


def test_folds_stay_as_the_expert_left_them(visit):
    page = visit(expert_with(*runs(3)), "labeling:label")
    assert folds(page) == [False, False]

    keys(page, ". . . o")
    page.reload()
    assert folds(page) == [False, True]
    send(page, ". o 1 3 Enter")
    assert folds(page) == [True, False]
    send(page, "h 1 3 Enter")
    assert folds(page) == [True, True]


def test_search_looks_inside_folds_and_never_votes(visit):
    page = visit(expert_with(*runs()), "labeling:label")
    keys(page, "1 3 /")
    page.keyboard.type("lamp 7")
    assert (highlighted(page, "found-here"), folds(page)) == (["Lamp 7"], [False, True])

    page.keyboard.press("Control+a")
    page.keyboard.type("refund")
    keys(page, "Enter Enter")
    expect(page.locator(".finder")).to_have_text("3/3")
    assert folds(page) == [False, False]
    assert not Vote.objects.exists()
    send(page, "Escape w Enter")
    assert Vote.objects.get().wrong_steps == {"conversation": 5}


def test_the_outline_and_the_mouse_mark_a_step_too(visit):
    page = visit(expert_with(*runs()), "labeling:label")
    page.locator(".outline").get_by_text("get_order").click()
    page.get_by_role("button", name="First wrong step").click()
    send(page, "2 3 Enter")
    assert Vote.objects.get().wrong_steps == {"conversation": 3}


def test_each_side_of_a_pair_has_its_own_step(visit):
    expert = expert_with({"baseline": refund(last="Sorry."), "candidate": refund()}, rubric=PAIRWISE)
    page = visit(expert, "labeling:label")
    send(page, ". . w v . w 2 2 3 Enter")
    first, second = (
        ("candidate", "baseline") if expert.assignments.get().candidate_first else ("baseline", "candidate")
    )
    assert Vote.objects.get().wrong_steps == {first: 2, second: 3}


def test_an_image_is_shown_and_zoomed_by_key(visit):
    asked = user([text_part("What is it?"), image_part(data_address(picture(size=(2000, 1000))))])
    page = visit(expert_with({"conversation": [asked, assistant("Red.")]}), "labeling:label")
    expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 2000)

    keys(page, ". o")
    expect(page.locator("dialog.zoom img")).to_have_js_property("naturalWidth", 2000)
    assert (
        page.locator("dialog.zoom img").bounding_box()["width"]
        > 2 * page.locator(".picture img").bounding_box()["width"]
    )
    keys(page, "o")
    expect(page.locator("dialog.zoom")).to_have_count(0)
    send(page, "1 3 Enter")
