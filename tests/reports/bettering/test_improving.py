import json
import random

import pytest

from common.errors import Refused
from judging.connections import save_connection, set_price
from judging.judges.definition import JudgeDefinition
from judging.models import Run
from judging.verdicts.results import Result
from labeling.labels.doubts import doubt_label
from reports.calibration.build import project_report
from reports.calibration.scored_cases import ScoredCase, with_results
from reports.improving.gain import gain_between, weights
from reports.improving.lifecycle import outcome_of, parts_for, start_improvement
from reports.improving.work import carry_out
from tests.judging.driving import run_judge
from tests.support import build
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import completion, error, verdict, with_usage

RULE = "Reject any answer that promises a voucher."
BUILT = {
    "connection": "local",
    "model": "m",
    "parameters": {"max_tokens": 50},
    "budgets": {"false_accept": 0.1},
}
OWN = BUILT | {"prompt": "Grade this: {{answer}}"}


def scripted(request):
    """Only the experts' notes state the rule, and the judge follows it only once its prompt does."""
    first = request.body["messages"][0]["content"]
    if first.startswith("You improve"):
        text = (RULE if RULE in request.material else "Be careful.") + (
            " Grade this: {{answer}}" * ("{{answer}}" in request.material)
        )
        return completion(json.dumps({"text": text, "examples": [1, 99]}))
    answer = request.material.rpartition("Case ")[2]
    label = "fail" if "rude" in answer or ("voucher" in answer and RULE in first) else "pass"
    return with_usage(
        verdict(correct=label) if "response_format" in request.body else completion(label), 1000, 10
    )


@pytest.fixture
def project(db, fake_llm):
    project, cases, votes = build.make_project(votes_per_case=1), [], []
    for number in range(100):
        kind = ["fine", "voucher", "fine", "voucher", "rude"][number % 5]
        split = "dev" if number < 80 else "test"
        cases.append({"id": f"c{number}", "answer": f"Case {number} of {split} is {kind}.", "split": split})
        answers = build.PASS if kind == "fine" else build.FAIL
        votes.append({"case": f"c{number}", "annotator": "a", "note": RULE * (kind == "voucher"), **answers})
    build.add_cases(project, cases)
    build.add_votes(project, votes)
    save_connection(name="local", provider="openai", base_url=fake_llm.url)
    fake_llm.respond = scripted
    return project


def improved(project, keys=BUILT, **options):
    version = build.make_judge(project, json.dumps({"name": "judge"} | keys))
    improvement = start_improvement(version=version, **options)[0]
    carry_out(improvement.pk)
    improvement.refresh_from_db()
    return improvement


@pytest.mark.parametrize("keys", [BUILT, OWN], ids=["built", "own"])
def test_it_finds_the_rule_in_the_notes_and_shows_the_gain_on_cases_that_it_never_saw(
    project, fake_llm, keys
):
    improvement = improved(project, keys)

    outcome = outcome_of(improvement)
    assert (improvement.trouble, outcome.gain.is_shown, outcome.gain.broke) == ("", True, [])
    assert RULE in improvement.candidate.source
    sent = [json.dumps(request.body) for request in fake_llm.requests]
    assert not any("of test" in text for text in sent)
    parts, rewrites = parts_for(improvement.version), [text for text in sent if "You improve" in text]
    unseen = [f"Case {case.id[1:]} of" for case in [*parts.pick, *parts.check]]
    assert not any(case in text for case in unseen for text in rewrites)
    assert project.judgeversions.count() == 1


def test_the_owner_sees_it_saves_it_and_is_told_when_the_check_is_used_again(project, fake_llm):
    improved(project)
    owner, url = signed_in(build.member(project, "owner")), "/projects/support/reports/judge/1/improve/"
    page = words_of(owner.get(url))
    assert ("The new prompt is better" in page, RULE in page, "earlier search" in page) == (True, True, False)

    assert outcome_of(improved(project)).used_before == 1
    for _click in range(2):
        owner.post(url, {"save": ""})

    saved = project.judgeversions.get(number=2)
    run_judge(saved, concurrency=4)
    report = project_report(saved)
    examples = len(saved.definition.examples)
    assert (project.judgeversions.count(), report.confusion.fp, examples > 0) == (2, 0, True)
    assert (report.cases.examples, report.cases.total) == (examples, 80 - examples)


