"""A whole project, there and back."""

import json
from dataclasses import asdict
from zipfile import ZipFile

import pytest
from django.db import transaction
from django.db.models import F
from hypothesis import HealthCheck, given, settings

from accounts.users import create_api_token
from judging.models import Connection, Consultation, Run, Verdict
from judging.runs.lifecycle import resume_run, start_run
from judging.runs.plans import Plan
from labeling.disputes.adjudication import ballot_for_ruling
from labeling.disputes.case_history import CaseHistory
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import Pace, import_entries
from labeling.models import Import, Project, VoterLink
from labeling.splits.locks import lock_test_split
from releases.models import Round
from releases.report.build import evaluation_report
from releases.watches.rounds import RETRY_AFTER, take_step
from reports.calibration.build import project_report
from reports.exams.false_accepts import opened_cases
from reports.exams.sittings import exam_report
from reports.exams.spent_cases import use_of
from reports.manifests.staleness import staleness_of
from tests.judging.driving import connected_judge, finish, together
from tests.labeling.disputing import PAIRWISE
from tests.labeling.projects.test_audit_log import rows as log_of
from tests.releases.releasing import Team
from tests.releases.watching import afresh, flow, report_of, send, watch_for, work
from tests.support import build, texts
from tests.support.build import PASS
from tests.support.whole_project import whole_project
from tests.transfer.archiving import STORED, archived, assert_holds_all_of, moved, tables_in
from tests.transfer.exporting import exported
from transfer.archive import packing
from transfer.archive.people import Accounts
from transfer.archive.tables import TABLES
from transfer.archive.unpacking import import_project
from transfer.project_rows import project_models, rows_of

NOT_ARCHIVED = {"DisputeVisit", "Invitation", "Upload", "Arrival", "Inbox", "ReceivedSpan", "ReceivedTrace"}
# An archive is made only when none is left.
NOT_ARCHIVED |= {"Chore"}
# Webhooks are the operator's, and an archive must not have another server call an address.
NOT_ARCHIVED |= {"Announcement", "Delivery", "Webhook"}
# These are worked out again from the rest.
NOT_ARCHIVED |= {"SearchPage", "StoredComparison", "Tally", "WatchModel"}
# By table, since the last stored archive. If a column holds a primary key, also give it `keys_inside`.
ADDED_COLUMNS = {
    "voter_links": {"voter", "person", "by_name"},
    "splits": {"cases"},
    "split_undos": {"split", "author", "reason", "freed", "kept", "created_at"},
    "project": {"draw_key"},
    "showings": {"case", "created_at"},
    "runs": {"after_verdict", "longest_reply", "stop_cause", "parent"},
    "judge_versions": {"pinned_members", "message_format"},
    "verdicts": {"deferred", "wrong_steps"},
    "images": {"imported", "digest", "media_type", "is_animated", "data"},
    "conclusions": {"deferred"},
    "cancellations": {"evaluation", "author", "reason", "created_at"},
    "review_tasks": {"is_doubted"},
    "improvements": {
        *("version", "spending_cap", "created_at", "alive_at", "spent", "rewrites"),
        *("is_checking", "candidate", "checked", "ended_at", "trouble"),
    },
    "exams": {"after_verdict"},
    "canaries": {"manifest", "judge", "case", "accepted", "text_hash", "created_at"},
    "canary_checks": {"exam", "number", "run", "is_for_freezing", "before", "resumes", "created_at"},
    "canary_results": {"asked", "outcome", "total", "changed", "failed", "last_verdict", "created_at"},
    "calls": {"sent_at"},
    "cases": {
        *("asking_except", "step", "opened_step", "doubted_step"),
        *("revision", "is_withdrawn", "is_erased", "hashes"),
    },
    "imports": {"undone"},
    "mends": {"case", "kind", "author", "reason", "last_lock", "before", "created_at"},
    "assignments": {"counts_seen"},
    "rubric_versions": {"first_names", "restores"},
    "proposals": {"step", "last_lock", "wrong_steps"},
    "remarks": {"step"},
    "votes": {"step", "wrong_steps", "tags"},
    "rulings": {"step", "wrong_steps"},
    "tag_renames": {"created_at", "author", "old", "new"},
    "watches": {
        *("name", "seed", "sample", "daily_cap", "audit", "reviews"),
        *("received", "received_at", "audits_due", "audits_due_at", "trouble"),
    },
    "watch_starts": {"watch", "manifest", "limit", "case_set", "author", "reason", "created_at"},
    "rounds": {"start", "run", "cases", "tried_at"},
    "watched_cases": {"start", "case", "text_key", "received_at", "weight", "stage", "cost"},
    "watch_audits": {"start", "case", "chance", "created_at"},
    "alarms": {"start", "audited", "bad", "last_verdict", "created_at"},
}


def test_every_table_of_a_project_is_archived_or_left_out_on_purpose():
    archived_models = {table.model.__name__ for table in TABLES}

    assert {model.__name__ for model in project_models()} == archived_models | NOT_ARCHIVED


