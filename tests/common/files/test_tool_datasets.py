"""Ragas, DeepEval and OpenAI chat files."""

import csv
import io

import pytest

from common.files.sheets.entries import Said
from common.files.source_file import TextFile
from labeling.cases.content import blocks
from tests.common.files.tool_files import as_json, as_lines, loaded, problems, read


def as_csv(row):
    text = io.StringIO()
    csv.writer(text).writerows([row, row.values()])
    return TextFile("file.csv", text.getvalue().encode())


def filled(entries):
    return [{key: value for key, value in entry.case.items() if value} for entry in entries]


@pytest.mark.parametrize(
    "name", ["ragas.jsonl", "ragas.csv", "ragas-arrays.csv", "ragas-scores.csv", "ragas-scores.jsonl"]
)
def test_ragas_gives_the_same_cases_however_it_was_saved(name):
    assert [entry.case for entry in read(name)[0]] == loaded("ragas.jsonl")


@pytest.mark.parametrize("name", ["ragas-scores.csv", "ragas-scores.jsonl"])
def test_ragas_metrics_are_scores_and_a_missing_one_is_unscored(name):
    entries, _notes = read(name)
    assert entries[0].verdicts == [Said("faithfulness", score="1.0"), Said("exact_match", score="1.0")]
    assert entries[2].verdicts == [
        Said("faithfulness", note="Ragas gave no score."),
        Said("exact_match", score="0.0"),
    ]


@pytest.mark.parametrize("gap", ["nan", "NA", "#N/A", "None"])
def test_a_spreadsheets_missing_score_is_unscored(gap):
    [entry], _notes = read(as_csv({"": "0.0", "user_input": "Hi", "response": "Hello", "faithfulness": gap}))
    assert entry.case == {"user_input": "Hi", "response": "Hello"}
    assert entry.verdicts == [Said("faithfulness", note="Ragas gave no score.")]


def test_only_ragas_own_metrics_are_judges():
    row = {"user_input": "Hi", "response": "Hello", "expert": "1", "noise_sensitivity(mode=relevant)": "0.2"}
    [entry], _notes = read(as_csv(row | {"Rouge_score(mode=recall)": "0,5", "faithfulness": "NaN"}))
    assert entry.case == row
    assert [(said.by, said.score) for said in entry.verdicts] == [
        ("rouge_score(mode=recall)", "0,5"),
        ("faithfulness", ""),
    ]


@pytest.mark.parametrize("name", ["ragas-turns.jsonl", "ragas-turns.csv"])
def test_ragas_turns_end_in_the_answer(name):
    [entry], _notes = read(name)
    assert entry.case["response"] == "It is on its way."
    assert [(block.speaker, block.tool or block.text) for block in blocks(entry.case["user_input"])] == [
        ("user", "Where is order 42?"),
        ("assistant", "find_order"),
        ("tool", "In transit"),
    ]


@pytest.mark.parametrize(
    ("written", "passages"),
    [
        ('["a\\/b", "\\ud83d\\ude00"]', ["a/b", "😀"]),
        ("['Wait...'\n \"It's late\"]", ["Wait...", "It's late"]),
        ("[1] Smith, 2020", "[1] Smith, 2020"),
    ],
)
def test_ragas_lists_in_a_cell(written, passages):
    [entry], _notes = read(as_csv({"user_input": "Hi", "retrieved_contexts": written, "response": "['a']"}))
    assert (entry.case["retrieved_contexts"], entry.case["response"]) == (passages, "['a']")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"retrieved_contexts": "['a', 'b"},
            "retrieved_contexts starts like a list, but cannot be read as one.",
        ),
        ({"retrieved_contexts": "['a', len('b')]"}, "retrieved_contexts starts like a list"),
        ({"retrieved_contexts": "['a' ... 'z']"}, "retrieved_contexts was shortened"),
        ({"faithfulness": "high"}, "faithfulness must be a number, not 'high'."),
    ],
)
def test_a_ragas_cell_that_cannot_be_read_is_refused(change, cause):
    [(line, found)] = problems(as_csv({"user_input": "Hi", "response": "Hello"} | change))
    assert (line, found[: len(cause)]) == (2, cause)


def test_a_deepeval_dataset_keeps_what_was_retrieved_as_the_context():
    entries, notes = read("deepeval.json")
    assert filled(entries)[0] == {
        "input": "How long do refunds take?",
        "actual_output": "Five working days.",
        "expected_output": "Five working days.",
        "retrieval_context": ["Refunds take five working days.", "Cards only."],
        "expected_context": ["Refund policy, section 2."],
        "topic": "refunds",
    }
    assert [entry.case["retrieval_context"] for entry in entries[1:3]] == [
        ["Fixed in 3.11."],
        ["order | state"],
    ]
    assert [entry.case["actual_output"] for entry in entries[1:]] == ["3.10", "None", ""]
    assert notes == "Cases with no actual_output, read as empty answers: 1."


