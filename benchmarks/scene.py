"""Sets a benchmark's project up, and checks its votes. `Site.arrange` runs it on that site's database.

History is written in SQL, as the queue would have left it: casting 200,000 votes would take an hour.
"""

import json
import sys
import time
from typing import Any

from jurat.server.boot import boot

SLUG = "bench"
RUBRIC = b"criteria: {verdict: {question: Is the answer right, labels: [pass, fail]}}"
ANSWERS = {"verdict": "pass"}


def team(experts: int) -> dict[str, dict[str, str]]:
    """The project, and each person's API token and session."""
    from django.conf import settings
    from django.test import Client

    from accounts.users import add_member, create_api_token
    from common.files.source_file import TextFile
    from labeling.models import Role
    from labeling.projects.setup import create_project

    project, keys = create_project(slug=SLUG, rubric=TextFile("rubric", RUBRIC), votes_per_case=2), {}
    roles = {f"expert{number}": [Role.EXPERT] for number in range(experts)}
    for name, held in (roles | {"owner": [Role.OWNER, Role.ADJUDICATOR]}).items():
        user, browser = add_member(project=project, name=name, roles=held), Client()
        browser.force_login(user)
        session = browser.cookies[settings.SESSION_COOKIE_NAME].value
        keys[name] = {"token": create_api_token(user), "session": session}
    return keys


def watch(cases: int) -> None:
    """A frozen judge's watch, which judges nothing, and cases to vote on."""
    from labeling.models import Project
    from labeling.splits.locks import lock_test_split
    from releases.watches.lifecycle import Settings, add_watch
    from reports.exams.sittings import start_exam
    from reports.manifests.freezing import freeze
    from tests.support import build

    project, answers = Project.objects.get(), {"p": "pass", "f": "fail"}
    build.add_cases(project, [{"id": one, "answer": one, "split": "test"} for one in answers])
    rows = [{"case": one, "verdict": answer} for one, answer in answers.items()]
    build.add_labels(project, rows)
    build.make_judge(project, "{name: judge, budgets: {false_accept: 1, false_reject: 1, unscored: 1}}")
    version = build.add_verdicts(project, rows)
    lock_test_split(project=project)
    start_exam(version=version)
    freeze(version=version, canaries=False)
    add_watch(version=version, limit=0.05, settings=Settings(name="live", sample=0, audit=0))
    if cases:
        build.add_cases(project, [{"id": f"c{n}", "answer": f"Answer {n}."} for n in range(cases)])


def multiply(times: int) -> None:
    """Copies of the imported cases, each with its own id, group and place in the queue. For PostgreSQL."""
    from labeling.models import Case

    own = {
        "external_id": "external_id || '-' || copy",
        "group_key": "md5(group_key || copy)",
        "text_key": "md5(text_key || copy)",
        "position": "(random() * 2 ^ 60)::bigint",
    }
    columns = [str(field.column) for field in Case._meta.concrete_fields if not field.primary_key]
    names, values = (", ".join(changed.get(one, f'"{one}"') for one in columns) for changed in ({}, own))
    _run("SELECT setseed(0)")
    _run(
        f"INSERT INTO labeling_case ({names}) "
        f"SELECT {values} FROM generate_series(2, %s) copy, labeling_case",
        times,
    )


def finish(percent: int, teams_of_two: int, disputed_percent: int = 5) -> None:
    """That share of the queue gets both its votes, from one of the teams."""
    from labeling.models import Case

    places = Case.objects.order_by("position").values_list("position", flat=True)
    done = f"position <= {places[places.count() * percent // 100 - 1]}"
    alike = f"position %% 100 >= {disputed_percent}"
    for side, answers in enumerate([ANSWERS, {"verdict": "fail"}]):
        expert = f"2 * (id %% {teams_of_two}) + {side}"
        _cast(expert, f"{done} AND {alike}", ANSWERS)
        _cast(expert, f"{done} AND NOT {alike}", answers)
    _run(
        "UPDATE labeling_case SET status = 'settled', label = %s, settled_by = 'unanimous', vote_count = 2, "
        f"asking_since = 0 WHERE {done} AND {alike}",
        json.dumps(ANSWERS),
    )
    _run(
        "UPDATE labeling_case SET status = 'disputed', dispute = %s, vote_count = 2, asking_since = 0 "
        f"WHERE {done} AND NOT {alike}",
        Case.Dispute.DECISIVE.value,
    )
    _check_standings()


