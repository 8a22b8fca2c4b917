"""DeepEval: a saved dataset, or a test run with what each metric made of each case."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.errors import Refused
from common.files.shapes import Record, add_metadata, cell, folded, number, objects, passed, text, truth
from common.files.sheets.entries import Entry, Said
from common.files.tools.chats import split_chat
from common.files.tools.reader import Reader
from common.text import fold, quoted

_CONTEXTS = ("retrieval_context", "context")
_OWN_METADATA = ("additional_metadata", "custom_column_key_values")
_JSON_CELLS = ("turns", "tools_called", "expected_tools", "expectations", *_OWN_METADATA)
_COLUMNS = ("input", "actual_output", "scenario", "expected_outcome", *_CONTEXTS, *_JSON_CELLS)
# What a test run says of a case, by the name that a dataset has for it. The rest is timing and cost.
_RUN_KEYS = {
    **{key: key for key in ("name", "input", "context", "turns", "scenario", "comments", "tags")},
    "actualOutput": "actual_output",
    "expectedOutput": "expected_output",
    "expectedOutcome": "expected_outcome",
    "retrievalContext": "retrieval_context",
    "toolsCalled": "tools_called",
    "expectedTools": "expected_tools",
    "metadata": "additional_metadata",
    "additionalMetadata": "additional_metadata",
}
_RUN_LISTS = ("testCases", "conversationalTestCases")


class DeepEvalDataset(Reader):
    name = "DeepEval"
    read_as = gettext_lazy("Read as DeepEval.")

    @staticmethod
    def knows(first: Record) -> bool:
        columns = set(map(fold, first))
        shapes = ({"input", "actual_output", "retrieval_context"}, {"scenario", "turns", "expected_outcome"})
        return "answer" not in columns and any(shape <= columns for shape in shapes)

    def entry(self, row: Record) -> Entry:
        case = folded(row, _COLUMNS)
        for column in _JSON_CELLS:
            if isinstance(value := case.get(column), str) and value.startswith(("[", "{")):
                with suppress(ValueError):
                    case[column] = json.loads(value, parse_float=str, parse_constant=str)
        for column in _CONTEXTS:
            if isinstance(value := case.get(column), str) and value:
                case[column] = value.split("|")
                if "|" in value:
                    self.count(
                        _("Contexts split into passages at each |: %(count)s. A JSON dataset needs no guess.")
                    )
        return Entry(_case(self, case))


class DeepEvalRun(Reader):
    name = "DeepEval test run"
    read_as = gettext_lazy("Read as DeepEval test run.")

    @staticmethod
    def knows(first: Record) -> bool:
        if _is_link(first):
            return True
        run = first.get("testRunData", first)
        return isinstance(run, dict) and all(isinstance(run.get(key), list) for key in _RUN_LISTS)

    def rows(self) -> Iterator[tuple[int, Record | Refused]]:
        rows: list[tuple[int, Record | Refused]] = []
        for line, run in super().rows():
            if isinstance(run, Refused):
                rows.append((line, run))
                continue
            if _is_link(run):
                cause = _("This holds only a link to the run. The run is in .deepeval/.latest_run_full.json.")
                rows.append((line, Refused(cause)))
                continue
            wrapper = ["testRunData"] if "testRunData" in run else []
            for key in _RUN_LISTS:
                rows += self.rows_inside(run, line, [*wrapper, key])
        self._thresholds = _pass_marks([row for _line, row in rows if isinstance(row, dict)])
        return iter(rows)

    def entry(self, row: Record) -> Entry:
        try:
            case = _case(self, {name: cell(row[key]) for key, name in _RUN_KEYS.items() if key in row})
            metrics = _metrics(row)
            verdicts = [self._verdict(name, metric) for name, metric in metrics.items()]
            if verdicts and len(self._thresholds) > 1:
                verdicts.insert(0, _as_a_whole(truth(row.get("success"), "success"), metrics))
        except Refused as refusal:
            words = {"name": quoted(row.get("name", "")), "cause": refusal}
            raise Refused(_("Test case %(name)s: %(cause)s") % words) from None
        return Entry(case, verdicts=verdicts)

    def _verdict(self, name: str, metric: Record) -> Said:
        success, reason = truth(metric.get("success"), "success"), text(metric.get("reason"), "reason")
        threshold = self._thresholds.get(name)
        # DeepEval itself counts an error as a fail.
        if error := text(metric.get("error"), "error"):
            return Said(name, note=error, threshold=threshold)
        if threshold is None and success is not None:
            note = _(
                "The scores of %(metric)s have no single mark from which they pass. Its passes "
                "and fails are used."
            )
            self.note(note % {"metric": quoted(name)})
            return Said(name, passed(success), reason)
        score = "" if number(metric.get("score"), "score") is None else text(metric["score"], "score")
        return Said(name, note=reason, score=score, threshold=threshold)


def _is_link(record: Record) -> bool:
    """Once signed in to its maker's service, DeepEval writes this as `.latest_test_run.json`."""
    return record.keys() == {"testRunLink"}


