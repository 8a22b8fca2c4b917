"""A large change is written in chores. The promises hold between any two of them, and after a kill."""

import errno
import io
from datetime import timedelta
from functools import partial
from itertools import pairwise

import pytest
from django.db import connection, transaction
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from accounts.users import create_api_token
from common.background import sweep_once
from common.errors import BadFile, Conflict, StuckChange
from common.files.sheets.layout import Layout
from judging.models import Call, Run
from judging.runs import lifecycle, worker
from judging.runs.claims import claim_calls
from judging.runs.panel_runs import next_part
from judging.runs.plans import Plan
from judging.runs.split_first import draw_split, launch_run
from judging.runs.split_undo import undo_split
from judging.runs.store_replies import finish_if_done
from jurat.api.bulk import upload_status
from labeling import tasks
from labeling.cases import mending
from labeling.cases.mending import withdraw_cases
from labeling.imports.cases import CaseImporter
from labeling.imports.peoples_tables import PeoplesImporter
from labeling.imports.staging import import_entries
from labeling.labels import refresh_status
from labeling.models import Case, Chore, Mend, Project
from labeling.projects import backlog
from labeling.projects.backlog import catch_up, do_next_chore, left_to_the_sweep, planned_change
from labeling.projects.event_log import record_event
from labeling.projects.members import set_roles
from labeling.projects.setup import change_settings
from labeling.projects.voter_links import find_voter, link_voter
from labeling.rubrics.versions import revise_rubric
from labeling.splits import locks
from labeling.splits.placing import split_sizes
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, submit_vote
from releases.evaluations.lifecycle import Batch, conclude_evaluations, is_concluded, start_evaluation
from releases.report.build import evaluation_report, report_in_brief
from releases.watches.rounds import latest_round, take_step
from reports.exams.fresh_lock import lock_fresh_cases
from reports.exams.sittings import start_exam
from tests.judging.driving import finish
from tests.releases.releasing import Team
from tests.releases.watching import afresh, send, watch_for
from tests.reports.examining import BUDGETS, locked_project, new_version
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.transfer.exporting import exported
from transfer.archive.packing import export_project
from transfer.imports.undo import undo_import
from transfer.imports.uploads import keep_for_import, mark_started
from transfer.tasks import MAX_TRIES, work_on_upload

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite leaves chores.")

CASES = 8
TONE = build.RUBRIC + "  tone: {question: Is it kind, labels: [pass, fail]}\n"
CHECKS = "name: checks\nchecks: {personal_data: true}\n"


@pytest.fixture
def in_chores(db, monkeypatch):
    monkeypatch.setattr(backlog, "CHORE_SIZE", 2)
    monkeypatch.setattr(backlog, "_may_leave_chores", lambda: not is_in_transaction())
    monkeypatch.setattr(backlog, "gap_after", lambda seconds: 0)
    monkeypatch.setattr(backlog, "KEPT_FOR", timedelta())
    monkeypatch.setattr(lifecycle, "wake", lambda *arguments: None)


@pytest.fixture
def project(in_chores):
    """Each case has one of its two votes."""
    project = build.make_project(cases=CASES)
    for name, role in {"owner": "owner", "ann": "expert", "bo": "expert"}.items():
        build.member(project, name, role)
    votes_of("Olga", project)
    return project


def is_in_transaction():
    """Other than the test's own."""
    return len(connection.atomic_blocks) > 1


def person(project, name):
    return project.participants.get(name=name)


def votes_of(name, project):
    build.add_votes(project, [{"case": f"c{n + 1}", "annotator": name, **PASS} for n in range(CASES)])


def add_criterion(project):
    revise_rubric(owner=person(project, "owner"), file=build.file(TONE), replaces=1, reason="Tone matters.")


def ask_for_one_vote(project):
    owner = person(project, "owner")
    change_settings(owner=owner, name="", votes_per_case=1, by_consensus=False, shown_fields=[])


def withdraw_all(project):
    withdraw_cases(project=project, case_ids=[case.pk for case in project.cases], reason="Old.")


def split(project):
    draw_split(project=project, test=0.5, seed=1)


def split_and_undo(project):
    split(project)
    undo_split(project=project, reason="Other shares.")


