"""What a sheet's columns and words are taken to mean, before anyone says."""

import pytest

from common.files.sheets.layout import Layout
from labeling.imports.answer_synonyms import Vocabulary
from labeling.imports.column_roles import SAMPLE_ROWS, guess_layout, sample_of
from labeling.rubrics.definition import Rubric
from tests.support import build
from tests.transfer.test_sheets import take

pytestmark = pytest.mark.django_db


def test_a_column_is_guessed_only_if_its_name_and_its_cells_both_fit():
    text = "answer,rater_a,Rater B,Final verdict,judge label,judge reason,reviewer,is_long,llm score\n"
    text += "a,Y,0,pass,No,Too vague,q7,yes,0.5\nb,,,,,,,,NaN\n"

    layout, notes = guess_layout(
        sample_of(build.file(text)), Rubric.parse(build.file(build.RUBRIC)), Layout()
    )

    assert layout.said == {
        "vote": ["rater_a", "Rater B"],
        "label": ["Final verdict"],
        "verdict": ["judge label"],
        "score": ["llm score"],
        "explanation": ["judge reason"],
    }
    assert notes[-1].endswith("unless mapped to vote, label or verdict: 'is_long'.")


@pytest.mark.parametrize(
    ("criterion", "meanings"),
    [
        (
            "labels: [pass, fail]",
            {"Yes.": "pass", "0": "fail", "1,0": "pass", "NA": "", "?": "uncertain", "2": None},
        ),
        ("failing: yes", {"1": "yes", "False": "no", "pass": "no", "reject": "yes"}),
        ("labels: [pass, fail, not_applicable]", {"yes": "pass", "no": "fail", "N/A": None}),
        ("labels: [warm, flat, rude], failing: rude", {"yes": None, "Flat": "flat"}),
        ("scale: {1: a, 2: b}, accept_from: 2", {"1": "1", "0": None, "pass": "2"}),
        ("scale: {1: a, 2: b, 3: c}, accept_from: 2", {"3.0": "3", "0": None, "no": None}),
    ],
)
def test_a_word_has_one_meaning_or_none(criterion, meanings):
    rubric = Rubric.parse(build.file(f"criteria: {{one: {{question: Q, {criterion}}}}}"))

    assert {word: Vocabulary({}).answer(rubric.criteria["one"], word) for word in meanings} == meanings


def guess(text, **options):
    rubric = Rubric.parse(build.file(build.RUBRIC))
    return guess_layout(sample_of(build.file(text)), rubric, Layout.of([], **options))


@pytest.mark.parametrize(
    ("role", "columns"),
    [
        ("verdict", ["predicted_label", "llm_final_verdict", "GPT-4 vote", "model label", "judgeVerdict"]),
        ("vote", ["human judge", "Expert on GPT"]),
        ("label", ["human_majority"]),
        (
            None,
            ["human_judge_agree", "Rater avg", "judge_error", "llm_tokens", "Rater ID", "human_hallucinated"],
        ),
    ],
)
def test_a_judges_column_or_one_about_a_judgement_is_no_persons(role, columns):
    layout, _notes = guess(f"answer,{','.join(columns)}\na{',1' * len(columns)}\n")

    assert layout.said == ({role: columns} if role else {})


def test_a_column_that_begins_below_the_sample_is_guessed_by_its_name():
    layout, _notes = guess(
        "answer,Rater 1,Rater 2,Final,Rater notes\n" + "a,y,,,\n" * SAMPLE_ROWS + "b,,n,n,Hm\n"
    )

    assert layout.said == {"vote": ["Rater 1", "Rater 2"], "label": ["Final"]}


def test_a_persons_column_with_unknown_words_is_not_dropped_in_silence():
    _layout, notes = guess("answer,Rater 1,Rater 2\na,Yes,Oui\n")

    assert notes[-1].endswith("unknown words, so are metadata unless mapped: 'Rater 2'.")


def test_one_models_score_is_not_put_beside_anothers_verdict():
    assert guess("answer,gpt-4,claude score\na,yes,0.2\n")[0].said == {"verdict": ["gpt-4"]}


def test_a_row_for_each_vote_is_pointed_out():
    imported = take(build.make_project(), "answer,who,label\na,Ann,y\na,Bob,n\n", [("label", "label")])

    assert imported.notes[-2].startswith("Duplicates, with the input and answer of another case: 1,")
    assert imported.notes[-1] == "If a row is one person's vote, give each person a column."


def test_a_threshold_makes_scores_of_whole_numbers():
    layout, _notes = guess("answer,judge,judge marks\n" + "a,1,1\n" * 9 + "b,0,2\n", threshold="2")

    assert layout.said == {"verdict": ["judge"], "score": ["judge marks"]}


def test_a_value_that_names_a_field_makes_no_header_of_its_row():
    sample = sample_of(build.file("Frage;Antwort;Art\nWie?;So.;question\nWo?;Da.;x\n"))

    assert sample.columns == ["Frage", "Antwort", "Art"]
