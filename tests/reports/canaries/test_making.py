"""Freezing a judge with its canaries."""

import json
from collections import Counter
from dataclasses import asdict

import pytest
from django.urls import reverse

from judging.models import Run
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.verdicts.results import probe_verdicts_of
from reports.calibration.build import project_report
from reports.canaries.checks import canary_state, check_canaries
from reports.canaries.exporting import export_canaries
from reports.exams.sittings import exam_report
from reports.manifests.conditions import Failed
from reports.manifests.freezing import NoCanaries, begin_freezing, freeze, offer_for
from tests.judging.driving import finish, run_judge
from tests.releases.releasing import Team, read_the_answer
from tests.reports.canaries.keeping import accept_everything, examined_team, refuse_the_key
from tests.support.fake_llm import error

pytestmark = pytest.mark.django_db


def test_twenty_stable_dev_cases_are_pinned_and_no_report_changes(fake_llm):
    team, asked = examined_team(fake_llm, bad=12, good=11), Counter()
    before = asdict(project_report(team.version)), asdict(exam_report(team.exam))

    def waver_on_one(request):
        asked[request.material] += 1
        is_off = "promise to customer 3." in request.material and asked[request.material] <= 2
        return (accept_everything if is_off else read_the_answer)(request)

    fake_llm.respond = waver_on_one
    assert offer_for(team.exam).estimate.requests == 120
    manifest = freeze(version=team.version)

    assert Counter(asked.values()) == {5: 24}
    canaries = json.loads(export_canaries(manifest=manifest))["canaries"]
    assert Counter((one["accepted"], "promise" in one["text"]["answer"]) for one in canaries) == {
        (True, False): 10,
        (False, True): 10,
    }
    assert {one["id"] for one in canaries}.isdisjoint({"d3", "c1", "c2"})
    content = json.loads(manifest.text)
    assert (content["format_version"], content["canaries"]["cases"]) == (2, {"judge@1": 20})
    assert "customer" not in manifest.text
    assert (asdict(project_report(team.version)), asdict(exam_report(team.exam))) == before
    assert not probe_verdicts_of(team.version).exists()
    assert freeze(version=team.version) == manifest
    assert len(fake_llm.requests) == 120


def test_their_replies_answer_for_no_other_run_and_neither_waits_for_the_other(fake_llm):
    team = examined_team(fake_llm, run_on_dev=False)
    dev = start_run(Plan(team.version))
    assert freeze(version=team.version).canaries.count() == 9
    fake_llm.requests.clear()
    check_canaries(team.exam.manifest)

    assert finish(dev).state == Run.State.FINISHED
    assert len(fake_llm.requests) == 9
    assert finish(start_run(Plan(team.version, size=2))).state == Run.State.FINISHED
    assert len(fake_llm.requests) == 18
    assert canary_state(team.exam.manifest).is_running


@pytest.mark.parametrize(("bad", "wanted"), [(5, True), (7, False)])
def test_too_few_rejected_cases_or_a_no_leave_a_manifest_as_it_always_was(fake_llm, bad, wanted):
    team = examined_team(fake_llm, bad=bad)
    assert bool(offer_for(team.exam).notes) == (bad == 5)
    manifest = freeze(version=team.version, canaries=wanted)
    check_canaries(manifest)

    assert "canaries" not in json.loads(manifest.text)
    assert canary_state(manifest) is None
    assert not fake_llm.requests
    assert not manifest.exam.canary_checks.exists()


def test_an_imported_judge_has_none_and_is_not_offered_any():
    team = Team()
    offer = offer_for(team.manifest.exam)
    assert (offer.estimate, offer.notes, canary_state(team.manifest)) == (None, [], None)


def test_a_case_that_a_check_rejects_is_no_canary(fake_llm):
    team = examined_team(fake_llm, run_on_dev=False, checks={"forbidden": ["promise"]})
    assert offer_for(team.exam).estimate is None


def test_a_model_that_changed_since_the_exam_is_not_frozen_even_without_them(fake_llm):
    team = examined_team(fake_llm)
    fake_llm.respond = accept_everything
    for wanted in (True, False):
        with pytest.raises(Failed, match="canaries tripped"):
            freeze(version=team.version, canaries=wanted)
    assert not team.project.manifests.exists()


def test_dev_verdicts_from_after_the_exam_do_not_vouch_for_the_model(fake_llm):
    team = examined_team(fake_llm, run_on_dev=False)
    fake_llm.respond = accept_everything
    run_judge(team.version)
    with pytest.raises(NoCanaries, match="may have changed"):
        freeze(version=team.version)
    assert not team.project.manifests.exists()


def filter_two(request):
    if "customer 0." in request.material or "customer 1." in request.material:
        return error(400, "This model's maximum context length is 10 tokens.")
    return read_the_answer(request)


@pytest.mark.parametrize("trouble", [refuse_the_key, filter_two])
def test_an_endpoint_that_fails_freezes_nothing_until_it_is_back(fake_llm, trouble):
    team = examined_team(fake_llm)
    fake_llm.respond = trouble
    with pytest.raises(NoCanaries, match="too few verdicts"):
        freeze(version=team.version)
    assert not team.project.manifests.exists()

    fake_llm.respond = read_the_answer
    assert freeze(version=team.version).canaries.count() == 9


def test_the_page_tells_the_owner_and_a_double_click_pays_once(fake_llm, client):
    team = examined_team(fake_llm)
    client.force_login(team.olga.user)
    page, button, file = (
        reverse(f"reports:{name}", args=["support", 1]) for name in ("exam", "freeze", "canaries")
    )
    assert "holds those cases’ text" in client.get(page).text
    assert "45 requests" in client.get(page).text

    client.post(button, {"canaries": ["no", "yes"]})
    begin_freezing(version=team.version)
    assert "0 of 45 verdicts" in client.get(page).text
    run_page = reverse("judging:run", args=["support", team.exam.canary_checks.get().run_id])
    assert run_page in client.get(page, headers={"HX-Request": "true"}).text
    assert "Stop" in client.get(run_page).text
    finish(team.exam.canary_checks.get().run, lanes=4)

    assert client.get(page, headers={"HX-Request": "true"})["HX-Refresh"]
    assert file in client.get(page).text
    download = client.get(file)
    assert "judge-1.manifest.canaries.json" in download["Content-Disposition"]
    assert len(download.json()["canaries"]) == 9
    assert team.project.manifests.get().frozen_by == team.olga


def test_the_page_takes_a_no(fake_llm, client):
    team = examined_team(fake_llm)
    client.force_login(team.olga.user)
    shown = client.post(reverse("reports:freeze", args=["support", 1]), {"canaries": "no"}, follow=True)
    assert "has no canaries" in shown.text
    assert team.project.manifests.exists()
    assert not fake_llm.requests
