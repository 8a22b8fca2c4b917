"""A project that begins with a file, for one person."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from judging.models import Upload
from labeling.disputes.adjudication import disputes_for
from labeling.models import Project
from tests.labeling.disputing import decide
from tests.support import build
from tests.support.clients import signed_in, words_of

SHEET = b"Question,Answer\r\nWhen do you open?,At nine.\r\n"


@pytest.fixture
def client(db):
    return signed_in(build.member(build.make_project(), "maker", "owner"))


def start(client, data, **typed):
    """Sends the form as the page fills it in."""
    form = {field.name: field.value() for field in client.get("/new/").context["form"] if field.value()}
    return client.post(
        "/new/", form | typed | {"file": SimpleUploadedFile("Help desk.csv", data)}, follow=True
    )


def test_the_maker_of_a_project_labels_its_file_at_once(client):
    preview = start(client, SHEET)
    done = client.post(
        preview.request["PATH_INFO"], {"use-0": "input", "use-1": "answer", "step": "import"}, follow=True
    )

    assert "Start labeling" in words_of(done)
    screen = words_of(client.get("/projects/help-desk/label/"))
    assert ("Is this acceptable?" in screen, "At nine." in screen) == (True, True)
    project = Project.objects.get(name="Help desk")
    build.vote_next(project.participants.get(), {"acceptable": "no"})
    assert project.cases.get().label == {"acceptable": "no"}


def test_a_file_of_pairs_gets_a_rubric_for_pairs(client):
    preview = start(client, b"input,baseline,candidate\nWhen?,At nine.,At ten.\n")

    assert "This file is ready to import" in words_of(preview)
    assert Project.objects.get(name="Help desk").rubric.is_pairwise


@pytest.mark.parametrize("data", [b"", b"input,answer\n", b"PK\x03\x04 cut short"])
def test_a_wrong_file_makes_no_project_and_keeps_what_was_typed(client, data):
    page = start(client, data, name="Desk", template="checklist", votes_per_case=3)

    assert (page.status_code, Project.objects.count(), Upload.objects.count()) == (422, 1, 0)
    assert [page.context["form"][name].value() for name in ("name", "template")] == ["Desk", "checklist"]
    assert "<details open>" in page.text


def test_an_owner_alone_settles_their_own_uncertain_until_a_colleague_comes(db):
    project = build.make_project(cases=2, votes_per_case=1)
    alone = build.member(project, "alone", "owner", "expert")
    first, _second = (build.vote_next(alone, {"correct": "uncertain"}).case for _ in range(2))

    decide(alone, build.PASS, first.external_id)

    assert project.cases.get(pk=first.pk).label == build.PASS
    assert disputes_for(alone).count() == 1
    build.member(project, "adjudicator")
    assert disputes_for(alone).count() == 0
