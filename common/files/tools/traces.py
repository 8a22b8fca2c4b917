"""Files of spans, which give a case for each trace: OpenTelemetry's JSON here, and Langfuse's exports."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.errors import Refused
from common.files.limits import nested_too_deep
from common.files.shapes import Record, add_metadata
from common.files.sheets.entries import Entry
from common.files.tools.reader import Reader
from common.files.traces.conventions import read_span, session_of, verdicts_on
from common.files.traces.otlp import LOG_KEYS, SPAN_KEYS, Event, OtelSpan, logs_in, spans_in
from common.files.traces.scores import hold_back_unclear
from common.files.traces.spans import Kind, Trace, conversation_of


class TraceReader(Reader):
    """A trace's spans may be anywhere in the file, so all of it is read before the first case is given."""

    gives_conversations = True
    traces: dict[str, Trace]

    @abstractmethod
    def gather(self, record: Record, line: int) -> None:
        """Adds what a record of the file says to `traces`. Raises Refused."""

    def finish(self) -> None:
        """Once every record has been gathered."""

    def trace(self, trace_id: str, line: int) -> Trace:
        if not trace_id:
            raise Refused(_("A span or a score names no trace."))
        return self.traces.setdefault(trace_id, Trace(line))

    def rows(self) -> Iterator[tuple[int, Record | Refused]]:
        self.traces = {}
        try:
            for line, record in super().rows():
                try:
                    if isinstance(record, Refused):
                        raise record
                    self.gather(record, line)
                except Refused as refusal:
                    yield line, refusal
            self.finish()
            told = {name: conversation_of([*trace.spans.values()]) for name, trace in self.traces.items()}
        except RecursionError:
            raise self.file.error(None, nested_too_deep()) from None
        told = {name: messages for name, messages in told.items() if any(map(_has_content, messages))}
        if self.traces and not told:
            cause = _(
                "none of its traces holds a message. Turn on the capture of message content, and export again"
            )
            raise self.file.error(None, cause)
        self.count(_("Traces that hold no message, passed over: %(count)s."), len(self.traces) - len(told))
        self.notes += hold_back_unclear(said for name in told for said in self.traces[name].verdicts)
        for name, messages in told.items():
            yield self.traces[name].line, {"id": name, "conversation": messages}

    def entry(self, row: Record) -> Entry:
        trace = self.traces[row["id"]]
        case = _described(row, trace)
        # Of several scores of one name, the last counts.
        return Entry(case, votes=trace.votes, verdicts=[*{said.by: said for said in trace.verdicts}.values()])


class OpenTelemetry(TraceReader):
    name = "OpenTelemetry traces"
    read_as = gettext_lazy("Read as OpenTelemetry traces.")

    @staticmethod
    def knows(first: Record) -> bool:
        request = first.get("trace") if len(first) == 1 and isinstance(first.get("trace"), dict) else first
        return len(first) < 3 and any(
            isinstance((request or {}).get(key), list) for key in (*SPAN_KEYS, *LOG_KEYS)
        )

    def rows(self) -> Iterator[tuple[int, Record | Refused]]:
        self._spans: dict[tuple[str, str], OtelSpan] = {}
        self._logs: dict[tuple[str, str], list[Event]] = defaultdict(list)
        return super().rows()

    def gather(self, record: Record, line: int) -> None:
        if not self.knows(record):
            raise Refused(_("Expected an object with resourceSpans."))
        request = record["trace"] if len(record) == 1 and "trace" in record else record
        for span in spans_in(request):
            self.trace(span.trace_id, line)
            self._spans[span.trace_id, span.id] = span
        logged = defaultdict(list)
        for trace_id, span_id, event in logs_in(request):
            if trace_id and event.name.startswith("gen_ai."):
                self.trace(trace_id, line)
                logged[trace_id, span_id].append(event)
        for key, events in logged.items():
            if events != self._logs[key]:
                self._logs[key] += events

    def finish(self) -> None:
        for place, (key, events) in enumerate(self._logs.items()):
            self._spans.setdefault(key, OtelSpan(*key, start=place)).events += events
        for source in self._spans.values():
            _add_span(self.traces[source.trace_id], source)


def case_of_trace(spans: Sequence[OtelSpan]) -> Record | None:
    """As a file of these spans would give it, with where they came from. None if they hold no message."""
    trace = Trace(1)
    for source in sorted(spans, key=lambda one: one.start):
        _add_span(trace, source)
        trace.metadata = source.origin | trace.metadata
    messages = conversation_of([*trace.spans.values()])
    if not any(map(_has_content, messages)):
        return None
    return _described({"id": spans[0].trace_id, "conversation": messages}, trace)


def _add_span(trace: Trace, source: OtelSpan) -> None:
    trace.spans[source.id] = read_span(source)
    trace.session = trace.session or session_of(source)
    trace.verdicts += verdicts_on(source)


def _described(row: Record, trace: Trace) -> Record:
    case = row | {"group": trace.session}
    models = sorted({span.model for span in trace.spans.values() if span.kind == Kind.MODEL} - {""})
    add_metadata(case, {"model": ", ".join(models)} | trace.metadata, "trace")
    return case


def _has_content(message: Record) -> bool:
    """Without leave to capture content, an instrumentation still records who spoke."""
    return message.get("content") not in (None, "", "__REDACTED__")
