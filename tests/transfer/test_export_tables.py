"""What each table holds, and that it imports again with the same result."""

from dataclasses import asdict

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings

from common.errors import BadFile
from common.files.sheets.layout import LABEL, Layout
from judging.judges.versions import find_version
from judging.verdicts.imports import import_verdicts
from jurat.demo.samples import load_answers, sample
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.labels.doubts import doubt_label
from labeling.models import Project
from labeling.splits.locks import lock_test_split
from labeling.voting.amendments import amend_vote
from reports.calibration.build import project_report
from tests.labeling.disputing import PAIRWISE, configure, decide, voted
from tests.labeling.voting.test_pairs import hand
from tests.releases.releasing import Team
from tests.reports.examining import vote_again
from tests.support import build, texts
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import api_client
from tests.transfer.exporting import columns, exported, exported_file, start_export
from transfer.exports import scope
from transfer.imports.sheet import import_file

IMPORTERS = {"cases": CaseImporter, "votes": VoteImporter, "labels": LabelImporter}


def copy_of(project, file_format="jsonl", kinds=IMPORTERS):
    copy = build.make_project("copy", rubric=project.rubric_version.source)
    for kind in kinds:
        import_entries(IMPORTERS[kind](copy, exported_file(project, kind, file_format)))
    return copy


def stored(project):
    return list(project.cases.order_by("pk").values("external_id", "content", "metadata", "group", "split"))


def figures(project, judge):
    report = asdict(project_report(find_version(project, judge)))
    return {name: report[name] for name in ("cases", "confusion", "kappa", "humans", "criteria", "pairwise")}


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx"])
def test_the_sample_project_gives_the_same_report_from_its_exports(db, file_format):
    load_answers()
    project = Project.objects.get()

    copy = copy_of(project, file_format)
    for judge in ("careful", "checklist"):
        name = build.make_judge(copy, sample(f"judge-{judge}.yaml").open().read()).name
        import_verdicts(
            project=copy, file=exported_file(project, "verdicts", file_format, judge=name), judge=name
        )

        assert figures(copy, name) == figures(project, name)
        assert sum(figures(copy, name)["confusion"].values()) > 40


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(texts.tables_of_cases, texts.texts)
def test_any_text_comes_back_through_json_lines(db, rows, note):
    with transaction.atomic():
        project = build.make_project(votes_per_case=1)
        build.add_cases(project, rows)
        build.add_votes(
            project, [{"case": row["id"], "annotator": "ann", "note": note, **PASS} for row in rows]
        )
        build.add_labels(project, [{"case": row["id"], "reason": note, **FAIL} for row in rows])

        assert exported(project, "cases") == [row | {"reference": None, "split": ""} for row in rows]
        copy = copy_of(project)
        assert stored(copy) == stored(project)
        said = [(row["id"], note) for row in rows]
        assert list(copy.votes.order_by("pk").values_list("case__external_id", "note")) == said
        assert list(copy.rulings.order_by("pk").values_list("case__external_id", "reason")) == said
        transaction.set_rollback(True)


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_metadata_named_like_a_column_is_kept_under_a_longer_name(db, file_format):
    project = build.make_project()
    row = {"key": "c1", "ID": "7", "reply": "Yes.", "answer": "gold", "metadata.answer": "both", "Lang": "en"}
    import_entries(CaseImporter(project, build.jsonl([row]), {"id": "key", "answer": "reply"}))
    build.add_cases(project, [case_row(2, lang="fr")])

    first, second = stored(copy_of(project, file_format, ["cases"]))

    assert (first["external_id"], first["content"]) == ("c1", {"answer": "Yes."})
    assert first["metadata"] == {
        "metadata.ID": "7",
        "metadata.metadata.answer": "gold",
        "metadata.answer": "both",
        "Lang": "en",
    }
    assert second["metadata"] == {"Lang": "fr"}
    assert "'metadata.ID'" in start_export(project, "cases").notes[0]


