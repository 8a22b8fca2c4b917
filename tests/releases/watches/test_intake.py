"""Traffic as rows, and the inbox in which it waits."""

import io
import threading
import zipfile
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.db.models import F
from django.urls import reverse
from jurat_client import ApiError, Client

from accounts.users import create_api_token
from labeling.models import Image
from releases.models import Arrival, Inbox, Watch
from releases.watches import expiry, inbox
from releases.watches.expiry import KEPT_FOR, tidy_inbox
from releases.watches.sampling import waiting_in
from tests.releases.releasing import Team, rows_of
from tests.releases.tracing import chat, fall_quiet, send_spans, span
from tests.releases.watching import afresh, flow, send, watch_for, work
from tests.support.clients import api_client, signed_in, words_of
from tests.support.talks import data_address, picture

pytestmark = pytest.mark.django_db

PROJECT = "/api/v1/projects/support"
CASES = f"{PROJECT}/watches/live/cases/"


@pytest.fixture
def team(fake_llm):
    return Team(fake_llm)


@pytest.fixture
def watch(team):
    return watch_for(team.version)


@pytest.fixture
def owner(team, watch):
    return signed_in(team.olga)


def post(client, rows):
    return client.post(CASES, rows, content_type="application/json")


def counts(reply):
    return reply.status_code, reply.json()["added"], reply.json()["unchanged"]


def test_an_id_counts_once_in_a_request_across_requests_and_after_its_arrival_is_gone(owner, watch):
    rows = rows_of(["fine", "promise"])

    assert counts(post(owner, [*rows, rows[0] | {"answer": "other"}])) == (201, 2, 1)
    assert counts(post(owner, rows)) == (200, 0, 2)
    work(watch)
    watch.arrivals.all().delete()

    assert counts(post(owner, rows)) == (200, 0, 2)
    assert (afresh(watch).received, watch.cases.get(external_id="r1").content["answer"]) == (2, "fine")


def test_rows_with_no_id_are_known_again_only_in_the_same_table(owner):
    sent = [[{"answer": "a"}, {"answer": "a"}], [{"answer": "b"}], [{"answer": "b"}]]

    assert [post(owner, rows).json()["added"] for rows in sent] == [2, 1, 0]


def test_one_bad_row_after_many_good_ones_refuses_them_all(owner, watch):
    reply = post(owner, [*rows_of(["fine"] * 600), {"id": "", "answer": "x"}])

    assert (reply.status_code, reply.json()["problems"]) == (400, ["cases.json, item 601: id is empty."])
    assert not watch.arrivals.exists()


def test_a_sheet_is_read_through_its_map(owner, watch):
    owner.post(f"{CASES}?map=answer=Said", "id;Said;group;topic\n007;Да;g;refunds\n", content_type="text/csv")

    assert list(watch.arrivals.values_list("external_id", "content", "group", "metadata")) == [
        ("007", {"answer": "Да"}, "g", {"topic": "refunds"})
    ]


def test_a_zips_image_waits_in_its_arrival_and_is_stored_only_when_sampled(owner, watch):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("cases.csv", "id,input,answer,photo\np,What?,A cat.,cat.png\n")
        archive.writestr("cat.png", picture())
    owner.post(CASES, packed.getvalue(), content_type="application/zip")

    assert data_address(picture()) in str(watch.arrivals.get().content)
    assert not Image.objects.exists()
    work(watch)
    assert Image.objects.get().digest in str(watch.cases.get().content)
    assert watch.cases.get().text_key == watch.arrivals.get().text_key


def test_an_owner_sends_a_file_from_the_page(owner, watch):
    def upload(text):
        file = SimpleUploadedFile("week.csv", text)
        return words_of(
            owner.post(reverse("releases:watch_send", args=["support", "live"]), {"file": file}, follow=True)
        )

    assert "Nothing was taken in." in upload(b"id,colour\n1,red\n")
    assert "New cases: 1. Received before: 0." in upload(b"id,answer\n1,Yes.\n")


def test_past_the_rate_the_reply_says_when_to_retry(owner, watch, monkeypatch):
    monkeypatch.setattr(inbox, "ROWS_A_SECOND", 1)
    assert post(owner, rows_of(["fine"] * 40)).status_code == 201

    reply = post(owner, [{"answer": "More."}])

    assert (reply.status_code, reply.json()["cause"]) == (429, "too_fast")
    assert 20 < int(reply["Retry-After"]) <= 30
    Inbox.objects.update(paced_until=F("paced_until") - timedelta(seconds=int(reply["Retry-After"])))
    assert post(owner, [{"answer": "More."}]).status_code == 201


