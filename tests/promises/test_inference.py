"""No count, filter or import tells a hidden answer. Where a label can be worked out, that is on record."""

import pytest
from django.core.files.base import ContentFile
from django.db import transaction

from common.errors import Conflict
from common.files.sheets.layout import VOTE, Layout
from judging.verdicts.showings import record_shown_cases
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter
from labeling.labels.doubts import doubt_label
from labeling.models import Assignment, Role
from labeling.voting.amendments import amend_vote
from tests.labeling.voting.helpers import TWO, fresh, revise
from tests.promises.test_blindness import EXTRA_ROUTES, assert_same, comparable, everything_received, scene  # noqa: F401
from tests.releases.releasing import Team
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import api_client, signed_in
from tests.support.routes import ROUTES
from transfer.imports.sheet import import_file
from transfer.imports.uploads import check, create_upload


def in_each_world(happen):
    """What comes of it when the hidden answer is a pass, and when it is a fail."""
    found = []
    for hidden in ("pass", "fail"):
        with transaction.atomic():
            found.append(happen(hidden))
            transaction.set_rollback(True)
    return found


def one_vote(project, owner, hidden):
    build.add_votes(project, [{"case": "c1", "annotator": "ann", "correct": hidden}])


def disputed(project, owner, hidden):
    one_vote(project, owner, hidden)
    build.add_votes(project, [{"case": "c1", "annotator": "ben", "correct": "uncertain"}])


def labelled(project, owner, hidden):
    one_vote(project, owner, hidden)
    build.add_labels(project, [{"case": "c1", "correct": hidden}])


def doubted(project, owner, hidden):
    labelled(project, owner, hidden)
    doubt_label(case=project.cases.get(), actor=build.member(project, "reviewer"), reason="Hm.")


@pytest.mark.parametrize("kind", ["votes", "labels"])
@pytest.mark.parametrize("history", [one_vote, disputed, labelled, doubted])
def test_an_import_answers_the_same_whatever_is_hidden(db, history, kind):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test")])
    owner = build.member(project, "olga", "owner", "expert")
    guess = {"case": "c1", "annotator": "ann", **PASS}

    def imported(hidden):
        history(project, owner, hidden)
        file = ContentFile("case,annotator,correct\nc1,ann,pass\n", "guess.csv")
        previewed = check(create_upload(owner=owner, kind=kind, file=file))
        sent = api_client(owner).post(f"/api/v1/projects/support/{kind}/", [guess], "application/json")
        return previewed, sent.status_code, sent.json()

    right, wrong = in_each_world(imported)

    assert right == wrong
    assert right[1] in (200, 201)


def test_a_row_that_is_not_compared_changes_nothing_and_is_counted(db):
    project = build.make_project(rubric=TWO, cases=1)
    owner = build.member(project, "owner")
    build.add_labels(project, [{"case": "c1", "correct": "no", "polite": "no"}])
    revise(owner, "polite")

    imported = import_entries(
        LabelImporter(fresh(owner).project, build.jsonl([{"case": "c1", "correct": "yes", "polite": "yes"}])),
        actor=owner,
    )

    assert project.cases.get().label == {"correct": "no", "polite": "yes"}
    assert "hidden answers are already stored: 1." in imported.notes[0]


def test_a_sheet_of_cases_says_which_of_its_votes_were_not_compared(db):
    project, layout = build.make_project(), Layout(said={VOTE: ["ann"]})
    owner = build.member(project, "owner")
    for answer in ("pass", "fail"):
        sheet = build.file(f"id,answer,ann\nc1,Yes.,{answer}\n", "sheet.csv")
        imported = import_file(project=project, file=sheet, layout=layout, actor=owner)

    assert project.votes.get().answers == PASS
    assert any("hidden answers are already stored: 1." in note for note in imported.notes)


@pytest.mark.parametrize("hidden", [PASS, FAIL])
@pytest.mark.parametrize(
    "address",
    [
        "/projects/support/cases/?q=c1&state=rejected",
        "/projects/support/cases/?slice=language%0ABasque&state=accepted",
        "/projects/support/cases/?q=c1&state=disputed",
        "/api/v1/projects/support/cases/?id=c1&state=rejected&page_size=1",
        "/projects/support/coverage/",
        "/projects/support/reports/judge/1/cases/?show=unscored&field=language&value=Basque",
        "/projects/support/reports/judge/1/",
        "/api/v1/projects/support/judges/judge/1/report/",
    ],
)
def test_a_count_that_singles_out_a_label_is_a_sighting_of_it(db, address, hidden):
    project = build.make_project()
    build.add_cases(
        project, [case_row(1, language="Basque"), *(case_row(n, language="Welsh") for n in (2, 3))]
    )
    build.add_labels(project, [{"case": "c1", **hidden}, {"case": "c2", **PASS}, {"case": "c3", **FAIL}])
    # The judge is right about the other two, so no report lists them.
    build.add_verdicts(project, [{"case": "c1", **FAIL}, {"case": "c2", **PASS}, {"case": "c3", **FAIL}])
    record_shown_cases(project, project.cases.values_list("pk", flat=True))
    me = build.member(project, "olga", "owner", "expert")
    client = api_client(me) if address.startswith("/api/") else signed_in(me)

    assert client.get(address).status_code == 200

    assert [sighting.case.external_id for sighting in me.sightings.all()] == ["c1"]