def test_no_column_is_added_without_a_thought_for_the_archive():
    stored = {name: set(rows[0]) for name, rows in tables_in(STORED[-1] / "archive.zip").items()}

    assert {table.name: set(table.fields) for table in TABLES} == {
        name: stored.get(name, set()) | ADDED_COLUMNS.get(name, set()) for name in stored | ADDED_COLUMNS
    }


def as_people_see_it(project):
    """Whatever follows a primary key that is kept inside another column."""
    project = Project.objects.get(pk=project.pk)
    owner, reviewer = (project.participants.get(**{f"is_{role}": True}) for role in ("owner", "reviewer"))
    exam, version = project.exams.get(), project.judgeversions.get()
    ids = dict(rows_of(project.cases.model, project.pk).values_list("pk", "external_id"))
    exchanges = dict(project.exchanges.values_list("pk", "request"))
    consultation = version.consultations.get()
    marks = [*version.runs.order_by("pk"), exam, *project.conclusions.order_by("pk"), *project.alarms.all()]
    reports = [
        project_report(version),
        exam_report(exam),
        evaluation_report(project.evaluations.get(number=1)),
    ]
    details = [event.detail for event in project.events.order_by("pk")]
    return {
        "reports": json.dumps([asdict(report) for report in reports]),
        # The traces that wait are in the inbox, which stays behind.
        "watches": [report_of(watch).as_dict() | {"traces": None} for watch in project.watches.all()],
        "false accepts": [ids[pk] for pk in exam.false_accepts],
        "opened": [(case.id, case.cell) for case in opened_cases(exam, reviewer)],
        "wear": (use_of(exam.lock), staleness_of(exam)),
        "log": [
            (row["when"], row["who"], row["what"], row["case"])
            for row in log_of(owner)
            if "archive" not in row["what"]
        ],
        "runs": [version.runs.get(pk=one["run"]).purpose for one in details if "run" in one],
        "splits": [project.splits.get(pk=one["split"]).seed for one in details if "split" in one],
        "requests": [[exchanges[pk] for pk in one.exchange_ids] for one in project.verdicts.order_by("pk")],
        "marks": [project.verdicts.filter(pk__lte=one.last_verdict).count() for one in marks],
        "advice": [ids[pk] for pk in (*consultation.cases, consultation.findings[0]["case"])],
        "people": [(one.name, one.user, one.roles) for one in project.participants.order_by("pk")],
    }


def test_a_project_comes_back_whole_under_other_keys(db, fake_llm):
    build.add_verdicts(build.make_project("before", cases=2), [{"case": "c1", **PASS}])
    project = whole_project(fake_llm)
    VoterLink.objects.create(
        voter=project.participants.create(name="Olga"), person=project.participants.get(is_owner=True)
    )

    with archived(project) as path:
        sent = tables_in(path)
        copy = import_project(path=path, slug="moved", accounts=Accounts(same_names=True)).project

    assert all(sent.values())
    seen = as_people_see_it(project)
    assert as_people_see_it(copy) == seen
    assert (seen["false accepts"], seen["marks"], seen["advice"]) == (
        ["c6"],
        [0, 4, 7, 9, 10, 11, 7, 9, 10, 18],
        ["c4", "c2", "c2"],
    )
    assert "support-first" in seen["reports"]
    assert [(one["state"], one["figures"]["escape_rate"]["count"]) for one in seen["watches"]] == [
        ("alarm", 7)
    ]
    assert "The alarm of the watch live" in seen["wear"][1][0]
    assert copy.created_at == project.created_at
    assert lock_test_split(project=copy).digest == project.locks.get().digest
    sent["project"][0]["slug"] = "moved"
    with archived(copy) as path:
        assert_holds_all_of(tables_in(path), sent)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_an_archive_of_any_earlier_version_opens_whole(db, folder):
    build.make_project("before", cases=1)
    Connection.objects.create(name="local", provider="openai", base_url="http://127.0.0.1:1")

    project = import_project(path=folder / "archive.zip").project

    seen = as_people_see_it(project)
    assert (seen["opened"], seen["wear"][1]) == ([("c6", "fp")], [])
    assert asdict(exam_report(project.exams.get()).confusion) == {"tp": 1, "fp": 1, "tn": 1, "fn": 0}
    assert project.manifests.get().text == (folder / "manifest.json").read_text()
    with archived(project) as path:
        assert_holds_all_of(tables_in(path), tables_in(folder / "archive.zip"))


@settings(max_examples=10, suppress_health_check=list(HealthCheck))
@given(texts.tables_of_cases, texts.texts, texts.names)
def test_any_text_comes_back_through_an_archive(db, rows, note, name):
    with transaction.atomic():
        project = build.make_project(votes_per_case=1, name=name)
        build.add_cases(project, rows)
        build.add_votes(
            project, [{"case": row["id"], "annotator": f"x{name}", "note": note, **PASS} for row in rows]
        )
        build.add_verdicts(project, [{"case": row["id"], "explanation": note, **PASS} for row in rows])

        copy = moved(project).project

        assert copy.name == name
        assert exported(copy, "cases") == [row | {"reference": None, "split": ""} for row in rows]
        assert exported(copy, "votes") == exported(project, "votes")
        assert {verdict.explanation for verdict in copy.verdicts.all()} == {note}
        transaction.set_rollback(True)


