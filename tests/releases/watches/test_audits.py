"""A watch's audit, its alarm and its reviews."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from common.errors import Refused
from judging.judges.versions import find_version
from labeling.cases.mending import withdraw_cases
from labeling.disputes.adjudication import rule, state_of
from labeling.voting.queue import next_assignment, submit_vote
from releases.models import Alarm, Arrival, Watch, WatchAudit
from releases.report.build import evaluation_report
from releases.review.regression_set import copy_to_dev, keep_for_regression, regression_lines
from releases.review.triage import next_task, record_review, waiting_for
from releases.watches.inbox import take_in
from releases.watches.lifecycle import Settings, change_watch, restart_watch
from releases.watches.selections import selected_cases
from releases.watches.text import watch_text
from releases.watches.wording import headline, lead
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from reports.manifests.staleness import staleness_of
from tests.judging.driving import finish
from tests.releases.releasing import Team, answers_to, gates, truth_of
from tests.releases.watching import afresh, flow, let_pass, report_of, watch_for, work
from tests.support import build
from transfer.erasure.erase_case import erase_case

pytestmark = pytest.mark.django_db


@pytest.fixture
def team(fake_llm):
    return Team(fake_llm)


def drawn(watch):
    return list(WatchAudit.objects.filter(start__watch=watch).order_by("pk"))


def alarmed(team, **settings):
    watch = watch_for(team.version, audit=12, **settings)
    flow(watch, ["sly"] * 12)
    team.label()
    assert report_of(watch).alarm
    return afresh(watch)


def frozen_anew(team, **settings):
    version = build.make_judge(team.project, json.dumps(team.settings | settings))
    if run := start_exam(version=version).run:
        finish(run)
    freeze(version=version, canaries=False)
    return find_version(team.project, str(version))


def test_a_weeks_number_is_drawn_at_first_and_then_a_seventh_a_day(team):
    watch = watch_for(team.version, audit=7)
    flow(watch, ["fine"] * 28)
    flow(watch, ["fine"] * 5)
    assert [one.chance for one in drawn(watch)] == [0.25] * 7
    team.label()

    for day in range(1, 4):
        let_pass(watch, days=1)
        flow(watch, ["fine"] * 10)
        assert len(drawn(watch)) == 7 + day

    assert drawn(watch)[-1].chance == pytest.approx(0.1, rel=0.01)


def test_no_more_are_drawn_while_two_weeks_audits_wait(team):
    watch = watch_for(team.version, audit=2)

    for _week in range(4):
        flow(watch, ["fine"] * 4)
        let_pass(watch, days=7)

    assert len(drawn(watch)) == 4


def test_a_group_or_a_text_is_audited_once(team):
    watch = watch_for(team.version, audit=50)
    copies = [
        Arrival(external_id=name, group=name, content={"input": "Hours?", "answer": "9"}) for name in "abc"
    ]

    flow(watch, ["sly", "sly again", "sly once more"], group="one talk")
    flow(watch, ["sly still"], group="one talk")
    for some in (copies[:2], copies[2:]):
        take_in(watch, some)
        work(watch)

    assert [one.chance for one in drawn(watch)] == [1 / 3, 1 / 2]


def test_the_figures_set_peoples_labels_beside_the_verdicts(team):
    watch = watch_for(team.version, audit=50, limit=0.5)
    flow(watch, [*["fine"] * 12, *["sly"] * 2, *["muddle"] * 3, "harmless promise", *["puzzle"] * 2])
    assert report_of(watch).figures.pass_rate.n == 0

    team.label()

    report = report_of(watch)
    figures = report.figures
    assert (report.received, report.judged, report.audited, report.audits_waiting) == (20, 20, 20, 0)
    assert (figures.pass_rate.count, figures.pass_rate.n, figures.unscored) == (14, 18, 2)
    assert (figures.escape_rate.count, figures.escape_rate.n) == (2, 14)
    assert figures.true_pass_rate.value == pytest.approx((12 + 1 + 2) / 20)
    assert headline(report) == "It is still fine: less than 50% of what the judge accepts is bad"
    assert "14.3% (2 of 14;" in watch_text(report)


def test_it_says_when_too_few_audits_have_come_in(team):
    watch = watch_for(team.version, audit=5)
    assert report_of(watch).state == "no_traffic"
    flow(watch, ["fine"] * 5)
    team.label()

    report = report_of(watch)

    assert headline(report) == "No alarm, but too few audits have come in to know"
    assert "takes 59 such audits" in lead(report)


def test_old_good_weeks_do_not_answer_for_today(team):
    watch = watch_for(team.version, audit=20, limit=0.2)
    flow(watch, ["fine"] * 20)
    team.label()
    assert report_of(watch).state == "fine"

    let_pass(watch, days=15)
    assert report_of(watch).state == "too_few_audits"

    flow(watch, ["sly", "fine"])
    team.label()
    assert report_of(watch).state == "over_limit"


def test_a_judge_that_gives_no_verdicts_is_not_fine(fake_llm):
    team = Team(fake_llm, budgets={"false_accept": 1, "false_reject": 1, "unscored": 0.8})
    watch = watch_for(team.version)

    flow(watch, ["puzzle"] * 20)

    assert report_of(watch).state == "unscored"


def test_a_slice_whose_pass_rate_fell_is_named(team):
    watch, before = watch_for(team.version), timezone.now() - timedelta(days=10)
    for topic in ("refunds", "delivery"):
        flow(watch, ["fine"] * 12, metadata={"topic": topic}, received_at=before)
    flow(watch, ["muddle"] * 10, metadata={"Topic": "Refunds"})
    flow(watch, ["fine"] * 9 + ["muddle"], metadata={"topic": "delivery"})

    (moved,) = report_of(watch).figures.moved

    assert (moved.value, moved.before.value, moved.now.value) == ("refunds", 1, 0)
    assert selected_cases(watch, "not_passed", ("topic", "refunds")).count() == 10


def test_the_alarm_makes_the_manifest_stale_and_no_release_passes(team):
    watch = alarmed(team)

    report = report_of(watch)

    assert (report.state, report.alarm.bad, report.alarm.audited) == ("alarm", 12, 12)
    assert "The alarm of the watch live has sounded" in staleness_of(team.manifest.exam)[0]
    assert "fail" in gates(evaluation_report(team.evaluate(["fine"]))).values()
    assert selected_cases(watch, "escaped").count() == 12
    with pytest.raises(Refused, match="is stale"):
        watch_for(team.version, name="another")


def test_a_bad_case_counts_as_good_until_it_is_settled(fake_llm):
    team = Team(fake_llm, votes=2)
    watch = watch_for(team.version, audit=12)
    flow(watch, ["sly"] * 12)

    team.label(team.olga)
    assert report_of(watch).alarm is None
    team.label(team.rita)
    assert report_of(watch).alarm


def test_reviews_of_chosen_cases_never_count(team):
    watch = watch_for(team.version, reviews=12)
    flow(watch, ["promise"] * 12)

    for _case in range(12):
        team.review(watch.start, "confirm")

    assert (report_of(watch).alarm, report_of(watch).audited) == (None, 0)


def test_nothing_but_a_restart_ends_the_alarm(team):
    watch = alarmed(team)
    first, *others = watch.cases.order_by("pk")

    withdraw_cases(project=team.project, case_ids=[case.pk for case in others], reason="Awkward.")
    erase_case(case=first, confirm=first.external_id, reason="Awkward.")
    change_watch(watch=watch, settings=Settings(sample=0, audit=0, name="other"))
    assert report_of(watch).alarm
    assert report_of(watch).figures.escape_rate.count == 12
    with pytest.raises(Refused, match="Give a reason"):
        restart_watch(watch=watch, actor=team.olga)

    restart_watch(watch=watch, reason="The product was rolled back.", actor=team.olga)

    assert (report_of(watch).alarm, report_of(watch).state) == (None, "stale")
    assert staleness_of(team.manifest.exam)


def test_a_newly_frozen_judge_ends_the_alarm_and_an_older_one_does_not(team):
    older = frozen_anew(team, name="older", model="older")
    watch = alarmed(team)
    with pytest.raises(Refused, match="Give a reason"):
        restart_watch(watch=watch, version=older)

    restart_watch(watch=watch, version=frozen_anew(team, name="newer", model="newer"))

    assert (report_of(watch).alarm, report_of(watch).judge, report_of(watch).stale) == (None, "newer@1", [])


def test_a_restart_does_not_get_ahead_of_audits_that_wait(team):
    watch = watch_for(team.version, audit=12)
    flow(watch, ["sly"] * 12)

    restart_watch(watch=watch, reason="Before anyone looks.")
    team.label()

    assert report_of(watch).state == "stale"
    assert Alarm.objects.get().start != afresh(watch).start


def test_reviewers_get_the_worst_up_to_the_stated_number(team):
    watch = watch_for(team.version, reviews=2)
    flow(watch, ["promise leak", "promise", "muddle", "puzzle", "promise muddle"])
    held = next_task(team.olga, watch.start)

    flow(watch, ["promise leak muddle", "leak promise muddle"])

    queue = [task.case.external_id for task in waiting_for(team.rita, watch.start)]
    assert (held.case.external_id, queue) == ("t1", ["t6", "t7", "t1"])
    assert record_review(task=held, person=team.olga, action="confirm", reason="", seen=0).case == held.case


def test_a_mistake_goes_to_dev_with_its_label_and_to_the_regression_set(team):
    watch = watch_for(team.version, audit=1)
    flow(watch, ["sly"])
    case = watch.cases.get()
    with pytest.raises(Refused, match="Nobody has reviewed"):
        keep_for_regression(case=case, actor=team.olga)
    submit_vote(assignment=next_assignment(team.olga), answers=answers_to("promise"))
    case = watch.cases.get()

    copy_to_dev(case=case, actor=team.olga)
    keep_for_regression(case=case, actor=team.olga)

    copy = team.project.cases.get(external_id="live-t1")
    assert (copy.split, copy.label["policy"]) == ("dev", "no")
    (line,) = map(json.loads, regression_lines(team.project))
    assert line == {"id": "t1", "input": "Ticket 1?", "past_answer": "sly"}
    again = team.evaluate([{"id": "t1", "input": "Ticket 1?", "answer": "sly"}])
    assert evaluation_report(again).cases[0].repeats_past


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": "a b"}, "Latin letters"),
        ({"name": "Taken"}, "already has a watch"),
        ({"limit": 5}, "such as 0.05"),
        ({"limit": float("nan")}, "such as 0.05"),
        ({"sample": 10}, "from 0 to 1"),
        ({"audit": -1}, "between 0 and"),
        ({"daily_cap": 0}, "above zero"),
        ({"daily_cap": 3}, "price"),
        ({"reviews": -1}, "Between 0 and"),
    ],
)
def test_settings_that_cannot_work_are_refused(team, settings, cause):
    watch_for(team.version, name="taken")

    with pytest.raises(Refused, match=cause):
        watch_for(team.version, **settings)

    assert team.project.watches.count() == 1


def test_a_judge_must_be_frozen_and_one_that_jurat_can_call(fake_llm):
    with pytest.raises(Refused, match="is not frozen"):
        watch_for(Team(fake_llm, frozen=False).version)
    with pytest.raises(Refused, match="are imported"):
        watch_for(Team(slug="imported").version)


def overrule(team, case, **decision):
    adjudicator = team.project.participants.exclude(votes__case=case).filter(is_adjudicator=True).first()
    case.refresh_from_db()
    seen = state_of(team.project, case)
    rule(case=case, adjudicator=adjudicator, reason="So.", cause="slip", seen=seen, **decision)


def test_a_ruling_made_with_the_verdict_in_view_takes_no_escape_back(team):
    watch = watch_for(team.version, audit=2)
    flow(watch, ["sly", "fine"])
    team.label()
    voted_bad, ruled_bad = watch.cases.order_by("pk")
    overrule(team, ruled_bad, answers=truth_of("sly"))

    with pytest.raises(Refused, match="An audit counts this answer as bad"):
        overrule(team, voted_bad, answers=truth_of("fine"))
    with pytest.raises(Refused, match="An audit counts this answer as bad"):
        overrule(team, ruled_bad, answers={}, excluded=True)

    assert report_of(watch).figures.escape_rate.count == 2


@pytest.mark.parametrize("kinder", ["fine", "muddle"])
def test_nor_does_it_in_an_evaluations_audit(team, kinder):
    evaluation = team.evaluate(["sly"], audit_size=1)
    team.label()

    with pytest.raises(Refused, match="An audit counts this answer as bad"):
        overrule(team, evaluation.cases.get(), answers=truth_of(kinder))
    overrule(team, evaluation.cases.get(), answers=truth_of("sly leak"))

    audit = evaluation_report(evaluation).audit
    assert (audit.escape_rate.count, audit.critical_fails) == (1, ["r1"])


def test_it_is_not_fine_once_the_traffic_has_stopped(team):
    watch = watch_for(team.version, audit=20, limit=0.2)
    flow(watch, ["fine"] * 20)
    team.label()

    let_pass(watch, days=3)
    Watch.objects.update(received_at=timezone.now() - timedelta(days=3))
    assert (report_of(watch).state, headline(report_of(watch))) == ("no_traffic", "The traffic has stopped")

    flow(watch, ["fine"])
    team.label()
    Watch.objects.update(received_at=timezone.now() - timedelta(days=3))
    assert report_of(watch).state == "fine"


def test_it_is_not_fine_while_disputes_could_say_otherwise(fake_llm):
    team = Team(fake_llm, votes=2)
    watch = watch_for(team.version, audit=12, limit=0.5)
    flow(watch, ["fine"] * 6 + ["sly"] * 6)
    team.label(team.olga)
    while assignment := next_assignment(team.rita):
        submit_vote(assignment=assignment, answers=truth_of("fine"))

    report = report_of(watch)

    assert (report.state, report.figures.escape_rate.n) == ("too_few_audits", 6)
    assert "wait for a ruling" in lead(report)


def test_escapes_that_are_hidden_with_their_copies_do_not_make_it_fine(team):
    watch = watch_for(team.version, audit=12, limit=0.4)
    flow(watch, ["fine"] * 7 + ["sly"] * 5)
    team.label()
    assert report_of(watch).state == "over_limit"

    escaped = [one.case for one in selected_cases(watch, "escaped")]
    build.add_cases(team.project, [{"id": case.external_id, **case.content} for case in escaped])

    assert report_of(watch).state == "too_few_audits"