@pytest.mark.slow
def test_a_doubted_cases_old_label_changes_nothing_that_is_sent(scene):  # noqa: F811
    person = build.member(scene.project, "all", *Role.values)
    build.add_cases(scene.project, [case_row(8, split="test")])

    def doubted_after(answers):
        def change():
            build.add_labels(scene.project, [{"case": "c8", **answers}])
            case = scene.project.cases.get(external_id="c8")
            doubt_label(case=case, actor=scene.people["reviewer"], reason="Hm.")

        return change

    assert_same(*(everything_received(person, scene, doubted_after(answers)) for answers in (PASS, FAIL)))


@pytest.mark.slow
def test_after_any_reply_that_depends_on_a_peers_vote_no_amendment_is_blind(scene):  # noqa: F811
    me = build.member(scene.project, "all", *Role.values)
    client, mine = signed_in(me), build.vote_next(me, PASS)
    mine.case.votes_needed = mine.case.votes.count() + 1
    mine.case.save(update_fields=["votes_needed"])
    routes = [
        one
        for one in (*ROUTES, *EXTRA_ROUTES)
        if one.name not in ("sign_out", "schema", "api_reference", "tokens")
    ]

    def amends_blind():
        try:
            return amend_vote(assignment=Assignment.objects.get(pk=mine.assignment_id), answers=FAIL).blind
        except Conflict:
            return False

    def visited(hidden):
        build.add_votes(
            scene.project, [{"case": mine.case.external_id, "annotator": "peer", "correct": hidden}]
        )
        replies = []
        for route in routes:
            with transaction.atomic():
                replies.append((comparable(route.request(client, scene)), amends_blind()))
                transaction.set_rollback(True)
        return replies

    telling, blind, leaks = set(), set(), []
    for route, agreeing, differing in zip(routes, *in_each_world(visited), strict=True):
        tells, stays_blind = agreeing[0] != differing[0], agreeing[1] or differing[1]
        if tells and stays_blind:
            leaks.append(route.name)
        elif tells:
            telling.add(route.name)
        elif stays_blind:
            blind.add(route.name)

    assert {"project:overview", "reports:agreement", "api:cases"} <= telling
    assert {"labeling:label", "labeling:rubric", "api:next"} <= blind
    assert leaks == []


@pytest.mark.parametrize(
    ("method", "address"),
    [
        ("get", "/projects/support/releases/1/cases/"),
        ("get", "/projects/support/releases/1/review/"),
        ("get", "/projects/support/export/verdicts.csv?evaluation=1"),
        ("get", "/api/v1/projects/support/evaluations/1/cases/"),
        ("post", "/api/v1/projects/support/evaluations/1/reviews/next/"),
    ],
)
def test_whoever_saw_an_evaluations_verdict_is_not_blind_on_its_copy(db, method, address):
    team = Team()
    evaluation = team.evaluate(["A promise."], audit_size=0)

    response = getattr(signed_in(team.rita), method)(address, follow=True)
    assert (response.status_code, b"r1" in response.getvalue()) == (200, True)

    assert [sighting.case for sighting in team.rita.sightings.all()] == [team.case(evaluation, 1)]


def test_an_import_answers_the_same_whatever_a_test_cases_verdict(db):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test")])
    client = api_client(build.member(project, "owner"))

    def imported(hidden):
        build.add_verdicts(project, [{"case": "c1", "correct": hidden}])
        address = "/api/v1/projects/support/verdicts/?judge=judge"
        sent = client.post(address, [{"case": "c1", **PASS}], "application/json")
        assert [verdict.answers for verdict in project.verdicts.all()] == [{"correct": hidden}]
        return sent.status_code, sent.json()

    right, wrong = in_each_world(imported)

    assert right == wrong
    assert "hidden answers are already stored: 1." in right[1]["notes"][0]
