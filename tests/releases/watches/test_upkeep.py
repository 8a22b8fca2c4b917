"""A watch's daily canaries, and what people are told of it."""

import pytest

from judging.models import Connection, Run
from releases.access import watch_or_404
from releases.watches.rounds import RETRY_AFTER
from releases.watches.upkeep import keep_up
from reports.manifests.freezing import freeze
from tests.judging.driving import finish
from tests.promises.test_webhooks import facts_of
from tests.releases.releasing import Team, read_the_answer
from tests.releases.watching import afresh, flow, report_of, watch_for, work
from tests.reports.canaries.keeping import accept_everything, examined_team, refuse_the_key
from tests.support.clients import signed_in, words_of
from tests.support.receiver import deliver_all

pytestmark = pytest.mark.django_db

HOUR, DAY = 60, 24 * 60
PAGE = "/projects/support/releases/watches/live/"


def replays_after_upkeep(watch):
    keep_up(afresh(watch))
    for run in Run.objects.filter(state=Run.State.RUNNING):
        finish(run, lanes=4)
    keep_up(afresh(watch))
    return watch.start.manifest.exam.canary_checks.filter(is_for_freezing=False).count()


def test_canaries_are_replayed_daily_sooner_after_an_outage_and_a_trip_shows(fake_llm, move_clock):
    team = examined_team(fake_llm)
    freeze(version=team.version)
    watch = watch_for(team.version)
    days = [
        (0, read_the_answer, 1),
        (DAY - HOUR, read_the_answer, 1),
        (DAY + HOUR, refuse_the_key, 2),
        (DAY + 2 * HOUR, read_the_answer, 2),
        (DAY + 5 * HOUR, accept_everything, 3),
        (3 * DAY, read_the_answer, 3),
    ]

    for minutes, fake_llm.respond, replays in days:
        move_clock(minutes)
        assert replays_after_upkeep(watch) == replays, minutes

    report = report_of(watch)
    assert (report.state, report.canaries.outcome) == ("stale", "tripped")
    assert words_of(signed_in(team.olga).get(PAGE)).count(report.canaries.sentence) == 1


def test_audits_that_wait_are_told_of_once_a_week_and_an_alarm_once(fake_llm, receiver, move_clock):
    receiver.listen()
    team = Team(fake_llm)
    watch = watch_for(team.version, audit=10)
    flow(watch, ["PRIVATE sly"] * 10)

    for days in (0, 0, 7, 7):
        move_clock(days * DAY)
        keep_up(afresh(watch))
        deliver_all()
    team.label()
    for days in (14, 21):
        move_clock(days * DAY)
        keep_up(afresh(watch))
        deliver_all()

    assert facts_of(receiver, "audits.waiting") == [{"waiting": 10, "watch": "live"}] * 2
    assert facts_of(receiver, "watch.alarm") == [
        {"watch": "live", "judge": "judge@1", "limit": 0.05, "audited": 10, "bad": 10}
    ]
    assert receiver.told("watch.alarm")[0]["path"] == PAGE
    assert not any(b"PRIVATE" in post.body for post in receiver.posts)


def test_an_outage_is_told_of_once_however_long_and_the_next_one_again(fake_llm, receiver, move_clock):
    receiver.listen()
    watch = watch_for(Team(fake_llm).version)
    fake_llm.respond = refuse_the_key

    flow(watch, ["fine"])
    for days in (0, 0, 1, 2):
        move_clock(days * DAY)
        work(watch, waited=RETRY_AFTER)
    deliver_all()

    assert report_of(watch).state == "stopped"
    assert facts_of(receiver, "run.stopped") == [
        {"judge": "judge@1", "purpose": "watch", "cause": "call_failed"}
    ]
    fake_llm.respond = read_the_answer
    work(watch, waited=RETRY_AFTER)
    assert (report_of(watch).judged, report_of(watch).trouble) == (1, "")
    fake_llm.respond = refuse_the_key
    flow(watch, ["fine"])
    deliver_all()
    assert len(receiver.told("run.stopped")) == 2


def test_a_judge_that_cannot_be_started_is_told_of_once(fake_llm, receiver):
    receiver.listen()
    watch = watch_for(Team(fake_llm).version)
    Connection.objects.update(key_env="JURAT_KEY_THAT_IS_NOT_SET")

    flow(watch, ["fine"])
    flow(watch, ["fine"])
    deliver_all()

    assert facts_of(receiver, "run.stopped") == [{"judge": "judge@1", "purpose": "watch", "cause": "refused"}]


def test_it_is_found_by_its_name_as_that_was_typed(fake_llm):
    team = Team(fake_llm)
    watch = watch_for(team.version, name="Live")

    assert watch_or_404(team.olga, "Live") == watch
