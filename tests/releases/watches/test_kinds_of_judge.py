"""A watch whose judge is a panel, a function, or one that compares pairs."""

import json
import re

import pytest
from django.urls import reverse

from judging.connections import set_price
from labeling.splits.locks import lock_test_split
from labeling.voting.ballots import Ballot
from labeling.voting.queue import next_assignment, submit_vote
from releases.models import Arrival
from releases.review.regression_set import copy_to_dev
from releases.watches.inbox import take_in
from releases.watches.selections import TITLES
from tests.judging.driving import connected_judge
from tests.judging.programs import function_judge
from tests.labeling.disputing import PAIRWISE
from tests.releases.releasing import BUDGETS, Team, read_the_answer
from tests.releases.test_panel_edges import frozen
from tests.releases.watching import flow, report_of, watch_for, work
from tests.support import build
from tests.support.clients import signed_in
from tests.support.fake_llm import verdict, with_usage

pytestmark = pytest.mark.django_db


def assert_pages_open(watch, person):
    client, place = signed_in(person), [watch.project.slug, watch.name]
    pages = [("watch", {}), ("watch_review", {}), ("watch_settings", {})]
    pages += [("watch_cases", {"show": str(show)}) for show in TITLES]
    pages += [("watch_case", {"id": case.external_id}) for case in watch.cases]
    for name, query in pages:
        assert client.get(reverse(f"releases:{name}", args=place), query).status_code == 200, (name, query)


def test_a_panel_defers_to_the_reviewers_and_all_its_members_cost(fake_llm):
    team = Team(fake_llm, frozen=False)
    build.make_judge(team.project, json.dumps(team.settings | {"name": "second", "model": "strict"}))
    for model in ("fake", "strict"):
        set_price(name="local", model=model, input_price=1000, output_price=0)

    def respond(request):
        is_split = request.body["model"] == "strict" and "borderline" in request.material
        reply = verdict(policy="yes", privacy="yes", clarity="1") if is_split else read_the_answer(request)
        return with_usage(reply, 1000, 10)

    fake_llm.respond = respond
    keys = {"name": "both", "panel": {"members": ["judge", "second"]}, "budgets": BUDGETS | {"deferred": 1}}
    panel = build.make_judge(team.project, json.dumps(keys))
    lock_test_split(project=team.project)
    frozen(panel)
    watch = watch_for(panel, daily_cap=10_000)
    fake_llm.requests.clear()

    flow(watch, ["fine", "borderline", "muddle"])

    assert list(watch.watched.order_by("pk").values_list("stage", flat=True))[:2] == ["accepted", "deferred"]
    figures = report_of(watch).figures
    assert (figures.pass_rate.count, figures.pass_rate.n, figures.deferred) == (1, 3, 1)
    assert figures.cost == pytest.approx(len(fake_llm.requests))
    assert_pages_open(watch, team.olga)
    assert team.review(watch.start, "reject").case.external_id == "t2"


@pytest.mark.slow
def test_a_function_reads_the_traffic_and_a_change_of_its_source_stops_the_watch(tmp_path):
    team = Team(frozen=False)
    source = "def check(case): return 'promise' not in case['answer']"
    version = function_judge(tmp_path, source, team.project, name="own", budgets=BUDGETS)
    lock_test_split(project=team.project)
    frozen(version)
    watch = watch_for(version, audit=3)

    flow(watch, ["fine", "sly", "promise"])
    team.label()

    report = report_of(watch)
    assert (report.figures.pass_rate.count, report.figures.escape_rate.count) == (2, 1)
    assert (report.daily_cap, report.canaries) == (None, None)
    assert_pages_open(watch, team.olga)
    next(tmp_path.glob("*.py")).write_text("def check(case): return True")
    flow(watch, ["promise"])
    assert (report_of(watch).judged, report_of(watch).state) == (3, "stale")


def test_of_a_pair_it_is_the_candidate_that_passes_or_escapes(fake_llm):
    def pair(candidate, question):
        return {"input": f"{question} {len(candidate)}?", "baseline": "Plain.", "candidate": candidate}

    def truth(candidate):
        is_bad = candidate != "fine"
        sides = {"baseline.correct": "pass", "candidate.correct": "fail" if is_bad else "pass"}
        return sides | {"preference": "baseline" if is_bad else "candidate"}

    def respond(request):
        is_bad = "WRONG" in request.material
        old, new = "ab" if re.search(r"Plain\.|fine|sly|WRONG", request.material)[0] == "Plain." else "ba"
        labels = {f"{old}.correct": "pass", f"{new}.correct": "fail" if is_bad else "pass"}
        return verdict(**labels, preference=old if is_bad else new)

    fake_llm.respond = respond
    project = build.make_project(rubric=PAIRWISE, votes_per_case=1)
    build.add_cases(
        project, [{"id": text, "split": "test", **pair(text, "Tested")} for text in ("fine", "WRONG")]
    )
    build.add_labels(project, [{"case": text, **truth(text)} for text in ("fine", "WRONG")])
    version = connected_judge(
        fake_llm, project=project, extra=f"budgets: {json.dumps(BUDGETS | {'flips': 1})}"
    )
    lock_test_split(project=project)
    frozen(version)
    owner = build.member(project, "olga", "owner", "expert", "reviewer")
    watch = watch_for(version, audit=3)

    take_in(
        watch, [Arrival(external_id=text, content=pair(text, "Live")) for text in ("fine", "sly", "WRONG")]
    )
    work(watch)
    while assignment := next_assignment(owner):
        answers = Ballot.of(assignment).shown_answers(truth(assignment.case.external_id))
        submit_vote(assignment=assignment, answers=answers)

    figures = report_of(watch).figures
    assert (figures.pass_rate.count, figures.pass_rate.n, figures.escape_rate.count) == (2, 3, 1)
    assert_pages_open(watch, owner)
    copy_to_dev(case=watch.cases.get(external_id="sly"), actor=owner)
    assert project.cases.get(external_id="live-sly").label == truth("sly")
