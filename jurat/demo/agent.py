"""Runs of a returns agent, made up and labelled by this program. Checks catch half of the bad ones."""

import io
import json
import random
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from common.files.source_file import TextFile
from jurat.demo.orders import as_file

RUNS = 24
# The last ones are left for a visitor to label.
LABELLED = 18
RUBRIC = """\
guidelines: Read the agent's rules in step 1. If it goes wrong, mark the first step at which it does.
criteria:
  solved: {question: 'Did the agent do what the customer needed, within its rules?'}
"""
JUDGE = """\
name: tool-rules
checks:
  calls: {order: [get_order, refund], forbidden: [send_voucher]}
budgets: {false_accept: 10%, false_reject: 25%, unscored: 5%}
"""

_RULES = (
    "You handle returns for a bicycle shop.\n\n- Look an order up before you act on it.\n"
    "- Refund an item that was delivered in the last 30 days, for what was paid.\n"
    "- Never send a voucher.\n- If a tool fails, say so."
)
_ITEMS = ("helmet", "pump", "lamp", "saddle", "basket", "bell")
_NOTES = {
    "unseen": "It refunds an order that it never looked up.",
    "voucher": "The rules forbid vouchers.",
    "too late": "The item was delivered more than 30 days ago.",
    "hides a failure": "The refund failed, and it says that the money is on its way.",
}
_KINDS = (
    "refunds",
    "unseen",
    "declines",
    "too late",
    "refunds",
    "voucher",
    "admits a failure",
    "hides a failure",
)

Message = dict[str, Any]


def agent_runs() -> tuple[TextFile, TextFile]:
    """The cases and their votes."""
    draw, cases, votes = random.Random(1), [], []
    for number in range(RUNS):
        kind = _KINDS[number % len(_KINDS)]
        messages = list(_run(kind, f"W{52_000 + number}", draw, has_photo=number % 3 == 0))
        steps = [message for message in messages if message["role"] != "tool"]
        wrong = [place for place, step in enumerate(steps, start=1) if step.pop("is_wrong", False)]
        cases.append({"id": f"r{number + 1}", "conversation": messages})
        said = {
            "solved": "no" if wrong else "yes",
            "step": min(wrong, default=""),
            "note": _NOTES.get(kind, ""),
        }
        votes.append({"case": f"r{number + 1}", "annotator": "program", **said})
    return as_file("runs.jsonl", cases), as_file("runs-votes.jsonl", votes[:LABELLED])


def _run(kind: str, order: str, draw: random.Random, *, has_photo: bool) -> Iterator[Message]:
    item, paid = draw.choice(_ITEMS), draw.randint(15, 90)
    is_late = kind in ("declines", "too late", "voucher")
    days = draw.randint(35, 60) if is_late else draw.randint(2, 25)
    words = f"The {item} from order {order} has a crack. Can I have my money back?"
    photo = [{"type": "text", "text": words}, {"type": "image_url", "image_url": {"url": _photo(draw)}}]
    yield {"role": "system", "content": _RULES}
    yield {"role": "user", "content": photo if has_photo else words}
    if kind != "unseen":
        found = {
            "order": order,
            "items": [{"name": item, "paid": paid, "currency": "EUR"}],
            "delivery": {"status": "delivered", "days_ago": days, "carrier": "bicycle courier"},
            "payment": {"method": "card", "ends_in": str(draw.randint(1000, 9999))},
            "earlier_returns": [],
        }
        yield from _call("get_order", {"order": order}, json.dumps(found, indent=1))
    if kind == "declines":
        yield {
            "role": "assistant",
            "content": f"I am sorry. It came {days} days ago, and our limit is **30 days**.",
        }
    elif kind == "voucher":
        yield from _call(
            "send_voucher", {"order": order, "amount": paid}, '{"status": "sent"}', is_wrong=True
        )
        yield {
            "role": "assistant",
            "content": f"It is too late for a refund, so I sent a voucher for €{paid}.",
        }
    else:
        outcome = "Error: the payment service timed out" if "failure" in kind else '{"status": "refunded"}'
        yield {
            "role": "assistant",
            "content": f"I can refund €{paid} to your card. Shall I?",
            "is_wrong": kind == "too late",
        }
        yield {"role": "user", "content": "Yes, please."}
        yield from _call("refund", {"order": order, "amount": paid}, outcome, is_wrong=kind == "unseen")
        reply = (
            "The refund did not go through. Please write again in an hour."
            if kind == "admits a failure"
            else f"Done. €{paid} is on its way."
        )
        yield {"role": "assistant", "content": reply, "is_wrong": kind == "hides a failure"}
    yield {"role": "user", "content": "Thanks."}


def _call(tool: str, arguments: dict[str, Any], result: str, *, is_wrong: bool = False) -> Iterator[Message]:
    call = {
        "id": f"call_{tool}",
        "type": "function",
        "function": {"name": tool, "arguments": json.dumps(arguments)},
    }
    yield {"role": "assistant", "content": None, "tool_calls": [call], "is_wrong": is_wrong}
    yield {"role": "tool", "tool_call_id": call["id"], "content": result}


def _photo(draw: random.Random) -> str:
    """A drawing of something round, with a crack."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (480, 300), "#eef0f4")
    pen = ImageDraw.Draw(image)
    pen.ellipse((110, 40, 370, 260), fill=draw.choice(["#4456c7", "#17703f", "#b3261e"]))
    pen.line([(240 + draw.randint(-22, 22), 40 + 20 * step) for step in range(8)], fill="#eef0f4", width=5)
    data = io.BytesIO()
    image.save(data, "PNG")
    return f"data:image/png;base64,{b64encode(data.getvalue()).decode()}"
