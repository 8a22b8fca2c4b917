"""An accent is one character or two, by the program that saved it. Both spell the same value."""

from importlib import import_module
from unicodedata import normalize

import pytest
from django.apps import apps

from common.text import digest
from labeling.cases.browsing import Search, find_cases, slices_for
from labeling.cases.metadata import slice_key
from labeling.models import Case, Vote
from tests.support import build
from transfer.archive.packing import export_project
from transfer.archive.unpacking import import_project

pytestmark = pytest.mark.django_db

ONE, TWO = normalize("NFC", "Café"), normalize("NFD", "Café")


def project_with(*rows):
    project = build.make_project()
    build.add_cases(project, [build.case_row(number, **row) for number, row in enumerate(rows, start=1)])
    return project


def groups_in(project):
    return project.cases.values("group_key").distinct().count()


def as_first_stored(project):
    for case in project.cases:
        Case.objects.filter(pk=case.pk).update(group_key=digest(["group", case.group])[:32])


def test_they_are_one_slice_and_one_filter_value():
    owner = build.member(project_with({"topic": ONE}, {"topic": TWO}, {"topic": "Tea"}), "owner")

    assert slices_for(owner) == {"topic": [ONE, "Tea"]}
    assert len(find_cases(owner, Search(part=slice_key("topic", TWO)))) == 2


@pytest.mark.parametrize("field", ["group", "input"])
def test_they_are_one_group_and_stay_as_written(field):
    project = project_with({field: ONE}, {field: TWO})

    assert groups_in(project) == 1
    assert {case.group or case.content["input"] for case in project.cases} == {ONE, TWO}


def test_they_are_one_voter_and_one_label():
    project = build.make_project(rubric=f"criteria: {{q: {{question: Q, labels: [{ONE}, fail]}}}}", cases=2)

    rows = [{"case": "c1", "annotator": ONE, "q": ONE}, {"case": "c2", "annotator": TWO, "q": TWO}]
    build.add_votes(project, rows)

    assert {(vote.voter.name, vote.answers["q"]) for vote in Vote.objects.all()} == {(ONE, ONE)}


@pytest.mark.parametrize(("second_split", "groups"), [("dev", 1), ("test", 2)])
def test_an_upgrade_joins_stored_groups_unless_they_would_straddle_splits(second_split, groups):
    project = project_with({"group": ONE, "split": "dev"}, {"group": TWO, "split": "dev"})
    as_first_stored(project)
    project.cases.filter(external_id="c2").update(split=second_split)

    import_module("labeling.migrations.0011_one_group_for_two_spellings").join(apps, None)

    assert groups_in(project) == groups
    assert build.add_cases(project, [build.case_row(3)]).added == 1


def test_an_older_archives_groups_are_joined(tmp_path):
    project = project_with({"group": ONE}, {"group": TWO})
    as_first_stored(project)
    with (tmp_path / "a.zip").open("wb") as stream:
        export_project(project=project, stream=stream)

    assert groups_in(import_project(path=tmp_path / "a.zip", slug="copy").project) == 1
