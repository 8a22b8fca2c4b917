from playwright.sync_api import expect

from labeling.models import Case, Remark, Ruling
from labeling.voting.queue import next_assignment, skip_assignment
from tests.browser.projects import PAIRWISE, disputed, expert_with, first_dispute, pair_row
from tests.browser.steps import EVERY_KEY, answer_shown, chosen, drafts, expect_heading, follow, keys, send
from tests.support.build import add_cases, add_votes, case_row, make_project, member


def fill(page, names, reason):
    """The last answer puts the cursor in the reason."""
    keys(page, names)
    page.keyboard.type(reason)


def stored_rulings():
    return list(Ruling.objects.order_by("pk").values_list("answers", "cause", "reason", "excluded"))


def test_disputes_are_ruled_in_a_row_by_keys_alone(visit):
    page = first_dispute(visit, member(disputed(3), "adjudicator"))
    left_for_last = answer_shown(page)
    assert chosen(page) == ["3"]
    send(page, "s")

    seen = [answer_shown(page)]
    fill(page, "2 1", EVERY_KEY)
    send(page, "Enter")
    seen.append(answer_shown(page))
    fill(page, "x 4", "It is cut off.")
    send(page, "Enter")
    seen.append(answer_shown(page))
    fill(page, "1 k 2 2", "Say what clear means.")
    keys(page, "Enter")

    expect_heading(page, "No dispute waits for you")
    assert stored_rulings() == [
        ({"correct": "fail", "clarity": "3"}, "slip", EVERY_KEY, False),
        ({}, "broken_case", "It is cut off.", True),
        ({"correct": "pass", "clarity": "2"}, "unclear_rubric", "Say what clear means.", False),
    ]
    assert [ruling.case.content["answer"] for ruling in Ruling.objects.order_by("pk")] == seen
    assert (len(set(seen)), seen[-1]) == (3, left_for_last)
    page.wait_for_load_state()
    assert drafts(page) == []


def test_pairs_are_ruled_by_keys_alone(visit):
    project = make_project(rubric=PAIRWISE)
    add_cases(project, [pair_row(1), pair_row(2)])
    agreed = {"baseline.correct": "no", "candidate.correct": "yes"}
    votes = [
        {"case": case, "annotator": name, "preference": preference, **agreed}
        for case in ("c1", "c2")
        for name, preference in (("ann", "candidate"), ("ben", "tie"))
    ]
    add_votes(project, votes)
    page = first_dispute(visit, member(project, "adjudicator"))

    for text, submit in (("New.", send), ("Old.", keys)):
        shown = [side.strip() for side in page.locator(".answer .rendered").all_inner_texts()]
        assert chosen(page) == [{"Old.": "no", "New.": "yes"}[side] for side in shown]
        fill(page, f"{shown.index(text) + 1} 3", text)
        submit(page, "Enter")

    expect_heading(page, "No dispute waits for you")
    assert stored_rulings() == [
        (agreed | {"preference": "candidate"}, "ambiguous_case", "New.", False),
        (agreed | {"preference": "baseline"}, "ambiguous_case", "Old.", False),
    ]


def test_an_incomplete_ruling_is_refused_and_finished_where_it_stopped(visit):
    page = first_dispute(visit, member(disputed(2), "adjudicator"), failing="422")

    fill(page, "j j 1 n", "A typo.")
    send(page, "Enter")

    expect(page.get_by_role("alert")).to_contain_text("correct")
    assert stored_rulings() == []
    send(page, "2 Enter")
    assert stored_rulings() == [({"correct": "fail", "clarity": "3"}, "slip", "A typo.", False)]


def test_a_comment_fires_no_key_loads_no_page_and_keeps_the_ruling_in_hand(visit):
    page = first_dispute(visit, member(disputed(), "adjudicator"))

    fill(page, "2 c", EVERY_KEY)
    send(page, "Control+Enter")

    expect(page.get_by_role("list", name="Discussion")).to_contain_text(EVERY_KEY)
    assert list(Remark.objects.values_list("kind", "text")) == [("comment", EVERY_KEY)]
    assert (chosen(page), stored_rulings()) == (["fail", "3"], [])


def test_a_flag_is_dismissed_by_keys(visit):
    expert = expert_with(case_row(1))
    member(expert.project, "other", "expert")
    skip_assignment(assignment=next_assignment(expert), reason="It looks cut off.", broken=True)
    page = first_dispute(visit, member(expert.project, "adjudicator"))
    expect(page.get_by_text("It looks cut off.")).to_be_visible()

    fill(page, "f", "It is whole.")
    keys(page, "Enter")

    expect_heading(page, "No dispute waits for you")
    assert (Case.objects.get().status, Remark.objects.latest("pk").text) == ("open", "It is whole.")


def test_the_later_of_two_rulings_meets_a_conflict_however_often_enter_is_pressed(visit):
    project = disputed(2)
    early = first_dispute(visit, member(project, "early", "adjudicator"))
    late = first_dispute(visit, member(project, "late", "adjudicator"), failing="409")
    answer = answer_shown(late)
    fill(late, "1 2", "It reads well.")
    fill(early, "2 1", "The year is wrong.")
    send(early, "Enter")
    posts = []
    late.on("request", lambda request: posts.append(request.method))

    send(late, "Enter Enter")
    keys(late, "Enter Enter n Enter")

    expect(late.get_by_role("alert")).to_contain_text("This case changed while you were reading it")
    expect(late.get_by_text("The year is wrong.")).to_be_visible()
    expect(late.get_by_label("Reason")).to_have_value("It reads well.")
    assert (answer_shown(late), posts.count("POST")) == (answer, 1)
    assert stored_rulings() == [({"correct": "fail", "clarity": "3"}, "slip", "The year is wrong.", False)]


def test_going_back_to_the_list_shows_what_still_waits(visit):
    page = visit(member(disputed(2), "adjudicator"), "labeling:disputes")
    follow(page, "Start ruling")
    page.wait_for_url("**/disputes/*/")
    send(page, "1 1 r Enter")

    page.go_back()

    expect_heading(page, "1 dispute waits for a ruling")