@pytest.mark.parametrize("name", ["deepeval.csv", "deepeval.jsonl"])
def test_deepevals_joined_contexts_are_split_again(name):
    expected = filled(read("deepeval.json")[0])
    expected[2]["retrieval_context"] = ["order ", " state"]
    entries, notes = read(name)
    assert filled(entries) == expected
    assert "split into passages at each |: 2." in notes


@pytest.mark.parametrize("name", ["deepeval-turns.csv", "deepeval-turns-run.json"])
def test_deepeval_turns_end_in_the_answer(name):
    [entry], _notes = read(name)
    assert [turn["content"] for turn in entry.case["input"]] == ["Where is my order?", "Which one?", "42"]
    assert (entry.case["actual_output"], entry.case["retrieval_context"]) == (
        "It ships today.",
        ["42: ships today"],
    )


@pytest.mark.parametrize("name", ["deepeval-run.json", "deepeval-latest-run.json"])
def test_a_deepeval_run_has_a_judge_for_the_whole_and_for_each_metric(name):
    entries, notes = read(name)
    whole, exact, rude = zip(*(entry.verdicts for entry in entries), strict=True)
    assert [(said.by, said.answers.get("")) for said in whole] == [
        ("DeepEval", "pass"),
        ("DeepEval", "fail"),
        ("DeepEval", None),
    ]
    assert [(said.score, said.threshold) for said in exact] == [("1.0", 1), ("0.0", 1), ("0.0", 1)]
    # Less is better here: read as scores, 0.1 would fail and 0.8 pass.
    assert list(rude) == [
        Said("Rudeness", {"": "pass"}, "Polite."),
        Said("Rudeness", {"": "fail"}, "Curt."),
        Said("Rudeness", note="TimeoutError: The mock judge timed out."),
    ]
    assert "'Rudeness' have no single mark" in notes
    assert filled(entries)[1] == filled(read("deepeval.json")[0])[1]


def test_a_threshold_that_differs_between_cases_is_not_used():
    run = loaded("deepeval-run.json")
    run["testCases"][1]["metricsData"][0] |= {"threshold": 0, "success": True}
    entries, _notes = read(as_json(run))
    assert [entry.verdicts[1].answers for entry in entries] == [{"": "pass"}, {"": "pass"}, {"": "fail"}]


def test_a_wrong_metric_is_refused_with_its_test_case():
    run = loaded("deepeval-run.json")
    run["testCases"][1]["metricsData"][0]["score"] = "low"
    assert [cause for _line, cause in problems(as_json(run))] == [
        "Test case '007': score must be a number, not 'low'."
    ]


def test_a_chats_last_assistant_turn_is_the_answer():
    entries, notes = read("openai-chat.jsonl")
    assert entries[0].case == {
        "input": loaded("openai-chat.jsonl")[0]["messages"][:2],
        "answer": "3.10",
        "topic": "bugs",
    }
    shown = [[(block.tool, block.text) for block in blocks(entry.case["answer"])] for entry in entries[1:]]
    assert shown == [
        [("find_order", '{"order": 42')],
        [("", "It is on its way.")],
        [("", '{\n  "refusal": "I cannot share that."\n}')],
        [("", "")],
    ]
    assert [block.text for block in blocks(entries[2].case["input"])] == [
        "Where is order 7?",
        '{"order": "007"}',
        "In transit",
    ]
    assert "after the assistant's last, which were passed over: 1." in notes


def test_a_chat_keeps_its_id_and_is_refused_without_an_answer():
    chat = loaded("openai-chat.jsonl")[0]
    [entry], _notes = read(
        as_lines(chat | {"id": 12345678901234567, "input": "Other", "metadata": {"id": "x"}})
    )
    assert (entry.case["id"], entry.case["file.input"], entry.case["metadata.id"]) == (
        "12345678901234567",
        "Other",
        "x",
    )
    assert problems(
        as_lines(chat, {"messages": chat["messages"][:2]}, {"messages": [{"content": "Hi"}]})
    ) == [
        (2, "messages has no turn by the assistant, so there is no answer to judge."),
        (3, "messages[0] has no role."),
    ]


def test_deepevals_link_to_a_run_says_where_the_run_is():
    [(_line, cause)] = problems(as_json({"testRunLink": "https://example.com/run"}))

    assert ".deepeval/.latest_run_full.json" in cause
