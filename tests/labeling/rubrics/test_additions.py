"""While a new criterion is answered, the others stay on view, and no figure counts it as answered."""

from dataclasses import replace

import pytest
from django.urls import reverse

from labeling.rubrics.editing import add_criterion
from reports.calibration.build import project_report
from reports.calibration.comparison import compare_versions, standings
from reports.lab.figures import Lab
from reports.lab.what_if import lab_as_data, what_if
from reports.labels.agreement import peoples_agreement
from reports.labels.coverage import coverage_of
from tests.labeling.voting.helpers import TWO, YES, fresh, revise
from tests.reports.examining import add_labelled, locked_project, new_version
from tests.support import build
from tests.support.clients import signed_in, words_of

SHORT = add_criterion(TWO, "short", "Is it short?")


@pytest.fixture
def owner(db):
    """Two cases are labelled, one is disputed, and one has half its votes."""
    project = build.make_project(rubric=TWO, cases=4)
    rows = [{"case": f"c{number}", "annotator": name, **YES} for number in (1, 2, 3, 4) for name in "ab"]
    rows[5]["polite"] = "no"
    build.add_votes(project, rows[:-1])
    return build.member(project, "owner")


def overview(owner):
    return words_of(signed_in(owner).get("/projects/support/"))


def answer(owner, *cases):
    rows = [
        {"case": case, "annotator": name, "correct": "", "polite": "", "short": "no"}
        for case in cases
        for name in "ab"
    ]
    build.add_votes(fresh(owner).project, rows)


def test_the_overview_counts_the_labels_on_the_others_until_the_last_case_is_answered(owner):
    revise(owner, source=SHORT)
    answer(owner, "c1")

    assert "2 of 4 cases are labelled, apart from short Labelled on every criterion: 1." in overview(owner)
    answer(owner, "c2", "c3")
    assert "2 of 4 cases are labelled A case is" in overview(owner)


def test_a_second_addition_and_a_rename_keep_them_on_view_and_a_change_of_meaning_does_not(owner):
    revise(owner, source=SHORT)
    revise(owner, source=add_criterion(SHORT, "warm", "Is it warm?").replace("polite:", "civil:"))
    assert "2 of 4 cases are labelled, apart from short, warm" in overview(owner)
    assert [one.humans.raw_agreement.n for one in peoples_agreement(fresh(owner).project).questions] == [
        3,
        3,
        0,
        0,
    ]

    revise(owner, "civil")
    assert "0 of 4 cases are labelled" in overview(owner)


def test_agreement_on_the_others_stays_and_the_new_one_counts_only_finished_cases(owner):
    before = {one.name: one for one in peoples_agreement(owner.project).questions}
    revise(owner, source=SHORT)
    answer(owner, "c1")

    agreement = peoples_agreement(fresh(owner).project)

    after = {one.name: one for one in agreement.questions}
    assert (after.pop("short").humans.raw_agreement.n, agreement.decision.raw_agreement.n) == (1, 1)
    assert after == before
    assert "2 cases still wait" in words_of(signed_in(owner).get("/projects/support/agreement/"))


def test_a_judges_figures_stay_but_name_no_case_and_cannot_pass(db):
    project = locked_project(bad=1, good=1)
    version = new_version(project, "dev-bad1", budgets="budgets: {false_accept: 0.99}\n")
    before, owner = project_report(version), build.member(project, "owner")
    revise(owner, source=add_criterion(build.RUBRIC, "short", "Is it short?"))
    project = fresh(owner).project
    build.add_labels(project, [{"case": "dev-good1", "correct": "", "short": "no"}])

    version = project.judgeversions.get()
    after, page = project_report(version), signed_in(owner).get("/projects/support/reports/judge/1/")

    assert (after.confusion, after.criteria, after.cases) == (before.confusion, before.criteria, before.cases)
    assert (before.outcome, after.outcome, after.criteria_left_out) == (
        "pass",
        "not_enough_evidence",
        ["short"],
    )
    assert standings(project, [version])[0].false_accept_rate == before.false_accept_rate
    assert "which people are still answering" in words_of(page)
    assert "dev-bad1" not in page.text + after.to_json()