def lose_the_experts(project):
    for name in ("ann", "bo"):
        set_roles(person=person(project, name), roles=[])


def correct(project, **columns):
    importer = CaseImporter(project, build.jsonl(build.case_row(n + 1, **columns) for n in range(CASES)))
    importer.corrects = True
    import_entries(importer)


def split_and_correct(project):
    split(project)
    rows = [build.case_row(n + 1, answer=f"Reworded {n}.") for n in range(CASES)]
    importer = CaseImporter(project, build.jsonl(rows))
    importer.corrects = True
    import_entries(importer)


def undo_and_import_again(project):
    undo_import(record=project.imports.get(kind="cases"), reason="Wrong file.")
    correct(project)


def examine(project):
    build.add_labels(project, [{"case": f"c{n + 1}", **FAIL} for n in range(CASES)])
    split(project)
    locks.lock_test_split(project=project)
    version = build.make_judge(project, CHECKS + BUDGETS)
    version.salt = "It orders the calls."
    start_exam(version=version)


def start_a_panels_member(project):
    build.make_judge(project, CHECKS)
    panel = build.make_judge(project, "{name: panel, panel: {members: [checks@1]}}")
    next_part(launch_run(Plan(panel)).run)


CLOSING = [partial(votes_of, "Piet"), ask_for_one_vote, withdraw_all]
CHANGES = [
    *CLOSING,
    add_criterion,
    split,
    split_and_undo,
    split_and_correct,
    partial(correct, tenant="new"),
    undo_and_import_again,
    examine,
    start_a_panels_member,
    lose_the_experts,
    lambda project: link_voter(voter=find_voter(project, "Olga"), person=person(project, "ann"), owner=None),
    lambda project: undo_import(record=project.imports.get(kind="votes"), reason="Wrong file."),
    lambda project: build.add_labels(project, [{"case": f"c{n + 1}", **FAIL} for n in range(CASES)]),
    lambda project: launch_run(Plan(build.make_judge(project, CHECKS))),
]


def stored():
    return (
        list(Case.objects.order_by("pk").values()),
        list(Call.objects.order_by("pk").values_list("case", "state")),
        list(Mend.objects.order_by("case", "pk").values_list("case", "kind", "reason", "before")),
    )


@pytest.mark.parametrize("change", CHANGES)
def test_a_sweep_finishes_a_killed_change_as_one_transaction_would_have(project, monkeypatch, change):
    with transaction.atomic():
        change(project)
        assert not Chore.objects.exists()
        expected = stored()
        transaction.set_rollback(True)

    with left_to_the_sweep():
        change(Project.objects.get())
    assert {len(chore.batch) for chore in Chore.objects.all()} == {2}
    do_next_chore(project)
    assert Chore.objects.exists()
    monkeypatch.setattr(tasks, "wake", lambda task, *arguments: task(*arguments))
    sweep_once([tasks.sweep_chores])

    assert not Chore.objects.exists()
    assert stored() == expected


@pytest.mark.parametrize("change", CLOSING)
def test_a_case_that_only_looks_open_takes_no_vote(project, change):
    held = next_assignment(person(project, "ann"))
    with left_to_the_sweep():
        change(project)
    assert project.cases.filter(status=Case.Status.OPEN).count() == CASES

    with pytest.raises(Conflict) as refusal:
        submit_vote(assignment=held, answers=FAIL)

    assert refusal.value.code == "place_lost"
    assert next_assignment(person(project, "bo")) is None
    assert not project.votes.filter(imported=None).exists()


def test_an_expert_votes_on_a_new_criterion_before_all_cases_have_it(project):
    votes_of("Piet", project)
    with left_to_the_sweep():
        add_criterion(project)

    vote = build.vote_next(person(project, "ann"), {"tone": "fail"})

    assert Chore.objects.exists()
    catch_up(project)
    assert vote.answers == {"tone": "fail"}
    assert sorted(project.cases.values_list("vote_count", flat=True)) == [0] * (CASES - 1) + [1]


