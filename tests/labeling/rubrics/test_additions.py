"""While a new criterion is answered, the others stay on view, and no figure counts it as answered."""

import pytest

from labeling.rubrics.editing import add_criterion
from reports.calibration.build import project_report
from reports.calibration.comparison import standings
from reports.labels.agreement import peoples_agreement
from tests.labeling.voting.helpers import TWO, YES, fresh, revise
from tests.reports.examining import locked_project, new_version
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
