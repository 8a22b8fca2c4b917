"""OpenTelemetry's own SDK, against a server that is killed midway."""

import gzip
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import use_span

from benchmarks.site import API, Site
from tests.releases.tracing import chat, export, span
from tests.support.install import Install, wait_for

pytestmark = pytest.mark.slow

TRACES = 40


def test_every_trace_becomes_one_case_though_the_server_is_killed(tmp_path, monkeypatch):
    with Install(tmp_path) as install:
        site = Site(install)
        site.start()
        site.invite(0)
        site.arrange("watch", 0)
        watch, owner = f"{site.server.url}{API}/watches/live/", site.script("owner")
        monkeypatch.delenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", raising=False)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{watch}otlp")
        monkeypatch.setenv(
            "OTEL_EXPORTER_OTLP_HEADERS", f"Authorization=Token%20{site.keys['owner']['token']}"
        )
        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(timeout=60)))
        tracer = provider.get_tracer("shop")

        def call_model(number):
            tracer.start_span("chat", attributes=chat(f"Question {number}?", "Yes.")).end()

        roots = [tracer.start_span("request") for _trace in range(TRACES)]
        for number, root in enumerate(roots):
            with use_span(root):
                call_model(number)
        for root in roots[: TRACES // 2]:
            root.end()
        provider.force_flush()

        # The messages have all been acknowledged, and will not be sent again.
        site.server.signal_all(signal.SIGKILL)
        site.server.process.wait()
        for root in roots[TRACES // 2 :]:
            root.end()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(provider.force_flush, 60_000)
            site.start("--port", site.server.url.rpartition(":")[2])
        provider.shutdown()

        # As Node's exporter sends it: in chunks, with no length.
        body = gzip.compress(json.dumps(export(span(1, 1, chat("In chunks?", "Yes.")))).encode())
        headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        owner.post(
            f"{watch}otlp/v1/traces", content=iter([body[:9], body[9:]]), headers=headers
        ).raise_for_status()

        wait_for(lambda: time.sleep(0.5) or not owner.get(watch).json()["traces"]["waiting"], "the traces")
        status = owner.get(watch).json()

    assert status["received"] == TRACES + 1
    assert status["traces"] == {"waiting": 0, "no_message": 0, "unreadable": 0, "late": 0, "cause": ""}