def test_a_page_shows_progress_and_the_labeling_screen_goes_on(project):
    owner, expert = Client(headers={"Accept": "text/html"}), Client(headers={"Accept": "text/html"})
    owner.force_login(person(project, "owner").user)
    expert.force_login(person(project, "ann").user)
    url = reverse("project:split", args=[project.slug])

    owner.post(url, {"test": 50, "reserve": 0, "seed": 1})

    page = owner.get(url)
    assert (page.status_code, page["Refresh"], page.context["percent"]) == (202, "1", 25)
    assert expert.get(reverse("labeling:label", args=[project.slug])).status_code == 200
    assert Chore.objects.exists()
    catch_up(project)
    assert owner.get(url).context["parts"].keys() == {"dev", "test"}


def read_by_api(project):
    token = create_api_token(person(project, "owner").user)
    url = reverse("api:project", args=[project.slug])
    assert Client().get(url, headers={"Authorization": f"Token {token}"}).status_code == 200


@pytest.mark.parametrize(
    "read",
    [
        read_by_api,
        transaction.atomic(Project.hold),
        lambda project: export_project(project=project, stream=io.BytesIO()),
    ],
)
def test_nobody_reads_a_half_written_split(project, read):
    with left_to_the_sweep():
        split(project)
    do_next_chore(project)

    read(project)

    assert split_sizes(project) == {"dev": 4, "test": 4}


def test_a_vote_finds_a_corrected_case_in_its_split_and_never_the_old_text(project):
    with left_to_the_sweep():
        split_and_correct(project)

    case = next_assignment(person(project, "ann")).case

    assert Chore.objects.exists()
    assert case.revision == 2
    assert case.split == project.every_case.get(external_id=case.external_id, revision=1).split != ""


def test_a_correction_that_would_join_two_splits_is_refused_before_any_chore(project):
    split(project)
    before = stored()

    with pytest.raises(BadFile, match="must be in one split"):
        correct(project, group="one")

    assert stored() == before


def test_a_fresh_lock_is_whole_before_its_cases_have_moved(in_chores):
    project = locked_project(bad=2, good=2, reserve=2)
    start_exam(version=new_version(project))

    with left_to_the_sweep():
        lock = lock_fresh_cases(project=project)

    assert Chore.objects.count() == 4
    catch_up(project)
    assert split_sizes(project) == {"dev": 10, "test": 4}
    assert locks.lock_test_split(project=project) == lock


def test_a_gate_never_sees_half_of_the_review_queue(in_chores):
    team = Team()
    with left_to_the_sweep():
        evaluation = team.start([f"promise {n}" for n in range(6)])
    assert is_concluded(evaluation)
    assert not evaluation.tasks.exists()

    assert report_in_brief(evaluation).triage.waiting == 6


def test_a_run_neither_drops_calls_nor_finishes_while_chores_are_left(project):
    with left_to_the_sweep():
        run = launch_run(Plan(build.make_judge(project, CHECKS))).run

    while Chore.objects.exists():
        assert claim_calls(run, wanted=CASES).settled == 0
        assert finish_if_done(run).state == Run.State.RUNNING
        do_next_chore(project)

    assert claim_calls(run, wanted=CASES).settled == 4


def test_a_lock_has_an_amendment_that_came_while_it_was_worked_out(project, monkeypatch):
    split(project)
    ann = person(project, "ann")
    votes = [build.vote_next(ann, PASS) for _case in range(CASES)]
    late = next(vote for vote in votes if vote.case.split == Case.Split.TEST)
    snapshot, in_transaction = locks.next_lock, []

    def snapshot_then_amend(project):
        in_transaction.append(is_in_transaction())
        lock = snapshot(project)
        amend_vote(assignment=late.assignment, answers=FAIL)
        return lock

    monkeypatch.setattr(locks, "next_lock", snapshot_then_amend)
    lock = locks.lock_test_split(project=project)

    assert (lock.left_out, len(lock.cases)) == ([late.case.external_id], 3)
    assert in_transaction == [False, False]


