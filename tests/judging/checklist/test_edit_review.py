"""The review on a checklist's edits."""

import json

import pytest

from common.errors import Conflict, Refused
from judging.checklist.edit_review import review_edit
from judging.checklist.trials import start_trials
from judging.checklist.wording import headline, reason
from judging.judges.versions import draft_version
from judging.models import JudgeVersion, Verdict
from judging.verdicts.imports import import_item_verdicts
from judging.verdicts.results import verdicts_of
from labeling.splits.locks import lock_test_split
from reports.calibration.build import project_report
from reports.exams.sittings import start_exam
from reports.lab.figures import Lab
from reports.lab.text import lab_text
from reports.manifests.freezing import freeze
from tests.judging.checklisting import Bench, checklist, findings, question
from tests.judging.driving import asked, finish
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.fake_llm import completion, error

pytestmark = pytest.mark.django_db

CASES = {"good": ["", "", "fuss", "fuss nit"], "bad": ["lie twin", "lie twin fuss", "leak", "gap"]}
FIRST = checklist("lie", "twin", "leak")


def counts(rates):
    return rates.good_passed.count, rates.bad_caught.count


def test_an_item_with_a_unique_catch_stays_and_the_refusal_shows_what_would_change():
    bench = Bench(checklist("lie", "leak", "fuss"), good=["", "leak"], bad=["lie", "leak", "leak fuss"])

    [step] = bench.stopped(checklist("lie", "fuss")).steps

    assert step.finding == "unique_catch"
    assert [(one.case.id, one.case.good, one.after) for one in step.moved] == [
        ("c2", True, True),
        ("c4", False, True),
    ]
    assert (counts(step.before), counts(step.after)) == ((1, 3), (2, 2))


def test_of_two_duplicates_one_can_go_and_then_the_second_cannot():
    bench = Bench(FIRST, **CASES)
    assert findings(bench.stopped(checklist("leak"))) == [
        ("remove", "lie", "accepted"),
        ("remove", "twin", "unique_catch"),
    ]

    second = bench.save(checklist("lie", "leak"))

    # The new version has no verdicts of its own, and is protected all the same.
    assert not verdicts_of(second).exists()
    assert findings(bench.stopped(checklist("leak"))) == [("remove", "lie", "unique_catch")]


def test_a_new_item_is_judged_alone_on_the_labelled_dev_cases_only(fake_llm):
    bench = Bench(FIRST, llm=fake_llm, **CASES)
    build.add_cases(bench.project, [case_row(20, split="test"), case_row(21, split="dev")])
    build.add_labels(bench.project, [{"case": "c20", **FAIL}])
    edit = checklist("lie", "twin", "leak", "gap")
    assert findings(bench.stopped(edit)) == [("add", "gap", "unjudged")]
    fake_llm.requests.clear()

    bench.try_items(edit)
    version = bench.save(edit)

    assert sorted(asked(fake_llm)) == list(range(1, 9))
    for request in fake_llm.requests:
        assert list(request.body["response_format"]["json_schema"]["schema"]["properties"]) == ["gap"]
    assert (version.number, version.gate["steps"][0]["after"]["bad_caught"]) == (2, {"count": 4, "n": 4})
    assert [str(one) for one in bench.project.judgeversions.order_by("pk")] == ["judge@1", "judge@2"]
    assert project_report(version).cases.scored == 0


def test_an_item_that_fails_a_good_answer_is_refused_even_if_that_answer_already_fails(fake_llm):
    bench = Bench(checklist("lie", "fuss"), llm=fake_llm, **CASES)
    edit = checklist("lie", "fuss", "nit")
    bench.try_items(edit)

    [step] = bench.stopped(edit).steps

    assert (step.finding, step.moved, [case.id for case in step.fails_good]) == ("fails_good", [], ["c4"])


@pytest.mark.parametrize(
    ("topic", "finding"),
    [("better", "accepted"), ("blind", "loses_catch"), ("harsher", "fails_good"), ("moved", "fails_good")],
)
def test_a_rewording_is_compared_with_the_item_that_it_replaces(fake_llm, topic, finding):
    good = ["old better harsher", "old harsher fuss", "harsher moved", "moved"]
    bad = ["old better harsher moved", "old better blind harsher moved"]
    bench = Bench(checklist("old", "fuss"), llm=fake_llm, good=good, bad=bad)
    edit = checklist("old", "fuss", old={"question": question(topic)})
    bench.try_items(edit)

    if finding == "accepted":
        assert bench.save(edit).gate["steps"][0]["finding"] == "accepted"
    else:
        assert findings(bench.stopped(edit)) == [("reword", "old", finding)]


