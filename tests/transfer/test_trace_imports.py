import csv
import io
import json

import pytest

from common.errors import Refused
from common.files.sheets.layout import Layout
from common.files.source_file import TextFile
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from tests.support import build
from tests.support.clients import api_client, signed_in
from tests.support.needs import public_data
from tests.support.talks import assistant, call, outline_of, refund, system, user, zip_of
from tests.transfer.exporting import columns, exported, exported_file
from transfer.imports.sheet import import_file

pytestmark = pytest.mark.django_db

HELLO = ["user: Hi.", "assistant: Hello."]


def bring(file, *maps, project=None, **options):
    project = project or build.make_project(votes_per_case=1)
    return project, import_file(project=project, file=file, layout=Layout.typed(maps, [], **options))


def outlines(project):
    return {case.external_id: outline_of(case.content["conversation"]) for case in project.cases}


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(
        {key: value if isinstance(value, str) else json.dumps(value) for key, value in row.items()}
        for row in rows
    )
    return build.file(text.getvalue(), "rows.csv")


def span(trace, name, start, parent="", **attributes):
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    return {
        "traceId": trace * 32,
        "spanId": name * 16,
        "parentSpanId": parent * 16,
        "startTimeUnixNano": str(start),
        "attributes": pairs,
    }


def request(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def langfuse(trace_id="t1", scores=()):
    generation = {
        "id": "g",
        "traceId": trace_id,
        "type": "GENERATION",
        "startTime": "2026-01-02T03:04:05.000Z",
        "model": "m1",
    }
    observations = [
        generation | {"input": json.dumps([user("Hi.")]), "output": json.dumps(assistant("Hello."))}
    ]
    return {
        "trace": {"id": trace_id, "sessionId": "s1", "scores": list(scores)},
        "observations": observations,
    }


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx"])
def test_conversations_and_answers_are_exported_as_they_came_and_read_back(file_format):
    rows = [{"id": "run", "conversation": refund()}, build.case_row(1)]
    project, _imported = bring(build.jsonl(rows))
    copy, _imported = bring(exported_file(project, "cases", file_format), project=build.make_project("copy"))

    assert exported(project, "cases")[0]["conversation"] == refund()
    assert exported(copy, "cases") == exported(project, "cases")
    assert bring(exported_file(project, "cases", file_format), project=project)[1].unchanged == 2


def test_messages_are_an_input_and_its_last_reply_unless_they_are_mapped():
    file = build.jsonl([{"id": "run", "system": "Be brief.", "messages": refund()[1:-1]}])
    project, imported = bring(file)
    whole, _imported = bring(file, "conversation=messages", project=build.make_project("whole"))

    assert project.cases.get().content["answer"] == "It is refunded. Anything else?"
    assert any("conversation=messages" in note for note in imported.notes)
    assert whole.cases.get().content == {"conversation": [system("Be brief."), *refund()[1:-1]]}


def test_a_column_named_conversation_beside_answers_stays_metadata():
    project, _imported = bring(as_csv([build.case_row(1, Conversation="41")]))
    assert project.cases.get().metadata == {"Conversation": "41"}


@pytest.mark.parametrize(
    ("cell", "cause"), [("Hello there", "must be chat messages"), ("", "is empty"), ("[]", "is empty")]
)
def test_a_conversation_that_is_none_is_refused_by_its_line(cell, cause):
    with pytest.raises(Refused, match=f"line 2: conversation {cause}"):
        bring(as_csv([{"id": "a", "conversation": cell}]))


def test_runs_with_one_opening_are_a_group():
    rows = [{"conversation": refund(1)}, {"conversation": refund(1, last="No.")}, {"conversation": refund(2)}]
    first, second, third = bring(build.jsonl(rows))[0].cases.order_by("pk")
    assert first.group_key == second.group_key != third.group_key


@pytest.mark.parametrize("write", [build.jsonl, as_csv])
def test_map_takes_dotted_paths_and_leaves_no_vote_in_the_metadata(write):
    row = {
        "data": {"q": "Why?", "out": [{"text": "First."}, {"text": "Last."}]},
        "people": [{"says": "fail"}],
        "a.b": "kept",
    }
    project, _imported = bring(write([row]), "input=data.q", "answer=Data.out.-1.text", "vote=people.0.says")
    case = project.cases.get()

    assert (case.content, case.label) == ({"input": "Why?", "answer": "Last."}, build.FAIL)
    assert case.metadata == {"data": {"out": [{"text": "First."}]}, "a.b": "kept"}
    with pytest.raises(Refused, match=r"No column is named 'data\.nothing'"):
        bring(write([row]), "answer=data.nothing", project=project)


def test_chat_json_in_cells_is_read_and_other_json_stays_text():
    rows = [
        {"input": [user("Où ?")], "output": assistant("Là.")},
        {"input": '"Hello?"', "output": '"Hi.\\nYes?"'},
        {"input": '"Who?"', "output": '{"role": "admin", "name": "Ada"}'},
    ]
    project, _imported = bring(as_csv(rows))
    quoting, _imported = bring(
        as_csv([{"answer": '"To be."'}, {"answer": "Or not."}]), project=build.make_project("plain")
    )

    assert [case.content for case in project.cases.order_by("pk")] == [
        {"input": [user("Où ?")], "answer": assistant("Là.")},
        {"input": "Hello?", "answer": "Hi.\nYes?"},
        {"input": "Who?", "answer": '{"role": "admin", "name": "Ada"}'},
    ]
    assert quoting.cases.earliest("pk").content == {"answer": '"To be."'}


def test_a_file_whose_cells_were_stored_as_text_is_still_the_same_file():
    file = as_csv([{"id": "a", "input": [user("Why?")], "answer": "So."}])
    project, _imported = bring(file)
    project.cases.update(content={"input": json.dumps([user("Why?")]), "answer": "So."})
    assert bring(file, project=project)[1].unchanged == 1


def test_objects_and_whole_responses_are_read_for_what_they_are():
    response = {"model": "secret", "choices": [{"message": assistant("Yes.")}]}
    project, _imported = bring(build.jsonl([{"input": {"question": "Can I?"}, "answer": response}]))
    assert project.cases.get().content == {"input": {"question": "Can I?"}, "answer": [assistant("Yes.")]}


@pytest.mark.parametrize(
    "row",
    [
        {
            "request": {"model": "m", "messages": [user("Hi.")]},
            "response": {"choices": [{"message": assistant("Hello.")}]},
        },
        {
            "input": "Hi.",
            "output": [
                {
                    "type": "message",
                    "role": "assistant",
                    "content": [{"type": "output_text", "text": "Hello."}],
                }
            ],
        },
    ],
)
def test_a_log_of_calls(row):
    assert outlines(bring(build.jsonl([row]))[0]) == {"1": HELLO}


def test_spans_come_in_any_order_twice_and_beside_other_traces():
    said = {
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "Hi.",
        "gen_ai.completion.0.content": "Hello.",
    }
    many = {
        f"llm.input_messages.{at}.message.{key}": value
        for at in range(12)
        for key, value in (("role", "user"), ("content", str(at)))
    }
    first = span("A", "2", 5, "1", **said, **{"gen_ai.conversation.id": "s1"})
    other = span("b", "1", 1, **dict(sorted(many.items())), **{"openinference.span.kind": "LLM"})
    project, imported = bring(
        build.jsonl([request(first, other), request(span("a", "1", 1), first, span("c", "1", 1))])
    )

    assert outlines(project) == {"a" * 32: HELLO, "b" * 32: [f"user: {at}" for at in range(12)]}
    assert project.cases.get(external_id="a" * 32).group == "s1"
    assert "Traces that hold no message, passed over: 1." in imported.notes


def test_traces_without_content_name_the_cause():
    with pytest.raises(Refused, match="capture of message content"):
        bring(build.jsonl([request(span("a", "1", 1, **{"gen_ai.operation.name": "chat"}))]))


@pytest.mark.parametrize("form", ["whole", "api page", "observations as csv", "traces as csv"])
def test_langfuse_exports(form):
    whole = langfuse()
    [observation] = whole["observations"]
    row = {
        "id": "t1",
        "timestamp": "2026",
        "userId": "",
        "sessionId": "",
        "release": "",
        "input": '"Hi."',
        "output": '"Hello."',
    }
    file = {
        "whole": build.file(json.dumps(whole, indent=1), "trace.json"),
        "api page": build.jsonl([{"data": [observation], "meta": {}}]),
        "observations as csv": as_csv(
            [{"trace_id" if key == "traceId" else key: value for key, value in observation.items()}]
        ),
        "traces as csv": as_csv([row]),
    }[form]
    assert outlines(bring(file)[0]) == {"t1": HELLO}


def test_scores_come_along_unless_they_could_be_misread():
    scores = [
        {"name": "helpful", "value": 0.9, "source": "EVAL", "comment": "It helps."},
        {"name": "hallucination", "value": 1, "source": "EVAL"},
        {"name": "stars", "value": 4, "source": "API"},
        {"name": "Correct", "value": 0, "stringValue": "fail", "source": "ANNOTATION", "authorUserId": "u7"},
        {"name": "tone", "value": 1, "source": "ANNOTATION", "authorUserId": "u7"},
    ]
    file = build.jsonl([langfuse(scores=scores)])
    project, imported = bring(file)

    assert imported.judges == ["helpful"]
    assert columns(exported(project, "votes"), "annotator", "correct") == [("u7", "fail")]
    assert any("'hallucination', 'stars'" in note for note in imported.notes)
    assert bring(file, "score=hallucination", project=project, lower_is_better=True)[1].judges == [
        "hallucination"
    ]
    assert columns(exported(project, "verdicts", judge="hallucination"), "verdict") == [("reject",)]


def test_an_inspect_log_has_a_case_for_each_epoch_with_its_attachments():
    def sample(epoch, grade):
        tool = {
            "role": "tool",
            "content": "",
            "tool_call_id": "c",
            "function": "pay",
            "error": {"message": "No money"},
        }
        messages = [
            user("attachment://1f"),
            assistant("", {"id": "c", "function": "pay", "arguments": {}}) | {"model": "m"},
            tool,
        ]
        said = {
            "id": 7,
            "epoch": epoch,
            "input": "",
            "target": "Paid",
            "output": {"model": "m"},
            "messages": messages,
        }
        return json.dumps(said | {"attachments": {"1f": "Pay."}, "scores": {"match": {"value": grade}}})

    log = {
        "_journal/start.json": "{}",
        "samples/7_epoch_2.json": sample(2, "I"),
        "samples/7_epoch_1.json": sample(1, "C"),
    }
    project, _imported = bring(zip_of(log, "run.eval"))
    build.add_labels(project, [{"case": name, **build.PASS} for name in ("7", "7-epoch-2")])

    held = ["user: Pay.", "assistant: pay({}) !! No money"]
    assert outlines(project) == {"7": held, "7-epoch-2": held}
    assert columns(exported(project, "cases"), "group", "reference", "model") == [("7", "Paid", "m")] * 2
    assert columns(exported(project, "verdicts"), "verdict") == [("accept",), ("reject",)]


def test_traces_come_through_the_api():
    owner = build.member(build.make_project(), "owner")
    reply = api_client(owner).post(
        "/api/v1/projects/support/cases/", langfuse(), content_type="application/json"
    )
    assert (reply.status_code, outlines(owner.project)) == (201, {"t1": HELLO})


@pytest.mark.parametrize(
    ("calls", "is_whole_at_first"), [([], False), ([assistant(None, call("look"))], True)]
)
def test_the_page_asks_what_is_judged_of_messages(settings, tmp_path, calls, is_whole_at_first):
    settings.MEDIA_ROOT = tmp_path
    owner = build.member(build.make_project(), "owner")
    client, file = (
        signed_in(owner),
        io.BytesIO(json.dumps({"messages": [user("Hi."), *calls, assistant("Hello.")]}).encode()),
    )
    file.name = "chats.jsonl"
    address = client.post("/projects/support/import/", {"kind": "cases", "file": file}).url

    assert client.get(address).context["is_whole"] == is_whole_at_first
    [column] = client.post(address, {"judged": "whole"}, follow=True).context["columns"]
    client.post(address, {"step": "import", "use-0": column.use})
    assert "conversation" in owner.project.cases.get().content


def test_the_public_traces_read_rightly():
    project, folder = build.make_project(), public_data("traces")
    for path in sorted([*folder.glob("*/*.json"), *folder.glob("*/*.eval")]):
        bring(TextFile.read(path), project=project)

    def shape(line):
        return "call" if ") -> " in line else line.partition(":")[0]

    assert [" ".join(map(shape, lines)) for lines in outlines(project).values()].count(
        "system user assistant"
    ) == 10
    assert sorted(
        " ".join(map(shape, lines)) for name, lines in outlines(project).items() if len(name) > 2
    ) == [
        "system user assistant call call assistant",
        *["system user call assistant"] * 4,
        "user user call assistant",
    ]


def test_a_log_of_calls_may_begin_with_one_that_failed():
    request = {"model": "m", "messages": [user("Hi.")]}
    replies = [{"error": {"message": "Slow down"}}, {"choices": [{"message": assistant("Hello.")}]}]
    rows = [{"id": str(at), "request": request, "response": one} for at, one in enumerate(replies)]
    found = outlines(bring(build.jsonl(rows))[0])

    assert found["1"] == HELLO
    assert "Slow down" in found["0"][1]


def test_a_judge_of_the_first_message_format_gets_an_empty_answer_and_not_the_chat_beside_it():
    row = {"id": "1", "answer": "", "conversation": [user("Hi."), assistant("Hello.")]}
    importer = CaseImporter(project := build.make_project(), build.jsonl([row]))
    importer.keeps_cells_as_written = True
    import_entries(importer)

    assert project.cases.get().content == {"answer": ""}