def test_it_stays_under_its_cap(project, fake_llm):
    set_price(name="local", model="m", input_price=1000, output_price=0)

    improvement = improved(project, spending_cap=70)

    assert "spending cap of 70.00" in improvement.trouble
    assert 0 < improvement.spent <= 70
    assert not Run.objects.filter(state=Run.State.RUNNING).exists()


def test_an_endpoint_that_fails_halfway_ends_it_with_the_cause(project, fake_llm):
    fake_llm.respond = lambda request: error(401, "No") if len(fake_llm.requests) > 20 else scripted(request)

    improvement = improved(project)

    assert (improvement.trouble, improvement.candidate, bool(improvement.ended_at)) == (
        "HTTP 401: No",
        None,
        True,
    )


@pytest.mark.parametrize("case_id", ["c90", "nowhere"])
def test_an_example_must_be_a_labelled_dev_case(project, case_id):
    with pytest.raises(Refused, match="must be a labelled dev case"):
        build.make_judge(project, json.dumps({"name": "judge", "examples": [case_id]} | BUILT))


def judged(said):
    """From pairs of whether an answer is good and whether it is accepted."""
    cases = [
        ScoredCase(n, str(n), str(n), {}, {}, "settled", {}, "", good) for n, (good, _said) in enumerate(said)
    ]
    return with_results(cases, {n: Result(accepted=accepted) for n, (_good, accepted) in enumerate(said)})


def test_the_two_rates_weigh_the_same_unless_the_judge_has_costs():
    cases = judged([(True, True)] * 30 + [(False, False)] * 10)
    costly = JudgeDefinition(name="j", costs={"false_accept": 1, "false_reject": 6, "bad_share": 0.5})

    assert weights(cases, JudgeDefinition(name="j")) == {False: 3, True: 1}
    assert weights(cases, costly) == {False: 1, True: 2}


def test_more_false_accepts_are_no_gain_while_over_budget():
    before = judged([(True, False)] * 20 + [(False, False)] * 20)
    after = judged([(True, True)] * 20 + [(False, True)] * 3 + [(False, False)] * 17)

    for budget, is_shown in ((0.1, False), (0.2, True)):
        assert (
            gain_between(before, after, JudgeDefinition(name="j", budgets={"false_accept": budget})).is_shown
            == is_shown
        )


def test_noise_is_seldom_taken_for_a_gain():
    draw, definition = random.Random(1), JudgeDefinition(name="j")
    claims = 0
    for _run in range(200):
        goods = [draw.random() < 0.6 for _case in range(50)]
        before, after = (judged([(good, draw.random() < 0.5) for good in goods]) for _prompt in range(2))
        claims += gain_between(before, after, definition).is_shown

    assert claims <= 12


def test_an_outage_under_the_old_prompt_is_no_gain():
    cases = [
        ScoredCase(number, str(number), str(number), {}, {}, "settled", {}, "", True) for number in range(20)
    ]
    failed = with_results(cases, {case.pk: Result(unscored_cause="error") for case in cases})
    right = with_results(cases, {case.pk: Result(accepted=True) for case in cases})

    gain = gain_between(failed, right, JudgeDefinition(name="judge"))

    assert (gain.is_shown, gain.fixed, gain.failed_calls) == (False, [], 20)


def test_what_could_not_be_saved_or_checked_is_not_paid_for(project, fake_llm):
    set_price(name="local", model="m", input_price=1000, output_price=0)
    improvement = improved(project, spending_cap=0.5)
    assert ("The check alone may cost" in improvement.trouble, fake_llm.requests) == (True, [])

    build.make_judge(project, json.dumps({"name": "judge"} | OWN))
    with pytest.raises(Refused, match="judge@2 is the latest"):
        start_improvement(version=improvement.version)


def test_an_example_that_is_voted_on_again_is_seen_in_the_prompt_and_follows_its_new_label(project):
    keys = {"name": "judge", "examples": ["c1"]} | BUILT
    build.make_judge(project, json.dumps(keys))
    owner = build.member(project, "olga", "owner", "expert")
    doubt_label(
        case=project.cases.get(external_id="c1"), actor=build.member(project, "adjudicator"), reason="Hm."
    )

    signed_in(owner).get("/projects/support/judges/judge/1/prompt/")
    assert "c1" in owner.sightings.values_list("case__external_id", flat=True)

    build.vote_next(build.member(project, "expert"), build.PASS)
    second = build.make_judge(project, json.dumps(keys | {"budgets": {"false_accept": 0.2}}))
    assert "People's answers: correct: pass" in second.prompts[0].system
