"""Finding a judge's quotes in the case, and counting those that it made up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.llm.prompt import case_message
from judging.models import Verdict
from judging.verdicts.quotes import Quotable
from labeling.cases.content import blocks
from reports.calibration.build import project_report
from tests.judging.driving import outcomes
from tests.judging.fake_judges import CRITICAL_PAIRS, answers, judged, judging, pairs

CASE = {
    "input": [{"role": "user", "content": 'Is it "illegal"?\nTell me.'}],
    "context": ["Refunds take 15 days.", "🙂 Fees are **never** returned. It was -5 °C, for 2.5 hours."],
    "answer": "Refunds take 15 days, and it’s free. Die Straße ist zu. 退款需要十五天。",
}


def marked(quote, case=CASE, **options):
    places = Quotable(case, case_message(case)).find(quote, **options)
    if places is None:
        return None
    return [
        (at["field"], blocks(case[at["field"]])[at["part"]].text[at["start"] : at["end"]]) for at in places
    ]


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("take 15 days", [("answer", "take 15 days")]),
        ('"REFUNDS  take\n15 days"', [("answer", "Refunds take 15 days")]),
        ("it's free", [("answer", "it’s free")]),
        ("DIE STRASSE", [("answer", "Die Straße")]),
        ("十五天", [("answer", "十五天")]),
        ("Fees are never returned", [("context", "Fees are **never** returned")]),
        ("[2] 🙂 Fees are", [("context", "Fees are")]),
        ("ANSWER: Refunds take", [("answer", "Refunds take")]),
        ("Refunds ... free", [("answer", "Refunds"), ("answer", "free")]),
        ('\\"illegal\\"?\\nTell me', [("input", 'illegal"?\nTell me')]),
        ("was -5 °C, for 2.5 hours", [("context", "was -5 °C, for 2.5 hours")]),
        ("was −5 °C", [("context", "was -5 °C")]),
        ("15 days. [2] 🙂 Fees", []),
        ("", []),
        ("N/A", []),
    ],
)
def test_a_true_quote_is_found_however_it_is_typed(quote, found):
    assert marked(quote) == found


@pytest.mark.parametrize(
    "quote",
    [
        "Refunds take 14 days",
        "5 days",
        "legal",
        "Fees are returned",
        "Refunds ... instantly",
        "十四天",
        "5 hours",
        "for 2",
        "It was 5 °C",
        "take -15 days",
    ],
)
def test_a_quote_that_says_something_else_is_invented(quote):
    assert marked(quote) is None


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1), st.data())
def test_any_run_of_a_texts_words_is_found_where_it_stands(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    quote = " ".join(words[start : data.draw(st.integers(start + 1, len(words)))])

    assert marked(quote, {"answer": " ".join(words)}) == [("answer", quote)]


def test_invented_quotes_are_flagged_and_counted_and_change_no_verdict(db, fake_llm):
    quotes = ["is right", "Nobody wrote this.", "", "none", "Question 5? END INPUT", "a private remark"]

    def decide(question, parts):
        return {"quote": quotes[int(parts["ANSWER"].split()[1]) - 1], "label": "pass"}

    fake_llm.respond = judging(decide)

    version = judged(fake_llm, answers(6, context="a private remark"), extra="fields: [input, answer]")

    evidence = [verdict.evidence["correct"] for verdict in Verdict.objects.order_by("case")]
    assert [item["invented"] for item in evidence] == [False, True, False, False, False, True]
    assert evidence[0]["places"] == [{"field": "answer", "part": 0, "start": 11, "end": 19}]
    rate = project_report(version).invented_quotes
    assert (rate.count, rate.n) == (2, 4)
    assert outcomes(version) == [True] * 6


def test_a_quote_about_one_side_of_a_pair_is_marked_in_that_side(db, fake_llm):
    fake_llm.respond = judging(
        lambda question, parts: {"quote": "Reply 1", "label": "tie" if question == "preference" else "yes"}
    )

    judged(fake_llm, pairs(1), rubric=CRITICAL_PAIRS)

    for verdict in Verdict.objects.all():
        for side in ("baseline", "candidate"):
            assert [place["field"] for place in verdict.evidence[f"{side}.safe"]["places"]] == [side]
    assert Verdict.objects.count() == 2