def _case(reader: Reader, row: Record) -> Record:
    if "turns" in row:
        turns = objects(row.pop("turns"), "turns")
        row["input"], row["actual_output"] = split_chat(reader, [_message(turn) for turn in turns], "turns")
        row["expected_output"] = row.pop("expected_outcome", None)
        found = [turn.get("retrieval_context") or turn.get("retrievalContext") for turn in turns]
        row["retrieval_context"] = [one for some in found if isinstance(some, list) for one in some]
    if row.get("actual_output") is None:
        reader.count(_("Cases with no actual_output, read as empty answers: %(count)s."))
    # The answer was written from what was retrieved. `context` is what should have been.
    ideal = row.pop("context", None)
    if not row.get("retrieval_context"):
        row["retrieval_context"], ideal = ideal, None
    own = [row.pop(column) for column in _OWN_METADATA if isinstance(row.get(column), dict)]
    case = row | {"actual_output": row.get("actual_output") or ""}
    for values in ({"expected_context": ideal}, *own):
        add_metadata(case, values, "metadata")
    return case


def _message(turn: Record) -> Record:
    calls = turn.get("tools_called") or turn.get("toolsCalled")
    return {"role": turn.get("role"), "content": turn.get("content"), "tool_calls": calls}


def _metrics(row: Record) -> dict[str, Record]:
    metrics: dict[str, Record] = {}
    for index, metric in enumerate(objects(row.get("metricsData"), "metricsData")):
        name = text(metric.get("name"), f"metricsData[{index}].name").strip()
        if not name:
            raise Refused(_("%(name)s is empty.") % {"name": f"metricsData[{index}].name"})
        if name in metrics:
            raise Refused(_("%(name)s is given twice.") % {"name": quoted(name)})
        metrics[name] = metric
    return metrics


def _pass_marks(rows: list[Record]) -> dict[str, float | None]:
    """Each metric's threshold, if passing means reaching it on every case. For some, less is better."""
    marks: dict[str, set[float | None]] = defaultdict(set)
    for row in rows:
        # A row that is wrong is refused when its turn comes.
        with suppress(Refused):
            for name, metric in _metrics(row).items():
                mark, score = (
                    number(metric.get("threshold"), "threshold"),
                    number(metric.get("score"), "score"),
                )
                marks[name].add(mark)
                if mark is not None and not metric.get("error"):
                    reached = None if score is None else score >= mark
                    marks[name].add(mark if reached == metric.get("success") else None)
    return {name: found.pop() if len(found) == 1 else None for name, found in marks.items()}


def _as_a_whole(success: bool | None, metrics: dict[str, Record]) -> Said:
    errors = [f"{name}: {metric['error']}" for name, metric in metrics.items() if metric.get("error")]
    if errors or success is None:
        return Said("DeepEval", note="\n".join(errors))
    failed = [(name, metric) for name, metric in metrics.items() if metric.get("success") is False]
    reasons = [f"{name}: {metric['reason']}" if metric.get("reason") else name for name, metric in failed]
    return Said("DeepEval", passed(success), "\n".join(reasons))
