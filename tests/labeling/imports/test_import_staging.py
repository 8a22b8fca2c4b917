"""An import is all or nothing, although it writes in many short transactions."""

import pytest
from django.apps import apps
from django.utils import timezone

from common.batches import BATCH_SIZE
from common.errors import BadFile, Conflict
from labeling.imports import staging
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import VoteImporter
from labeling.models import Case, Import, Vote
from labeling.voting.queue import next_assignment
from tests.support import build
from tests.support.build import PASS, case_row, jsonl

pytestmark = pytest.mark.django_db

MANY = 2 * BATCH_SIZE + 10


def row_counts():
    """Of every table, hidden rows included."""
    return {model._meta.label: model._base_manager.count() for model in apps.get_models()}


def judgements():
    return [
        {"case": f"c{number}", "annotator": f"p{number % 3}", "adjudicator": "chair", **PASS}
        for number in range(1, MANY + 1)
    ]


def after_first_batch(importer, action):
    """Runs the action between two of the importer's transactions."""
    prepare = importer.prepare

    def prepare_after_action(rows):
        if rows[0].line == BATCH_SIZE + 1:
            action()
        prepare(rows)

    importer.prepare = prepare_after_action
    return importer


def many_cases(project):
    return CaseImporter(project, jsonl(case_row(number) for number in range(1, MANY + 1)))


def fall_silent():
    Import.objects.filter(published=False).update(touched_at=timezone.now() - 2 * staging.SILENCE)


def interrupt():
    raise KeyboardInterrupt


def test_a_bad_last_case_leaves_nothing():
    project = build.make_project()
    before = row_counts()

    with pytest.raises(BadFile, match=f"line {MANY + 1}: The id 'c1' is given twice. The first is on line 1"):
        build.add_cases(project, [case_row(number) for number in [*range(1, MANY + 1), 1]])

    assert row_counts() == before


@pytest.mark.parametrize(
    "add",
    [
        build.add_votes,
        build.add_labels,
        lambda project, rows: build.add_verdicts(project, rows, "known"),
        lambda project, rows: build.add_verdicts(project, rows, "new"),
    ],
    ids=["votes", "labels", "verdicts", "verdicts of a new judge"],
)
def test_a_bad_last_judgement_leaves_nothing(add):
    project = build.make_project(cases=MANY)
    build.make_judge(project, "name: known")
    build.member(project, "expert")
    before = row_counts()

    with pytest.raises(BadFile, match=f"line {MANY + 1}: There is no case 'absent'"):
        add(project, [*judgements(), {"case": "absent", "annotator": "p0", **PASS}])

    assert row_counts() == before
    assert set(project.cases.values_list("status", "vote_count")) == {("open", 0)}


def test_an_interrupted_import_leaves_nothing():
    project = build.make_project()
    before = row_counts()

    with pytest.raises(KeyboardInterrupt):
        import_entries(after_first_batch(many_cases(project), interrupt))

    assert row_counts() == before


def test_staged_cases_are_invisible():
    project = build.make_project()
    expert = build.member(project, "expert")
    seen = []

    def look():
        seen.append((Case._base_manager.count(), project.cases.count(), next_assignment(expert)))

    import_entries(after_first_batch(many_cases(project), look))

    assert seen == [(BATCH_SIZE, 0, None)]
    assert project.cases.count() == MANY


def test_staged_votes_are_invisible():
    project = build.make_project(cases=MANY, votes_per_case=1)
    seen = []

    def look():
        seen.append(
            (Vote._base_manager.count(), Vote.objects.count(), project.cases.exclude(label=None).count())
        )

    import_entries(after_first_batch(VoteImporter(project, jsonl(judgements())), look))

    assert seen == [(BATCH_SIZE, 0, 0)]
    assert project.cases.filter(status="settled").count() == MANY


def test_a_killed_import_is_taken_over(monkeypatch):
    project = build.make_project()
    with monkeypatch.context() as killed:
        # A killed process tidies nothing up.
        killed.setattr(staging, "_discard", lambda record, pace: None)
        with pytest.raises(KeyboardInterrupt):
            import_entries(after_first_batch(many_cases(project), interrupt))
    assert Case._base_manager.count() == BATCH_SIZE
    fall_silent()

    assert import_entries(many_cases(project)).added == MANY
    assert Case._base_manager.count() == MANY
    assert list(Import.objects.values_list("published", flat=True)) == [True]


def test_an_import_shows_that_it_lives_while_it_clears_rows_away_even_if_cancelled():
    left = []

    def cancel_after_two_batches(line):
        if not line:
            left.append(Case._base_manager.count())
        if not 0 < line < MANY:
            raise Conflict("Cancelled.")

    with pytest.raises(Conflict, match="Cancelled"):
        import_entries(many_cases(build.make_project()), pace=staging.Pace(cancel_after_two_batches))

    assert (left, Import.objects.count()) == ([MANY - BATCH_SIZE, MANY - 2 * BATCH_SIZE, 0], 0)


def test_a_failed_import_keeps_a_person_who_has_no_account_and_has_only_looked():
    project = build.make_project(cases=1)
    reader = project.participants.create(name="reader")
    project.sightings.create(case=project.cases.get(), participant=reader)

    with pytest.raises(BadFile, match="There is no case"):
        build.add_votes(project, [{"case": "c9", "annotator": "ann", **PASS}])

    assert project.participants.get() == reader


def test_a_stalled_import_that_was_taken_over_stores_nothing():
    project = build.make_project()

    def take_over():
        fall_silent()
        build.add_cases(project, [case_row(1, answer="From the second file.")])

    with pytest.raises(Conflict, match="another took its place"):
        import_entries(after_first_batch(many_cases(project), take_over))

    assert Case._base_manager.get().content["answer"] == "From the second file."


def test_a_vote_cast_during_an_import_is_not_doubled():
    project = build.make_project(cases=MANY)
    build.add_cases(project, [case_row(0)])
    build.add_votes(project, [{"case": "c0", "annotator": "expert", **PASS}])
    expert = build.voter_as_member(project, "expert")
    rows = [row | {"annotator": "expert"} for row in judgements()]
    importer = VoteImporter(project, jsonl(rows))
    check = importer.check_whole_file
    importer.check_whole_file = lambda: (build.vote_next(expert, PASS), check())

    with pytest.raises(BadFile, match=r"'expert \(imported\)' voted on case 'c\d+' during the import"):
        import_entries(importer)

    assert Vote._base_manager.exclude(case__external_id="c0").get().imported is None
