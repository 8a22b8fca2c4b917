import pytest
from playwright.sync_api import expect

from labeling.models import Remark, Vote
from tests.browser.projects import CHAT, PAIRWISE, PASSAGES, expert_with, pair_row
from tests.browser.steps import (
    EVERY_KEY,
    answer_shown,
    choose,
    chosen,
    drafts,
    expect_heading,
    keys,
    next_screen,
    press,
    send,
)
from tests.support.build import case_row


def stored_votes():
    return [(vote.case.content["answer"], vote.answers, vote.note) for vote in Vote.objects.order_by("pk")]


def test_cases_are_labelled_by_keys_alone_with_no_page_load(visit):
    page = visit(expert_with(*map(case_row, (1, 2, 3))), "labeling:label")

    first = answer_shown(page)
    send(page, "1 3 Enter")
    second = answer_shown(page)
    keys(page, "j 1 2 n")
    page.keyboard.type("Wrong year.\nSee the manual.")
    send(page, "Control+Enter")
    third = answer_shown(page)
    assert chosen(page) == []
    send(page, "1 2 k u Enter")

    expect_heading(page, "Nothing left to label")
    assert [(answer, given, note.splitlines()) for answer, given, note in stored_votes()] == [
        (first, {"correct": "pass", "clarity": "3"}, []),
        (second, {"correct": "fail", "clarity": "1"}, ["Wrong year.", "See the manual."]),
        (third, {"correct": "uncertain", "clarity": "2"}, []),
    ]
    assert {first, second, third} == {"Answer 1.", "Answer 2.", "Answer 3."}


def test_pairs_are_labelled_by_keys_and_stored_whichever_side_was_shown_first(visit):
    page = visit(expert_with(*map(pair_row, (1, 2, 3, 4)), rubric=PAIRWISE), "labeling:label")
    left, right = (side.bounding_box() for side in page.locator(".answer").all())
    assert (left["y"], left["width"]) == (right["y"], right["width"])

    for preference in ("1", "2", "3", "u"):
        shown = [text.strip() for text in page.locator(".answer .rendered").all_inner_texts()]
        a, b = ({"Old.": "baseline", "New.": "candidate"}[text] for text in shown)
        send(page, f"1 2 {preference} Enter")

        vote = Vote.objects.latest("pk")
        preferred = {"1": a, "2": b, "3": "tie", "u": "uncertain"}[preference]
        assert vote.answers == {f"{a}.correct": "yes", f"{b}.correct": "no", "preference": preferred}
        assert vote.assignment.candidate_first == (a == "candidate")


@pytest.mark.parametrize(
    ("levels", "pressed", "stored"),
    [
        (range(11), "0 7 t", ["0", "7", "10"]),
        (range(1, 11), "1 7 0", ["1", "7", "10"]),
        (range(-2, 3), "1 0 t", ["1", "0", "-2"]),
        (range(10, 40, 10), "1 2 3", ["10", "20", "30"]),
    ],
)
def test_on_any_scale_a_level_is_its_own_digit_and_the_others_have_a_key(visit, levels, pressed, stored):
    scale = {"question": "How good?", "scale": dict.fromkeys(levels, ""), "accept_from": levels[-1]}
    rubric = str({"criteria": dict.fromkeys("abc", scale)})
    page = visit(expert_with(case_row(1), rubric=rubric), "labeling:label")

    send(page, f"{pressed} Enter")

    assert Vote.objects.get().answers == dict(zip("abc", stored, strict=True))


def test_half_a_vote_is_not_sent_and_the_keys_go_on_from_the_missing_answer(visit):
    page = visit(expert_with(case_row(1)), "labeling:label")

    send(page, "2 Enter 3 Enter")

    assert stored_votes() == [("Answer 1.", {"correct": "fail", "clarity": "3"}, "")]


def test_keys_pressed_the_moment_a_case_appears_load_no_page(visit):
    page = visit(expert_with(case_row(1), case_row(2)), "labeling:label")
    page.evaluate("""new MutationObserver((changes, observer) => {
      observer.disconnect();
      for (const key of ["2", "2", "Enter"])
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    }).observe(document.querySelector("main"), { childList: true })""")

    with next_screen(page):
        keys(page, "1 1 Enter")
        expect_heading(page, "Nothing left to label")

    assert [answers["correct"] for _answer, answers, _note in stored_votes()] == ["pass", "fail"]


