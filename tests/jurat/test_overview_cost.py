"""What an owner's overview costs as verdicts and locked labels grow, in the database's own steps."""

import pytest
from django.db import connection

from judging.runs.plans import Plan
from judging.runs.split_first import launch_run
from labeling.splits.locks import lock_test_split
from releases.evaluations.lifecycle import Batch, start_evaluation
from tests.judging.driving import finish
from tests.support import build
from tests.support.build import PASS, case_row
from tests.support.clients import signed_in

pytestmark = [
    pytest.mark.django_db,
    pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite counts its steps."),
]


def dev_project(slug, size):
    project = build.make_project(slug)
    build.add_cases(project, [case_row(n, split="dev") for n in range(size)])
    build.add_labels(project, [{"case": f"c{n}", **PASS} for n in range(size)])
    return project, signed_in(build.member(project, f"{slug}-owner", "owner"))


def steps_of_overview(project, browser):
    address, steps = f"/projects/{project.slug}/", []
    # Later versions of SQLite also count the steps of planning a query that they have not kept.
    browser.get(address)
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    try:
        assert "/judges/" in browser.get(address).text
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(steps)


def run_checks(project):
    version = build.make_judge(project, "{name: checks, checks: {personal_data: true}}")
    finish(launch_run(Plan(version)).run)
    return version


def import_verdicts(project):
    build.add_verdicts(project, [{"case": case.external_id, **PASS} for case in project.cases])


@pytest.mark.parametrize(("judge", "steps_per_case"), [(import_verdicts, 0), (run_checks, 50)])
def test_the_steps_for_each_dev_case_with_a_verdict(judge, steps_per_case):
    counts = []
    for slug, size in (("few", 10), ("many", 110)):
        project, browser = dev_project(slug, size)
        judge(project)
        counts.append(steps_of_overview(project, browser))

    assert (counts[1] - counts[0]) // 100 <= steps_per_case


def test_the_steps_for_each_verdict_on_a_release():
    project, browser = dev_project("support", 10)
    version, counts = run_checks(project), []
    for size in (10, 100):
        rows = [case_row(n, answer=f"One of {size}.") for n in range(size)]
        finish(start_evaluation(version=version, batch=Batch(build.jsonl(rows)))[0].run)
        counts.append(steps_of_overview(project, browser))

    assert (counts[1] - counts[0]) // 100 == 0


@pytest.mark.parametrize("is_locked", [False, True])
def test_no_steps_for_a_test_case_or_one_that_is_open(is_locked):
    counts = []
    for slug, size in (("few", 10), ("many", 110)):
        project, browser = dev_project(slug, 1)
        build.add_cases(project, [case_row(n, split="test") for n in range(1, 2 * size)])
        rows = [{"case": f"c{n}", **PASS} for n in range(size, 2 * size)]
        build.add_labels(project, rows)
        build.add_verdicts(project, [{"case": "c0", **PASS}])
        if is_locked:
            lock_test_split(project=project)
        counts.append(steps_of_overview(project, browser))

    assert (counts[1] - counts[0]) // 100 == 0