def test_a_full_inbox_refuses_until_the_sample_has_passed_its_cases(owner, watch, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_INBOX_BYTES", 400)
    monkeypatch.setattr(expiry, "CROWDED_BYTES", 200)
    post(owner, rows_of(["a", "b"]))
    tidy_inbox(afresh(watch))

    reply = post(owner, [{"answer": "More."}])
    assert (reply.status_code, reply.json()["cause"], reply["Retry-After"]) == (429, "inbox_full", "60")

    work(watch)
    tidy_inbox(afresh(watch))
    assert (post(owner, [{"answer": "More."}]).status_code, watch.cases.count()) == (201, 2)


@pytest.mark.parametrize("path", ["cases/", "otlp/v1/traces"])
def test_a_database_that_is_away_asks_for_the_batch_again(team, watch, path):
    sender = api_client(team.olga)

    def away(*_query):
        raise OperationalError("database is locked")

    with connection.execute_wrapper(away):
        reply = sender.post(f"{PROJECT}/watches/live/{path}", {}, content_type="application/json")

    assert (reply.status_code, reply["Retry-After"]) == (503, "2")


def test_after_seven_days_the_inbox_is_empty_and_the_sample_stays(watch):
    flow(watch, ["fine"])
    send_spans(watch, span(1, 1, chat("Why?", "So.")))
    fall_quiet(watch)
    for rows in (watch.arrivals, watch.traces):
        rows.update(received_at=F("received_at") - KEPT_FOR)
    send(watch, ["new"])

    tidy_inbox(afresh(watch))

    assert (watch.spans.count(), watch.traces.count(), watch.cases.count()) == (0, 0, 1)
    assert inbox.size_of_inbox(watch) == watch.arrivals.get(content__answer="new").size


def test_traffic_is_sampled_though_the_keys_have_begun_again(watch):
    Watch.objects.update(sampled_up_to=10**9)
    inbox.take_in(watch, [Arrival(external_id="a", content={"answer": "fine"})])

    assert waiting_in(afresh(watch)).count() == 1


def test_a_case_that_is_only_in_the_inbox_is_erased_with_its_copies(owner, watch):
    secret = chat("My card is 4111 1111 1111 1234.", "Thanks.")
    send_spans(watch, span(1, 1, secret), span(2, 1, secret), span(3, 1, chat("Hello?", "Hello.")))
    fall_quiet(watch)
    send_spans(watch, span(4, 1, secret))

    named = {"id": f"{1:032x}", "confirm": f"{1:032x}", "watch": "live", "reason": "A card."}
    assert owner.post(f"{PROJECT}/cases/erase/", named, content_type="application/json").status_code == 200
    send_spans(watch, span(1, 1, secret), span(1, 2, secret))
    fall_quiet(watch)
    work(watch)

    assert "4111 1111" not in str([*watch.arrivals.values(), *watch.spans.values()])
    assert [case.external_id for case in watch.cases] == [f"{3:032x}"]


def test_erasing_an_arrival_erases_the_case_that_says_the_same(owner, watch, team):
    post(owner, [{"id": "again", "input": "Question 3?", "answer": "tuned"}])

    named = {"id": "again", "confirm": "again", "watch": "live", "reason": "Private."}
    reply = owner.post(f"{PROJECT}/cases/erase/", named, content_type="application/json")

    assert reply.json()["notes"][0] == "Its copies were erased with it: 'c3'."
    assert (team.project.every_case.get(external_id="c3").is_erased, watch.arrivals.get().content) == (
        True,
        {},
    )


def test_the_client_sends_equal_batches_and_counts_every_row(committed_db, live_server, monkeypatch):
    monkeypatch.setattr("jurat_client.watch.BATCH_ROWS", 2)
    team = Team()
    watch_for(team.version, sample=0)
    live = Client(live_server.url, create_api_token(team.olga.user)).project("support").watch("live")

    assert [live.send([{"answer": "Same."}] * 5)["added"] for _time in range(2)] == [5, 0]
    assert live.status()["received"] == 5


def test_the_client_waits_as_it_is_told_and_does_not_repeat_a_bad_request(monkeypatch):
    monkeypatch.setattr("jurat_client.watch.sleep", (pauses := []).append)
    statuses = iter([(429, {"Retry-After": "7"}), (503, {}), (201, {}), (400, {})])

    class Busy(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, headers = next(statuses)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b'{"added": 1, "unchanged": 0, "notes": []}')

    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=lambda: [server.handle_request() for _ in range(4)], daemon=True).start()
        live = Client(f"http://127.0.0.1:{server.server_port}", "token").project("support").watch("live")

        assert live.send([{"answer": "a"}], wait=20)["added"] == 1
        with pytest.raises(ApiError):
            live.send([{"answer": "a"}], wait=20)

    assert pauses == [7, 14]