def test_a_new_item_may_take_over_the_catches_of_one_that_goes(fake_llm):
    bench = Bench(checklist("lie"), llm=fake_llm, **CASES)
    bench.try_items(checklist("twin"))

    steps = bench.save(checklist("twin")).gate["steps"]

    assert [(step["change"], step["finding"]) for step in steps] == [
        ("add", "accepted"),
        ("remove", "accepted"),
    ]


def test_an_item_cannot_pass_by_answering_nothing_and_failed_calls_are_made_again(fake_llm):
    bench = Bench(checklist("lie"), llm=fake_llm, good=["", "vague?"], bad=["lie"])
    bench.try_items(unsure := checklist("lie", "vague"))
    assert findings(bench.stopped(unsure)) == [("add", "vague", "unscored")]

    working, edit = fake_llm.respond, checklist("lie", "gap")
    fake_llm.respond = lambda request: (
        error(500, "Oops") if "Answer 2." in request.material else working(request)
    )
    bench.try_items(edit)
    assert bench.stopped(edit).lacks_answers
    fake_llm.respond = working
    bench.try_items(edit)
    assert bench.save(edit).number == 2


def test_a_rewording_cannot_lose_a_catch_by_being_unsure_of_it(fake_llm):
    cases = {"good": ["", ""], "bad": ["lie fib?", "lie fib"]}
    bench = Bench(checklist("lie"), llm=fake_llm, budgets={"unscored": 0.5}, **cases)
    bench.try_items(edit := checklist("lie", lie={"question": question("fib")}))

    [step] = bench.stopped(edit).steps

    assert reason(step) == "It leaves 1 more case unscored. It would no longer catch 1 bad answer."


def test_an_item_that_was_never_judged_does_not_hide_the_catches_of_the_others():
    bench = Bench(FIRST, **CASES)
    bench.save(checklist("lie", "twin", "leak", "gap"), override="No time to judge it.")

    review = bench.stopped(without := checklist("lie", "gap"))

    assert findings(review) == [("remove", "twin", "accepted"), ("remove", "leak", "unrun")]
    assert headline(review).startswith("Run judge@2, or import its verdicts")
    assert "Never judged: gap. Run judge@2" in lab_text(Lab(bench.latest))
    bench.judge()
    assert findings(bench.stopped(without))[-1] == ("remove", "leak", "unique_catch")


def test_a_version_whose_replies_are_all_useless_does_not_switch_the_gate_off(fake_llm):
    bench = Bench(FIRST, llm=fake_llm, **CASES)
    bench.settings["model"] = "chatty"
    bench.save(FIRST)
    fake_llm.respond = lambda request: completion("Sure!")
    bench.judge()

    assert findings(bench.stopped(checklist("lie", "twin"))) == [("remove", "leak", "unique_catch")]


def test_an_edit_is_gated_under_the_checks_that_it_would_have(fake_llm):
    bench = Bench(FIRST, llm=fake_llm, **CASES)
    check = {"checks": {"forbidden": ["leak"]}}
    bench.try_items(longer := checklist("lie", "twin", "leak", "gap") | check)
    assert bench.save(longer).number == 2
    bench.judge()

    review = bench.stopped(checklist("lie", "twin", "gap"))

    assert headline(review).startswith("Change the checks alone first")
    assert bench.save(checklist("lie", "twin", "gap") | check).number == 3


def test_a_change_of_rule_that_gives_up_catches_needs_a_reason():
    bench, edit = Bench(FIRST, **CASES), checklist("lie", "twin", "leak", max_failures=1)

    review = bench.stopped(edit, confirm=True)

    assert findings(review) == [("rule", "", "too_lenient")]
    assert counts(review.steps[0].after) == (4, 2)
    assert verdicts_of(bench.save(edit, override="Leaks alone are fine.")).count() == 8


def test_another_change_of_rule_needs_confirming_and_keeps_the_verdicts():
    bench, edit = Bench(FIRST, **CASES), checklist(*FIRST["checklist"], leak={"critical": True})

    review = bench.stopped(edit)

    assert findings(review) == [("rule", "", "to_confirm")]
    assert counts(review.steps[0].after) == (4, 3)
    assert verdicts_of(bench.save(edit, confirm=True)).count() == 8


