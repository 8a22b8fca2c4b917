"""Ragas: a dataset, or the table of its scores. In CSV, a list is spelled as Python prints it."""

import ast
import json
import re
from typing import TypeGuard

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.errors import Refused
from common.files.shapes import Record, folded, gives, number, objects, text
from common.files.sheets.entries import Entry, Said
from common.files.tools.chats import split_chat
from common.files.tools.reader import Reader
from common.text import fold, read_whole_number

_LISTS = (
    *("retrieved_contexts", "reference_contexts", "retrieved_context_ids", "reference_context_ids"),
    *("multi_responses", "reference_topics", "contexts", "ground_truths"),
)
# A column of numbers might as well be a person's votes, so only Ragas's own names count as its metrics.
# A higher score is better in all of these, which is why noise_sensitivity is not among them.
_METRIC = re.compile(
    r"""(
        agent_goal_accuracy | (nv|answer|tool_call)_accuracy | tool_call_f1 | topic_adherence
        | answer_(correctness|relevancy|similarity) | factual_correctness | faithfulness(_with_hhem)?
        | (llm_|non_llm_|id_based_)?context_(precision|recall)(_with(out)?_reference)?
        | context_(entity_recall|utilization|relevancy) | (nv_)?(context_relevance|response_groundedness)
        | (bleu|chrf|rouge|summary|data_compare)_score | (semantic|non_llm_string)_similarity
        | exact_match | string_present | (faithful|relevance)_rate | quoted_spans_alignment
        | llm_sql_equivalence_with_reference | sql_semantic_equivalence
    )(\(.*\))?""",
    re.VERBOSE,
)
_VERSION_0_1 = ("contexts", "ground_truth", "ground_truths")
_ROLES = {"human": "user", "ai": "assistant"}
_TURNS = re.compile(r"""\s*\[\s*\{\s*['"](content|type)['"]\s*:""")
_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
# What pandas calls the row numbers that it writes first, and what a header with no name is read as.
_INDEX = ("column 1", "Unnamed: 0")


class Ragas(Reader):
    name = "Ragas"
    read_as = gettext_lazy("Read as Ragas.")

    @staticmethod
    def knows(first: Record) -> bool:
        row = {fold(column): value for column, value in first.items()}
        if "user_input" not in row:
            return _is_version_0_1(row)
        if {"input", "answer"} & row.keys():
            return False
        if "response" not in row and _has_turns(row["user_input"]):
            return True
        return "retrieved_contexts" in row or any(map(_METRIC.fullmatch, row))

    def entry(self, row: Record) -> Entry:
        entry = Entry({})
        for column, value in folded(row, ("user_input", "response", *_LISTS)).items():
            if column in _INDEX and isinstance(value, str) and read_whole_number(value) is not None:
                self.note(_("The first column numbers the rows, and was passed over."))
            elif _METRIC.fullmatch(fold(column)):
                entry.verdicts.append(_verdict(column, value))
            else:
                entry.case[column] = _passages(value, column) if column in _LISTS else value
        if "ground_truths" in entry.case and not gives(entry.case, "reference"):
            entry.case["reference"] = entry.case.pop("ground_truths")
        if "response" not in entry.case and _has_turns(turns := entry.case.get("user_input")):
            turns = objects(_literal(turns, "user_input") if isinstance(turns, str) else turns, "user_input")
            before, answer = split_chat(self, [_message(turn) for turn in turns], "user_input")
            entry.case |= {"user_input": before, "response": answer}
        return entry


def _is_version_0_1(row: Record) -> bool:
    """Any sheet may have its names for the columns, so the cells must be as Ragas writes them too."""
    if "answer" not in row or "input" in row or row.keys().isdisjoint(_VERSION_0_1):
        return False
    try:
        scores = [number(value, column) for column, value in row.items() if _METRIC.fullmatch(column)]
    except Refused:
        return False
    return bool(scores) or any(_is_printed_list(row.get(column)) for column in _LISTS)


def _is_printed_list(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and bool(re.match(r"""\s*\[\s*(['"]|\]\s*$)""", value))


def _verdict(metric: str, value: object) -> Said:
    if number(value, metric) is None:
        return Said(fold(metric), note="Ragas gave no score.")
    return Said(fold(metric), score=text(value, metric).strip())


def _has_turns(value: object) -> bool:
    return isinstance(value, list) or (isinstance(value, str) and bool(_TURNS.match(value)))


def _message(turn: Record) -> Record:
    kind = turn.get("type")
    role = _ROLES.get(kind, kind) if isinstance(kind, str) else None
    return {"role": role} | {key: value for key, value in turn.items() if key != "type"}


def _passages(value: object, column: str) -> object:
    if not _is_printed_list(value):
        return value
    # NumPy prints no commas between items, and Python would read those as one long string.
    if re.fullmatch(r"\s*\[\s*\]\s*", _STRING.sub("", value)):
        value = "[" + ", ".join(_STRING.findall(value)) + "]"
    elif "..." in _STRING.sub("", value):
        raise Refused(
            _("%(name)s was shortened with ... when it was saved. Save it as JSON Lines.") % {"name": column}
        )
    return _literal(value, column)


def _literal(written: str, column: str) -> object:
    """Parsed as data, and never run."""
    try:
        try:
            return json.loads(written, parse_float=str, parse_constant=str)
        except ValueError:
            # By way of JSON, which refuses what a case cannot hold, such as a set.
            return json.loads(json.dumps(ast.literal_eval(written.strip()), allow_nan=False))
    except (ValueError, SyntaxError, TypeError, MemoryError, OverflowError):
        raise Refused(
            _("%(name)s starts like a list, but cannot be read as one.") % {"name": column}
        ) from None