def test_a_criterion_keeps_its_name_and_an_added_column_makes_way(db):
    project = build.make_project(rubric="criteria: {Blind: {question: Q}}", cases=1, votes_per_case=1)
    build.add_votes(project, [{"case": "c1", "annotator": "ann", "Blind": "no"}])

    assert columns(exported(project, "votes"), "Blind", "jurat.blind") == [("no", True)]


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx"])
@pytest.mark.parametrize(("criterion", "column"), [("correct", "blind"), ("Blind", "jurat.blind")])
def test_a_vote_that_was_not_blind_comes_back_not_blind(db, file_format, criterion, column):
    project = build.make_project(rubric=f"criteria: {{{criterion}: {{question: Q}}}}", cases=1)
    marks = {"ann": False, "ben": True, "cy": " No ", "di": ""}
    rows = [{"case": "c1", "annotator": name, criterion: "no", column: mark} for name, mark in marks.items()]
    with pytest.raises(BadFile, match="blind must be true or false, not 'partly'"):
        build.add_votes(project, [rows[0] | {column: "partly"}])
    build.add_votes(project, rows)

    votes = copy_of(project, file_format, ["cases", "votes"]).votes.values_list("voter__name", "blind")

    assert dict(votes) == {"ann": False, "ben": True, "cy": False, "di": True}


def test_a_vote_has_its_author_its_marks_and_what_it_was_before(db):
    project = voted([PASS])
    expert = build.member(project, "ben", "expert", "viewer")
    vote = build.vote_next(expert, FAIL, "At first.")
    amend_vote(assignment=vote.assignment, answers=PASS, note="On reflection.")

    ann, ben = exported(project, "votes")

    assert columns([ann, ben], "case", "annotator", "correct", "note", "blind", "imported", "amended") == [
        ("c1", "ann", "pass", "", True, True, False),
        ("c1", "ben", "pass", "On reflection.", True, False, True),
    ]
    assert ann["history"] == []
    assert columns(ben["history"], "revision", "answers", "note", "blind") == [
        (1, FAIL, "At first.", True),
        (2, PASS, "On reflection.", True),
    ]
    assert ben["history"][0]["created_at"] == vote.created_at.isoformat(timespec="microseconds")


@pytest.mark.parametrize(("candidate_first", "side"), [(True, "A"), (False, "B")])
def test_a_vote_on_a_pair_says_which_side_its_note_calls_a(db, candidate_first, side):
    project = build.make_project(rubric="kind: pairwise\npreference: {question: Q}", votes_per_case=1)
    build.add_cases(project, [{"id": "p1", "baseline": "Old.", "candidate": "New."}])
    expert = build.member(project, "ann", "expert", "viewer")
    hand(expert, candidate_first)
    build.vote_next(expert, {"preference": side}, f"{side} is clearer.")

    listed = api_client(expert).get("/api/v1/projects/support/votes/").json()["results"]

    assert columns(exported(project, "votes"), "preference", "candidate_shown_as") == [("candidate", side)]
    assert columns(listed, "candidate_shown_as") == [(side,)]


def test_votes_from_before_a_doubt_are_only_history(db):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test")])
    build.add_votes(project, [{"case": "c1", "annotator": name, **PASS} for name in ("ann", "ben")])
    lock_test_split(project=project)
    doubt_label(case=project.cases.get(), actor=build.member(project, "owner"), reason="Hm.")
    vote_again(project, FAIL)

    rows = exported(project, "votes")

    assert columns(rows, "correct") == [(None,), (None,), ("fail",), ("fail",)]
    assert rows[0]["history"][0]["answers"] == PASS
    assert copy_of(project, kinds=["cases", "votes"]).cases.get().label == FAIL