def test_enter_submits_after_a_tool_was_clicked_with_the_mouse(visit):
    page = visit(expert_with(case_row(1)), "labeling:label")

    press(page, "Raw text")
    send(page, "1 3 Enter")

    assert Vote.objects.count() == 1


def test_skip_and_flag_take_a_reason_in_which_no_key_fires(visit):
    page = visit(expert_with(case_row(1), case_row(2), case_row(3)), "labeling:label")
    expected = []

    for key, kind in (("s", "skip"), ("f", "flag")):
        expected.append((answer_shown(page), kind, EVERY_KEY))
        keys(page, f"1 {key} Enter")
        page.keyboard.type(EVERY_KEY)
        assert chosen(page) == ["pass"]
        send(page, "Enter")

    remarks = Remark.objects.order_by("pk")
    assert [(remark.case.content["answer"], remark.kind, remark.text) for remark in remarks] == expected
    assert (stored_votes(), drafts(page)) == ([], [])

    last = answer_shown(page)
    send(page, "s Escape 2 1 Enter")
    assert stored_votes() == [(last, {"correct": "fail", "clarity": "1"}, "")]


def test_no_key_fires_while_typing_a_note(visit):
    page = visit(expert_with(case_row(1)), "labeling:label")

    keys(page, "g Escape n")
    page.keyboard.type(EVERY_KEY + "\n")

    assert chosen(page) == []
    expect(page.get_by_label("Note")).to_have_value(EVERY_KEY + "\n")
    expect(page.get_by_role("dialog")).to_have_count(0)
    keys(page, "Escape 2")
    assert chosen(page) == ["fail"]


def test_going_back_amends_a_vote_and_keeps_the_case_in_hand(visit):
    page = visit(expert_with(case_row(1), case_row(2)), "labeling:label")
    first = answer_shown(page)
    send(page, "1 3 Enter")
    second = answer_shown(page)

    send(page, "2 b")
    expect_heading(page, "Your earlier vote")
    assert (answer_shown(page), chosen(page)) == (first, ["pass", "3"])
    send(page, "2 Enter")

    assert (answer_shown(page), chosen(page)) == (second, ["fail"])
    assert [(vote.revision, vote.answers) for vote in Vote.objects.order_by("pk")] == [
        (1, {"correct": "pass", "clarity": "3"}),
        (2, {"correct": "fail", "clarity": "3"}),
    ]


def test_an_amendment_that_was_given_up_does_not_come_back_as_the_vote(visit):
    page = visit(expert_with(case_row(1), case_row(2)), "labeling:label")
    send(page, "1 3 Enter")
    send(page, "b")

    send(page, "2 s")
    send(page, "b")

    assert chosen(page) == ["pass", "3"]
    assert Vote.objects.count() == 1


def test_help_guidelines_raw_text_and_earlier_turns_are_a_key_away(visit):
    page = visit(expert_with(case_row(1, input=CHAT, answer="It has **left**.")), "labeling:label")
    dialog = page.get_by_role("dialog")

    keys(page, "Shift+Slash 1")
    expect(dialog).to_contain_text("Skip the case, or flag it as broken")
    keys(page, "Shift+Slash g 1")
    for text in ("Judge the facts alone.", "Muddled", "Turn it off and on.", "Nothing to misread."):
        expect(dialog).to_contain_text(text)
    keys(page, "Escape")
    expect(dialog).to_have_count(0)
    assert chosen(page) == []

    for key, text in (("r", "It has **left**."), ("h", "Calls find_order with these arguments:")):
        expect(page.get_by_text(text)).to_be_hidden()
        keys(page, key)
        expect(page.get_by_text(text)).to_be_visible()


def test_arrows_scroll_a_long_answer_beside_its_passages_and_change_no_clicked_answer(visit):
    answer = "The start.\n\n" + "More.\n\n" * 40 + "The end."
    page = visit(expert_with(case_row(1, answer=answer, context=PASSAGES)), "labeling:label")
    shown = page.locator(".answer .rendered")

    choose(page, "pass")
    keys(page, "ArrowDown")
    assert chosen(page) == ["pass"]
    keys(page, "ArrowDown " * 30)
    expect(shown.get_by_text("The end.")).to_be_in_viewport()
    keys(page, "PageUp " * 5)
    expect(shown.get_by_text("The start.")).to_be_in_viewport()
