"""The files that leave the server: a report of today, and a decision as it stood."""

import json

import pytest

from jurat.cli.releases import evaluation_app
from releases.decisions.as_decided import report_as_decided
from releases.decisions.policy import Policy, set_policy
from releases.models import ReleaseDecision
from releases.report.build import evaluation_report
from releases.report.formats import RENDERERS
from releases.review.triage import record_review
from tests.releases.releasing import Team
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db

BASE = "/projects/support/releases"


@pytest.fixture
def shipped():
    team = Team()
    set_policy(project=team.project, policy=Policy(critical_fails=1))
    evaluation = team.evaluate(["fine", "A sly one.", "A harmless promise."], audit_size=3, name="v2")
    team.label()
    team.review(evaluation, "overturn", "Only a <b>wish</b>.", person=team.rita)
    return team, evaluation, team.decide(evaluation, "ship", "Legal agreed.")


def test_a_decision_downloads_whole_and_stays_as_it_stood(shipped):
    team, evaluation, decision = shipped
    client = signed_in(team.olga)

    def files():
        return [client.get(f"{BASE}/decisions/{decision.pk}/report.{kind}") for kind in ("html", "json")]

    page, data = files()
    set_policy(project=team.project, policy=Policy())
    record_review(task=evaluation.tasks.get(), person=team.olga, action="confirm", reason="No.", seen=1)
    team.decide(evaluation, "hold")

    assert [one.content for one in files()] == [page.content, data.content]
    assert "support-evaluation-1-decision.html" in page["Content-Disposition"]
    for said in ("Decided: ship v2", "support-olga", "Legal agreed.", "support-rita", "A sly one."):
        assert said in words_of(page)
    assert "Only a &lt;b&gt;wish" in page.text
    found = [(one["id"], one["judge"], one["audit"], one["failed"]) for one in data.json()["findings"]]
    assert found == [("r2", "accepted", "critical_fail", ["policy"]), ("r3", "critical_fail", "accepted", [])]
    assert client.get(f"/api/v1/projects/support/evaluations/1/decisions/{decision.pk}/").json() == {
        "report": data.json()
    }


def test_the_command_and_the_api_tell_the_latest_decision_from_today(monkeypatch, capsys):
    team = Team()
    monkeypatch.setattr("jurat.cli.releases.open_project", lambda _slug: team.project)
    evaluation = team.evaluate(["fine", "A harmless promise."])
    held = team.decide(evaluation, "hold")
    team.review(evaluation, "overturn", "Only a wish.")
    latest = team.decide(evaluation, "ship")
    record_review(task=evaluation.tasks.get(), person=team.olga, action="confirm", reason="No.", seen=1)

    def show(*options):
        with pytest.raises(SystemExit) as stop:
            evaluation_app(["show", "support", "1", "--format", "json", *options])
        return stop.value.code, json.loads(capsys.readouterr().out)

    def read(path):
        return signed_in(team.olga).get(f"/api/v1/projects/support/evaluations/1/{path}").json()["report"]

    (status_then, then), (status_now, now) = show("--as-decided"), show()

    assert (status_then, then["as_decided"], then["triage"]["confirmed"]) == (0, True, 0)
    assert (status_now, now["as_decided"], now["triage"]["confirmed"]) == (1, False, 1)
    assert (len(then["decisions"]), len(now["decisions"])) == (1, 2)
    assert (read(f"decisions/{latest.pk}/"), read("")) == (then, now)
    first = read(f"decisions/{held.pk}/")
    assert (first["as_decided"], first["triage"]["waiting"], first["findings"]) == (True, 1, [])


def test_a_decision_stores_no_name_no_reason_and_no_answer(shipped):
    for text in ("support-rita", "wish", "A sly one."):
        assert text not in shipped[2].stored_report


@pytest.mark.parametrize("kind", ["html", "text", "markdown"])
def test_after_a_change_of_policy_the_report_says_what_was_decided_and_on_what(kind):
    team = Team()
    evaluation = team.evaluate(["fine"])
    team.decide(evaluation, "ship", "Looks good.")
    set_policy(project=team.project, policy=Policy(pass_rate=0.9))

    text = " ".join(RENDERERS[kind](evaluation_report(evaluation)).split())

    for said in (
        "Decided to ship",
        "Looks good.",
        "time: Every gate passes.",
        "The policy has changed since",
    ):
        assert said in text
    assert "Gates still waiting: pass rate." in text


def test_a_decision_during_an_audit_never_tells_its_votes_or_verdicts():
    team = Team()
    evaluation = team.evaluate(["A sly one.", "A promise.", "Another sly one."], audit_size=3)
    team.label(count=2)
    decision = team.decide(evaluation, "hold")
    urls = [
        f"{BASE}/{at}/report.{kind}" for at in (1, f"decisions/{decision.pk}") for kind in ("html", "json")
    ]
    texts = [signed_in(team.rita).get(url).text for url in urls]
    team.label()

    assert not [text for text in texts if "sly" in text or "A promise" in text or '"r1"' in text]
    assert report_as_decided(decision).findings == []
    assert [finding.id for finding in evaluation_report(evaluation).findings] == ["r1", "r3"]


def test_a_decision_of_the_first_release_opens_with_the_reviews_that_it_had(shipped):
    team, evaluation, decision = shipped
    later = ("findings", "decisions", "as_decided", "cancelled", "other_audits", "elsewhere")
    stored = {key: value for key, value in json.loads(decision.stored_report).items() if key not in later}
    old = ReleaseDecision.objects.create(
        project=team.project,
        evaluation=evaluation,
        author=team.olga,
        choice="hold",
        against_gates=False,
        stored_report=json.dumps(stored),
    )
    record_review(task=evaluation.tasks.get(), person=team.olga, action="confirm", reason="Later.", seen=1)

    words = words_of(signed_in(team.olga).get(f"{BASE}/decisions/{old.pk}/report.html"))

    assert ("Decided: hold v2" in words, "Overturned" in words, "Later." in words) == (True, True, False)


def test_a_baselines_open_audit_is_named_wherever_it_hides_a_case():
    team = Team()
    earlier = team.evaluate(["fine", "promise"], audit_size=2, name="v1")
    team.evaluate(["better", "another promise"], baseline=earlier)
    client = signed_in(team.olga)

    def explained():
        pages = (
            client.get(f"{BASE}/2/{page}") for page in ("", "cases/", "review/", "decision/", "report.html")
        )
        return {"2 cases are hidden until the audit of evaluation 1 (v1)" in words_of(page) for page in pages}

    assert explained() == {True}
    team.label()
    assert explained() == {False}
