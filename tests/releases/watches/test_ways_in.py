"""A watch through the commands, the API and its form."""

import json

import pytest
from django.urls import reverse
from typer.testing import CliRunner

from jurat.cli import app, common
from tests.releases.releasing import Team
from tests.releases.watching import afresh, flow, watch_for
from tests.support.clients import api_client, signed_in, words_of

pytestmark = pytest.mark.django_db

API = "/api/v1/projects/support/"
COUNTS = ("received", "judged", "audited", "alarm")


@pytest.fixture
def team(fake_llm, monkeypatch):
    monkeypatch.setattr(common, "boot", lambda: None)
    return Team(fake_llm)


def jurat(words, *more):
    return CliRunner().invoke(app, [*words.split(), *more])


def test_the_commands_take_a_watch_to_its_alarm_and_past_it(team):
    added = jurat("watch add support live --judge judge --escape-rate 0.05 --sample 0 --audit 10")
    assert "/api/v1/projects/support/watches/live/" in added.stdout
    assert jurat("watch set support live --sample 1").exit_code == 0
    watch = team.project.watches.get()
    assert (watch.sample, watch.audit, watch.start.limit) == (1, 10, 0.05)
    flow(watch, ["sly"] * 10)
    quiet = jurat("watch show support live --format json")
    assert (quiet.exit_code, [json.loads(quiet.stdout)[key] for key in COUNTS]) == (0, [10, 10, 0, None])

    team.label()

    text, data = jurat("watch show support live"), jurat("watch show support live --format json")
    assert (text.exit_code, data.exit_code, json.loads(data.stdout)["alarm"]["bad"]) == (1, 1, 10)
    assert text.stdout.startswith("Alarm: more than 5%")
    assert "Give a reason" in str(jurat("watch restart support live").exception)
    assert jurat("watch restart support live --escape-rate 0.1 --reason", "Rolled back.").exit_code == 0
    after = jurat("watch show support live --format json")
    assert (after.exit_code, json.loads(after.stdout)["escape_limit"]) == (0, 0.1)


def test_a_watchs_case_is_withdrawn_restored_and_erased_by_its_name(team):
    watch = watch_for(team.version)
    flow(watch, ["fine"])

    def after(words):
        assert jurat(f"case {words} --watch live --reason Private.").exit_code == 0
        return watch.cases.values_list("is_withdrawn", "is_erased").get()

    assert "t1" in str(jurat("case withdraw support t1 --reason Private.").exception)
    assert jurat("case withdraw support t1 --watch other --reason Private.").exception.code == "no_such_watch"
    assert after("withdraw support t1") == (True, False)
    assert after("restore support t1") == (False, False)
    assert after("erase support t1 --confirm t1") == (True, True)


def test_the_api_takes_a_watch_to_its_alarm_and_past_it(team):
    client = api_client(team.olga)

    def call(method, path, **body):
        reply = getattr(client, method)(API + path, body, content_type="application/json")
        return reply.status_code, reply.json()

    new = {"name": "live", "judge": "judge", "escape_rate": 0.05}
    assert call("post", "watches/", **new | {"escape_rate": 5})[0] == 400
    status, made = call("post", "watches/", **new)
    assert (status, made["state"], made["audit"]) == (201, "no_traffic", 30)
    assert call("post", "watches/", **new)[0] == 409
    assert call("patch", "watches/live/", audit=10)[1]["audit"] == 10
    assert call("patch", "watches/live/", sample=2)[0] == 400
    # Silence would let a caller believe that the limit had changed.
    assert call("patch", "watches/live/", escape_rate=0.2)[0] == 400
    flow(watch := team.project.watches.get(), ["sly"] * 10)
    team.label()

    read = client.get(f"{API}watches/live/").json()

    assert ([read[key] for key in COUNTS[:3]], read["alarm"]["bad"], read["state"]) == ([10] * 3, 10, "alarm")
    assert client.get(f"{API}watches/").json()["results"] == [{"name": "live", "received": 10}]
    assert client.get(f"{API}watches/other/").status_code == 404
    assert call("post", "cases/withdraw/", ids=["t1"], watch="live", reason="A slip.")[0] == 200
    assert watch.cases.get(is_withdrawn=True).external_id == "t1"
    assert call("post", "watches/live/restart/")[0] == 400
    assert call("post", "watches/live/restart/", reason="Rolled back.")[1]["alarm"] is None
    assert afresh(watch).start.author == team.olga


def test_the_exam_leads_to_the_form_which_says_what_an_audit_lacks(fake_llm):
    team = Team(fake_llm, votes=3)
    client, form = signed_in(team.olga), "/projects/support/releases/new-watch/"
    assert f"{form}?judge={team.version.pk}" in client.get(reverse("reports:exam", args=["support", 1])).text
    assert "too few experts" in words_of(client.get(form))
    typed = {"name": "live", "judge": team.version.pk, "limit": 5, "sample": 10, "audit": 0, "reviews": 5}

    for wrong in ({"audit": 30}, {"limit": 95}, {"limit": "nan"}, {"sample": ""}, {"judge": 0}):
        assert client.post(form, typed | wrong).status_code == 422, wrong

    assert "Invite people" in words_of(client.post(form, typed, follow=True))
    assert team.project.watches.get().sample == 0.1
