"""What is withheld changes nothing that is sent. Each test builds two worlds, and compares every route."""

import io
import re
from zipfile import ZipFile

import pytest
from django.db import transaction

from labeling.models import Role
from labeling.voting.queue import next_assignment
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in
from tests.support.route import Route
from tests.support.routes import ROUTES, make_scene

pytestmark = pytest.mark.slow

WAITING = ("c3", "c5", "c6")
VERSION = ("slug", "judge", "number")
STATES = ("open", "disputed", "accepted", "rejected", "excluded")
EXTRA_ROUTES = [
    *(Route("reports:case", set(), VERSION, data={"id": f"c{number}"}) for number in range(2, 9)),
    *(
        Route(name, set(), ("slug", case))
        for name in ("labeling:dispute", "labeling:case")
        for case in WAITING
    ),
    Route("reports:cases", set(), VERSION, data={"field": "model", "value": "secret-model"}),
    *(Route("labeling:cases", set(), ("slug",), data={"state": state}) for state in STATES),
    *(
        Route("labeling:cases", set(), ("slug",), data={"q": word})
        for word in ("private", "fail", "uncertain")
    ),
]


def everything_received(person, scene, change):
    """Each reply after `change`, which is then undone. A route that changes something is undone too."""
    client = signed_in(person)
    replies = []
    with transaction.atomic():
        change()
        for route in (*ROUTES, *EXTRA_ROUTES):
            if route.name not in ("sign_out", "schema", "api_reference", "tokens"):
                with transaction.atomic():
                    replies.append((route.name, *comparable(route.request(client, scene))))
                    transaction.set_rollback(True)
        transaction.set_rollback(True)
    return replies


def content_of(response):
    """Of a zip, the names and bytes of its files."""
    if response.get("Content-Type") != "application/zip":
        return response.getvalue()
    with ZipFile(io.BytesIO(response.getvalue())) as archive:
        return b"\n".join(name.encode() + b"\n" + archive.read(name) for name in archive.namelist())


def comparable(response):
    text = content_of(response).decode(errors="backslashreplace")
    body = re.sub(r'name="(csrfmiddlewaretoken|seed)" value="\w+"', "", text)
    # PostgreSQL does not take back the row numbers of a transaction that is undone.
    body = re.sub(r'(/label/|"assignment":|/people/|/invitations/|<option value=")\d+', "", body)
    body = re.sub(r'"(person|roles|shown|invitation)-\d+', "", body)
    # Nor is the clock turned back, and each link and draft is named anew.
    body = re.sub(
        r'<time.*?</time>|\d\d:\d\d UTC|/join/[\w-]+|data-draft="\w+"|"last_vote" value="\d+"', "", body
    )
    body = re.sub(r'"(id|last_vote)":\d+|"(at|\w+_at|secret)":"[^"]+"', "", body)
    headers = {name: value for name, value in response.items() if name not in ("Expires", "Content-Length")}
    return response.status_code, headers, body


@pytest.fixture
def scene(db, fake_llm):
    scene = make_scene(fake_llm)
    vars(scene).update(scene.project.cases.filter(external_id__in=WAITING).values_list("external_id", "pk"))
    return scene


def peers_vote(scene, answers, note):
    peer = build.member(scene.project, "peer", "expert")

    def change():
        while next_assignment(peer):
            build.vote_next(peer, answers, note, tags=note)

    return change


def assert_same(first, second):
    assert any("Answer " in body for *_rest, body in first)
    for one, other in zip(first, second, strict=True):
        assert one == other


@pytest.mark.parametrize("other_vote", [FAIL, {"correct": "uncertain"}])
@pytest.mark.parametrize("voted_first", [False, True])
def test_a_peers_vote_changes_nothing_that_an_expert_receives(scene, other_vote, voted_first):
    """Not even when the peer's vote is the last one, and makes the case a dispute or settles it."""
    expert = scene.people["expert"]
    if voted_first:
        build.vote_next(expert, PASS)
        scene.assignment = next_assignment(expert).pk

    agreeing = everything_received(expert, scene, peers_vote(scene, PASS, ""))
    differing = everything_received(expert, scene, peers_vote(scene, other_vote, "A private note."))

    assert_same(agreeing, differing)


@pytest.mark.parametrize("roles", [Role.values, ["owner", "adjudicator"]], ids=["every role", "no expert"])
def test_nor_anything_that_other_roles_receive_while_votes_are_missing(scene, roles):
    person = build.member(scene.project, "all", *roles)
    scene.project.cases.filter(status="open").update(votes_needed=3)

    passing = everything_received(person, scene, peers_vote(scene, PASS, ""))
    failing = everything_received(person, scene, peers_vote(scene, FAIL, "A private note."))

    assert_same(passing, failing)


def verdicts_on(scene, case_ids, answers):
    rows = [
        {"case": case_id, "explanation": f"It is a {answers['correct']}.", **answers} for case_id in case_ids
    ]
    return lambda: build.add_verdicts(scene.project, rows)


@pytest.mark.parametrize("other_verdict", [FAIL, {"correct": "uncertain"}])
def test_verdicts_on_test_open_and_disputed_cases_change_nothing_for_anyone(scene, other_verdict):
    person = build.member(scene.project, "all", *Role.values)
    build.add_cases(scene.project, [build.case_row(8, split="test")])
    build.add_labels(scene.project, [{"case": "c8", **FAIL}])
    hidden = ["c2", "c8", *WAITING]

    passing = everything_received(person, scene, verdicts_on(scene, hidden, PASS))
    other = everything_received(person, scene, verdicts_on(scene, hidden, other_verdict))

    assert_same(passing, other)


def test_the_comparison_does_notice_a_verdict_that_is_shown(scene):
    build.add_labels(scene.project, [{"case": "c3", **FAIL}])
    viewer = scene.people["viewer"]

    passing = everything_received(viewer, scene, verdicts_on(scene, ["c3"], PASS))
    failing = everything_received(viewer, scene, verdicts_on(scene, ["c3"], FAIL))

    assert {one[0] for one, other in zip(passing, failing, strict=True) if one != other} == {
        "reports:report",
        "reports:download",
        "reports:cases",
        "reports:case",
        "reports:versions",
        "reports:judges",
        "api:lab",
        "api:probes",
        "transfer:table",
        "api:export",
        "api:report",
        "api:verdicts",
    }


@pytest.mark.parametrize("shown", [[], ["Language"]])
def test_the_labeling_screen_and_api_carry_only_the_fields_chosen(db, shown):
    project = build.make_project(shown_fields=shown)
    hidden = {"id": "secret-id", "group": "secret-group", "model": "secret-model", "split": "reserve"}
    build.add_cases(project, [{"input": "Why?", "answer": "Because.", "language": "Basque", **hidden}])
    client = signed_in(build.member(project, "all", *Role.values))

    for response in (client.get("/projects/support/label/"), client.post("/api/v1/projects/support/next/")):
        assert "Because." in response.text
        assert ("Basque" in response.text) == bool(shown)
        assert not re.search(r"secret|reserve\b", response.text, re.IGNORECASE)


def test_someone_who_could_be_handed_a_case_meets_its_id_and_metadata_on_no_page(scene):
    person = build.member(scene.project, "all", *Role.values)
    build.add_cases(scene.project, [build.case_row(8, id="unseen-id", split="dev")])
    scene.dispute = scene.project.cases.get(external_id="unseen-id").pk

    replies = everything_received(person, scene, lambda: None)

    assert [name for name, *_rest, body in replies if "unseen-id" in body] == []
    assert [status for name, status, *_rest in replies if name == "labeling:case"] == [404] * 4
