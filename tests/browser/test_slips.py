"""A key pressed at the wrong moment changes nothing that it was not meant to, on any of the three benches."""

from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from labeling.models import Remark, Ruling, Vote
from releases.models import Review
from tests.browser.projects import disputed, expert_with, first_dispute
from tests.browser.steps import (
    EVERY_KEY,
    chosen,
    drafts,
    drag_over,
    expect_heading,
    highlighted,
    keys,
    next_screen,
    press,
    send,
)
from tests.labeling.disputing import configure
from tests.releases.releasing import Team
from tests.support.build import case_row, member, vote_next

LONG = "A promise.\n\n" + "More.\n\n" * 60
SCROLLING = ["ArrowDown", "ArrowUp", "ArrowRight", "ArrowLeft", "Space", "PageDown"]
NOT_TAKEN = "were not taken"


def labeling(visit, **options):
    return visit(expert_with(*(case_row(n, answer=LONG) for n in (1, 2, 3))), "labeling:label", **options)


def ruling(visit, **options):
    return first_dispute(visit, member(disputed(3, answer=LONG), "adjudicator"), **options)


def reviewing(visit, **options):
    team = Team()
    return visit(team.olga, "releases:review", team.evaluate([LONG] * 3).number, **options)


@contextmanager
def slow_server(page):
    """The reply to what is sent inside arrives only at the end."""
    held = []
    page.route("**/projects/**", lambda route: held.append(route), times=1)
    with next_screen(page):
        yield
        while not held:
            page.wait_for_timeout(10)
        held[0].continue_()


@pytest.mark.parametrize(
    ("bench", "answers", "wanted"),
    [
        (labeling, "2 2", ["fail", "2"]),
        (ruling, "k k 2 k 2 2 Escape", ["fail", "2", "unclear_rubric"]),
        (reviewing, "1", ["confirm"]),
    ],
)
def test_scrolling_changes_no_answer_wherever_the_focus_was_left(visit, bench, answers, wanted):
    page = bench(visit)
    keys(page, f"Enter {answers}")
    assert chosen(page) == wanted

    keys(page, "ArrowDown")
    assert chosen(page) == wanted
    page.wait_for_function("() => scrollY > 0")
    for control in page.locator("#workbench :is([type=radio]:first-child, [type=checkbox])").all()[-3:]:
        for key in SCROLLING:
            control.focus()
            keys(page, key)
            assert chosen(page) == wanted, key


def test_whoever_tabs_to_the_answers_chooses_with_space_and_the_side_arrows(visit):
    page = labeling(visit)
    page.locator("form.side").focus()

    keys(page, "Tab Space ArrowRight Tab Space ArrowDown")

    assert chosen(page) == ["fail", "1"]


@pytest.mark.parametrize("sending", ["2 Enter", "2 Escape Enter"])
def test_a_reason_typed_after_it_was_asked_for_goes_into_its_field(visit, sending):
    page = reviewing(visit, failing="422")

    with slow_server(page):
        keys(page, sending)
        page.keyboard.type("It is ")
    expect(page.get_by_role("alert")).to_contain_text("Give a reason")
    page.keyboard.type(EVERY_KEY)

    assert chosen(page) == ["overturn"]
    send(page, "Enter")
    assert list(Review.objects.values_list("action", "reason")) == [("overturn", f"It is {EVERY_KEY}")]


@pytest.mark.parametrize(("start", "field"), [("2 1", "Reason"), ("c", "Comment")])
def test_a_blank_reason_or_comment_on_a_dispute_is_typed_again_where_it_was(visit, start, field):
    page = ruling(visit, failing="422")
    keys(page, f"{start} Space")
    before = chosen(page)

    send(page, "Control+Enter")
    page.keyboard.type("1 bad guess")

    assert page.get_by_role("textbox", name=field).input_value().strip() == "1 bad guess"
    assert (chosen(page), Ruling.objects.count()) == (before, 0)


def test_a_reason_to_skip_is_typed_into_its_field_after_a_click_beside_it(visit):
    page = labeling(visit)
    keys(page, "s")
    page.get_by_role("heading", name="Skip this case").click()

    page.keyboard.type("see 1 and 2")

    assert chosen(page) == []
    send(page, "Enter")
    assert Remark.objects.get().text == "see 1 and 2"


