"""A reader's language and zone change the pages, and nothing that is stored, hashed or sent."""

import json
from contextlib import contextmanager
from dataclasses import replace

import pytest
from django.utils import timezone, translation

from judging.connections import set_price
from judging.models import Run, Verdict
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.runs.worker import work_through
from releases.decisions.policy import Policy, set_policy
from releases.decisions.record import state_of
from releases.models import ReleaseDecision
from releases.report.build import report_in_brief
from tests.judging.driving import connected_judge
from tests.releases.releasing import Team
from tests.support import build
from tests.support.clients import signed_in

pytestmark = pytest.mark.django_db

RELEASES = "/projects/support/releases"


@contextmanager
def in_russian():
    with translation.override("ru"), timezone.override("Asia/Vladivostok"):
        yield


def russian_reader(person):
    client = signed_in(person)
    client.cookies.load({"jurat_language": "ru", "jurat_zone": "Asia/Vladivostok"})
    return client


@pytest.fixture
def team():
    """Its gates' findings have decimals, which Russian writes with a comma."""
    team = Team(checks={"forbidden": "secret"})
    set_policy(project=team.project, policy=Policy(margin=0.005, escape_rate=0.015))
    earlier = team.evaluate(["fine"] * 3)
    with in_russian():
        team.latest = team.evaluate(["fine.", "muddle", "secret"], baseline=earlier, audit_size=3)
    team.label()
    return team


def test_a_decision_is_the_same_whichever_language_it_was_drawn_or_sent_in(team):
    url, english, russian = f"{RELEASES}/2/decision/", signed_in(team.olga), russian_reader(team.rita)
    pages = [client.get(url) for client in (russian, english)]

    for client, page in zip((english, russian), pages, strict=True):
        assert client.post(url, {"choice": "hold", "seen": page.context["seen"]}).status_code == 302

    first, second = ReleaseDecision.objects.values_list("stored_report", flat=True)
    assert ("-0,5" in pages[0].text, "-0.5" in pages[1].text) == (True, True)
    assert first == second
    assert "The policy allows -0.5 points." in first


def test_the_json_is_the_same_in_every_language_and_the_html_is_the_readers(team):
    made, english, russian = team.decide(team.latest, "hold"), signed_in(team.olga), russian_reader(team.olga)

    for report in (f"{RELEASES}/2/report", f"{RELEASES}/decisions/{made.pk}/report"):
        assert russian.get(f"{report}.json").text == english.get(f"{report}.json").text
        assert "33,3" in russian.get(f"{report}.html").text


def test_a_stale_judges_gates_have_one_state_in_every_language(team):
    report = report_in_brief(team.latest)

    states = [
        state_of(replace(report, judge=replace(report.judge, stale=reasons)))
        for reasons in ([], ["It has changed."], ["Он изменился."])
    ]

    assert states[0] != states[1] == states[2]


def test_a_checks_finding_is_stored_in_english(team):
    [failure] = Verdict.objects.get(case=team.case(team.latest, 3)).failed_checks

    assert failure["message"] == "The answer matches the forbidden pattern `secret`."


def test_a_judge_asks_the_same_in_every_language():
    projects = [Team(slug=slug, frozen=False).project for slug in ("one", "two")]
    source = json.dumps({"name": "asker", "connection": "local", "model": "m", "examples": ["c3"]})

    english = build.make_judge(projects[0], source)
    with in_russian():
        russian = build.make_judge(projects[1], source)

    assert (russian.stored_prompts, russian.answers_digest) == (
        english.stored_prompts,
        english.answers_digest,
    )


def test_why_a_run_stopped_is_stored_in_english_and_shown_as_the_reader_writes_it(fake_llm):
    version = connected_judge(fake_llm)
    set_price(name="local", model="some-model", input_price=10**6, output_price=10**6)

    with in_russian():
        work_through(start_run(Plan(version), spending_cap=0.25))
        assert "0,25" in Run.objects.get().why_stopped

    assert Run.objects.get().message == "0.25"