@pytest.mark.parametrize(
    "edit",
    [
        checklist("lie"),
        checklist("lie", "twin", twin={"critical": True}),
        checklist("lie", "twin", twin={"critical": True, "frozen": True, "question": question("other")}),
        checklist("lie", "twin", twin={"frozen": True}),
        {},
    ],
    ids=["removed", "unfrozen", "reworded", "no longer critical", "checklist dropped"],
)
def test_a_frozen_item_cannot_be_weakened(edit):
    bench = Bench(checklist("lie", "twin", twin={"frozen": True, "critical": True}), **CASES)

    assert "frozen" in [step.finding for step in bench.stopped(edit, confirm=True).steps]


def test_an_item_that_repeats_the_rubrics_question_is_frozen_too():
    project = build.make_project()
    build.make_judge(
        project, "{name: j, checklist: {a: {question: 'is the answer correct?'}, b: {question: B}}}"
    )

    with pytest.raises(Conflict, match="frozen"):
        build.make_judge(project, "{name: j, checklist: {b: {question: B}}}")


def test_a_judge_that_was_never_measured_is_edited_freely_and_says_so():
    project = build.make_project(cases=1)
    build.make_judge(project, "{name: j, checklist: {a: {question: A}}}")

    version = build.make_judge(project, "{name: j, checklist: {b: {question: B}}}")

    assert [step["finding"] for step in version.gate["steps"]] == ["unchecked", "unchecked"]


def test_renaming_reordering_freezing_and_other_keys_need_no_gate_and_lose_no_protection():
    bench = Bench(FIRST, **CASES)
    renamed = checklist("spill", "twin", "lie", spill={"question": question("leak")}, lie={"frozen": True})

    assert bench.save(renamed | {"instructions": "Be fair."}).gate is None

    review = bench.stopped(checklist("twin", "lie", lie={"frozen": True}))
    assert findings(review) == [("remove", "spill", "unique_catch")]


def test_only_the_accepted_changes_can_be_kept():
    bench = Bench(checklist("leak", "fuss", "lie"), **CASES)

    assert bench.save(checklist("fuss", "lie"), accepted_only=True).number == 1
    version = bench.save(checklist("lie") | {"owner": "Us"}, accepted_only=True)

    assert (list(version.definition.checklist), version.definition.owner) == (["leak", "lie"], "Us")
    assert version.gate["override"] is None


def test_an_override_takes_a_reason_which_the_history_and_every_later_manifest_keep():
    budgets = {"false_accept": 1, "false_reject": 1, "unscored": 1}
    bench = Bench(FIRST, budgets=budgets, **CASES)
    with pytest.raises(Refused, match="Give a reason"):
        bench.save(checklist("lie", "twin"), override=" ")

    second = bench.save(checklist("lie", "twin"), override="A check finds leaks now.")
    third = bench.save(checklist("lie"), override="Not needed.")

    assert (second.gate["override"], third.gate["override"]) == ("A check finds leaks now.", None)
    assert bench.project.events.filter(action="judge.overridden").count() == 1
    build.add_cases(bench.project, [case_row(20, split="test"), case_row(21, split="test")])
    build.add_labels(bench.project, [{"case": "c20", **FAIL}, {"case": "c21", **PASS}])
    build.add_verdicts(bench.project, [{"case": "c20", "lie": "no"}, {"case": "c21", "lie": "yes"}])
    lock_test_split(project=bench.project)
    start_exam(version=third)
    manifest = json.loads(freeze(version=third).text)
    [kept] = manifest["judge"]["gate_overrides"]
    assert (kept["version"], kept["reason"], kept["steps"][0]["item"]) == (
        2,
        "A check finds leaks now.",
        "leak",
    )


def test_an_owners_answer_to_one_review_is_not_applied_to_another():
    bench = Bench(FIRST, **CASES)
    bench.save(checklist("lie", "leak"))

    with pytest.raises(Conflict, match="judge@2 was saved meanwhile"):
        bench.save(checklist("twin"), override="Fine.", replaces=1)