def test_it_holds_no_secret_and_brings_no_endpoint_or_call(db, fake_llm, monkeypatch):
    monkeypatch.setenv("THE_KEY", "sk-canary")
    project = whole_project(fake_llm)
    Connection.objects.update(key_env="THE_KEY")
    user = project.participants.get(is_owner=True).user
    user.set_password("a long phrase")
    user.save()
    token = create_api_token(user)
    start_run(Plan(project.judgeversions.get()))
    secrets = ["sk-canary", "THE_KEY", fake_llm.url, user.password, token, user.auth_token_set.get().digest]

    with archived(project) as path, ZipFile(path) as archive:
        text = b"".join(map(archive.read, archive.namelist())).decode()
        Connection.objects.update(name="another")
        arrival = import_project(path=path, slug="moved", accounts=Accounts(same_names=True))

    assert [one for one in (*secrets, project.invitations.get().secret_digest) if one in text] == []
    assert Connection.objects.count() == Consultation.objects.count() == 1
    runs = rows_of(Run, arrival.project.pk).values_list("state", "connection")
    assert set(runs) == {("finished", None), ("stopped", None)}
    assert set(arrival.project.exchanges.values_list("key", flat=True)) == {""}
    assert [note.split(":")[0] for note in arrival.notes] == [
        "Its judges name connections that this server lacks",
        "Runs that were under way, and are now stopped",
        "Pieces of a model's advice on a checklist, left out for want of their connection",
    ]


def test_a_run_that_was_under_way_resumes_on_this_servers_connection(db, fake_llm):
    version = connected_judge(fake_llm)
    start_run(Plan(version))
    copy = moved(version.project).project

    finish(resume_run(run=rows_of(Run, copy.pk).get()))

    assert len(fake_llm.requests) == Verdict.objects.filter(project=copy).exclude(answers={}).count() == 3


def test_a_watch_goes_on_where_it_was_though_a_round_was_under_way(db, fake_llm):
    team = Team(fake_llm)
    watch = watch_for(team.version, audit=20)
    flow(watch, ["sly"] * 5)
    team.label()
    send(watch, ["sly"] * 4)
    Round.objects.update(tried_at=F("tried_at") - RETRY_AFTER)
    take_step(afresh(watch))
    copy = moved(team.project).project
    watch = copy.watches.get()

    work(watch, waited=RETRY_AFTER)
    flow(watch, ["sly"] * 3)
    team.label(copy.participants.get(name=team.olga.name))

    report = report_of(watch)
    assert (report.received, report.judged, report.state) == (12, 12, "alarm")
    assert staleness_of(team.manifest.exam) == []


def test_an_import_that_is_under_way_is_left_out(db):
    project, found = build.make_project(cases=1), []
    pace = Pace(lambda line: found.append(moved(project).project))

    import_entries(CaseImporter(project, build.jsonl([build.case_row(2)])), pace=pace)

    assert rows_of(project.cases.model, found[0].pk).count() == rows_of(Import, found[0].pk).count() == 1


def test_an_archive_is_of_one_moment_and_keeps_no_voter_waiting(committed_db, monkeypatch):
    project = build.make_project(cases=1, votes_per_case=1)
    expert, read_rows = build.member(project, "expert"), packing._rows

    def vote_meanwhile(table, numbers):
        if table.name == "cases":
            together(lambda person: build.vote_next(person, PASS), [expert])
        return read_rows(table, numbers)

    monkeypatch.setattr(packing, "_rows", vote_meanwhile)
    with archived(project) as path:
        tables = tables_in(path)

    assert (tables["cases"][0]["status"], tables["votes"]) == ("open", [])
    assert project.cases.get().status == "settled"


def test_a_dispute_keeps_its_sides_and_seats_on_a_server_with_another_secret(db, settings):
    """Comments and reasons speak of answer A and Voter 2."""
    project = build.make_project(rubric=PAIRWISE)
    build.add_cases(project, [{"id": f"p{n}", "baseline": "Old.", "candidate": "New."} for n in range(30)])
    sides = {"baseline.correct": "pass", "candidate.correct": "pass"}
    build.add_votes(
        project,
        [
            {"case": f"p{n}", "annotator": name, "note": name, "preference": preference, **sides}
            for n in range(30)
            for name, preference in (("ann", "baseline"), ("ben", "candidate"))
        ],
    )
    build.member(project, "judy", "adjudicator")

    def drawn(project):
        reader = project.participants.get(name="judy")
        for case in project.cases.order_by("pk"):
            ballot = ballot_for_ruling(project, case)
            yield ballot.candidate_first, CaseHistory(case, reader, ballot, named=False).stances()[0].note

    before = list(drawn(project))
    settings.SECRET_KEY = "the key of another install"

    assert list(drawn(moved(project).project)) == before
    assert [set(one) for one in zip(*before, strict=True)] == [{True, False}, {"ann", "ben"}]
