"""Verdicts that a judge gave elsewhere."""

import pytest

from common.errors import Refused
from judging.judges.versions import find_version
from judging.models import JudgeVersion, Verdict
from judging.verdicts.imports import import_verdicts
from judging.verdicts.results import results_of
from tests.support import build
from tests.support.build import file, make_judge

pytestmark = pytest.mark.django_db

TWO_CRITERIA = "criteria: {right: {question: Right?}, safe: {question: Safe?}}"


@pytest.fixture
def project():
    return build.make_project(rubric=TWO_CRITERIA, cases=4)


def load(project, text, judge="j", **mapping):
    return import_verdicts(project=project, file=file(text, "v.csv"), judge=judge, mapping=mapping)


def outcomes(project, judge="j"):
    results = results_of(find_version(project, judge), project.cases)
    return [results[case_id].accepted for case_id in sorted(results)]


def test_the_rule_decides_from_criteria_and_a_gap_is_unscored(project):
    load(project, "case,right,safe\nc1,Yes,true\nc2,yes,no\nc3,yes,\nc4,uncertain,yes\n")

    assert outcomes(project) == [True, False, None, None]


def test_a_verdict_column_alone_is_enough(project):
    load(project, "case,verdict,explanation\nc1,Accept,Fine.\nc2,REJECT ,\nc3,,\nc4,uncertain,\n")

    assert outcomes(project) == [True, False, None, None]
    assert Verdict.objects.get(case__external_id="c1").explanation == "Fine."


def test_a_verdict_beside_criteria_does_not_count_and_the_user_is_told(project):
    imported = load(project, "case,right,safe,verdict\nc1,yes,no,accept\nc2,,,accept\nc3,yes,yes,accept\n")

    assert outcomes(project) == [False, None, True]
    assert imported.notes == [
        "Rows whose `verdict` differs from the one computed from the row, which counts: 2."
    ]


def test_a_score_accepts_from_the_threshold(project):
    make_judge(project, "name: j\nthreshold: 0.5")

    load(project, "case;score\nc1;0,5\nc2;4.99E-01\nc3;NA\nc4;−1\n")

    assert outcomes(project) == [True, False, None, False]


def test_a_new_threshold_reuses_the_scores(project):
    make_judge(project, "name: j\nthreshold: 0.5")
    load(project, "case,score\nc1,0.6\n")

    make_judge(project, "name: j\nthreshold: 0.7")

    assert (outcomes(project, "j@1"), outcomes(project, "j@2")) == ([True], [False])


def test_a_criterion_may_be_called_score_or_verdict():
    graded = "score: {question: Q, scale: {1: a, 2: b}, accept_from: 2}"
    project = build.make_project(rubric=f"criteria: {{{graded}, verdict: {{question: Q}}}}", cases=2)
    make_judge(project, "name: scorer\nthreshold: 0.5")

    load(project, "case,score,verdict\nc1,2,yes\nc2,1,yes\n")
    load(project, "case,score\nc1,0.2\nc2,1\n", "scorer")

    assert (outcomes(project), outcomes(project, "scorer")) == ([True, False], [False, True])


def test_a_checklist_judge_answers_its_own_items(project):
    make_judge(project, "name: j\nchecklist: {a: {question: A}, b: {question: B}}\naccept: {max_failures: 1}")

    load(project, "id,first,b\nc1,yes,no\nc2,no,no\n", case="id", a="first")

    assert outcomes(project) == [True, False]


def test_repeats_are_kept_and_the_first_counts(project):
    imported = load(project, "case,verdict,repeat\nc1,reject,2.0\nc1,accept,\nc2,accept,1\nc2,reject,0\n")

    assert imported.added == 4
    assert outcomes(project) == [True, False]


def test_an_unscored_case_may_be_filled_in_and_either_file_imported_again(project):
    first, second = "case,verdict\nc1,accept\nc2,\n", "case,verdict\nc1,accept\nc2,reject\n"

    added = [load(project, text).added for text in (first, second, first, second)]

    assert added == [2, 1, 0, 0]
    assert outcomes(project) == [True, False]