def test_a_vote_cast_just_before_an_import_is_published_is_noticed(project, monkeypatch):
    build.add_votes(project, [{"case": "c1", "annotator": "Anna", **PASS}])
    ann = person(project, "ann")
    link_voter(voter=find_voter(project, "Anna"), person=ann, owner=None)
    prepare = PeoplesImporter.prepare_to_publish

    def prepare_then_vote(importer):
        prepare(importer)
        build.vote_next(ann, FAIL)

    monkeypatch.setattr(PeoplesImporter, "prepare_to_publish", prepare_then_vote)
    with pytest.raises(BadFile, match="during the import"):
        votes_of("Anna", project)

    assert project.votes.count() == CASES + 2


def test_a_plan_is_made_under_the_lock_if_the_project_is_never_still(project):
    def plan():
        record_event(project, "pilot.ended")
        return is_in_transaction()

    with planned_change(project, plan) as was_in_transaction:
        assert was_in_transaction


def test_no_transaction_writes_every_case(committed_db, monkeypatch):
    project = build.make_project(cases=40)
    build.member(project, "owner")
    monkeypatch.setattr(backlog, "CHORE_SIZE", 10)
    votes = [{"case": case.external_id, "annotator": "Olga", **PASS} for case in project.cases]
    build.add_votes(project, votes)
    commit, changes = connection.commit, [connection.connection.total_changes]

    def count_and_commit():
        changes.append(connection.connection.total_changes)
        commit()

    monkeypatch.setattr(connection, "commit", count_and_commit)
    for change in (split, add_criterion, ask_for_one_vote):
        change(project)

    assert max(after - before for before, after in pairwise(changes)) < project.cases.count()
    assert not Chore.objects.exists()


def test_each_chore_is_followed_by_a_gap_outside_any_transaction(project, monkeypatch):
    gaps = []
    monkeypatch.setattr(backlog, "gap_after", lambda seconds: 7)
    monkeypatch.setattr(backlog.time, "sleep", lambda seconds: gaps.append((seconds, is_in_transaction())))

    split(project)

    assert gaps == [(0, False), *[(7, False)] * 3]


def test_a_run_with_no_sweep_beside_it_finishes_a_killed_change(project):
    """A command's own worker sweeps nothing but its run."""
    run = launch_run(Plan(build.make_judge(project, CHECKS))).run
    shift = worker._Shift(run)
    with left_to_the_sweep():
        add_criterion(project)

    for _turn in range(CASES):
        shift.take_turn()

    assert (shift.run.state, Chore.objects.count()) == (Run.State.FINISHED, 0)


def chores_done_together(monkeypatch):
    """How many, for each transaction that does any."""
    counts, do_chores = [], backlog.do_chores
    monkeypatch.setattr(
        backlog, "do_chores", lambda chores: counts.append(chores.count()) or do_chores(chores)
    )
    return counts


@pytest.mark.parametrize("is_judged", [False, True])
def test_a_watchs_step_waits_for_a_change_and_does_not_write_it_all_at_once(
    in_chores, fake_llm, monkeypatch, is_judged
):
    team = Team(fake_llm)
    watch = watch_for(team.version)
    send(watch, ["fine"])
    if is_judged:
        take_step(afresh(watch))
        finish(latest_round(watch).run)
    with left_to_the_sweep():
        withdraw_all(team.project)
    counts = chores_done_together(monkeypatch)

    take_step(afresh(watch))

    assert (max(counts), Chore.objects.count()) == (1, 0)
    assert bool(watch.watched.get().stage) == is_judged


@pytest.fixture
def mend(project, monkeypatch):
    """The chore that withdraws the first two cases fails, until this is called."""
    take_out, first = mending.take_out, project.cases.earliest("pk").pk

    def fail(project, case_ids):
        take_out(project, case_ids)
        if first in case_ids:
            raise KeyError("Answer 1.")

    monkeypatch.setattr(mending, "take_out", fail)
    with pytest.raises(StuckChange):
        withdraw_all(project)
    tasks.work_off_chores(project.pk)
    return lambda: monkeypatch.setattr(mending, "take_out", take_out)


def test_a_failing_chore_is_kept_and_tried_again_while_the_others_are_done(
    project, mend, monkeypatch, caplog
):
    assert (project.cases.count(), Chore.objects.get().failure) == (2, "KeyError")
    monkeypatch.setattr(backlog, "RETRY_AFTER", timedelta())
    tasks.work_off_chores(project.pk)
    assert not caplog.records

    mend()
    tasks.work_off_chores(project.pk)

    assert (project.cases.count(), Chore.objects.count(), Mend.objects.count()) == (0, 0, CASES)


