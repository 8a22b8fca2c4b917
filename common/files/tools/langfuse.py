"""Langfuse: one trace with its observations, or a table of traces or of observations, by export or API."""

import re
from datetime import UTC, datetime
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.errors import Refused
from common.files.readers.json_records import decoded
from common.files.shapes import Record, a_list, any_text, objects
from common.files.sheets.entries import Said
from common.files.tools.traces import TraceReader
from common.files.traces.scores import verdict_of
from common.files.traces.spans import Kind, Span, Trace
from common.text import fold, quoted

# A plain table may have the others.
_TRACE_MARKS = {"sessionid", "userid", "bookmarked", "projectid", "htmlpath", "public", "release"}
_OWN_KEYS = {
    *_TRACE_MARKS,
    *("id", "traceid", "observationid", "parentobservationid", "type", "name", "timestamp", "starttime"),
    *(
        "input",
        "output",
        "answer",
        "level",
        "statusmessage",
        "model",
        "providedmodelname",
        "tags",
        "metadata",
    ),
    *("value", "stringvalue", "source", "comment", "authoruserid", "authorusername"),
}
_KINDS = {"generation": Kind.MODEL, "tool": Kind.TOOL}
# These carry text that is no part of the conversation.
_ASIDE = ("embedding", "evaluator")


class Langfuse(TraceReader):
    name = "Langfuse traces"
    read_as = gettext_lazy("Read as Langfuse traces.")
    was_plain_table = True

    @staticmethod
    def knows(first: Record) -> bool:
        row = _respelled(first)
        if isinstance(page := row.get("data"), list) and "meta" in row:
            return bool(page) and isinstance(page[0], dict) and Langfuse.knows(page[0])
        if "answer" in row:
            return False
        return _is_whole(row) or _is_observation(row) or _is_trace(row)

    def gather(self, record: Record, line: int) -> None:
        row = _respelled(record)
        if "data" in row and "meta" in row:
            for item in objects(row["data"], "data"):
                self.gather(item, line)
        elif _is_observation(row):
            self._add_observation(row, self.trace(any_text(row["traceid"]), line))
        elif "traceid" in row and "value" in row:
            self._add_score(row, self.trace(any_text(row["traceid"]), line))
        else:
            self._add_trace(
                _respelled(row["trace"]) | row if isinstance(row.get("trace"), dict) else row, line
            )

    def _add_trace(self, row: Record, line: int) -> None:
        trace_id = any_text(row.get("id"))
        trace = self.trace(trace_id, line)
        trace.session = any_text(row.get("sessionid"))
        trace.metadata |= {
            key: decoded(row.get(key)) for key in ("name", "tags", "environment", "release", "version")
        }
        own = decoded(row.get("metadata"))
        # Objects in there are the SDK's own, and repeat the spans.
        trace.metadata |= {
            key: value
            for key, value in (own if isinstance(own, dict) else {}).items()
            if not isinstance(value, dict)
        }
        # The API lists only the ids of these, unless it is asked for one trace.
        for item in a_list(decoded(row.get("observations")) or None, "observations"):
            if isinstance(item, dict):
                self._add_observation(_respelled(item), trace)
        for item in decoded(row.get("scores")) if isinstance(decoded(row.get("scores")), list) else ():
            if isinstance(item, dict):
                self._add_score(_respelled(item), trace)
        for name, values in row.items():
            # An export has a column for each score, with a list of its values.
            if (
                name not in ("tags", "observations", "scores", "comments", "input", "output")
                and isinstance(values := decoded(values), list)
                and values
                and not isinstance(values[-1], dict | list)
            ):
                trace.verdicts.append(verdict_of(name, values[-1]))
        root = Span(
            f"trace {trace_id}", start=float("-inf"), input=row.get("input"), output=row.get("output")
        )
        for span in trace.spans.values():
            span.parent = span.parent or root.id
        trace.spans[root.id] = root

    def _add_observation(self, row: Record, trace: Trace) -> None:
        kind = fold(any_text(row.get("type")))
        has_failed = fold(any_text(row.get("level"))) == "error"
        span = Span(
            id=any_text(row.get("id")) or str(len(trace.spans)),
            parent=any_text(row.get("parentobservationid")),
            start=_time(row.get("starttime")),
            kind=_KINDS.get(kind, Kind.OTHER),
            name=any_text(row.get("name")),
            error=(any_text(row.get("statusmessage")) or "Error") if has_failed else "",
            model=any_text(row.get("model") or row.get("providedmodelname")),
        )
        if kind not in _ASIDE:
            span.input, span.output = row.get("input") or None, row.get("output")
            span.output = None if span.output == "" else span.output
        trace.spans[span.id] = span
        trace.session = trace.session or any_text(row.get("sessionid"))

    def _add_score(self, row: Record, trace: Trace) -> None:
        name, comment = any_text(row.get("name")), any_text(row.get("comment"))
        if row.get("observationid"):
            self.count(_("Scores of one observation, and not of a whole trace, passed over: %(count)s."))
            return
        value = row.get("stringvalue") or row.get("value")
        if fold(any_text(row.get("source"))) != "annotation":
            trace.verdicts.append(verdict_of(name, value, comment))
            return
        person = any_text(row.get("authorusername") or row.get("authoruserid")) or "Langfuse annotator"
        if (vote := next((said for said in trace.votes if said.by == person), None)) is None:
            trace.votes.append(vote := Said(person, only_if_named=True))
        vote.answers[name] = any_text(value)
        vote.note = "\n".join(filter(None, [vote.note, comment]))


def _respelled(record: Record) -> Record:
    """The API writes `traceId`, and some exports `trace_id`. Other names, such as a score's, stay."""
    return {_plain(key) if _plain(key) in _OWN_KEYS else key: value for key, value in record.items()}


def _plain(key: str) -> str:
    return re.sub(r"[\s_]", "", key).casefold()


def _is_whole(row: Record) -> bool:
    return isinstance(row.get("observations"), list) and isinstance(row.get("trace"), dict)


def _is_observation(row: Record) -> bool:
    return {"traceid", "type", "starttime"} <= row.keys()


def _is_trace(row: Record) -> bool:
    has_marks = len(_TRACE_MARKS & row.keys()) > 2 or isinstance(row.get("observations"), list)
    return {"id", "timestamp", "input", "output"} <= row.keys() and has_marks


def _time(written: Any) -> float:
    try:
        moment = datetime.fromisoformat(any_text(written).strip(' "'))
    except ValueError:
        raise Refused(
            _("startTime must be a time such as 2026-01-31T09:30:00Z, not %(value)s.")
            % {"value": quoted(written)}
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
