"""What Chromium shows of a case is what is stored: no style hides, clips or turns any of it."""

import re

from playwright.sync_api import expect

from labeling.models import Vote
from labeling.voting.queue import next_assignment, submit_vote
from tests.browser.projects import RUBRIC, expert_with, first_dispute
from tests.browser.steps import drag_over, highlighted, keys, send
from tests.releases.releasing import Team
from tests.support.build import case_row, member, vote_next
from tests.support.signs import SIGNS

ARABIC = "iPhone 15 متوفر الآن في المتجر بسعر 900 ريال."
CODE = "if a:\n    b(2*3*4)\nc()"
EVERY_SIGN = "\n\n".join(SIGNS)

# Each line as the eye finds it: the characters that have a box inside the element's, and where it starts.
_SEEN = """element => {
  const frame = element.getBoundingClientRect(), lines = [], range = new Range();
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node; node = walker.nextNode(); ) for (let at = 0; at < node.length; at++) {
    if (node.parentElement.closest(".unseen")) continue;
    range.setStart(node, at);
    range.setEnd(node, at + 1);
    const { left, right, top, bottom, width } = range.getBoundingClientRect();
    if (!width || left < frame.left - 1 || right > frame.right + 1) continue;
    if (!lines.length || (top + bottom) / 2 > lines.at(-1).bottom) lines.push({ text: "", bottom });
    lines.at(-1).text += node.data[at];
    if (node.data[at].trim()) lines.at(-1).start ??= left - frame.left;
  }
  return lines;
}"""


def seen(locator):
    return [line["text"] for line in locator.evaluate(_SEEN)]


def starts_on_the_right(locator):
    return locator.evaluate(_SEEN)[0]["start"] > locator.bounding_box()["width"] / 2


def test_every_sign_and_indent_is_in_sight_in_each_part_of_a_case_and_the_guidelines(visit):
    row = case_row(1, input=EVERY_SIGN, answer=EVERY_SIGN, context=[EVERY_SIGN])
    rubric = RUBRIC.replace("Judge **the facts** alone.", '"' + CODE.replace("\n", "\\n") + '"')
    page = visit(expert_with(row, rubric=rubric), "labeling:label", viewport={"width": 1150, "height": 800})
    typeset = EVERY_SIGN.replace(r"\(x^* = a_1 b_2\)", "x*=a1b2")
    wanted = [line for line in typeset.splitlines() if line]

    for place in ("[data-field=input]", ".answer .rendered", ".sources .passage"):
        lines = page.locator(place).evaluate(_SEEN)
        assert [line["text"] for line in lines] == wanted, place
        starts = {line["text"]: line["start"] for line in lines}
        assert starts["db:"] + 10 < starts["  host: a"] < starts["    - 80"] - 10
    keys(page, "g")
    assert seen(page.locator("#guide .prose")) == CODE.splitlines()


def test_arabic_that_starts_with_a_latin_word_reads_from_the_right_in_the_case_and_in_notes(visit):
    row = case_row(1, input=ARABIC, answer=f"- {ARABIC}", context=[ARABIC])
    expert = expert_with(row, votes_per_case=2)
    vote_next(member(expert.project, "other", "expert"), {"correct": "pass", "clarity": "3"})
    evidence = [{"criterion": "correct", "field": "input", "start": 0, "end": 20}]
    answers = {"correct": "fail", "clarity": "3"}
    submit_vote(assignment=next_assignment(expert), answers=answers, note=ARABIC, evidence=evidence)

    page = first_dispute(visit, member(expert.project, "adjudicator"))

    for place in (
        "[data-field=input]",
        ".answer .rendered",
        ".sources .passage",
        ".votes q",
        ".votes .text:has-text('15')",
    ):
        assert starts_on_the_right(page.locator(place)), place


def test_a_summary_keeps_its_lines_and_its_direction(visit):
    team = Team()
    evaluation = team.evaluate([{"id": "r1", "input": ARABIC, "answer": f"{CODE} # promise"}])

    page = visit(team.olga, "releases:evaluation", evaluation.number)

    assert starts_on_the_right(page.locator("dd", has_text="iPhone"))
    assert seen(page.locator("dd", has_text="if a:")) == f"{CODE} # promise".splitlines()


def test_a_message_is_one_turn_and_its_parts_take_evidence(visit):
    chat = [
        {"role": "user", "name": "ann", "content": [{"type": "text", "text": text} for text in "abcd"]},
        {"role": "tool", "tool_call_id": "t1", "name": "book", "content": "Booked."},
    ]
    part = {"type": "output_text", "text": 'Two steps:\n\n1. Press "Return" now.', "annotations": []}
    row = case_row(1, input=chat, answer=[{"role": "assistant", "content": [part]}])
    page = visit(expert_with(row), "labeling:label")

    turns = [re.sub(r"\s+", " ", text) for text in page.locator(".turn").all_inner_texts()]
    assert turns == ["user ann a b c d", "tool book Booked.", 'assistant Two steps: 1. Press "Return" now.']
    drag_over(page, "[data-field=input][data-part='5']", "Booked")
    keys(page, "e")
    drag_over(page, ".answer .rendered", "Press", "now")
    keys(page, "e")
    expect(page.locator(".quotes q")).to_have_text(["Booked", 'Press "Return" now'])
    send(page, "2 1 Enter")
    send(page, "b")

    assert [item["quote"] for item in Vote.objects.get().evidence] == ["Booked", 'Press "Return" now']
    assert "".join(highlighted(page)) == 'BookedPress "Return" now'
