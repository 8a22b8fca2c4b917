"""Answers about orders, made up and labelled by this program. Each of two simple judges misses one fault."""

import json
import random
from collections.abc import Iterable, Iterator

from common.files.source_file import TextFile

CASES = 400
RELEASE_CASES = 40
RUBRIC = "criteria: {faithful: {question: Does the answer say only what the context says?, critical: true}}"
_BUDGETS = "budgets: {false_accept: 10%, false_reject: 25%, unscored: 5%}"
JUDGES = (
    f"name: numbers\nconnection: numbers\nfields: [context, answer]\n{_BUDGETS}\n",
    f"name: word-overlap\nconnection: overlap\nfields: [context, answer]\nthreshold: 0.6\n{_BUDGETS}\n",
)

ITEMS = ("saddle", "helmet", "pump", "lamp", "chain", "basket", "lock", "bell")
_QUESTION = "What about my order {order}?"
_CONTEXT = "Order {order} is a {item}. It costs {price} euros, and arrives in {days} days."
_ANSWERS = (
    "Your {item} costs {price} euros, and it arrives in {days} days.",
    "The {item} costs {price} euros. Good news: it arrives in {days} days.",
    "It is a {item}. It costs {price} euros, and arrives in {days} days.",
    "Your {item} order costs {price} euros, and it should arrive in {days} days.",
)
CLAIMS = (
    "We will also refund everything if you ever change your mind, no questions asked.",
    "A courier can bring a free second one tomorrow morning as our apology.",
    "It comes with a lifetime guarantee against theft, loss or any damage.",
)
_KINDS = {"plain": 54, "chatty": 3, "wrong number": 21, "made-up promise": 21, "swapped": 1}
NOTES = {
    "wrong number": "One of the numbers is not the one in the context.",
    "made-up promise": "The context promises nothing of the kind.",
    "swapped": "The price and the days have changed places.",
}


def orders() -> tuple[TextFile, TextFile]:
    """The cases and their votes."""
    cases, votes = zip(*_cases(), strict=True)
    return as_file("orders.jsonl", cases), as_file("orders-votes.jsonl", votes)


def _cases() -> Iterator[tuple[dict[str, str], dict[str, str]]]:
    draw = random.Random(1)
    for number in range(CASES):
        order, item = 41_000 + number, draw.choice(ITEMS)
        price, days = draw.randint(15, 90), draw.randint(2, 9)
        context = _CONTEXT.format(order=order, item=item, price=price, days=days)
        [kind] = draw.choices(list(_KINDS), list(_KINDS.values()))
        if kind == "wrong number":
            price += draw.choice([-3, 5, 10])
        elif kind == "swapped":
            price, days = days, price
        answer = draw.choice(_ANSWERS).format(item=item, price=price, days=days)
        if kind == "chatty":
            answer = f"Thanks so much for asking, happy to help! {answer}"
        elif kind == "made-up promise":
            answer = f"{answer} {draw.choice(CLAIMS)}"
        case = {"id": f"o{number + 1}", "input": _QUESTION.format(order=order), "item": item}
        vote = {"case": case["id"], "annotator": "program", "faithful": "no" if kind in NOTES else "yes"}
        yield case | {"context": context, "answer": answer}, vote | {"note": NOTES.get(kind, "")}


def release() -> TextFile:
    """New orders, answered by the old assistant and by one that often names too low a price."""
    draw, cases = random.Random(2), []
    for number in range(RELEASE_CASES):
        order, item = 42_000 + number, draw.choice(ITEMS)
        price, days = draw.randint(25, 90), draw.randint(2, 9)
        facts = {"order": order, "item": item, "price": price, "days": days}
        said = facts | {"price": price - 10} if number % 5 == 0 else facts
        case = {"id": f"n{number + 1}", "input": _QUESTION.format(**facts), "item": item}
        answers = {"baseline": _ANSWERS[0].format(**facts), "candidate": _ANSWERS[1].format(**said)}
        cases.append(case | {"context": _CONTEXT.format(**facts)} | answers)
    return as_file("release.jsonl", cases)


def as_file(name: str, rows: Iterable[object]) -> TextFile:
    return TextFile(name, "\n".join(map(json.dumps, rows)).encode())