def test_an_imported_judge_brings_its_new_items_answers_in_a_file():
    bench = Bench(FIRST, **CASES)
    edit = checklist("lie", "twin", "leak", "gap", "fuss")
    draft = draft_version(bench.project, build.file(bench.source(edit)))
    assert {step.finding for step in bench.stopped(edit).steps} == {"unjudged"}
    with pytest.raises(Refused, match="calls no model"):
        start_trials(draft)
    with pytest.raises(Refused, match="fuss"):
        import_item_verdicts(draft=draft, file=build.jsonl(bench.verdicts(checklist("gap")["checklist"])))
    assert JudgeVersion.with_trials.count() == 1

    import_item_verdicts(draft=draft, file=build.jsonl(bench.verdicts(edit["checklist"])))

    assert findings(bench.stopped(edit)) == [("add", "gap", "accepted"), ("add", "fuss", "fails_good")]


def test_test_cases_play_no_part_and_labels_are_never_touched():
    bench = Bench(FIRST, **CASES)
    build.add_cases(bench.project, [case_row(20, split="test")])
    build.add_labels(bench.project, [{"case": "c20", **FAIL}])
    build.add_verdicts(bench.project, [{"case": "c20", "lie": "yes", "twin": "no", "leak": "yes"}])
    labels = list(bench.project.cases.order_by("pk").values_list("label", "status"))

    [step] = bench.save(checklist("lie", "leak")).gate["steps"]

    assert (step["finding"], step["before"]["bad_caught"]) == ("accepted", {"count": 3, "n": 4})
    assert list(bench.project.cases.order_by("pk").values_list("label", "status")) == labels


def test_a_new_item_that_quotes_a_test_answer_is_never_sent(fake_llm):
    bench = Bench(FIRST, llm=fake_llm, **CASES)
    secret = "This answer is held back, and long enough to be recognised in a prompt when it is quoted."
    build.add_cases(bench.project, [case_row(20, split="test", answer=secret)])

    with pytest.raises(Refused, match="held back"):
        bench.try_items(checklist("lie", "twin", "leak", "new", new={"question": f"Unlike: {secret}"}))


def test_what_a_check_rejects_is_not_sent_to_a_trial_and_is_no_items_catch(fake_llm):
    bench = Bench(FIRST, llm=fake_llm, checks={"forbidden": ["leak"]}, **CASES)
    fake_llm.requests.clear()
    bench.try_items(edit := checklist("lie", "twin", "gap"))

    assert 7 not in asked(fake_llm)
    assert bench.save(edit).gate["steps"][-1]["after"]["bad_caught"] == {"count": 4, "n": 4}


def test_of_a_pair_only_the_candidates_critical_items_catch_anything():
    project = build.make_project(rubric="{kind: pairwise, preference: {question: 'Which is better?'}}")
    build.add_cases(
        project, [{"id": name, "baseline": f"Old {name}", "candidate": f"New {name}"} for name in "xy"]
    )
    build.add_labels(
        project, [{"case": "x", "preference": "baseline"}, {"case": "y", "preference": "candidate"}]
    )

    def judge(*names):
        items = checklist(*names, safe={"critical": True})["checklist"]
        return build.make_judge(project, json.dumps({"name": "judge", "checklist": items}))

    judge("safe", "neat", "kind")
    fine = {
        f"{side}.{name}": "yes" for side in ("baseline", "candidate") for name in ("safe", "neat", "kind")
    }
    rows = [
        fine | {"case": "x", "preference": "candidate", "candidate.safe": "no"},
        fine | {"case": "y", "preference": "candidate", "candidate.neat": "no", "baseline.safe": "no"},
    ]
    build.add_verdicts(project, rows)

    assert judge("safe", "kind").gate["steps"][0]["after"]["good_passed"] == {"count": 1, "n": 1}
    with pytest.raises(Conflict, match="1 bad answer would pass"):
        judge("kind")
    stricter = checklist("safe", "kind", safe={"critical": True}, kind={"critical": True})
    draft = draft_version(project, build.file(json.dumps({"name": "judge"} | stricter)))
    assert "After: the candidate must be preferred; critical: safe, kind" in reason(
        review_edit(draft).steps[0]
    )


def test_trials_leave_a_reports_verdicts_alone(fake_llm):
    bench = Bench(checklist("lie"), llm=fake_llm, **CASES)
    before = project_report(bench.latest).to_json()
    draft = draft_version(bench.project, build.file(bench.source(checklist("lie", "fuss"))))

    [launch] = start_trials(draft)
    assert start_trials(draft) == [launch]
    finish(launch.run)

    assert (start_trials(draft), Verdict.objects.count()) == ([], 16)
    assert project_report(bench.latest).to_json() == before
