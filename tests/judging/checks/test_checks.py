"""Deterministic checks: the file, JSON, tools, patterns and length."""

import json
import re
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import BadFile
from common.files.source_file import TextFile
from common.files.yaml_documents import Document
from judging.checks import Checks, Failure

FULL = r"""
  personal_data: {kinds: [Email, phone], regions: [us, NO], allow: help@example.com}
  json: {schema: {type: object, properties: {n: {const: null}}, maxProperties: 3}}
  tools:
    lookup_order: {type: object, required: [id], properties: {id: {type: integer}}}
    say_hello:
  required: '(?i)order \d+'
  forbidden: ['(?i)\bguarantee', 3.10]
  length: {min: 1, max: 2000}
"""
TOOLS = "tools: {lookup: {required: [id], properties: {id: {type: integer}}}, say_hello: }"


class Judge(Document):
    typed_keys = ("parameters", "checks.json", "checks.tools")

    checks: Checks = Checks()


def parse(text):
    return Judge.parse(TextFile("j.yaml", f"checks:\n  {text}\n".encode())).checks


def with_schema(schema):
    return parse("json: " + json.dumps({"schema": schema}))


def messages(checks, answer):
    return [failure.message for failure in checks.run(answer)]


def openai(name, arguments):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return [{"role": "assistant", "content": None, "tool_calls": [call]}]


def older(name, arguments):
    return [{"role": "assistant", "function_call": {"name": name, "arguments": arguments}}]


def responses(name, arguments):
    return [{"type": "function_call", "call_id": "1", "name": name, "arguments": arguments}]


def anthropic(name, arguments):
    call = {"type": "tool_use", "id": "1", "name": name, "input": json.loads(arguments)}
    return [{"role": "assistant", "content": [{"type": "text", "text": "One moment."}, call]}]


STYLES = [openai, older, responses, anthropic]


def test_only_schemas_have_types():
    checks = parse(FULL)

    assert checks.names == ("personal_data", "json", "tools", "required", "forbidden", "length")
    assert checks.json.schema["maxProperties"] == 3
    assert checks.forbidden[1] == "3.10"
    assert checks.personal_data.regions == ("US", "NO")


@pytest.mark.parametrize("text", [FULL, "tools: []", "json: true", "json: Yes", "personal_data: true"])
def test_the_dump_holds_everything(text):
    checks = parse(text)
    dump = checks.model_dump(mode="json", exclude_defaults=True)

    assert tuple(dump) == checks.names != ()
    assert Checks.model_validate(dump) == checks
    assert Checks.model_validate(checks.model_dump(mode="json")) == checks


def test_nothing_declared_fails_nothing():
    assert parse("{json: false, personal_data: no, required: []}") == Checks()
    assert Checks().names == ()
    assert Checks().run("ann@example.com") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("required:\n    - a\n    - '(?=a)'", r"line 4: .*look-around"),
        (r"forbidden: '(a)\1'", "line 2: .*backreferences"),
        (r"forbidden: '(\w{999}){999}'", "line 2: .*size limit"),
        (r'forbidden: "\bcat"', "line 2: .*single quotes"),
        ("length:\n    min: 5\n    max: 2", "line 4: .*less than `min`"),
        ("personal_data: [email, ssn]", "line 2: .*'iban'"),
        ("personal_data: {regions: [UK]}", "GB"),
        ("personal_data:\n    allow:\n    - '@example.com'", "line 4: .*whole"),
        ("tools: true", "list of names"),
        ("tools:\n    a:\n      type: objekt", "line 4: .*the types are"),
        ("tools:\n    a:\n      requried: [id]", "line 4: .*keyword"),
        ("json:\n    schema:\n      minLength: -1", "line 4: .*not a valid schema"),
        ("json:\n    schema:\n      pattern: '(?=a)b'", "line 4: .*look-around"),
        ("json: {schema: {maximum: .inf}}", "finite"),
        ("json: {schema: {$ref: '#/$defs/gone'}}", "point into this schema"),
        ("json: {schema: {allOf: [{$ref: '#'}]}}", "refers to itself"),
    ],
)
def test_a_mistake_is_refused_with_its_line(text, cause):
    with pytest.raises(BadFile, match=cause):
        parse(text)


@pytest.mark.parametrize("key", ["$ref", "$schema", "$dynamicRef"])
def test_a_schema_fetches_nothing(key, tmp_path):
    (tmp_path / "s.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for address in (f"http://127.0.0.1:{server.getsockname()[1]}/s", (tmp_path / "s.json").as_uri()):
            with pytest.raises(BadFile):
                with_schema({key: address})

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "answer", ["", "NaN", "[Infinity]", "```json\n{}\n```", "{} ok", "{'a': 1}", "[1,]", "[" * 100_000]
)
def test_invalid_json_fails(answer):
    assert [failure.check for failure in parse("json: true").run(answer)] == ["json"]


def test_json_and_length_look_at_the_final_reply():
    chat = [
        *anthropic("lookup", "{}"),
        {"role": "assistant", "content": [{"type": "output_text", "text": " [1] ", "annotations": []}]},
        {"role": "tool", "content": "not JSON"},
    ]

    assert parse("{json: {schema: {type: array}}, length: {min: 3, max: 3}}").run(chat) == []


