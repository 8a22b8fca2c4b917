import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from labeling.models import Remark, Ruling, Vote
from tests.browser.projects import disputed, expert_with, first_dispute
from tests.browser.steps import chosen, drafts, drag_over, expect_heading, highlighted, keys, press, send
from tests.jurat.visitor import PASSWORD
from tests.support.build import case_row, member

NOTE = "Not in the <manual> 🙂"
OFFLINE = "ERR_INTERNET_DISCONNECTED|htmx:(sendError|afterRequest)"


@pytest.fixture
def expert(visit):
    return with_password(expert_with(*(case_row(number, answer="🙂 bad claim") for number in (1, 2, 3))))


def with_password(person):
    person.user.set_password(PASSWORD)
    person.user.save()
    return person


def write_draft(page):
    drag_over(page, ".answer .rendered", "bad")
    keys(page, "e 2 1 n")
    page.keyboard.type(NOTE)
    keys(page, "Escape")
    assert len(drafts(page)) == 1


def submit_draft(page):
    """It is all there, it is stored as it was, and nothing of it is left in the browser."""
    expect(page.get_by_label("Note")).to_have_value(NOTE)
    assert (chosen(page), highlighted(page)) == (["fail", "1"], ["bad"])
    send(page, "Enter")
    vote = Vote.objects.get(note=NOTE)
    assert vote.answers == {"correct": "fail", "clarity": "1"}
    assert [(item["criterion"], item["start"], item["end"]) for item in vote.evidence] == [("correct", 2, 5)]
    assert (chosen(page), highlighted(page), drafts(page)) == ([], [], [])
    expect(page.get_by_label("Note")).to_be_empty()


def sign_in(page, name):
    expect_heading(page, "Sign in")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


def test_draft_survives_a_reload(visit, expert):
    page = visit(expert, "labeling:label")
    write_draft(page)

    page.reload()

    submit_draft(page)


def test_draft_survives_a_dropped_connection_and_a_look_at_the_vote_before(visit, expert):
    page = visit(expert, "labeling:label", failing=OFFLINE)
    send(page, "1 3 Enter")
    write_draft(page)

    page.context.set_offline(True)
    keys(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("What you entered is still here")
    page.context.set_offline(False)
    send(page, "b")
    send(page, "s")

    expect(page.get_by_role("alert")).to_have_count(0)
    submit_draft(page)


def test_draft_survives_a_full_disk_which_is_named(visit, expert):
    page = visit(expert, "labeling:label", failing="507|htmx:")
    write_draft(page)

    page.route("**/label/*/", lambda route: route.fulfill(status=507), times=1)
    keys(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("disk is full")
    page.reload()

    submit_draft(page)


def test_vote_whose_reply_was_lost_is_stored_once_when_sent_again(visit, expert):
    page = visit(expert, "labeling:label", failing=OFFLINE)
    write_draft(page)

    def lose_reply(route):
        route.fetch()
        route.abort("internetdisconnected")

    # With `times=1`, the browser may let the request go on while the handler still holds it.
    page.route("**/label/*/", lose_reply)
    keys(page, "Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    page.unroute("**/label/*/")

    assert Vote.objects.count() == 1
    submit_draft(page)


def test_draft_survives_an_expired_sign_in(visit, expert, live_server):
    page = visit(expert, "labeling:label")
    write_draft(page)

    Session.objects.update(expire_date="2000-01-01T00:00Z")
    keys(page, "Enter")

    expect(page).to_have_url(f"{live_server.url}/sign-in/?next=/projects/support/label/")
    sign_in(page, "expert")
    page.wait_for_url(f"{live_server.url}/projects/support/label/")
    expect(page.get_by_text("You have cast 0 votes.")).to_be_visible()
    submit_draft(page)


def test_draft_survives_signing_in_again_in_another_tab(visit, expert, live_server):
    page = visit(expert, "labeling:label", failing="403")
    write_draft(page)
    tab = page.context.new_page()
    tab.goto(f"{live_server.url}/sign-in/")
    sign_in(tab, "expert")
    expect_heading(tab, "Your projects")
    tab.close()

    with page.expect_event("load"):
        keys(page, "Enter")

    submit_draft(page)


def test_draft_of_a_ruling_survives_an_expired_sign_in(visit):
    page = first_dispute(visit, with_password(member(disputed(2), "adjudicator")))
    address = page.url
    keys(page, "x 4")
    page.keyboard.type(NOTE)

    Session.objects.update(expire_date="2000-01-01T00:00Z")
    keys(page, "Enter")
    sign_in(page, "adjudicator")
    page.wait_for_url(address)
    send(page, "Enter")

    assert list(Ruling.objects.values_list("excluded", "cause", "reason")) == [(True, "broken_case", NOTE)]
    assert drafts(page) == []


def test_draft_of_a_comment_stays_with_its_dispute_and_survives_an_expired_sign_in(visit):
    page = first_dispute(visit, with_password(member(disputed(2), "adjudicator")))
    address, comment = page.url, page.get_by_role("textbox", name="Comment")
    comment.fill(NOTE)
    send(page, "Escape s")
    expect(comment).to_be_empty()
    send(page, "s")
    expect(comment).to_have_value(NOTE)

    Session.objects.update(expire_date="2000-01-01T00:00Z")
    keys(page, "c Control+Enter")
    sign_in(page, "adjudicator")
    page.wait_for_url(address)
    send(page, "c Control+Enter")

    expect(comment).to_be_empty()
    assert (Remark.objects.get().text, drafts(page)) == (NOTE, [])
