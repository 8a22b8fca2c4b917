"""Deterministic checks run before the model, which cannot overrule them."""

import pytest

from common.errors import Refused
from judging.models import Run, Verdict
from reports.calibration.build import project_report
from tests.judging.driving import outcomes, run_judge
from tests.judging.fake_judges import answers, is_right, judged, labelled_project, pairs, parts_of, preferring
from tests.support.build import add_verdicts, make_judge

pytestmark = pytest.mark.django_db

CHECKS = "checks: {personal_data: [email], forbidden: wrong}\n"
EMAIL = "Write to ann@example.com."


def test_a_failed_check_rejects_and_the_answer_never_reaches_the_model(fake_llm):
    rows = answers(3)
    rows[2]["answer"] = EMAIL

    version = judged(fake_llm, rows, extra=CHECKS)

    assert outcomes(version) == [True, False, False]
    assert [parts_of(request)["ANSWER"] for request in fake_llm.requests] == [rows[0]["answer"]]
    assert project_report(version).failed_checks == {"forbidden": 1, "personal_data": 1}
    [failure] = Verdict.objects.get(case__external_id="c3").failed_checks
    assert failure["places"] == [{"field": "answer", "part": 0, "start": 9, "end": 24}]


def test_a_match_inside_a_word_marks_the_word(fake_llm):
    judged(fake_llm, answers(1, answer="It is guaranteed."), extra="checks: {forbidden: guarantee}")

    [failure] = Verdict.objects.get().failed_checks
    assert failure["places"] == [{"field": "answer", "part": 0, "start": 6, "end": 16}]


def test_passing_the_checks_accepts_nothing_that_the_model_rejects(fake_llm):
    fake_llm.respond = preferring(lambda text: not is_right(text))

    assert outcomes(judged(fake_llm, pairs(1), extra="checks: {length: {max: 99}}")) == [False]


def test_a_check_rejects_an_answer_that_is_too_long_to_send(fake_llm):
    version = judged(fake_llm, answers(2), extra=CHECKS + "max_characters: 10")

    assert (outcomes(version), fake_llm.requests) == (["too_long", False], [])


def test_an_imported_accept_does_not_overrule_a_check():
    project = labelled_project(answers(2))
    make_judge(project, "name: judge\nmodel: elsewhere\n" + CHECKS)

    version = add_verdicts(project, [{"case": case, "verdict": "accept"} for case in ("c1", "c2")])

    assert outcomes(version) == [True, False]


def test_a_candidate_that_fails_a_check_cannot_win_and_a_baseline_bars_only_itself(fake_llm):
    fake_llm.respond = preferring(is_right)
    sides = [("poor", f"right. {EMAIL}"), (EMAIL, "right"), (f"right. {EMAIL}", "poor")]
    rows = [{"id": number, "baseline": a, "candidate": b} for number, (a, b) in enumerate(sides)]

    version = judged(fake_llm, rows, extra=CHECKS)

    assert (outcomes(version), len(fake_llm.requests)) == ([False, True, False], 4)


def test_a_judge_of_checks_alone_needs_no_connection():
    version = make_judge(labelled_project(answers(4)), "name: rules\n" + CHECKS)

    assert run_judge(version).state == Run.State.FINISHED

    report = project_report(version)
    assert (vars(report.confusion), report.usage) == ({"tp": 2, "fp": 0, "tn": 2, "fn": 0}, None)
    with pytest.raises(Refused, match="calls no model"):
        run_judge(version, Run.Purpose.PROBE)


def test_by_checks_alone_a_candidate_wins_only_where_the_baseline_alone_fails():
    sides = [("wrong", "fine"), ("fine", "wrong"), ("fine", "fine too"), ("wrong", "wrong too")]
    rows = [{"id": number, "baseline": a, "candidate": b} for number, (a, b) in enumerate(sides)]
    version = make_judge(labelled_project(rows), "name: rules\n" + CHECKS)

    run_judge(version)

    assert outcomes(version) == [True, False, False, False]
