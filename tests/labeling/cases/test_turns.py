"""A chat's blocks never change, and people read them as one turn for each message."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeling.cases.content import Block, blocks, last_text, turns
from labeling.templatetags.cases import case_field

CALL = {"id": "t1", "type": "function", "function": {"name": "book", "arguments": "{}"}}
BOOKING = [
    {"role": "user", "name": "ann", "content": "Book it."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "t1", "name": "book", "content": "Booked."},
]


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def test_a_chat_is_laid_out_as_turns_calls_and_results():
    call = {"id": "1", "type": "function", "function": {"name": "track", "arguments": '{"order": 7}'}}
    use = {"type": "tool_use", "id": "2", "name": "refund", "input": {"order": 7}}
    chat = [
        {"role": "user", "content": [{"type": "text", "text": "Where is it?"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "lost"},
        {"role": "assistant", "content": [{"type": "text", "text": "Sorry."}, use]},
        {"role": "assistant", "content": "", "tool_calls": [], "refusal": "No."},
        {"role": "assistant"},
    ]

    assert blocks(chat) == [
        Block("Where is it?", "user"),
        Block('{"order": 7}', "assistant", "track", is_data=True),
        Block("lost", "tool", is_data=True),
        Block("Sorry.", "assistant"),
        Block('{\n  "order": 7\n}', "assistant", "refund", is_data=True),
        Block('{\n  "refusal": "No."\n}', "assistant", is_data=True),
        Block("", "assistant"),
    ]
    assert last_text(chat[:2]) == 'track {"order": 7}'


KEYS = st.sampled_from(["role", "content", "tool_calls", "function", "name", "type", "text"])
VALUES = st.recursive(
    st.sampled_from([None, 0, 1.5, True, "", "tool", "tool_use"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.lists(st.dictionaries(KEYS, VALUES).map(lambda message: message | {"role": "user"}), max_size=3))
def test_messages_of_any_shape_give_text(chat):
    found = blocks(chat)

    assert len(found) >= len(chat)
    assert all(isinstance(block.text, str) and isinstance(block.tool, str) for block in found)


@given(st.lists(st.dictionaries(KEYS, VALUES).map(lambda message: message | {"role": "user"}), max_size=3))
def test_each_message_is_one_turn_and_only_its_name_leaves_its_pieces(chat):
    found, stored = turns(chat), blocks(chat)

    assert len(found) == len(chat)
    shown = {piece.part for turn in found for piece in turn.pieces if piece.block == stored[piece.part]}
    assert all(block.value.keys() == {"name"} for part, block in enumerate(stored) if part not in shown)


def test_a_name_labels_its_turn_and_stored_evidence_keeps_its_numbers():
    shown = [(turn.speaker, turn.name, [piece.part for piece in turn.pieces]) for turn in turns(BOOKING)]

    assert shown == [("user", "ann", [0]), ("assistant", "", [2]), ("tool", "book", [3])]
    assert blocks(BOOKING)[3].text == "Booked."


@pytest.mark.parametrize(
    ("chat", "summary"),
    [
        (BOOKING, "Book it."),
        (BOOKING[:1], "Book it."),
        (BOOKING[2:], "Booked."),
        (
            [{"role": "user", "content": [*parts("What is", "this?"), {"type": "image_url"}]}],
            "What is\nthis?\n[Not shown: an image]",
        ),
        (
            [BOOKING[0], {"role": "user", "content": [{"type": "tool_result", "content": "Done."}]}],
            "Book it.",
        ),
        ([{"role": "assistant", "name": "bot", "content": "Yes."}], "Yes."),
        (
            {"role": "assistant", "content": [{"type": "output_text", "text": "No.", "annotations": []}]},
            "No.",
        ),
    ],
)
def test_a_summary_is_what_was_said_last(chat, summary):
    assert last_text(chat) == summary


@pytest.mark.parametrize(
    ("chat", "folded"),
    [
        ([{"role": "user", "content": parts("Why? " * 100, "a", "b", "c", "d")}], 0),
        ([{"role": "system", "content": "Be brief."}, *BOOKING], 1),
    ],
)
def test_the_users_question_is_never_folded_away(chat, folded):
    assert case_field({}, "input", chat).rpartition("</details>")[0].count('class="turn"') == folded


@given(st.text(st.sampled_from('a "\\\n\x01🙂\u2028'), min_size=1))
def test_a_text_part_with_more_keys_reads_as_text_at_its_stored_offsets(text):
    part = {"type": "output_text", "text": text, "annotations": [{"text": "cited"}], "logprobs": []}

    [piece] = turns([{"role": "assistant", "content": [part]}])[0].pieces

    assert (piece.text, piece.is_data, json.loads(piece.block.text)) == (text, False, part)
    assert json.loads(piece.other_keys) == {"annotations": [{"text": "cited"}]}
    assert [piece.quote(at, at + 1) for at in piece.places] == list(text)
    assert all(
        piece.block.text[at] == letter for at, letter in zip(piece.places, text, strict=True) if letter >= " "
    )
