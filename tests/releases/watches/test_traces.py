"""Traffic as spans, of which each trace becomes one case."""

import gzip
import json
import random
from datetime import timedelta

import pytest
from django.urls import reverse
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from common.files.sheets.layout import Layout
from common.files.source_file import TextFile
from jurat.api import otlp
from releases.watches import traces
from releases.watches.traces import QUIET, QUIET_WITHOUT_ROOT, Uptime, close_traces, read_traces
from tests.releases.releasing import Team
from tests.releases.tracing import chat, export, fall_quiet, send_spans, span
from tests.releases.watching import afresh, report_of, watch_for, work
from tests.support.clients import signed_in, words_of
from transfer.imports.tables import import_table

pytestmark = pytest.mark.django_db

TRACES = "/api/v1/projects/support/watches/live/otlp/v1/traces"
JSON, PROTOBUF = "application/json", "application/x-protobuf"
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def team(fake_llm):
    return Team(fake_llm)


@pytest.fixture
def watch(team):
    return watch_for(team.version)


@pytest.fixture
def owner(team, watch):
    return signed_in(team.olga)


def texts_of(arrival):
    return [message["content"] for message in arrival.content["conversation"]]


def test_spans_in_any_order_and_twice_give_the_cases_that_their_file_gives(owner, watch, team):
    spans = [
        span(
            trace,
            number,
            chat(f"Step {number} of {trace}?", "Done.") | {"session.id": "s"} if number > 1 else {},
        )
        for trace in range(1, 6)
        for number in range(1, 4)
    ]
    random.Random(1).shuffle(jumbled := spans * 2)
    for start in range(0, len(jumbled), 4):
        body = gzip.compress(json.dumps(export(*jumbled[start : start + 4])).encode())
        assert owner.post(TRACES, body, content_type=JSON, headers=GZIP).json() == {}
    fall_quiet(watch)

    file = TextFile("traces.json", json.dumps(export(*spans)).encode())
    import_table(project=team.project, kind="cases", file=file, layout=Layout())
    columns = ("external_id", "content", "group")
    expected = list(team.project.cases.filter(group="s").order_by("external_id").values_list(*columns))
    assert list(watch.arrivals.order_by("external_id").values_list(*columns)) == expected
    assert afresh(watch).received == len(expected) == 5
    assert watch.arrivals.first().metadata == {"model": "small", "service": "shop", "environment": "live"}


def test_a_trace_waits_for_quiet_that_the_server_was_up_for_and_longer_with_no_root(watch):
    send_spans(watch, span(1, 1, chat("A?", "B.")), span(2, 2, chat("C?", "D.")))

    def cases_after(waited, uptime):
        fall_quiet(watch, waited, uptime)
        return watch.arrivals.count()

    assert cases_after(QUIET / 2, timedelta(days=1)) == 0
    assert cases_after(timedelta(hours=1), QUIET / 2) == 0
    assert cases_after(timedelta(), QUIET) == 1
    assert cases_after(timedelta(), QUIET_WITHOUT_ROOT) == 2


def test_uptime_begins_again_after_a_break(monkeypatch):
    uptime, seen = Uptime(), []
    for now in (100, 105, 110, 200, 201):
        monkeypatch.setattr(traces, "monotonic", lambda now=now: now)
        uptime.note()
        seen.append(uptime.so_far().seconds)

    assert seen == [0, 5, 10, 0, 1]


def test_a_late_span_joins_its_case_until_that_is_sampled(watch):
    for number in (1, 2, 3):
        send_spans(watch, span(1, number, chat(f"Step {number}?", "Done.") if number > 1 else {}))
        fall_quiet(watch)
    assert texts_of(watch.arrivals.get()) == ["Step 2?", "Done.", "Step 3?", "Done."]
    work(watch)

    send_spans(watch, span(1, 3, chat("Step 3?", "Done.")))
    fall_quiet(watch)
    assert report_of(watch).traces.late == 0
    send_spans(watch, span(1, 4, chat("Step 4?", "Done.")))
    fall_quiet(watch)

    report = report_of(watch)
    assert (report.received, report.judged, report.traces.late, report.traces.no_message) == (1, 1, 1, 0)


def test_a_span_that_comes_while_its_trace_is_being_read_keeps_it_open(watch):
    send_spans(watch, span(1, 1, chat("A?", "B.")))
    (readings,) = read_traces(watch, [f"{1:032x}"])
    send_spans(watch, span(1, 2, chat("C?", "D.")))

    close_traces(watch, readings)

    assert (watch.arrivals.count(), report_of(watch).traces.waiting) == (0, 1)


def test_bad_traces_block_no_other_and_the_page_says_why(owner, watch):
    long_session = chat("A?", "B.") | {"session.id": "s" * 201}
    send_spans(watch, span(1, 1), span(2, 1, long_session), span(3, 1, chat("A\x00?", "B.")))
    fall_quiet(watch)

    page = words_of(owner.get(reverse("releases:watch", args=["support", "live"])))

    assert texts_of(watch.arrivals.get()) == ["A\ufffd?", "B."]
    assert "1 recent trace held no message" in page
    assert "could not be read. The latest cause: group is longer than 200 characters." in page


def test_a_span_with_no_id_is_rejected_alone_in_the_requests_own_encoding(owner, watch):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    spans.add(trace_id=bytes(range(16)), span_id=bytes(range(8)))
    spans.add(trace_id=bytes(16), span_id=bytes(range(8)))

    binary = owner.post(TRACES, request.SerializeToString(), content_type=PROTOBUF)
    text = owner.post(TRACES, export({"name": "nameless"}), content_type=JSON)

    assert (binary.status_code, binary["Content-Type"]) == (200, PROTOBUF)
    assert ExportTraceServiceResponse.FromString(binary.content).partial_success.rejected_spans == 1
    assert text.json()["partialSuccess"]["rejectedSpans"] == "1"
    assert watch.spans.get().trace_id == bytes(range(16)).hex()


def test_errors_are_in_the_protocols_form(owner, client, monkeypatch):
    monkeypatch.setattr(otlp, "MAX_EXPORT_BYTES", 1024**2)
    replies = [
        owner.post(TRACES, b"\xff\xff", content_type=PROTOBUF),
        owner.post(TRACES, b"plain", content_type=PROTOBUF, headers=GZIP),
        owner.post(TRACES, gzip.compress(bytes(2 * 1024**2)), content_type=PROTOBUF, headers=GZIP),
        client.post(TRACES, b"\n\0", content_type=PROTOBUF),
    ]
    assert [reply.status_code for reply in replies] == [400, 400, 413, 401]
    assert Status.FromString(replies[1].content).message == "The body is not whole gzip."

    for body in ("[1]", "{", '{"resourceSpans": 3}', "[" * 100_000):
        reply = owner.post(TRACES, body, content_type=JSON)
        assert (reply.status_code, list(reply.json())) == (400, ["message"])
    assert owner.post(TRACES, "a", content_type="text/plain").status_code == 415
