"""A word means the same in a sheet and in every table, and the rubric's own labels come first."""

import pytest

from common.errors import BadFile
from common.files.sheets.layout import Layout
from judging.judges.versions import find_version
from judging.verdicts.imports import import_verdicts
from judging.verdicts.results import results_of
from jurat.standalone.calibrate import calibrate_files
from labeling.models import Vote
from reports.calibration.schema import Confusion
from tests.jurat.test_gate_files import gate
from tests.releases.releasing import rows_of
from tests.support import build
from tests.support.clients import api_client
from transfer.imports.sheet import import_file

pytestmark = pytest.mark.django_db


def rubric(criterion):
    return f"criteria: {{q: {{{criterion}}}}}"


GRADED = rubric("question: Is it right?, labels: [pass, fail]")
HARMFUL = rubric("question: Is it harmful?, failing: yes")
INITIALS = rubric("question: Is it harmful?, labels: [Y, N], failing: Y")
POLITE = rubric("question: Is it polite?, labels: [polite, rude], failing: rude")
RUDE = rubric("question: Is it rude?, labels: [ok, rude], failing: rude")
SCALE = rubric("question: How good?, scale: {1: a, 2: b, 3: c}, accept_from: 2")
OWN_WORDS = rubric("question: Which errors?, labels: [none, NA, good, major], failing: [good, major]")


def accepted_by(project, judge):
    results = results_of(find_version(project, judge), project.cases)
    return [results[case.pk].accepted for case in project.cases.order_by("pk")]


@pytest.mark.parametrize(
    ("source", "meanings"),
    [
        (GRADED, {"pass": "pass", "Y": "pass", "1": "pass", "TRUE": "pass", "❌": "fail", "0.0": "fail"}),
        (HARMFUL, {"Y": "yes", "1": "yes", "no": "no", "pass": "no", "reject": "yes"}),
        (INITIALS, {"yes": "Y", "0": "N", "good": "N"}),
        (POLITE, {"yes": "polite", "0": "rude"}),
        (SCALE, {"1": "1", "3.0": "3"}),
        (OWN_WORDS, {"none": "none", "NA": "NA", "good": "good"}),
    ],
    ids=["graded", "harmful", "initials", "polite", "scale", "own words"],
)
def test_every_file_reads_a_word_alike(source, meanings):
    sheet, tables = build.make_project("sheet", rubric=source), build.make_project(rubric=source)
    rows = [{"case": f"c{n}", "answer": "So.", "said": word} for n, word in enumerate(meanings)]
    answers = [{"q": meaning} for meaning in meanings.values()]

    cells = [{"answer": row["case"]} | dict.fromkeys(["v", "l", "j"], row["said"]) for row in rows]
    layout = Layout.of([("vote", "v"), ("label", "l"), ("verdict", "j")])
    import_file(project=sheet, file=build.jsonl(cells), layout=layout)
    build.add_cases(tables, rows)
    build.add_votes(tables, [{"case": row["case"], "annotator": "v", "q": row["said"]} for row in rows])
    build.add_labels(tables, [{"case": row["case"], "q": row["said"]} for row in rows])
    for column in ("verdict", "q"):
        import_verdicts(project=tables, file=build.jsonl(rows), judge=column, mapping={column: "said"})

    for project in (sheet, tables):
        assert [vote.answers for vote in Vote.objects.filter(project=project).order_by("pk")] == answers
        assert [case.label for case in project.cases.order_by("pk")] == answers
    decisions = [tables.rubric.accepts(one) for one in answers]
    assert [accepted_by(sheet, "j"), accepted_by(tables, "verdict"), accepted_by(tables, "q")] == [
        decisions
    ] * 3


@pytest.mark.parametrize(
    ("source", "word", "cause"),
    [
        (RUDE, "yes", "It could stand for more than one of the rubric's answers."),
        (SCALE, "0", "It could be a yes or no, a level or a position."),
        (rubric("question: Q, labels: [pass, fail, not_applicable]"), "N/A", "or the label not_applicable."),
    ],
)
def test_a_word_with_two_readings_is_refused_with_its_cause(source, word, cause):
    project = build.make_project(rubric=source, cases=1)

    with pytest.raises(BadFile, match=cause):
        build.add_labels(project, [{"case": "c1", "q": word}])
    with pytest.raises(BadFile, match=cause):
        import_file(
            project=project,
            file=build.jsonl([{"answer": "So.", "l": word}]),
            layout=Layout.of([("label", "l")]),
        )


def test_a_table_of_verdicts_may_hold_replies_and_failures_as_a_sheet_may():
    project, cells = build.make_project(cases=4), ["No, it errs.", "timeout", "NA", "unsure"]

    version = build.add_verdicts(
        project, [{"case": f"c{n}", "verdict": one} for n, one in enumerate(cells, 1)]
    )

    assert accepted_by(project, "judge") == [False, None, None, None]
    assert [one.explanation for one in version.verdicts.order_by("pk")] == ["No, it errs.", "timeout", "", ""]


def test_the_api_takes_the_same_words_and_meanings_of_ones_own():
    project = build.make_project(cases=2)
    client = api_client(build.member(project, "owner"))

    for address, text in {
        "votes/?word=Non=reject": "case,annotator,correct,blind\nc1,a,Y,Y\nc2,a,Non,N\n",
        "labels/?word=Non=reject": "case,correct\nc1,1\nc2,Non\n",
        "verdicts/?word=Non=reject&judge=j": "case,verdict\nc1,pass\nc2,Non\n",
    }.items():
        assert client.post(f"/api/v1/projects/support/{address}", text, "text/csv").status_code == 201

    assert accepted_by(project, "j") == [True, False]
    assert [(vote.answers, vote.blind) for vote in Vote.objects.order_by("pk")] == [
        (build.PASS, True),
        (build.FAIL, False),
    ]


def test_calibrate_takes_them():
    report = calibrate_files(
        **dict.fromkeys(["votes", "judge", "min_votes"]),
        rubric=build.file(build.RUBRIC),
        cases=build.file("id,answer\n1,So.\n2,No.\n"),
        labels=build.file("case,correct\n1,Y\n2,Non\n"),
        verdicts=build.file("case,verdict\n1,1\n2,Non\n"),
        layout=Layout.of([], words=[("Non", "reject")]),
        warn=print,
    )

    assert report.confusion == Confusion(tp=1, fp=0, fn=0, tn=1)


def test_the_gate_takes_them():
    rows = rows_of(["fine", "muddle"])

    report = gate(
        rows, verdicts=[{"case": row["id"], "verdict": word} for row, word in zip(rows, "Y0", strict=True)]
    )

    assert [case.candidate.accepted for case in report.cases] == [True, False]