@pytest.mark.parametrize(("roles", "is_shown"), [(["viewer"], True), (["viewer", "expert"], False)])
def test_a_cases_label_on_the_others_is_shown_to_nobody_who_labels(owner, roles, is_shown):
    revise(owner, source=SHORT)
    reader, case = build.member(owner.project, "reader", *roles), owner.project.cases.get(external_id="c1")

    page = signed_in(reader).get(f"/projects/support/cases/{case.pk}/")

    assert ("polite : yes" in words_of(page), case.sightings.exists()) == (is_shown, is_shown)


def with_short_added(project):
    owner = build.member(project, "maker", "owner")
    revise(owner, source=add_criterion(build.RUBRIC, "short", "Is it short?"))
    return fresh(owner)


def test_cases_lists_and_filters_labels_so_far_but_not_for_someone_who_labels(db):
    viewer = build.member(with_short_added(locked_project(bad=1, good=1)).project, "viewer")
    both, address = build.member(viewer.project, "both", "owner", "expert"), "/projects/support/cases/"

    found = signed_in(viewer).get(address, {"state": "rejected_so_far", "split": "test"})

    assert [(case.external_id, state) for case, state in found.context["rows"]] == [
        ("test-bad1", "rejected_so_far")
    ]
    assert viewer.sightings.count() == 2
    assert "so far" not in words_of(signed_in(both).get(address)).lower()
    assert signed_in(both).get(address, {"state": "rejected_so_far"}).context["page"].paginator.count == 0
    assert not both.sightings.exists()


def test_coverage_keeps_its_counts_and_gives_someone_who_labels_no_slice_of_them(db):
    project = locked_project(bad=2, good=1, language=lambda number: f"language {number}")
    before = coverage_of(project, budget=0.05)
    project = with_short_added(project).project
    viewer, both = build.member(project, "viewer"), build.member(project, "both", "owner", "expert")

    whole, blind = (coverage_of(project, budget=0.05, reader=reader) for reader in (viewer, both))

    assert replace(whole, addition=None) == before
    assert (blind.rejected, blind.total) == (2, before.total)
    assert {(one.accepted, one.rejected) for one in [*blind.kinds, *dict(blind.fields)["language"]]} == {
        (0, 0)
    }
    assert "Rejected test cases: 2." in words_of(signed_in(both).get("/projects/support/coverage/"))
    assert not both.sightings.exists()


def test_coverage_tells_someone_who_labels_nothing_of_labels_that_are_all_alike(db):
    project = build.make_project()
    add_labelled(project, "dev", bad=2, good=0)
    both = build.member(with_short_added(project).project, "both", "owner", "expert")

    assert coverage_of(both.project, budget=0.05, reader=both).total.unlabelled == 2


def test_compare_and_the_lab_keep_their_totals_and_name_no_case(db):
    project = locked_project(bad=1, good=1)
    versions = [new_version(project, "dev-bad1", "dev-bad2"), new_version(project, "dev-good1")]
    compared, figures = compare_versions(*versions), Lab(versions[0]).figures
    project = with_short_added(project).project
    build.add_labels(project, [{"case": "dev-bad3", "correct": "", "short": "no"}])
    both, versions = (
        build.member(project, "both", "owner", "expert"),
        list(project.judgeversions.order_by("pk")),
    )

    assert compare_versions(*versions) == replace(compared, fixed=[], broke=[], criteria_left_out=["short"])
    assert (Lab(versions[0]).figures, figures.bad_caught.count, compared.overall.gains) == (figures, 1, 2)
    for route, asked in (("reports:compare", {}), ("reports:lab", {}), ("reports:lab", {"max_failures": 0})):
        page = signed_in(both).get(reverse(route, args=["support", "judge", 1]), asked)
        assert "which people are still answering" in words_of(page)
        assert "dev-" not in page.text
    assert lab_as_data(what_if(versions[0], off=["correct"]), both)["changed"] == []
    assert not both.sightings.exists()


def test_neither_spends_a_case_that_could_be_a_fresh_test(db):
    project = build.make_project()
    add_labelled(project, "unsplit", bad=2, good=2, split="")
    new_version(project), new_version(project, "unsplit-bad1")
    project = with_short_added(project).project
    versions = list(project.judgeversions.order_by("pk"))

    assert (compare_versions(*versions).overall.n, Lab(versions[0]).figures.bad_caught.n) == (0, 0)
    assert not project.showings.exists()
