"""What a vote and the next case cost, in queries and in the database's own steps."""

import re

import pytest
from django.db import connection

from labeling.voting.queue import next_assignment
from tests.support import build
from tests.support.build import PASS
from tests.support.clients import api_client, signed_in, words_of

LABEL, HTMX = "/projects/support/label/", {"HX-Request": "true"}


def vote_on_page(client, page, **changes):
    address = re.search(r'hx-post="(\S+/label/\d+/)"', page.text)[1]
    form = dict(re.findall(r'type="hidden" name="(votes_cast)" value="(\d+)"', page.text))
    return client.post(address, form | {"answer-1": "pass"} | changes, headers=HTMX)


def vote_by_api(client, assignment, slug="support"):
    sent = client.post(f"/api/v1/assignments/{assignment}/vote/", {"answers": PASS}, "application/json")
    assert sent.status_code == 201
    return client.post(f"/api/v1/projects/{slug}/next/", {}, "application/json").json()["assignment"]


def test_the_queries_of_a_vote_and_the_next_case(db, django_assert_num_queries):
    expert = build.member(build.make_project(cases=5), "expert")
    browser, script = signed_in(expert), api_client(expert)
    page = browser.get(LABEL)

    # Four of each are savepoints, which stand in for transactions in a test.
    with django_assert_num_queries(35):
        vote_on_page(browser, page)
    assignment = next_assignment(expert).pk
    with django_assert_num_queries(35):
        vote_by_api(script, assignment)


def steps_of_a_vote(slug, size):
    """The expert has voted on nine cases in ten. Half of those are labelled, and half are still open."""
    project = build.make_project(slug, cases=size)
    ids = project.cases.order_by("position").values_list("external_id", flat=True)
    done = [name for place, name in enumerate(ids) if place % 10]
    voters = [("expert", done), ("other", done[: len(done) // 2])]
    build.add_votes(
        project, [{"case": one, "annotator": name, **PASS} for name, cases in voters for one in cases]
    )
    build.member(project, "other", "expert")
    expert = build.member(project, "expert")
    browser, script, steps = signed_in(expert), api_client(expert), []
    page = browser.get(f"/projects/{slug}/label/")

    connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    try:
        vote_on_page(browser, page)
        vote_by_api(script, next_assignment(expert).pk, slug)
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(steps)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite counts its steps")
def test_a_vote_takes_no_more_steps_in_a_larger_project(db):
    few = steps_of_a_vote("few", 100)

    assert 0 < steps_of_a_vote("many", 1000) <= 1.1 * few


def test_the_page_keeps_count_of_the_votes_cast(db):
    client = signed_in(build.member(build.make_project(cases=5), "expert"))
    first = client.get(LABEL)

    third = vote_on_page(client, vote_on_page(client, first))

    assert "You have cast 2 votes." in words_of(third)
    # From a tab that was left open.
    assert "You have cast 2 votes." in words_of(vote_on_page(client, first))
    assert "You have cast 3 votes." in words_of(vote_on_page(client, third, votes_cast="many"))


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite keeps its plans unasked")
def test_postgresql_plans_the_search_for_a_case_only_at_first(db, settings):
    settings.JURAT_PREPARES_QUERIES = True
    expert = build.member(build.make_project(cases=12), "expert")

    for _ in range(12):
        build.vote_next(expert, build.PASS)

    with connection.cursor() as cursor:
        cursor.execute("SELECT generic_plans FROM pg_prepared_statements WHERE statement ~ 'SKIP LOCKED'")
        assert max(reused for (reused,) in cursor.fetchall()) > 0
