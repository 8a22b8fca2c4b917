import json

import pytest

from common.files.sheets.entries import Said
from common.files.tools import recognise_tool
from tests.common.files.tool_files import answers, as_json, as_lines, fixture, loaded, problems, read

PASS, FAIL = {"": "pass"}, {"": "fail"}


@pytest.fixture
def rows():
    return {(row["testIdx"], row["promptIdx"]): row for row in loaded("promptfoo.jsonl")}


def entry_of(row):
    return read(as_lines(row))[0][0]


def test_a_row_is_a_case_with_a_verdict_for_the_test_and_for_each_named_metric(rows):
    entry = entry_of(rows[0, 0])
    assert entry.case == {
        "id": "0-0-c8c11cb9",
        "group": "test-1a70d242a0ab",
        "input": "Answer the customer: How long do refunds take?",
        "context": "Refunds take five working days.",
        "answer": "Soon.",
        "provider": "old",
        "prompt_label": "Answer the customer: {{question}}",
        "vars.question": "How long do refunds take?",
        "description": "Refund time",
        "topic": "refunds",
    }
    assert entry.verdicts == [
        Said("promptfoo", FAIL, "Too vague."),
        Said("promptfoo helpful", FAIL, "Too vague."),
    ]
    assert answers(entry_of(rows[2, 0]).verdicts) == {
        "promptfoo": FAIL,
        "promptfoo helpful": PASS,
        "promptfoo form": FAIL,
    }


@pytest.mark.parametrize("pairwise", [False, True])
def test_json_and_json_lines_give_the_same_entries(pairwise):
    whole, lines = (read(name, pairwise=pairwise)[0] for name in ("promptfoo.json", "promptfoo.jsonl"))
    assert len(whole) == (4 if pairwise else 8)
    assert {one.case["id"]: one for one in whole} == {one.case["id"]: one for one in lines}


def test_an_id_follows_the_answer_and_not_the_run(rows):
    first = entry_of(rows[1, 0]).case
    assert (first["answer"], first["vars.ticket"]) == ("3.10", "007")
    assert entry_of(rows[1, 0] | {"id": "another", "latencyMs": 1}).case == first
    assert entry_of(rows[1, 0] | {"response": {"output": "3.1"}}).case["id"] != first["id"]


def test_a_tests_rows_and_its_repeats_are_one_group(rows):
    groups = {key: entry_of(row).case["group"] for key, row in rows.items()}
    assert len(set(groups.values())) == 4
    assert all(groups[test, 0] == groups[test, 1] for test in range(4))
    repeat = entry_of(rows[0, 0] | {"testIdx": 9}).case
    assert (repeat["group"], repeat["id"][:4]) == (groups[0, 0], "9-0-")


def test_errors_are_not_fails(rows):
    assert rows[1, 1]["failureReason"] == 1
    timed_out = "The mock grader timed out."
    assert entry_of(rows[1, 1]).verdicts == [
        Said("promptfoo", note=timed_out),
        Said("promptfoo helpful", note=timed_out),
    ]
    [entry], notes = read(as_lines(rows[3, 0]))
    assert (entry.case["answer"], entry.verdicts) == (
        "",
        [Said("promptfoo", note="The mock model is overloaded.")],
    )
    assert "gave no output, read as empty answers: 1." in notes


def test_whole_numbers_may_have_a_point(rows):
    assert entry_of(rows[3, 0] | {"testIdx": 3.0, "failureReason": 2.0}) == entry_of(rows[3, 0])


def test_a_row_with_no_assertions_has_no_verdict(rows):
    assert entry_of(rows[0, 1] | {"gradingResult": {"pass": True, "reason": "No assertions"}}).verdicts == []


def test_a_persons_rating_is_a_vote_and_does_not_pass_as_the_judges(rows):
    grading = rows[0, 0]["gradingResult"]
    grading |= {"pass": True, "score": 1, "comment": "Good enough."}
    grading["componentResults"].append({"pass": True, "score": 1, "assertion": {"type": "human"}})
    entry = entry_of(rows[0, 0])
    assert entry.votes == [Said("promptfoo-viewer", PASS, "Good enough.")]
    assert answers(entry.verdicts)["promptfoo"] == FAIL


def test_chat_prompts_are_messages_and_other_outputs_are_json(rows):
    turns = [{"role": "user", "content": "Where is order 42?"}]
    case = entry_of(rows[2, 0] | {"prompt": {"raw": json.dumps(turns)}}).case
    assert (case["input"], case["answer"]) == (turns, '{"order": 42, "state": "late"}')
    assert (
        entry_of(rows[2, 0] | {"prompt": {"raw": "[1, 2] Add these."}}).case["input"] == "[1, 2] Add these."
    )


def test_variables_and_metadata_never_pass_for_fields(rows):
    rows[1, 0]["testCase"]["metadata"] = {"split": "smoke", "Provider": "theirs"}
    case = entry_of(rows[1, 0] | {"vars": {"answer": "Gold", "id": 7}}).case
    assert (case["answer"], case["vars.answer"], case["vars.id"]) == ("3.10", "Gold", "7")
    assert (case["metadata.split"], case["metadata.Provider"], case["provider"]) == ("smoke", "theirs", "old")


