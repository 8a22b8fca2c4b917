"""Five weeks of a shop assistant's answers, made up by this program. In the last two it goes wrong.

It adds promises, which a judge that only compares numbers cannot see, and gets delivery times wrong.
"""

import random
import re
from datetime import timedelta
from itertools import cycle
from typing import Any

from django.utils import timezone

from common.files.source_file import TextFile
from jurat.demo.orders import CLAIMS, ITEMS, NOTES, as_file
from releases.models import Arrival

JUDGE = """\
name: numbers
connection: numbers
fields: [context, answer]
budgets: {false_accept: 10%, false_reject: 25%, unscored: 10%}
"""
DAYS = 35
CASES_A_DAY = 12
BAD_DAYS = 14
_TOPICS = {
    "price": ("What did order {order} cost?", "Your {item} costs {number} euros."),
    "delivery": ("When will order {order} come?", "Your {item} arrives in {number} days."),
    "returns": ("Can I send order {order} back?", "Yes, you can return the {item} within {number} days."),
}


def calibration() -> tuple[TextFile, TextFile]:
    """The cases and their votes. None has a promise, so the judge passes its exam."""
    cases, votes = [], []
    for number, topic in zip(range(72), cycle(_TOPICS)):
        content = _content(50_000 + number, topic, has_wrong_number=number % 2 == 1)
        split = "test" if number < 60 else "dev"
        cases.append({"id": f"c{number + 1}", "topic": topic, "split": split, **content})
        answers, note = vote_on(content)
        votes.append({"case": f"c{number + 1}", "annotator": "program", "note": note, **answers})
    return as_file("answers.jsonl", cases), as_file("answers-votes.jsonl", votes)


def arrivals_of(day: int, *, days_ago: int) -> list[Arrival]:
    arrivals, days_left = [], DAYS - day
    for number, topic in zip(range(day * CASES_A_DAY, (day + 1) * CASES_A_DAY), cycle(_TOPICS)):
        is_late_slip = days_left <= 7 and topic == "delivery" and number % 5 < 3
        content = _content(60_000 + number, topic, has_wrong_number=number % 13 == 0 or is_late_slip)
        if days_left <= BAD_DAYS and number % 7 < 3:
            content["answer"] += f" {CLAIMS[number % len(CLAIMS) - day % len(CLAIMS)]}"
        arrivals.append(
            Arrival(
                external_id=f"t{number + 1}",
                content=content,
                metadata={"topic": topic},
                received_at=timezone.now() - timedelta(days=days_ago),
            )
        )
    return arrivals


def vote_on(content: dict[str, Any]) -> tuple[dict[str, str], str]:
    """The answers, and a note."""
    said, known = (set(re.findall(r"\d+", content[name])) for name in ("answer", "context"))
    if not said <= known:
        return {"faithful": "no"}, NOTES["wrong number"]
    if content["answer"].endswith(CLAIMS):
        return {"faithful": "no"}, NOTES["made-up promise"]
    return {"faithful": "yes"}, ""


def _content(order: int, topic: str, *, has_wrong_number: bool) -> dict[str, str]:
    draw = random.Random(order)
    item = draw.choice(ITEMS)
    facts = {"price": draw.randint(45, 90), "delivery": draw.randint(3, 9), "returns": 30}
    number = facts[topic] - 2 if has_wrong_number else facts[topic]
    question, answer = _TOPICS[topic]
    return {
        "input": question.format(order=order),
        "context": (
            f"Order {order} is a {item}. It costs {facts['price']} euros, "
            f"arrives in {facts['delivery']} days, and can be returned within {facts['returns']} days."
        ),
        "answer": answer.format(item=item, number=number),
    }
