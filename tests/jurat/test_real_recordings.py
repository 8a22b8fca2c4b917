"""What real instrumentations and Inspect record of a conversation comes back as that conversation."""

import json
import subprocess
from pathlib import Path

import pytest

from common.files.source_file import TextFile
from common.files.tools import recognise_tool
from tests.support.environments import environment_with
from tests.support.fake_llm import Response, completion, with_usage
from tests.support.talks import call, outline_of

pytestmark = pytest.mark.packaging

HELD = [
    "system: Be brief.",
    "user: Weather in Oslo and Lima?",
    "assistant: weather(Oslo) -> Oslo 4, weather(Lima) -> Lima 4",
    "assistant: Mild in both.",
    "user: And tomorrow?",
    "assistant: Much the same.",
]
CALLS = [call("weather", "c1", city="Oslo"), call("weather", "c2", city="Lima")]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    packages = [
        *("opentelemetry-sdk==1.46.2", "opentelemetry-exporter-otlp-proto-common", "openai==3.76.1"),
        *(
            "opentelemetry-instrumentation-genai-openai==1.3b0",
            "openinference-instrumentation-openai==0.1.81",
        ),
        "inspect-ai==0.3.299",
    ]
    return environment_with(tmp_path_factory.mktemp("recorders"), *packages)


def respond(request):
    last = request.body.get("messages", request.body.get("input"))[-1]
    text = "Much the same." if "tomorrow" in str(last) else "Mild in both."
    calls = CALLS if "Weather in" in str(last) else []
    if request.path.endswith("/responses"):
        said = {"type": "message", "id": "m1", "role": "assistant", "status": "completed"}
        output = [{"type": "function_call", "call_id": one["id"], **one["function"]} for one in calls]
        output = output or [said | {"content": [{"type": "output_text", "text": text, "annotations": []}]}]
        return Response(
            {"object": "response", "id": "r", "model": "m", "instructions": "Be brief.", "output": output}
        )
    reply = completion(None, finish_reason="tool_calls", tool_calls=calls) if calls else completion(text)
    body = with_usage(reply, 1, 1).body | {"id": "1", "created": 1}
    body["choices"][0]["index"], body["usage"]["total_tokens"] = 0, 2
    return Response(body)


@pytest.mark.parametrize(
    "kind",
    [
        "otel-events",
        "otel-spans",
        "otel-responses",
        "openinference",
        "openinference-responses",
        "inspect-eval",
        "inspect-json",
    ],
)
def test_a_recording_comes_back_as_the_conversation_that_was_held(python, fake_llm, tmp_path, kind):
    fake_llm.respond = respond
    recording = tmp_path / ("log.eval" if kind == "inspect-eval" else "recording.json")
    program = Path(__file__).with_name("recording_agent.py")
    subprocess.run([python, program, kind, fake_llm.url, recording], cwd=tmp_path, check=True)

    [(_line, entry)] = recognise_tool(TextFile.read(recording), pairwise=False)

    def values(text):
        return " ".join(map(str, json.loads(text).values()))

    assert outline_of(entry.case["conversation"], values) == HELD
    verdicts = [(said.by, said.answers) for said in entry.verdicts]
    assert verdicts == ([("includes", {"": "pass"})] if kind.startswith("inspect") else [])