def test_a_verdict_is_never_replaced(project):
    load(project, "case,verdict\nc1,accept\n")

    with pytest.raises(Refused, match="line 2: A verdict on case 'c1' is already stored for j@1"):
        load(project, "case,verdict\nc1,reject\n")

    assert outcomes(project) == [True]


def test_a_later_version_cannot_replace_a_verdict_that_an_earlier_one_counts(project):
    load(project, "case,verdict\nc1,accept\n")
    make_judge(project, "name: j\nthreshold: 0.5")

    with pytest.raises(Refused, match="already stored"):
        load(project, "case,score\nc1,0.1\n")

    assert outcomes(project, "j@1") == [True]


def test_spaces_around_a_judges_name_make_no_new_version(project):
    make_judge(project, "name: j\nbudgets: {false_accept: 0.1}")

    load(project, "case,verdict\nc1,accept\n", "j ")

    assert JudgeVersion.objects.count() == 1


NEEDS_COLUMNS = "Give a column for each of right, safe, or only a `verdict` column."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,decision\nc1,accept\n", f"v.csv: {NEEDS_COLUMNS} Found 'case', 'decision'."),
        (
            "case,right,save,verdict\nc1,yes,yes,accept\n",
            f"v.csv: {NEEDS_COLUMNS} Found 'case', 'right', 'verdict', 'save'.",
        ),
        (
            "case,score\nc1,0.5\n",
            "v.csv: A `score` needs a threshold from which it accepts. Give one, for a judge of a new name. "
            "Found 'case', 'score'.",
        ),
        (
            "case,verdict\nc1,meh\n",
            "v.csv, line 2: 'meh' is not a known word. "
            "Say which of these it means: accept, reject, uncertain.",
        ),
        (
            "case,right,safe\nc1,yes,error\n",
            "v.csv, line 2: 'error' is not an answer to safe. Use one of: yes, no, uncertain.",
        ),
        (
            "case,verdict\nc1,accept\nc1,reject\n",
            "v.csv, line 3: A verdict on case 'c1' is given twice. The first is on line 2.",
        ),
        (
            "case,verdict,repeat\nc1,accept,1.5\n",
            "v.csv, line 2: The repeat '1.5' is not a whole number from 0 to 999999.",
        ),
    ],
)
def test_a_bad_file_is_refused_and_adds_no_judge(project, text, message):
    with pytest.raises(Refused) as refusal:
        load(project, text)

    assert str(refusal.value) == message
    assert not JudgeVersion.objects.exists()


@pytest.mark.parametrize("score", ["1,250", "1_0", "inf", "1e999", "high"])
def test_a_score_is_never_guessed(project, score):
    make_judge(project, "name: j\nthreshold: 0.5")

    with pytest.raises(Refused, match=f"line 2: The score '{score}' is not a plain number"):
        load(project, f"case;score\nc1;{score}\n")


def test_a_judge_with_a_threshold_needs_scores(project):
    make_judge(project, "name: j\nthreshold: 0.5")

    with pytest.raises(Refused, match="needs a `score` column"):
        load(project, "case,verdict\nc1,accept\n")


@pytest.mark.parametrize("name", ["", "a/b", "a\0", "a\udce9", "j@1"])
def test_a_bad_judge_name_is_refused(project, name):
    with pytest.raises(Refused, match=r"a name is up to 64|no judge yet"):
        load(project, "case,verdict\nc1,accept\n", name)


def test_a_split_accent_names_the_same_judge_and_a_full_stop_ends_no_other_label():
    project = build.make_project(cases=2)

    for case, judge in (("c1", "se\u0301ve\u0300re"), ("c2", "sévère")):
        build.add_verdicts(project, [{"case": case, "correct": "Pass."}], judge)

    assert [verdict.answers for verdict in project.judgeversions.get(name="sévère").verdicts.all()] == [
        build.PASS
    ] * 2
