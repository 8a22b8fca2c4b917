"""Tables that come back as they left, and one zip of all that an owner may see."""

import io
import json
from zipfile import ZipFile

import pytest

from common.errors import BadFile
from common.files.source_file import TextFile
from judging.verdicts.showings import seen_before_split
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter
from labeling.rubrics.versions import revise_rubric
from labeling.splits.locks import lock_test_split
from tests.labeling.disputing import afresh, decide, voted
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in
from tests.support.whole_project import whole_project
from tests.transfer.exporting import exported_file
from tests.transfer.test_export_tables import IMPORTERS, copy_of

pytestmark = pytest.mark.django_db


def standings(project):
    return {case.external_id: (case.status, case.label) for case in project.cases.all()}


def unzipped(owner, extension="jsonl"):
    response = signed_in(owner).get(f"/projects/support/export/copy/{extension}.zip")
    with ZipFile(io.BytesIO(response.getvalue())) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def mixed():
    """Unanimous, ruled, excluded though its votes accept it, disputed and untouched."""
    project = voted([PASS, PASS], [PASS, FAIL], [PASS, PASS], [PASS, FAIL], [])
    adjudicator = build.member(project, "adjudicator")
    decide(adjudicator, FAIL, "c2")
    decide(adjudicator, {}, "c3", excluded=True, cause="broken_case", reason="It is cut off.")
    return project


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx"])
def test_export_and_import_give_the_same_statuses_and_labels(mixed, file_format):
    copy = copy_of(mixed, file_format)

    assert standings(copy) == standings(mixed)
    assert [status for status, _label in map(standings(copy).get, ["c3", "c4"])] == ["excluded", "disputed"]
    assert copy.rulings.get(excluded=True).reason == "It is cut off."
    again = import_entries(LabelImporter(copy, exported_file(mixed, "labels", file_format)))
    assert (again.added, again.unchanged) == (0, 3)


def test_votes_from_before_a_criterion_was_added_come_back():
    project = voted([PASS, PASS])
    longer = build.file(build.RUBRIC + "  kind: {question: Kind}")
    owner = build.member(project, "owner")
    revise_rubric(owner=owner, file=longer, replaces=1, reason="More.")
    project = afresh(owner).project
    build.add_votes(project, [{"case": "c1", "annotator": name, **PASS, "kind": "no"} for name in "xy"])

    assert standings(copy_of(project, kinds=["cases", "votes"])) == {"c1": ("settled", PASS | {"kind": "no"})}


def test_a_file_excludes_no_case_that_is_ruled_on_or_locked(mixed):
    build.add_cases(mixed, [case_row(6, split="test")])
    build.add_votes(mixed, [{"case": "c6", "annotator": name, **FAIL} for name in "xy"])
    lock_test_split(project=mixed)

    for case, cause in (("c2", "never overwritten"), ("c6", "locked test split")):
        with pytest.raises(BadFile, match=cause):
            build.add_labels(mixed, [{"case": case, "correct": "", "excluded": "true"}])


def test_the_zip_makes_the_project_again_but_for_what_it_withholds(mixed):
    files = unzipped(build.member(mixed, "owner"), "csv")

    copy = build.make_project("copy", rubric=files["rubric.yaml"])
    for kind, importer in IMPORTERS.items():
        import_entries(importer(copy, TextFile(f"{kind}.csv", files[f"{kind}.csv"])))

    assert standings(copy) == standings(mixed) | {"c4": ("open", None)}
    assert (
        "votes.csv\n    Rows: 6.\n    Cases left out until they are settled: 2."
        in files["README.txt"].decode()
    )


def test_the_zip_spends_no_case_that_has_no_split(mixed):
    build.add_verdicts(mixed, [{"case": "c1", "verdict": "accept", "explanation": "Unseen."}])

    files = unzipped(build.member(mixed, "owner"))

    assert b"Unseen." not in b"".join(files.values())
    assert b"Left out until the cases are split" in files["README.txt"]
    assert not seen_before_split(mixed).exists()


def test_the_zip_hides_what_the_tables_hide(fake_llm):
    project = whole_project(fake_llm)
    owner, openings = afresh(project.participants.get(is_owner=True)), project.openings.count()
    version = project.judgeversions.get()

    files = unzipped(owner)

    verdicts = files[f"judges/{version}/verdicts.jsonl"].splitlines()
    assert {json.loads(line)["case"] for line in verdicts} == {"c1", "c2", "c3", "c4"}
    assert b"Still hidden." not in b"".join(files.values())
    assert project.openings.count() == openings
    assert files["manifests/exam-1.json"].decode() == project.manifests.get().text
    for kind in ("cases", "votes", "labels", "rulings"):
        assert files[f"{kind}.jsonl"] == exported_file(project, kind, reader=owner).source
        assert (
            files[f"evaluations/1/{kind}.jsonl"]
            == exported_file(project, kind, reader=owner, evaluation=1).source
        )


@pytest.mark.parametrize("extension", ["jsonl", "csv"])
def test_an_owner_who_labels_gets_the_open_cases_as_the_labeling_screen_shows_them(extension):
    project = build.make_project(
        rubric="{kind: pairwise, preference: {question: Which}}", shown_fields=["tongue"]
    )
    pair = {"input": "Why?", "baseline": "One.", "candidate": "Two.", "tongue": "Welsh"}
    build.add_cases(project, [pair | {"id": "secret-id", "model": "secret-model", "split": "test"}])
    both = build.member(project, "both", "owner", "expert")

    files = unzipped(both, extension)

    table = files[f"open-cases.{extension}"].decode()
    assert all(text in table for text in ("Why?", "One.", "Two.", "Welsh", "tongue"))
    assert not any(text in table for text in ("baseline", "candidate", "test"))
    assert b"secret" not in b"".join(files.values())
    assert not both.sightings.exists()
    assert f"open-cases.{extension}" not in unzipped(build.member(project, "owner"), extension)
