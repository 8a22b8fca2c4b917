import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.files.traces.messages import messages_or_text, read_messages
from tests.support.talks import (
    assistant,
    call,
    image_part,
    outline_of,
    refund,
    result,
    system,
    text_part,
    user,
)

HELD = [
    "system: Be brief.",
    "user: Weather?",
    'assistant: weather({"city": "Oslo"}) -> Cold',
    "assistant: It is cold.",
]
ASKED = {"city": "Oslo"}
FORMS = {
    "responses": {
        "instructions": "Be brief.",
        "input": [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Weather?"}]},
            {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "secret"},
            {
                "type": "function_call",
                "id": "other",
                "call_id": "c",
                "name": "weather",
                "arguments": json.dumps(ASKED),
            },
            {"type": "function_call_output", "call_id": "c", "output": "Cold"},
            {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": "It is cold.", "annotations": []}],
            },
        ],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [
            user("Weather?"),
            assistant([{"type": "tool_use", "id": "c", "name": "weather", "input": ASKED}]),
            user([{"type": "tool_result", "tool_use_id": "c", "content": [text_part("Cold")]}]),
            assistant([text_part("It is cold.")]) | {"model": "secret-model", "stop_reason": "end_turn"},
        ],
    },
    "gemini": {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Weather?"}]},
            {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": ASKED}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "weather", "response": "Cold"}}]},
            {"role": "model", "parts": [{"text": "It is cold."}]},
        ],
    },
    "vercel": [
        system("Be brief."),
        user("Weather?"),
        assistant([{"type": "tool-call", "toolCallId": "c", "toolName": "weather", "input": ASKED}]),
        {
            "role": "tool",
            "content": [
                {"type": "tool-result", "toolCallId": "c", "output": {"type": "text", "value": "Cold"}}
            ],
        },
        assistant("It is cold."),
    ],
    "langchain": [
        {"lc": 1, "id": ["langchain_core", "messages", "SystemMessage"], "kwargs": {"content": "Be brief."}},
        {"type": "human", "data": {"content": "Weather?"}},
        {
            "type": "ai",
            "content": "",
            "tool_calls": [{"id": "c", "name": "weather", "args": ASKED}],
            "invalid_tool_calls": [],
        },
        {"type": "tool", "content": "Cold", "tool_call_id": "c", "status": "success", "artifact": None},
        {"type": "ai", "content": "It is cold.", "response_metadata": {"model_name": "secret-model"}},
    ],
    "opentelemetry": [
        {"role": "system", "parts": [{"type": "text", "content": "Be brief."}]},
        {"role": "user", "parts": [{"type": "text", "content": "Weather?"}]},
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c", "name": "weather", "arguments": ASKED}],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "Cold"}]},
        {"role": "assistant", "parts": [{"type": "text", "content": "It is cold."}], "finish_reason": "stop"},
    ],
    "older openai": [
        system("Be brief."),
        user("Weather?"),
        {
            "role": "assistant",
            "content": None,
            "function_call": {"name": "weather", "arguments": json.dumps(ASKED)},
        },
        {"role": "function", "name": "weather", "content": "Cold"},
        assistant("It is cold."),
    ],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("times_encoded", [0, 1, 2])
def test_every_providers_form_is_the_same_conversation(form, times_encoded):
    written = FORMS[form]
    for _time in range(times_encoded):
        written = json.dumps(written)
    messages = read_messages(written)

    assert outline_of(messages) == HELD
    assert "secret" not in json.dumps(messages)
    assert read_messages(messages) == messages


def test_openai_messages_stay_as_they_are():
    messages = [
        *refund(),
        user([text_part("Look."), image_part("https://shop.invalid/a.png")]) | {"name": "Ada"},
        {"role": "assistant", "content": "", "refusal": None, "tool_calls": [call("look", "c3")]},
        result("", "c3") | {"name": "look"},
        user([text_part("Alone.")]),
    ]
    assert read_messages(messages) == messages


def test_what_is_not_understood_is_kept():
    odd = {"type": "hologram", "depth": 3}
    messages = read_messages(
        [user([text_part("See."), odd]) | {"mood": "calm"}, {"type": "handoff", "to": "billing"}]
    )

    assert messages == [
        user([text_part("See."), odd]) | {"mood": "calm"},
        {"role": "unknown", "content": [{"type": "handoff", "to": "billing"}]},
    ]


def test_thoughts_errors_and_a_providers_own_tools():
    messages = read_messages(
        [
            assistant(
                [
                    {"type": "thinking", "thinking": "Search first.", "signature": "x"},
                    {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
                    {"type": "web_search_tool_result", "tool_use_id": "s", "content": "Found"},
                    text_part("Now pay."),
                    {"type": "tool_use", "id": "p", "name": "pay", "input": {}},
                ]
            ),
            user(
                [
                    {"type": "tool_result", "tool_use_id": "p", "content": "Declined", "is_error": True},
                    text_part("Well?"),
                ]
            ),
            {"type": "mcp_call", "id": "m", "name": "ask", "arguments": "{}", "error": "Gone"},
        ]
    )
    assert outline_of(messages) == [
        "assistant: (Search first.), web_search({}) -> Found",
        "assistant: Now pay., pay({}) !! Declined",
        "user: Well?",
        "assistant: ask({}) !! Gone",
    ]


def test_a_number_in_a_calls_arguments_stays_a_number_as_it_was_written():
    [message] = read_messages(
        '[{"role": "assistant", "content": [{"type": "tool_use", "name": "pay", "input": {"sum": 3.10}}]}]'
    )
    assert message["tool_calls"][0]["function"]["arguments"] == '{"sum": 3.10}'


def test_a_result_finds_its_call_when_ids_are_used_again_or_come_out_of_order():
    messages = [
        assistant(None, call("a", "x"), call("b", "y")),
        result("for b", "y"),
        result("for a", "x"),
        assistant(None, call("c", "x")),
        result("for c", "x"),
        result("for nobody", "x"),
    ]
    assert outline_of(messages) == [
        "assistant: a({}) -> for a, b({}) -> for b",
        "assistant: c({}) -> for c",
        "tool: for nobody",
    ]


KEYS = st.sampled_from(
    [
        "role",
        "content",
        "type",
        "parts",
        "text",
        "tool_calls",
        "function",
        "name",
        "arguments",
        "id",
        "messages",
        "choices",
        "message",
        "output",
        "input",
        "function_call",
        "source",
        "data",
        "image_url",
        "system",
        "kwargs",
        "lc",
        "error",
        "tool_call_id",
        "summary",
        "additional_kwargs",
    ]
)
WORDS = st.sampled_from(
    [
        "user",
        "assistant",
        "tool",
        "ai",
        "text",
        "tool_use",
        "tool_result",
        "reasoning",
        "image",
        "function_call",
        "x",
        "{}",
    ]
)
ANY_JSON = st.recursive(
    WORDS | st.none() | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=15,
)


@given(
    st.lists(
        st.builds(lambda role, rest: rest | {"role": role}, WORDS, st.dictionaries(KEYS, ANY_JSON)) | ANY_JSON
    )
)
def test_any_json_is_either_no_chat_or_messages_that_can_be_shown(value):
    messages = read_messages(value) or []
    assert len(outline_of(messages)) <= len(messages)


@pytest.mark.parametrize(
    "answer",
    [
        {"name": "Ada", "role": "engineer", "status": "active"},
        {"type": "phone_call", "status": "missed", "id": "x9"},
        [{"role": "user", "name": "Bob", "id": 5}],
    ],
)
def test_a_structured_answer_is_neither_a_message_nor_a_call(answer):
    assert messages_or_text(json.dumps(answer), "assistant") == [assistant(json.dumps(answer))]


USED = {"toolCallId": "t", "toolName": "refund", "args": {}, "result": "ok"}


@pytest.mark.parametrize(
    "message",
    [
        {"content": "k", "toolInvocations": [USED]},
        {"content": "k", "parts": [text_part("k"), {"type": "tool-invocation", "toolInvocation": USED}]},
        {"parts": [text_part("k"), {"type": "tool-refund", "toolCallId": "t", "input": {}, "output": "ok"}]},
        {
            "content": [
                {"text": "k"},
                {"toolUse": {"toolUseId": "t", "name": "refund", "input": {}}},
                {"toolResult": {"toolUseId": "t", "content": "ok"}},
            ]
        },
        {
            "parts": [
                text_part("k"),
                {"type": "server_tool_call", "id": "t", "name": "refund", "server_tool_call": {}},
                {"type": "server_tool_call_response", "id": "t", "server_tool_call_response": "ok"},
            ]
        },
    ],
)
def test_a_call_that_comes_with_its_result_is_read_as_both(message):
    assert outline_of(read_messages([{"role": "assistant"} | message])) == ["assistant: k, refund({}) -> ok"]


@pytest.mark.parametrize(
    "reply",
    [
        {"object": "response", "model": "secret", "error": {"message": "Said"}, "output": []},
        {"candidates": [{"finishReason": "Said"}], "modelVersion": "secret"},
        {"model": "secret", "choices": [{"text": "Said"}]},
        {"model": "secret", "response": "Said", "done": True},
        {"generations": [[{"text": "Said"}]], "llm_output": {"model_name": "secret"}},
        {"type": "ai", "content": "Said", "additional_kwargs": {"model": "secret"}},
    ],
)
def test_no_reply_names_its_model(reply):
    shown = json.dumps(messages_or_text(reply, "assistant"))
    assert "Said" in shown
    assert "secret" not in shown


@pytest.mark.parametrize(
    "output",
    [{"type": "text", "value": "v", "error": "Kept"}, {"type": "text", "content": "v", "by": "Kept"}],
)
def test_a_tools_own_record_keeps_all_its_keys(output):
    part = {"type": "tool_result", "tool_use_id": "c1", "content": output}
    assert json.loads(read_messages([user([part])])[0]["content"]) == output


def test_a_status_that_says_something_is_kept():
    blocked = assistant("No.") | {"status": "blocked by a guardrail"}
    assert read_messages([blocked, assistant("No.") | {"status": "completed"}]) == [blocked, assistant("No.")]
