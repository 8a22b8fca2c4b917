"""Blindness and the test ledger in exports, and the page, API and command that give them."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from common.errors import Refused
from labeling.labels.doubts import doubt_label
from labeling.splits.locks import latest_lock
from reports.exams.spent_cases import use_of
from tests.labeling.disputing import flag_next, voted
from tests.releases.releasing import Team
from tests.reports.examining import examined, locked_project, new_version
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of
from tests.transfer.exporting import columns, exported, start_export

PAGE = "/projects/support/export/"
API = "/api/v1/projects/support/exports/"


def ids(project, kind, **options):
    return sorted({row.get("case") or row["id"] for row in exported(project, kind, **options)})


@pytest.fixture
def project(db):
    """c1 is settled, c2 disputed, c3 has one vote, and c4 has one vote and a flag."""
    project = voted([PASS, PASS], [PASS, FAIL], [], [FAIL])
    build.add_labels(project, [{"case": "c1", **PASS}])
    build.add_votes(project, [{"case": "c3", "annotator": "flagger", **FAIL}])
    build.member(project, "spare", "expert")
    flag_next(build.member(project, "flagger", "expert"))
    build.add_verdicts(project, [{"case": f"c{number}", **PASS} for number in range(1, 5)])
    return project


def test_not_even_the_operator_gets_a_vote_before_all_are_in(project):
    assert ids(project, "votes") == ["c1", "c2"]
    assert start_export(project, "votes").notes == ["Cases left out until their votes are in: 2."]


def test_a_member_gets_votes_and_verdicts_only_on_settled_cases(project):
    owner = build.member(project, "owner")

    assert ids(project, "votes", reader=owner) == ids(project, "verdicts", reader=owner) == ["c1"]
    assert ids(project, "cases", reader=owner) == ["c1", "c2", "c3", "c4"]


def test_an_expert_gets_no_case_that_could_be_handed_to_them(project):
    assert ids(project, "cases", reader=build.member(project, "both", "expert", "viewer")) == ["c1", "c2"]
    with pytest.raises(Refused, match="may export"):
        exported(project, "cases", reader=build.member(project, "expert"))


@pytest.mark.parametrize("kind", ["votes", "labels", "rulings"])
def test_what_was_exported_counts_as_seen(project, kind):
    reader = build.member(project, "viewer")

    exported(project, kind, reader=reader)

    assert [sighting.case.external_id for sighting in reader.sightings.all()] == ["c1"]


def test_an_audit_hides_its_cases_from_every_table_until_it_is_labelled(db):
    team = Team()
    team.evaluate(["fine", "promise"], audit_size=2)

    for kind in ("cases", "verdicts", "labels", "votes"):
        assert exported(team.project, kind, evaluation=1) == []
    assert start_export(team.project, "reviews").notes == ["Cases left out until their audit is labelled: 2."]
    team.label()
    for kind in ("cases", "verdicts", "labels", "votes"):
        assert ids(team.project, kind, evaluation=1) == ["r1", "r2"]


@pytest.fixture
def exam(db):
    project = locked_project(bad=2, good=2, reserve=1)
    build.add_cases(project, [build.case_row(1)])
    return examined(new_version(project))


def is_spent(exam):
    return use_of(latest_lock(exam.project)).wear == ["opened"]


def test_verdicts_are_of_dev_alone_and_spend_nothing(exam):
    assert {case.split("-")[0] for case in ids(exam.project, "verdicts")} == {"dev"}
    assert start_export(exam.project, "verdicts").notes == ["Cases left out because they are not in dev: 7."]
    with pytest.raises(Refused, match="spend its test cases"):
        exported(exam.project, "verdicts", exam=1)
    reviewer = build.member(exam.project, "reviewer")
    with pytest.raises(Refused, match="owner role"):
        exported(exam.project, "verdicts", exam=1, spend_test_cases=True, reader=reviewer)
    assert not is_spent(exam)


@pytest.mark.parametrize("by_owner", [True, False])
def test_an_exams_verdicts_spend_its_cases_on_the_record_before_the_first_byte(exam, by_owner):
    project, owner = exam.project, build.member(exam.project, "owner")
    reader = owner if by_owner else None
    doubt_label(case=project.cases.get(external_id="test-bad2"), actor=owner, reason="Hm.")

    export = start_export(project, "verdicts", exam=1, spend_test_cases=True, reader=reader)

    assert is_spent(exam)
    assert project.events.get(action="exam.opened").actor == reader
    assert columns(map(json.loads, b"".join(export).splitlines()), "case", "verdict") == [
        ("test-bad1", "reject"),
        ("test-good1", "accept"),
        ("test-good2", "accept"),
    ]


def test_the_page_says_what_it_withholds_and_its_downloads_are_logged(project):
    client = signed_in(build.member(project, "owner"))

    assert "Cases left out until they are settled: 3." in words_of(client.get(PAGE))
    download = client.get(PAGE + "votes.csv")

    assert download["Content-Disposition"] == 'attachment; filename="support-votes.csv"'
    assert download.getvalue().decode().startswith('\ufeff"case",annotator,correct,note,')
    assert "owner exported the table “votes” as csv" in words_of(client.get("/projects/support/log/"))
    for wrong in ("votes.pdf", "people.csv", "votes.csv?evaluation=x", "?evaluation=9"):
        assert client.get(PAGE + wrong).status_code == 404
    assert "There is no judge" in words_of(client.get(PAGE + "verdicts.csv?judge=nobody", follow=True))


def test_the_page_takes_the_same_queries_whatever_it_lists(db):
    team, counts = Team(), []
    client = signed_in(team.olga)
    for name in ("second", "third"):
        team.evaluate(["fine"], audit_size=0)
        build.make_judge(team.project, f"name: {name}")
        with CaptureQueriesContext(connection) as queries:
            assert f"{name}@1" in client.get(PAGE).text
        counts.append(len(queries))

    assert counts[0] == counts[1]


def test_the_api_streams_a_table_and_spends_only_when_told_to(exam):
    client = signed_in(build.member(exam.project, "owner"))

    def post(**body):
        return client.post(API + "exams/1/verdicts.jsonl", body, content_type="application/json")

    reply = client.get(API + "labels.csv", headers={"Accept": "text/csv"})
    assert (reply.streaming, reply["Content-Type"]) == (True, "text/csv; charset=utf-8")
    assert json.loads(reply["Jurat-Withheld"]) == ["Cases left out because they have no label: 1."]
    assert client.get(API + "labels.csv?judge=judge").json()["code"] == "refused"
    assert [post().status_code, post(spend_test_cases=False).status_code, is_spent(exam)] == [400, 400, False]
    assert len(post(spend_test_cases=True).getvalue().splitlines()) == 4
    assert is_spent(exam)
