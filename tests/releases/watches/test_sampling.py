"""What a watch's judge reads, and what that may cost."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db.models import F

from common.errors import Refused
from judging.connections import set_price
from judging.models import Run
from labeling.models import Case, Image
from labeling.splits.locks import lock_test_split
from releases.models import Arrival, Round, Watch
from releases.watches import allowance, rounds, sampling
from releases.watches.inbox import take_in
from releases.watches.lifecycle import Settings, change_watch, restart_watch
from releases.watches.rounds import PAUSE, RETRY_AFTER, latest_round, take_step
from reports.exams.seen_cases import evaluated_ids
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from tests.judging.driving import finish, together
from tests.releases.releasing import Team, read_the_answer
from tests.releases.watching import afresh, flow, report_of, send, watch_for, work
from tests.support.fake_llm import error, with_usage
from tests.support.talks import data_address, picture

pytestmark = pytest.mark.django_db


@pytest.fixture
def team(fake_llm):
    return Team(fake_llm)


@pytest.fixture
def clock(monkeypatch):
    """Sets the time of day, some days ahead."""
    day = datetime.now(UTC).replace(hour=0, minute=0, second=0) + timedelta(days=2)

    def set_to(hours):
        shift = day + timedelta(hours=hours) - datetime.now(UTC)
        monkeypatch.setattr("django.utils.timezone.datetime", _shifted(shift))

    return set_to


def _shifted(shift):
    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + shift

    return Shifted


def ids(watch):
    return set(watch.cases.values_list("external_id", flat=True))


def test_the_sample_goes_by_the_seed_and_the_id_however_the_traffic_comes(team):
    at_once, in_parts = (watch_for(team.version, name=name, sample=0.3) for name in "ab")
    Watch.objects.update(seed=7)

    flow(afresh(at_once), ["fine"] * 60)
    for _part in range(3):
        flow(afresh(in_parts), ["fine"] * 20)

    assert ids(at_once) == ids(in_parts)
    assert 10 <= len(ids(at_once)) <= 26
    assert (report_of(at_once).received, report_of(at_once).judged) == (60, len(ids(at_once)))
    assert set(at_once.watched.values_list("weight", flat=True)) == {1 / 0.3}


def test_with_no_sample_nothing_is_judged_until_it_is_raised(team, fake_llm):
    watch, before = watch_for(team.version, sample=0), len(fake_llm.requests)
    flow(watch, ["fine"] * 3)
    assert (len(fake_llm.requests), report_of(watch).state) == (before, "paused")

    change_watch(watch=watch, settings=Settings(sample=1))
    work(watch)

    assert report_of(watch).judged == 3


def test_a_backlog_is_judged_whole_in_short_rounds(team, monkeypatch):
    monkeypatch.setattr(sampling, "ROUND_CASES", 4)
    watch = watch_for(team.version)

    flow(watch, ["fine", "muddle"] * 5)

    assert list(watch.start.rounds.order_by("pk").values_list("cases", flat=True)) == [4, 4, 2]
    assert report_of(watch).figures.pass_rate.value == 0.5
    assert not team.project.events.filter(action="run.started", detail__cases=4).exists()


def priced_team(fake_llm):
    team = Team(fake_llm, frozen=False, parameters={"max_tokens": 20})
    fake_llm.respond = lambda request: with_usage(read_the_answer(request), 5000, 20)
    lock_test_split(project=team.project)
    finish(start_exam(version=team.version).run)
    freeze(version=team.version, canaries=False)
    # So a case costs 1.
    set_price(name="local", model="fake", input_price=0, output_price=1e6 / 20)
    return team


def test_the_cap_is_spread_over_the_day_and_what_is_judged_stands_for_the_rest(fake_llm, clock):
    team = priced_team(fake_llm)
    clock(5.1)
    watch = watch_for(team.version, daily_cap=24)

    flow(watch, ["fine"] * 30)
    flow(watch, ["muddle"] * 10)
    assert report_of(watch).judged == 6

    clock(11.1)
    work(watch)

    figures = report_of(watch).figures
    assert (report_of(watch).judged, figures.cost) == (12, pytest.approx(12))
    assert figures.pass_rate.value == pytest.approx(30 / 40)

    clock(23.5)
    flow(watch, ["fine"] * 30)
    work(watch, waited=RETRY_AFTER)
    assert 20 <= sum(Run.objects.filter(purpose="watch").values_list("spent", flat=True)) <= 24 + 1e-9
    assert report_of(watch).trouble == ""

    clock(24 + 23.5)
    flow(watch, ["fine"] * 3)
    assert not watch.watched.filter(stage="").exists()
    assert "t73" in ids(watch)


def test_a_judge_with_no_price_is_held_to_a_number_of_cases(team, monkeypatch, clock):
    monkeypatch.setattr(allowance, "MOST_A_DAY", 5)
    clock(23.5)
    watch = watch_for(team.version)

    flow(watch, ["fine"] * 20)
    flow(watch, ["fine"] * 20)

    assert (report_of(watch).judged, report_of(watch).daily_cap) == (5, None)
    with pytest.raises(Refused, match="needs a model whose price"):
        change_watch(watch=watch, settings=Settings(daily_cap=1))


def test_traffic_waits_while_the_endpoint_fails_and_is_judged_once_it_is_back(team, fake_llm):
    watch = watch_for(team.version)
    fake_llm.respond = lambda request: error(401, "No such key.")
    flow(watch, ["fine"] * 3)
    flow(watch, ["fine"] * 2)

    report = report_of(watch)
    assert (report.state, report.judged, len(ids(watch))) == ("stopped", 0, 3)
    assert "401" in report.trouble

    fake_llm.respond = read_the_answer
    work(watch, waited=RETRY_AFTER)

    assert (report_of(watch).judged, report_of(watch).trouble) == (5, "")


def test_a_restart_leaves_the_old_judges_round_unscored_and_goes_on(team):
    watch = watch_for(team.version, audit=5)
    send(watch, ["fine"] * 2)
    take_step(afresh(watch))
    old = latest_round(watch).run

    restart_watch(watch=watch, reason="Another limit.", limit=0.1)
    flow(watch, ["fine"])

    assert Run.objects.get(pk=old.pk).state == "stopped"
    assert list(watch.watched.order_by("pk").values_list("stage", flat=True)) == [
        "unscored",
        "unscored",
        "accepted",
    ]


def test_a_copy_of_a_test_case_is_passed_over_and_so_not_spent(team):
    watch = watch_for(team.version)
    held = team.project.cases.filter(split="test").first()
    take_in(watch, [Arrival(external_id="copy", content=held.content)])

    flow(watch, ["fine"])

    assert ids(watch) == {"t2"}
    assert evaluated_ids(team.project) == set()


def test_an_image_is_stored_only_with_a_sampled_case(team):
    watch = watch_for(team.version, sample=0)
    take_in(watch, [Arrival(external_id="p", content={"input": data_address(picture()), "answer": "fine"})])
    work(watch)
    assert not Image.objects.exists()

    change_watch(watch=watch, settings=Settings(sample=1))
    work(watch)

    assert Image.objects.get().digest in watch.cases.get().content["input"]


def test_an_evaluation_leaves_a_watch_that_has_no_case_yet_alone(team):
    watch = watch_for(team.version)

    team.evaluate(["fine"])
    flow(watch, ["fine"])

    assert report_of(watch).judged == 1


def test_workers_that_race_make_each_case_and_each_draw_once(committed_db, fake_llm):
    watch = watch_for(Team(fake_llm).version, audit=4)
    send(watch, ["fine"] * 12)

    together(lambda _worker: take_step(afresh(watch)), range(4))
    finish(latest_round(watch).run, lanes=4)
    together(lambda _worker: take_step(afresh(watch)), range(4))

    assert (watch.cases.count(), watch.start.rounds.count()) == (12, 1)
    assert watch.cases.filter(status=Case.Status.OPEN).count() == 4


def test_a_worker_that_is_behind_does_not_end_the_next_round_unread(team, monkeypatch):
    watch = watch_for(team.version)
    flow(watch, ["fine"])
    ended = latest_round(watch)
    send(watch, ["fine"] * 2)
    Round.objects.update(tried_at=F("tried_at") - PAUSE)

    def while_another_begins_the_next(_watch):
        monkeypatch.setattr(rounds, "latest_round", latest_round)
        take_step(afresh(watch))
        return ended

    monkeypatch.setattr(rounds, "latest_round", while_another_begins_the_next)
    take_step(afresh(watch))
    work(watch)

    assert list(watch.watched.values_list("stage", flat=True)) == ["accepted"] * 3


def test_a_cap_below_the_cost_of_one_case_is_told_of(fake_llm, clock):
    team = priced_team(fake_llm)
    clock(23.5)
    watch = watch_for(team.version, daily_cap=0.5)

    flow(watch, ["fine"])

    assert report_of(watch).state == "stopped"
    assert "Raise the cap" in report_of(watch).trouble

    change_watch(watch=watch, settings=Settings(daily_cap=5))
    work(watch)

    assert (report_of(watch).judged, report_of(watch).trouble) == (1, "")


@pytest.mark.parametrize("is_begun", [False, True])
def test_it_is_not_fine_while_no_worker_reads_the_traffic(team, clock, is_begun):
    clock(0)
    watch = watch_for(team.version, audit=5, limit=0.5)
    flow(watch, ["fine"] * 5)
    team.label()
    clock(1)
    send(watch, ["sly"])
    if is_begun:
        take_step(afresh(watch))
    assert report_of(watch).state == "fine"

    clock(26)

    assert report_of(watch).state == "stopped"
    work(watch)
    assert report_of(watch).state == "fine"


def test_a_clock_that_was_far_ahead_holds_up_neither_judge_nor_audit(team, monkeypatch, clock):
    monkeypatch.setattr(allowance, "MOST_A_DAY", 2)
    clock(365 * 24 + 23.5)
    watch = watch_for(team.version, audit=2)
    flow(watch, ["fine"] * 2)

    clock(23.5)
    flow(watch, ["fine"] * 2)

    assert (report_of(watch).judged, report_of(watch).audits_waiting) == (4, 4)
