"""Conversations and images for tests."""

import io
import json
import zipfile
from base64 import b64encode

from PIL import Image

from common.files.source_file import TextFile
from labeling.cases.attachments import with_placeholders
from labeling.cases.steps import steps_of


def system(content):
    return {"role": "system", "content": content}


def user(content):
    return {"role": "user", "content": content}


def assistant(content, *calls):
    return {"role": "assistant", "content": content} | ({"tool_calls": list(calls)} if calls else {})


def call(tool, call_id="c1", **arguments):
    return {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}


def result(content, call_id="c1"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def refund(number=1, *, last="It is refunded. Anything else?"):
    """Six steps. The third and fourth are calls, of which the second fails."""
    order = {"order": f"W{number}", "items": [{"name": f"Lamp {item}", "paid": 19.5} for item in range(8)]}
    return [
        system("Look an order up first.\nNever lie."),
        user(f"Refund order W{number}. Write to me at ada@example.com."),
        assistant(None, call("get_order", "c1", order=f"W{number}")),
        result(json.dumps(order), "c1"),
        assistant("One moment.", call("refund", "c2", order=f"W{number}", amount=19.5)),
        result("Error: the card has expired", "c2"),
        assistant(last),
        user("Thanks."),
    ]


def outline_of(messages, shown=str):
    """A line for each step."""
    lines = []
    for step in steps_of(with_placeholders(messages)):
        uses = [
            f"{use.call.block.tool}({shown(use.call.text)})"
            + (f" {'!!' if use.is_error else '->'} {shown(use.result.text)}" if use.result else "")
            for use in step.uses
        ]
        said = [f"({piece.text})" if piece.is_thought else piece.text for piece in step.said]
        lines.append(f"{step.turn.speaker}: {', '.join([*said, *uses])}")
    return lines


def picture(colour="red", kind="PNG", size=(40, 30), **options):
    data = io.BytesIO()
    Image.new("RGB", size, colour).save(data, kind, **options)
    return data.getvalue()


def data_address(data, media_type="image/png"):
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def image_part(address):
    return {"type": "image_url", "image_url": {"url": address}}


def text_part(text):
    return {"type": "text", "text": text}


def zip_of(members, name="cases.zip"):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in members.items():
            archive.writestr(path, content)
    return TextFile(name, data.getvalue())