def run_ahead() -> None:
    """The first expert has voted on nine in ten of the open cases, all along the queue."""
    most = "status = 'open' AND id %% 10 > 0"
    _cast("0", most, ANSWERS)
    _run(f"UPDATE labeling_case SET vote_count = 1, asking_since = 1 WHERE {most}")
    _check_standings()


def upgrade() -> None:
    """Booting has migrated the database."""


def index() -> float:
    """The seconds that it takes to fill the search index, which a worker would do in the background."""
    from labeling.cases.search_index import index_next_block
    from labeling.models import Project

    began = time.perf_counter()
    for project in Project.objects.all():
        while index_next_block(project):
            pass
    return time.perf_counter() - began


def analyse() -> None:
    """What PostgreSQL would soon do by itself."""
    _run("VACUUM ANALYZE")


def audit() -> dict[str, int]:
    from django.db.models import Count

    from labeling.models import Vote

    return {
        "votes": Vote.objects.count(),
        "cases_over_two": Vote.objects.values("case").annotate(n=Count("pk")).filter(n__gt=2).count(),
        "voted_twice": Vote.objects.values("case", "voter").annotate(n=Count("pk")).filter(n__gt=1).count(),
    }


def _cast(number: str, cases: str, answers: dict[str, str]) -> None:
    """`number` is SQL for the number of a case's expert."""
    from django.db import connection, transaction
    from django.db.models import Max

    from labeling.models import Assignment, Participant

    first = Participant.objects.get(name="expert0")
    who = f"{first.pk} + {number}, {first.project.rubric_version.pk}"
    new = f"FROM labeling_assignment WHERE id > {Assignment.objects.aggregate(pk=Max('pk'))['pk'] or 0}"
    detail = "json_object" if connection.vendor == "sqlite" else "jsonb_build_object"
    with transaction.atomic():
        _run(
            "INSERT INTO labeling_assignment "
            "(case_id, expert_id, rubric_version_id, questions, state, expires_at, counts_seen) "
            f"SELECT id, {who}, %s, 'voted', CURRENT_TIMESTAMP, FALSE "
            f"FROM labeling_case WHERE {cases} ORDER BY position",
            json.dumps(list(answers)),
        )
        _run(
            "INSERT INTO labeling_vote (project_id, created_at, case_id, voter_id, rubric_version_id, "
            "assignment_id, revision, blind, answers, evidence, wrong_steps, note, tags, step) "
            f"SELECT {first.project_id}, CURRENT_TIMESTAMP, case_id, expert_id, rubric_version_id, id, "
            f"1, TRUE, %s, '[]', '{{}}', '', '[]', 0 {new}",
            json.dumps(answers),
        )
        _run(
            "INSERT INTO labeling_event (project_id, created_at, actor_id, action, detail) "
            f"SELECT {first.project_id}, CURRENT_TIMESTAMP, expert_id, 'vote.cast', "
            f"{detail}('case', case_id) {new}"
        )


def _check_standings() -> None:
    """On a sample, Jurat's own rule must find what the SQL wrote."""
    from labeling.labels.refresh_status import settle
    from labeling.models import Project

    project = Project.objects.get()
    ids = list(project.cases.filter(vote_count__gt=0).order_by("pk").values_list("pk", flat=True)[:500])
    sample = project.cases.filter(pk__in=ids).order_by("pk").values()
    written = list(sample.all())
    settle(project, ids)
    if written != list(sample.all()):
        sys.exit("The history that was written is not what the queue would have left.")


def _run(statement: str, *parameters: Any) -> None:
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)


if __name__ == "__main__":
    boot()
    print(json.dumps(globals()[sys.argv[1]](*map(int, sys.argv[2:]))))