def test_everyone_is_told_of_a_stuck_change_and_nobody_reads_half_of_it(project, mend):
    owner, expert = Client(headers={"Accept": "text/html"}), Client(headers={"Accept": "text/html"})
    user = person(project, "owner").user
    user.is_operator = True
    user.save()
    owner.force_login(user)
    expert.force_login(person(project, "ann").user)
    token = {"Authorization": f"Token {create_api_token(user)}"}

    assert owner.get(reverse("project:split", args=[project.slug])).status_code == 503
    assert expert.get(reverse("labeling:label", args=[project.slug])).status_code == 503
    reply = Client().get(reverse("api:project", args=[project.slug]), headers=token)
    assert (reply.status_code, reply.json()["cause"]) == (503, "stuck_change")
    with pytest.raises(StuckChange), transaction.atomic():
        project.hold()
    page = owner.get(reverse("operations")).text
    assert "withdraw_batch fails with KeyError" in page
    assert "Answer 1." not in page


def test_a_project_with_a_stuck_change_can_be_deleted(project, mend):
    owner, url = Client(), reverse("transfer:delete", args=[project.slug])
    owner.force_login(person(project, "owner").user)

    assert owner.post(url, {"confirm": "other", "reason": "Stuck."}).status_code == 422
    assert Chore.objects.exists()
    owner.post(url, {"confirm": project.slug, "reason": "Stuck."})

    assert not Project.objects.exists()


def test_an_export_has_no_case_twice_while_a_correction_is_written(project):
    with left_to_the_sweep():
        split_and_correct(project)
    assert Chore.objects.exists()

    assert [row["answer"] for row in exported(project, "cases")] == [f"Reworded {n}." for n in range(CASES)]


@pytest.mark.parametrize("fault", [KeyError(), OSError(errno.ENOSPC, "No space left")])
def test_a_background_import_that_is_stored_is_never_said_to_have_failed(
    project, monkeypatch, settings, tmp_path, fault
):
    def fail(*_arguments):
        raise fault

    file = build.jsonl({"case": f"c{n + 1}", "annotator": "Piet", **PASS} for n in range(CASES))
    settings.MEDIA_ROOT = tmp_path
    upload = keep_for_import(owner=person(project, "owner"), kind="votes", file=file, layout=Layout())
    mark_started(upload)
    monkeypatch.setattr(backlog, "RETRY_AFTER", timedelta())

    def work():
        project.uploads.update(due_at=timezone.now())
        work_on_upload(upload.pk)
        return upload_status(project.uploads.get())["state"]

    with monkeypatch.context() as patch:
        patch.setattr(refresh_status, "records_of", fail)
        assert {work() for _try in range(MAX_TRIES + 1)} == {"running"}

    assert work() == "done"
    assert project.cases.filter(status=Case.Status.SETTLED).count() == CASES


def test_a_panel_with_imported_and_called_members_plans_before_it_holds_the_lock(project, monkeypatch):
    build.add_verdicts(project, [{"case": "c1", **PASS}])
    build.make_judge(project, CHECKS)
    panel = build.make_judge(project, "{name: panel, panel: {members: [judge, checks], reject: 1}}")
    rows = [build.case_row(n, answer=f"Write to a{n}@mail.org." if n == 2 else "Hi.") for n in range(4)]
    verdicts = [{"case": row["id"], **(FAIL if n == 0 else PASS)} for n, row in enumerate(rows)]
    calls, in_transaction = Plan.calls, []
    monkeypatch.setattr(Plan, "calls", lambda plan: in_transaction.append(is_in_transaction()) or calls(plan))

    evaluation, _notes = start_evaluation(
        version=panel, batch=Batch(build.jsonl(rows), build.jsonl(verdicts))
    )
    finish(evaluation.run)
    conclude_evaluations()

    assert set(in_transaction) == {False}
    # The imported member has settled the first.
    assert evaluation.run.parts.get().calls.count() == 3
    assert [case.candidate.accepted for case in evaluation_report(evaluation).cases] == [
        False,
        True,
        False,
        True,
    ]