def test_labels_say_how_each_was_settled_and_rulings_keep_the_superseded(db):
    project = voted([PASS, PASS], [PASS, FAIL], [], [PASS, FAIL], [PASS, FAIL])
    build.add_labels(project, [{"case": "c3", "reason": "From a sheet.", **FAIL}])
    olga, ann = (
        build.member(project, "olga", "owner", "adjudicator"),
        build.voter_as_member(project, "ann", "expert"),
    )
    configure(olga, by_consensus=True)
    decide(ann, PASS, "c2")
    decide(build.voter_as_member(project, "ben", "expert"), PASS, "c2")
    decide(olga, FAIL, "c2", reason="Wrong after all.")
    decide(olga, {}, "c4", cause="broken_case", excluded=True)

    labels = exported(project, "labels")
    assert columns(labels, "case", "correct", "decision", "settled_by", "votes", "adjudicator", "reason") == [
        ("c1", "pass", "accept", "unanimous", 2, None, ""),
        ("c2", "fail", "reject", "ruled", 2, "olga", "Wrong after all."),
        ("c3", "fail", "reject", "imported", 0, None, "From a sheet."),
        ("c4", None, None, None, 2, "olga", "I checked it."),
    ]
    rulings = exported(project, "rulings")
    assert columns(rulings, "case", "correct", "proposed_by", "superseded", "imported", "excluded") == [
        ("c2", "pass", "ann", True, False, False),
        ("c2", "fail", None, False, False, False),
        ("c3", "fail", None, False, True, False),
        ("c4", None, None, False, False, True),
    ]


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_a_pairs_bare_verdicts_come_back_with_their_orders_and_gaps(db, file_format):
    project = build.make_project(rubric=PAIRWISE)
    build.add_cases(project, [{"id": "p1", "baseline": "Old.", "candidate": "New."}])
    rows = [
        {"case": "p1", "order": "baseline_first", "repeat": 1, "verdict": "accept", "score": 0.25},
        {"case": "p1", "order": "candidate_first", "repeat": 1, "verdict": "reject", "score": None},
        {"case": "p1", "order": "baseline_first", "repeat": 2, "verdict": None, "score": None},
    ]
    build.add_verdicts(project, rows)

    copy = copy_of(project, file_format, ["cases"])
    import_verdicts(project=copy, file=exported_file(project, "verdicts", file_format), judge="judge")

    assert columns(exported(copy, "verdicts"), *rows[0]) == columns(rows, *rows[0])


def test_an_evaluation_has_tables_of_its_own(db, fake_llm):
    team = Team(fake_llm)
    evaluation = team.evaluate(["fine", "a promise", "puzzle"], audit_size=0)
    team.review(evaluation, "overturn", "It is allowed.")

    verdicts = exported(team.project, "verdicts", evaluation=1)

    assert columns(verdicts, "case", "verdict", "unscored_cause", "policy.quote") == [
        ("r1", "accept", "", ""),
        ("r2", "reject", "", "promise"),
        ("r3", None, "uncertain", ""),
    ]
    assert columns(exported(team.project, "cases", evaluation=1), "id") == [("r1",), ("r2",), ("r3",)]
    assert columns(
        exported(team.project, "reviews"), "evaluation", "case", "reviewer", "action", "reason"
    ) == [(1, "r2", "support-olga", "overturn", "It is allowed.")]


@pytest.mark.parametrize("kind", ["cases", "votes", "labels", "rulings", "verdicts"])
def test_queries_grow_with_the_batches_and_not_with_the_rows(db, monkeypatch, kind):
    def queries(slug, batch_size):
        project = build.make_project(slug, cases=3 * batch_size)
        rows = [{"case": f"c{number + 1}", **PASS} for number in range(3 * batch_size)]
        build.add_votes(project, [row | {"annotator": "ann"} for row in rows])
        build.add_labels(project, [row | {"adjudicator": "ben"} for row in rows])
        build.add_verdicts(project, rows)
        reader = build.member(project, "viewer")
        monkeypatch.setattr(scope, "BATCH_SIZE", batch_size)
        with CaptureQueriesContext(connection) as made:
            assert len(exported(project, kind, reader=reader)) == len(rows)
        return len(made)

    assert queries("few", 1) == queries("many", 8)


@pytest.mark.parametrize("kind", ["cases", "labels"])
def test_a_case_that_is_corrected_during_an_export_is_in_it_once(db, monkeypatch, kind):
    def import_sheet(answer):
        rows = [case_row(n, answer=f"{answer} {n}.", label="pass") for n in (1, 2, 3)]
        layout = Layout(said={LABEL: ["label"]}, corrects=True)
        import_file(project=project, file=build.jsonl(rows), layout=layout)

    project = build.make_project()
    import_sheet("Old")
    monkeypatch.setattr(scope, "BATCH_SIZE", 1)
    rows = iter(start_export(project, kind).table.rows)
    first = next(rows)

    import_sheet("New")

    assert [row.get("id") or row["case"] for row in [first, *rows]] == ["c1", "c2", "c3"]


def test_metadata_that_a_correction_adds_during_an_export_is_left_out_and_noted(db):
    project = build.make_project(cases=2)
    export = start_export(project, "cases", "csv")
    importer = CaseImporter(
        project, build.jsonl([case_row(1, tenant="a"), case_row(2, answer="New.", tenant="b")])
    )
    importer.corrects = True
    import_entries(importer)

    lines = b"".join(export).decode().splitlines()

    assert [line.partition(",")[0] for line in lines[1:]] == ["c1", "c2"]
    assert "Export again" in export.notes[0]
