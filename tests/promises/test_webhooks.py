"""People are told of each event once, and no message holds a case's text or gives a verdict away."""

import pytest

from accounts.webhooks.announcing import announce
from judging.connections import set_price
from judging.runs.lifecycle import resume_run, start_run, stop_run
from judging.runs.plans import Plan
from labeling.models import Delivery
from reports.tasks import look_for_stale_manifests
from tests.judging.driving import connected_judge, finish, run_judge
from tests.judging.kinds.test_panels import model, panel_of
from tests.releases.releasing import Team, read_the_answer, rows_of
from tests.support import build
from tests.support.clients import signed_in
from tests.support.fake_llm import completion, error, verdict, with_usage
from tests.support.receiver import deliver_all

pytestmark = pytest.mark.django_db


def facts_of(receiver, kind):
    return [
        {name: value for name, value in data.items() if name not in ("text", "path", "url", "project")}
        for data in receiver.told(kind)
    ]


def test_the_whole_loop_is_told_without_its_text(fake_llm, receiver):
    receiver.listen()
    receiver.listen("chat", "slack")
    team = Team(fake_llm)
    look_for_stale_manifests()
    rows = rows_of(["PRIVATE fine", "PRIVATE promise"])
    rows = [row | {"id": f"PRIVATE-{row['id']}"} for row in rows]
    evaluation = team.evaluate(rows, audit_size=2, name="PRIVATE name")
    for _click in range(2):
        team.decide(evaluation, "ship", "PRIVATE reason")

    def as_another_model(request):
        return completion(
            read_the_answer(request).body["choices"][0]["message"]["content"], model="PRIVATE-model"
        )

    fake_llm.respond = as_another_model
    team.evaluate(["PRIVATE other"])
    for _sweep in range(2):
        look_for_stale_manifests()
    fake_llm.respond = lambda request: error(401, "PRIVATE reply")
    assert "PRIVATE reply" in finish(team.start(["PRIVATE last"]).run).message
    announce(team.project, "audits.waiting", key="live 1", path="/", waiting=1, watch="live")

    deliver_all()

    outcome = team.manifest.exam.outcome
    assert facts_of(receiver, "exam.finished") == [{"judge": "judge@1", "exam": 1, "outcome": outcome}]
    assert facts_of(receiver, "audits.waiting") == [
        {"waiting": 2, "evaluation": 1},
        {"waiting": 1, "watch": "live"},
    ]
    assert facts_of(receiver, "decision.recorded") == [
        {"evaluation": 1, "choice": "ship", "against_gates": True}
    ]
    assert facts_of(receiver, "manifest.stale") == [{"judge": "judge@1", "exam": 1}]
    assert facts_of(receiver, "run.stopped") == [
        {"judge": "judge@1", "purpose": "evaluation", "cause": "call_failed"}
    ]
    assert len(receiver.posts) == 12
    sent = b" ".join(post.body for post in receiver.posts).decode()
    assert [
        word for word in ("PRIVATE", "tested", "Request", "olga", "accept", "reject") if word in sent
    ] == []
    client = signed_in(team.olga)
    assert {client.get(path).status_code for path in Delivery.objects.values_list("path", flat=True)} == {200}


def test_a_run_is_told_of_each_time_that_it_stops_by_itself(fake_llm, receiver):
    receiver.listen()
    fake_llm.respond = lambda request: error(401, "No key.")
    run = start_run(Plan(connected_judge(fake_llm)))

    stop_run(run=run)
    assert not Delivery.objects.exists()
    for _again in range(2):
        run = finish(resume_run(run=run))

    assert Delivery.objects.count() == 2


def test_a_panel_is_told_of_and_its_members_are_not(fake_llm, receiver):
    receiver.listen()
    project = build.make_project(cases=3)
    for name in ("one", "two"):
        model(project, fake_llm, name)
        set_price(name=name, model=name, input_price=0, output_price=1e6 / 9)
    fake_llm.respond = lambda request: with_usage(verdict(correct="pass"), 500, 9)

    run_judge(panel_of(project, "one", "two"), spending_cap=4.5)
    deliver_all()

    assert facts_of(receiver, "run.stopped") == [
        {"judge": "panel@1", "purpose": "dev", "cause": "spending_cap"}
    ]