def test_a_broken_rule_is_named_without_the_answers_text():
    checks = with_schema({"required": ["id"], "additionalProperties": {"type": "integer"}})

    assert checks.run('{"id": 1}') == []
    assert messages(checks, "{}") == ["The answer does not fit the schema's rule `required.id`."]
    assert messages(checks, '{"id": 1, "ann@example.com": "bo@example.com"}') == [
        "The answer does not fit the schema's rule `additionalProperties.type`."
    ]


def test_a_recursive_schema_decides_a_deep_answer():
    again = {"items": {"$ref": "#"}}
    checks = with_schema({"type": "array", "anyOf": [again, again | {"minItems": 1}]})

    assert checks.run("[" * 150 + "]" * 150) == []
    assert messages(checks, "[" * 150 + "1" + "]" * 150) == ["The answer does not fit the schema."]


def test_a_chain_of_references_that_would_overflow_the_stack_is_refused():
    links = {f"d{n}": {"$ref": f"#/$defs/d{n + 1}"} for n in range(100)}

    with pytest.raises(BadFile, match="more than 20 schemas"):
        with_schema({"$defs": links | {"d100": {"items": {"$ref": "#"}}}, "$ref": "#/$defs/d0"})


@pytest.mark.parametrize("style", STYLES)
def test_tool_calls_are_checked_in_every_style(style):
    checks = parse(TOOLS)

    assert checks.run(style("lookup", '{"id": 7}')) == checks.run(style("say_hello", '{"a": 1}')) == []
    assert checks.run(style("refund", "{}")) == [
        Failure("tools", "The answer calls a tool that is not allowed.", "refund")
    ]
    assert "`properties.id.type`" in messages(checks, style("lookup", '{"id": "7"}'))[0]
    assert "not a JSON object" in messages(checks, style("say_hello", "[1]"))[0]
    assert len(parse("tools: []").run(style("lookup", "{}"))) == 1
    assert parse("tools: [lookup]").run(style("lookup", "{}")) == []


@pytest.mark.parametrize(
    "answer",
    [
        *(openai("say_hello", arguments) for arguments in ('{"a": ', '{"a": NaN}', "", None)),
        openai(None, "{}"),
        *([{"role": "assistant", "tool_calls": calls}] for calls in ("say_hello", [None], [{"function": 1}])),
    ],
)
def test_a_malformed_call_fails(answer):
    assert [failure.check for failure in parse(TOOLS).run(answer)] == ["tools"]


@pytest.mark.parametrize("style", STYLES)
def test_escapes_in_arguments_hide_nothing(style):
    checks = parse(r"{personal_data: true, forbidden: '\bgarantía'}")
    answer = style("send", json.dumps({"body": "Card:\n4111111111111111\ngarantía"}))

    assert [failure.quote for failure in checks.run(answer)] == ["4111111111111111", "garantía"]


@pytest.mark.parametrize(
    ("pattern", "answer", "quote"),
    [
        (r"(?i)\bguarantee", "Well. " * 2000 + "It is Guaranteed to work.", "Guaranteed"),
        (r"(?i)\bгарантия\b", "Негарантия и ГАРАНТИЯ.", "ГАРАНТИЯ"),
        (r"order \d+$", "order 1 and order 234", "order 234"),
        (r"(?s)^a.*z$", "a " * 2000 + "z", ""),
    ],
    ids=range(4),
)
def test_a_forbidden_pattern_is_quoted(pattern, answer, quote):
    assert [failure.quote for failure in Checks(forbidden=pattern).run(answer)] == [quote]


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    assert len(parse("required: '^(a+)+$'").run("a" * 200_000 + "!")) == 1
    assert len(with_schema({"pattern": "^(a+)+$"}).run(json.dumps("a" * 200_000 + "!"))) == 1


@pytest.mark.parametrize(
    ("answer", "fails"), [(" \n", True), ("é", False), ("日本語", False), ("four", True)]
)
def test_length_counts_characters(answer, fails):
    assert bool(parse("length: {min: 1, max: 3}").run(answer)) is fails


@given(st.text("ab é\n", max_size=30), st.sampled_from([r"\bab\b", "^a", "a b", "é+a"]))
def test_patterns_agree_with_pythons(text, pattern):
    found = Checks(forbidden=pattern).run(text)

    assert bool(found) == bool(re.search(pattern, text)) != bool(Checks(required=pattern).run(text))
    assert all(failure.quote in text and re.search(pattern, failure.quote) for failure in found)


WORDS = st.sampled_from(
    [
        *("role", "assistant", "content", "type", "text", "tool_calls", "function", "function_call"),
        *(
            "tool_use",
            "name",
            "arguments",
            "input",
            "lookup_order",
            '{"id": 1e999}',
            '"\\ud800"',
            '"\\u0000"',
        ),
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=5),
)


@given(VALUES)
def test_any_answer_gets_the_same_few_failures(answer):
    checks = parse(FULL)
    failures = checks.run(answer)

    assert failures == checks.run(answer)
    assert all(sum(failure.check == name for failure in failures) <= 5 for name in checks.names)
