import pytest
from playwright.sync_api import expect

from labeling.models import Vote
from tests.browser.projects import PAIRWISE, expert_with, first_dispute, pair_row
from tests.browser.steps import drag_over, highlighted, keys, press, send
from tests.support.build import case_row, member, vote_next

OFFSETS_OF_BAD = {
    "🙂 bad claim": (2, 5),
    "a\r\nbad": (3, 6),
    "🙂 **a *bad* claim**": (7, 10),
    "# 🙂\r\n\r\n- `x`\r\n- a & <b> bad": (24, 27),
}


def places(vote):
    return [tuple(item[key] for key in ("field", "part", "start", "end", "quote")) for item in vote.evidence]


@pytest.mark.parametrize("view", [".rendered", ".source"])
def test_offsets_count_code_points_of_the_stored_text_in_both_views(visit, view):
    rows = [case_row(number, answer=answer) for number, answer in enumerate(OFFSETS_OF_BAD)]
    page = visit(expert_with(*rows), "labeling:label")

    for _row in rows:
        if not page.locator(f".answer {view}").is_visible():
            keys(page, "r")
        drag_over(page, f".answer {view}", "bad")
        keys(page, "e 2 2 r")
        assert set(highlighted(page)) == {"bad"}
        send(page, "Enter")

    assert {vote.case.content["answer"]: places(vote) for vote in Vote.objects.all()} == {
        answer: [("answer", 0, *offsets, "bad")] for answer, offsets in OFFSETS_OF_BAD.items()
    }
    assert [item["criterion"] for item in Vote.objects.first().evidence] == ["correct"]


def test_evidence_from_passages_and_across_emphasis_reaches_the_adjudicator(visit):
    row = case_row(1, answer="Parcels are **never** late.", context=["🙂 bad claim", "a\r\nbad parcels"])
    expert = expert_with(row, votes_per_case=2)
    vote_next(member(expert.project, "other", "expert"), {"correct": "pass", "clarity": "3"})
    page = visit(expert, "labeling:label")

    drag_over(page, ".answer .rendered", "Parcels")
    page.wait_for_function("() => CSS.highlights.get('echo')?.size")
    assert highlighted(page, "echo") == ["parcels"]
    keys(page, "e")
    press(page, "Remove this evidence")
    for part in (0, 1):
        drag_over(page, f".sources [data-part='{part}']", "bad")
        keys(page, "e")
    drag_over(page, ".answer .rendered", "are", "late")
    page.get_by_role("button", name="Evidence", exact=True).last.click()
    expect(page.locator(".quotes q")).to_have_count(3)
    send(page, "k 2 3 Enter")

    assert places(Vote.objects.get(voter=expert)) == [
        ("context", 0, 2, 5, "bad"),
        ("context", 1, 3, 6, "bad"),
        ("answer", 0, 8, 26, "are **never** late"),
    ]
    bench = first_dispute(visit, member(expert.project, "adjudicator"))
    for criterion, quotes in (("correct", ["bad", "bad"]), ("clarity", ["are **never** late"])):
        expect(bench.get_by_role("row", name=criterion).locator("q")).to_have_text(quotes)
    assert highlighted(bench) == ["bad", "bad", "are ", "never", " late"]


def test_evidence_in_a_pair_is_stored_against_the_side_it_came_from(visit):
    page = visit(expert_with(pair_row(1) | {"candidate": "🙂 bad claim"}, rubric=PAIRWISE), "labeling:label")

    drag_over(page, ".answer .rendered:has-text('bad')", "bad")
    send(page, "1 1 e 3 Enter")

    assert places(Vote.objects.get()) == [("candidate", 0, 2, 5, "bad")]


def test_evidence_at_the_end_of_a_line_so_long_that_the_browser_splits_it(visit):
    page = visit(expert_with(case_row(1, context="word " * 14_000 + "bad")), "labeling:label")

    page.locator(".sources").evaluate("sources => sources.scrollIntoView({ block: 'end' })")
    drag_over(page, ".sources", "bad")
    send(page, "e 1 1 Enter")

    assert places(Vote.objects.get()) == [("context", 0, 70_000, 70_003, "bad")]
