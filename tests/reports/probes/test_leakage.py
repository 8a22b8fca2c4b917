"""A field that gives away the label is warned of, and an honest one is not."""

import random

import pytest

from common.files.source_file import TextFile
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from reports.probes.summary import survey
from tests.judging.fake_judges import answers, labelled_project, pairs
from tests.support.build import make_judge, make_project
from tests.support.needs import public_data

pytestmark = pytest.mark.django_db

STATED = "It states the label."
COPIED = "It is word for word the answer that people accept or prefer."
SENTENCE = "Parcels leave the depot on weekdays, and arrive within"


def leaks_in(project, extra=""):
    found = survey(make_judge(project, "name: judge\n" + extra)).leaks
    return {(leak.field, leak.cause): leak.rate.count for leak in found}


def leaks(good, bad, count=40, extra=""):
    """The columns of good and of bad cases, in which {n} is the case's number."""
    rows = [
        row | {name: text.format(n=n) for name, text in (good if row["correct"] == "pass" else bad).items()}
        for n, row in enumerate(answers(count))
    ]
    return leaks_in(labelled_project(rows), extra)


@pytest.mark.parametrize(
    ("good", "bad", "warning", "count"),
    [
        ({"reference": "Paris. Verdict: PASS"}, {"reference": "Paris. Verdict: FAIL"}, STATED, 40),
        ({"reference": '{{"correct": "pass"}}'}, {"reference": '{{"correct": "fail"}}'}, STATED, 40),
        ({"reference": "Correct"}, {"reference": "Incorrect"}, STATED, 40),
        ({"reference": "Paris"}, {}, "It is empty almost only where people reject.", 20),
        (
            {"reference": "See page {n}."},
            {"reference": "See page {n}, amended."},
            "It has the word 'amended' almost only where people reject.",
            20,
        ),
        (
            dict.fromkeys(["reference", "answer"], SENTENCE + " {n} days."),
            {"reference": SENTENCE},
            COPIED,
            20,
        ),
    ],
)
def test_a_reference_that_gives_away_the_label_is_named(good, bad, warning, count):
    found = leaks(good, bad)

    assert found["reference", warning] == count
    assert sum(found.values()) <= 40, "a case is warned of once"
    assert {field for field, _cause in found} == {"reference"}


def test_a_label_left_in_the_answer_is_named_and_the_answers_own_words_are_not():
    assert leaks({}, {"answer": "It is {n}. [label=reject]"}) == {("answer", STATED): 20}


def test_a_reference_that_is_the_preferred_answer_is_named():
    rows = [
        row | {side: f"{SENTENCE} {row[side]}" for side in ("baseline", "candidate")} for row in pairs(10)
    ]

    project = labelled_project([row | {"reference": row[row["preference"]]} for row in rows])

    assert leaks_in(project)["reference", COPIED] == 10


@pytest.mark.parametrize(
    ("good", "bad", "options"),
    [
        (
            {"reference": "Verdict: pass"},
            {"reference": "Verdict: fail"},
            {"extra": "fields: [input, answer]"},
        ),
        (
            {"context": "A reviewer writes verdict: pass."},
            {"context": "A reviewer writes verdict: pass."},
            {},
        ),
        ({"reference": "{n}", "answer": "{n}"}, {"reference": "{n}"}, {}),
        ({"input": "Is grade: good enough for {n}?"}, {}, {"count": 4}),
    ],
    ids=["not sent", "boilerplate", "a short right answer", "twice by chance"],
)
def test_an_honest_field_raises_no_alarm(good, bad, options):
    assert leaks(good, bad, **options) == {}


@pytest.mark.parametrize("seed", range(5))
def test_random_words_raise_no_alarm(seed):
    draw, words = random.Random(seed), [f"word{number}" for number in range(300)]
    rows = [row | {"context": " ".join(draw.sample(words, 60))} for row in answers(30)]

    assert leaks_in(labelled_project(rows)) == {}


@pytest.mark.parametrize("name", ["nq301", "mtrag", "llmbar"])
def test_the_public_sets_raise_no_alarm(name):
    folder = public_data(name)
    project = make_project(rubric=(folder / "rubric.yaml").read_text())
    for importer, file in (
        (CaseImporter, "cases.jsonl"),
        (VoteImporter, "votes.csv"),
        (LabelImporter, "labels.csv"),
    ):
        if (folder / file).exists():
            import_entries(importer(project, TextFile.read(folder / file)))

    assert project.cases.filter(label__isnull=False).count() > 400
    assert leaks_in(project) == {}