def test_pairs_have_the_first_column_as_baseline_in_whatever_order_rows_finish(rows):
    rows[2, 1]["gradingResult"] = rows[2, 0]["gradingResult"]
    ordered = [rows[key] for key in sorted(rows, key=lambda key: (-key[1], key[0]))]
    entries, _notes = read(as_lines(*ordered), pairwise=True)
    assert [(one.case["baseline"], one.case["candidate"]) for one in entries[:2]] == [
        ("Soon.", "Five working days."),
        ("3.10", "3.11"),
    ]
    assert [one.verdicts[0].answers.get("preference") for one in entries] == ["candidate", None, "tie", None]


def test_each_further_column_is_a_candidate_and_a_lone_row_is_counted(rows):
    third = rows[0, 1] | {"promptIdx": 2, "prompt": {"raw": "Be kind."}}
    entries, notes = read(as_lines(rows[0, 0], rows[0, 1], third, rows[1, 1]), pairwise=True)
    assert [one.case["id"][:5] for one in entries] == ["0-0-1", "0-0-2"]
    assert entries[1].case["input"].startswith("question: How long do refunds take?")
    assert "no other side to make a pair, passed over: 1." in notes


def test_one_column_makes_no_pairs(rows):
    assert problems(as_lines(rows[0, 0], rows[1, 0]), pairwise=True) == [
        (1, "A pair takes two prompts or providers, and this file has one.")
    ]


def test_each_row_of_a_document_has_its_own_line():
    file = fixture("promptfoo.json")
    lines = file.open().read().splitlines()
    starts = [line for line, _entry in recognise_tool(file, pairwise=False)]
    assert len(set(starts)) == 8
    assert {(lines[start - 1].strip(), lines[start].strip()) for start in starts} == {("{", '"cost": 0,')}


def test_a_wrong_shape_is_refused_with_its_place():
    document = loaded("promptfoo.json")
    document["results"]["results"][1]["response"] = "Soon."
    document["results"]["results"][4] = 7
    assert [cause for _line, cause in problems(as_json(document))] == [
        "testIdx 0, promptIdx 1: response must be an object.",
        "results.results[4] must be an object.",
    ]


def graded(kind, reason, **more):
    part = {"pass": False, "score": 0, "reason": reason, "assertion": {"type": kind, "metric": "m"}} | more
    grading = {"pass": part["pass"], "score": 0, "reason": reason, "componentResults": [part]}
    row = {"testIdx": 0, "promptIdx": 0, "prompt": {"raw": "Why?"}, "response": {"output": "So."}}
    return row | {"failureReason": 1, "gradingResult": grading}


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("llm-rubric", "API error: 429 Too Many Requests"),
        ("llm-rubric", "API call error: TypeError: fetch failed"),
        ("llm-rubric", "Bedrock API invoke model error: AccessDenied"),
        ("llm-rubric", "No output"),
        ("llm-rubric", "Could not extract JSON from llm-rubric response"),
        ("llm-rubric", "llm-rubric produced malformed response: SyntaxError"),
        ("llm-rubric", "Could not perform remote grading: Error"),
        ("model-graded-closedqa", "Model grader produced a malformed response:\nPerhaps."),
        ("factuality", "Factuality checker output did not match expected format: hm"),
        ("g-eval", "LLM-proposed evaluation steps are not in JSON format: hm"),
        ("similar", "Embedding not found"),
        ("moderation", "Moderation API error: 500"),
        ("python", "Python code execution failed: ModuleNotFoundError"),
        ("javascript", "Custom function threw error: x is not defined"),
        ("webhook", "Webhook error: status 502"),
    ],
)
def test_an_assertion_that_could_not_be_made_is_unscored_with_no_mark_on_it(kind, reason):
    row = graded(kind, reason)
    document = as_json({"results": {"version": 3, "stats": {}, "results": [row]}})

    for file in (as_lines(row), document):
        assert read(file)[0][0].verdicts == [Said("promptfoo", note=reason), Said("promptfoo m", note=reason)]


def test_an_error_that_was_inverted_into_a_pass_is_unscored_too():
    row = graded("not-llm-rubric", "API error: 503", **{"pass": True})

    assert entry_of(row).verdicts[0].answers == {}


def test_a_crashed_scoring_function_leaves_its_assertions_scored():
    row = graded("llm-rubric", "Too vague.")
    row["gradingResult"]["reason"] = "Scoring function error: x is not defined"

    assert answers(entry_of(row).verdicts) == {"promptfoo": {}, "promptfoo m": FAIL}


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("llm-rubric", "No output format was followed."),
        ("llm-rubric", "API error handling is not explained."),
        ("llm-rubric", "Output is an API error: it does not answer."),
        ("llm-rubric", "Contains API error: 500 in place of an answer."),
        ("contains", 'Expected output to contain "API error: 500"'),
        ("javascript", "No output"),
    ],
)
def test_a_rejection_that_only_sounds_like_an_error_stays_one(kind, reason):
    assert entry_of(graded(kind, reason)).verdicts[0].answers == FAIL
