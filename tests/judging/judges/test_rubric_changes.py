"""What a change of the rubric does to a judge's versions, and what may pass as a version's verdicts."""

import pytest

from common.errors import Refused
from judging.connections import save_connection
from judging.judges.versions import find_version
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.verdicts.results import verdicts_of
from labeling.rubrics.versions import revise_rubric
from reports.calibration.build import project_report
from tests.support import build
from tests.support.build import FAIL, PASS, case_row

LIVE = "name: live\nconnection: local\nmodel: fake\n"
BUDGET = "budgets: {false_accept: 0.9}\n"


def reword(project, new_meaning=()):
    file = build.file(build.RUBRIC.replace("correct?", "true?"))
    owner = build.member(project, "owner")
    revise_rubric(owner=owner, file=file, replaces=1, reason="Plainer.", new_meaning=new_meaning)


def test_imported_verdicts_cannot_pass_as_a_models(db):
    project = build.make_project(cases=1)
    version = build.make_judge(project, LIVE)

    with pytest.raises(Refused, match="live@1 calls a model"):
        build.add_verdicts(project, [{"case": "c1", **PASS}], judge="live")

    assert not verdicts_of(version).exists()


def test_an_earlier_repeat_cannot_displace_the_verdict_that_counts(db):
    project = build.make_project(cases=1)
    build.add_verdicts(project, [{"case": "c1", **PASS}])

    with pytest.raises(Refused, match="already stored"):
        build.add_verdicts(project, [{"case": "c1", "repeat": 0, **FAIL}])

    assert verdicts_of(build.add_verdicts(project, [{"case": "c1", "repeat": 2, **FAIL}])).count() == 2


def test_a_name_in_another_letter_case_is_the_same_judge(db):
    project = build.make_project(cases=2)
    first = build.add_verdicts(project, [{"case": "c1", **PASS}], judge="gpt")

    assert build.add_verdicts(project, [{"case": "c2", **PASS}], judge="GPT") == first
    with pytest.raises(Refused, match="has a judge 'gpt'"):
        build.make_judge(project, "name: Gpt")


def test_a_new_budget_keeps_the_prompt_and_the_same_file_takes_up_a_clarification(db):
    project = build.make_project()
    first = build.make_judge(project, LIVE)
    reword(project)

    budgeted = build.make_judge(project, LIVE + BUDGET)
    clarified = build.make_judge(project, LIVE + BUDGET)

    assert set(first.siblings) == {first, budgeted}
    assert (budgeted.prompts, clarified.number) == (first.prompts, 3)
    assert "Is the answer true?" in clarified.prompts[0].system


def test_a_clarification_is_nothing_to_imported_verdicts(db):
    project = build.make_project(cases=1)
    first = build.add_verdicts(project, [{"case": "c1", **PASS}])
    reword(project)

    assert build.make_judge(project, "name: judge") == first
    assert verdicts_of(build.make_judge(project, "name: judge\n" + BUDGET)).count() == 1


def test_an_outdated_version_cannot_pass_and_importing_again_makes_the_next(db):
    project = build.make_project(cases=5)
    rows = [{"case": f"c{number}", **FAIL} for number in range(1, 6)]
    build.make_judge(project, "name: judge\n" + BUDGET)
    build.add_verdicts(project, rows)
    reword(project, ["correct"])
    build.add_labels(project, rows)

    outdated = project_report(find_version(project, "judge"))
    second = build.add_verdicts(project, rows)

    assert ([check.outcome for check in outdated.budgets], outdated.outcome) == (
        ["pass"],
        "not_enough_evidence",
    )
    assert (second.number, project_report(second).outcome) == (2, "pass")


def test_an_outdated_version_is_not_run(db, fake_llm):
    project = build.make_project(cases=1)
    save_connection(name="local", provider="openai", base_url=fake_llm.url)
    version = build.make_judge(project, LIVE)
    reword(project, ["correct"])

    with pytest.raises(Refused, match="changed its meaning since live@1"):
        start_run(Plan(version))


def test_a_prompt_may_quote_a_dev_case_and_no_test_case(db):
    project = build.make_project()
    answers = {
        split: f"This answer is in {split}, and is long enough to be known." for split in ("dev", "test")
    }
    build.add_cases(
        project, [case_row(split, split=split, answer=answer) for split, answer in answers.items()]
    )

    assert build.make_judge(project, f"{LIVE}instructions: Fail '{answers['dev']}'").number == 1
    with pytest.raises(Refused, match="case 'ctest'"):
        build.make_judge(project, f"{LIVE}instructions: Fail '{answers['test'].upper()}'")