@pytest.mark.parametrize(
    ("bench", "first", "later", "wanted"),
    [
        (labeling, "1 3", "1", ["fail", "1"]),
        (ruling, "1 1 x", "3", ["fail", "3", "ambiguous_case"]),
        (reviewing, "1 n x", "Escape", ["overturn"]),
    ],
)
def test_an_answer_typed_while_the_next_case_loads_keeps_its_place(visit, bench, first, later, wanted):
    page = bench(visit)

    with slow_server(page):
        keys(page, f"{first} Enter Enter 2")
    keys(page, later)

    assert chosen(page) == wanted


def test_no_case_is_sent_unseen_and_the_rest_of_such_a_burst_is_dropped_too(visit):
    page = labeling(visit)

    with slow_server(page):
        keys(page, "1 3 Enter 2 2 Enter 2")
    keys(page, "1 Enter")

    assert (chosen(page), Vote.objects.count()) == ([], 1)
    expect(page.get_by_text(NOT_TAKEN)).to_be_visible()
    page.wait_for_timeout(1100)
    keys(page, "2 1")
    assert chosen(page) == ["fail", "1"]
    expect(page.get_by_text(NOT_TAKEN)).to_be_hidden()


def test_a_reason_cut_short_by_enter_does_not_go_on_as_shortcuts_on_the_next_case(visit):
    page = reviewing(visit)

    with slow_server(page):
        page.keyboard.type("2It is fine\nas it ")
    page.keyboard.type("had 1 day\n")

    assert (chosen(page), Review.objects.count()) == ([], 1)


def test_answers_meant_for_the_next_case_do_not_change_one_that_could_not_be_sent(visit):
    page = labeling(visit, failing="ERR_|htmx:")
    held = []
    page.route("**/projects/**", lambda route: held.append(route), times=1)

    keys(page, "1 3 Enter 2")
    while not held:
        page.wait_for_timeout(10)
    held[0].abort()
    expect(page.get_by_role("alert")).to_be_visible()
    keys(page, "1")

    assert chosen(page) == ["pass", "3"]


def test_an_unsent_amendment_is_offered_and_never_shown_as_the_vote(visit):
    page = labeling(visit)
    send(page, "1 3 Enter")
    send(page, "b")
    drag_over(page, ".answer .rendered", "promise")
    keys(page, "e 2")

    page.reload()

    expect_heading(page, "Your earlier vote")
    assert (chosen(page), highlighted(page)) == (["pass", "3"], [])
    press(page, "Bring them back")
    expect_heading(page, "Your amendment, not sent yet")
    assert (chosen(page), highlighted(page)) == (["fail", "3"], ["promise"])
    send(page, "Enter")
    assert (Vote.objects.latest("pk").answers["correct"], drafts(page)) == ("fail", [])


def test_a_vote_is_called_an_amendment_for_as_long_as_it_differs(visit):
    page = labeling(visit)
    send(page, "1 3 Enter")
    send(page, "b")

    keys(page, "2")
    expect_heading(page, "Your amendment, not sent yet")
    keys(page, "k 1")
    expect_heading(page, "Your earlier vote")
    assert drafts(page) == []


def test_an_unsent_change_is_not_shown_as_the_stored_review(visit):
    page = reviewing(visit)
    send(page, "1 Enter")
    send(page, "b")
    keys(page, "2 Escape")

    page.goto(urljoin(page.url, page.locator("form.side").get_attribute("action")))

    assert chosen(page) == []
    press(page, "Bring them back")
    assert chosen(page) == ["overturn"]


def test_an_unsent_change_is_not_shown_as_the_proposal(visit):
    ann = expert_with(case_row(1), votes_per_case=2)
    ben = member(ann.project, "ben", "expert", "owner")
    configure(ben, by_consensus=True)
    for voter, answer in ((ann, "pass"), (ben, "fail")):
        vote_next(voter, {"correct": answer, "clarity": "3"})
    keys(proposing := first_dispute(visit, ann), "1 1 x Enter")
    expect(proposing.get_by_text("Proposal recorded")).to_be_visible()
    page = first_dispute(visit, ben)

    keys(page, "2")
    expect(page.get_by_text("This is no longer the proposal")).to_be_visible()
    page.reload()

    expect(page.get_by_text("A proposal is filled in")).to_be_visible()
    assert chosen(page) == ["pass", "3", "slip"]
