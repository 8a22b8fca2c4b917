"""Each way to a test case's verdict is refused, shows nothing of it, or spends the split."""

import json
import re

import pytest

from common.errors import Refused
from judging.judges.previews import preview
from judging.models import Run
from labeling.labels.doubts import doubt_label
from labeling.models import Role
from labeling.splits.locks import latest_lock, lock_test_split
from reports.calibration.build import project_report
from reports.exams.false_accepts import open_exam
from reports.exams.sittings import exam_report, start_exam
from reports.exams.spent_cases import use_of
from reports.models import SpentBy
from tests.judging.driving import connected_judge, finish, run_judge
from tests.promises.test_blindness import WAITING, everything_received
from tests.reports.examining import (
    BUDGETS,
    add_labelled,
    answer_for,
    examined,
    locked_project,
    new_version,
    read_all,
    vote_again,
)
from tests.support import build
from tests.support.build import FAIL
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import verdict
from tests.support.routes import make_scene

pytestmark = [pytest.mark.django_db, pytest.mark.slow]

EXAM = "/projects/support/exams/1/"
REPORT = "/projects/support/reports/judge/1/"
# The table of routes asks these with `spend_test_cases`, without which they refuse.
SPENDING = {"transfer:exam", "api:export_exam"}


def case_of(request):
    return re.search(r"Answer ([\w-]+)\.", request.material)[1]


@pytest.fixture
def exam():
    return examined(new_version(locked_project(), "test-bad1"))


def wear(project):
    return use_of(latest_lock(project)).wear


def worlds(fake_llm, *, opened):
    """The routes that can tell apart two exams with the same totals, for someone with every role."""
    scene = make_scene(fake_llm)
    project, person = scene.project, build.member(scene.project, "all", *Role.values)
    vars(scene).update(project.cases.filter(external_id__in=WAITING).values_list("external_id", "pk"))
    add_labelled(project, "test", bad=6, good=1, model=lambda number: "rare" if number == 1 else "usual")
    lock_test_split(project=project)
    version = build.make_judge(project, f"name: second\nconnection: local\nmodel: other\n{BUDGETS}")
    scene.judge = scene.live = version.name
    scene.exam, scene.test_case = 2, project.cases.get(external_id="test-bad1").pk
    scene.dispute = scene.test_case

    def received(wrong):
        def change():
            fake_llm.respond = lambda request: verdict(**answer_for(case_of(request), [wrong]))
            scene.run = finish(start_exam(version=version).run, lanes=4).pk
            taken = examined(version)
            if opened:
                open_exam(exam=taken, reader=person)

        replies = everything_received(person, scene, change)
        # The time that calls took, and the run's row number, differ by chance.
        by_chance = r'"seconds": ?[\d.e-]+|[\d.]+ s\b|/runs/\d+|"run":\d+'
        return [re.sub(by_chance, "", str(reply)) for reply in replies], [reply[0] for reply in replies]

    (first, names), (second, _names) = received("test-bad1"), received("test-bad2")
    assert any("This is exam 2" in reply for reply in first)
    return {name for name, one, other in zip(names, first, second, strict=True) if one != other}


def test_no_page_download_or_api_call_tells_which_test_case_got_through(fake_llm):
    assert worlds(fake_llm, opened=False) == SPENDING


def test_once_an_owner_has_opened_the_exam_its_own_pages_tell_and_still_no_other(fake_llm):
    assert worlds(fake_llm, opened=True) == SPENDING | {"reports:exam_cases", "api:exam_cases", "api:reading"}


def test_asking_for_a_test_case_by_its_id_is_refused_or_asks_to_spend(exam):
    owner = signed_in(build.member(exam.project, "owner"))

    assert owner.get(f"{REPORT}case/", {"id": "test-bad1"}).status_code == 404
    assert "test-" not in owner.get(f"{REPORT}cases/", {"field": "split", "value": "test"}).text
    for page in (
        owner.get(f"{EXAM}cases/"),
        owner.get(f"{EXAM}review/", {"id": "test-bad1"}),
        owner.post(f"{EXAM}review/?id=test-bad1", {"cause": "judge_wrong", "note": "A guess."}),
    ):
        assert "Opening these cases spends the test split" in page.text
        assert "Verdict on" not in page.text
    assert (wear(exam.project), exam.readings.count()) == ([], 0)

    assert "Verdict on test-bad1." in owner.post(f"{EXAM}open/", follow=True).text
    assert wear(exam.project) == [SpentBy.OPENED]


def test_a_reviewer_sees_the_false_accepts_alone_and_an_owner_not_their_notes(exam):
    reviewer, owner = build.member(exam.project, "reviewer"), signed_in(build.member(exam.project, "owner"))
    read_all(exam, reviewer, note="A private note.")
    client, case = signed_in(reviewer), exam.project.cases.get(external_id="test-bad1")

    assert "Verdict on test-bad1." in client.get(f"{EXAM}review/", {"id": "test-bad1"}).text
    assert client.get(f"{EXAM}review/", {"id": "test-bad2"}).status_code == 404
    assert "test-" not in client.get(f"{EXAM}cases/", {"show": "tn"}).text
    for path in (EXAM, f"{EXAM}report.json", f"{EXAM}report.html", "/projects/support/log/"):
        page = owner.get(path)
        assert page.status_code == 200
        assert not re.search("private note|test-bad1", page.text)
    assert "private note" not in owner.get(f"/projects/support/cases/{case.pk}/").text
    assert wear(exam.project) == []


def test_a_reviewers_reason_for_a_doubt_is_withheld_until_the_exam_is_opened(exam):
    project, reason = exam.project, "The judge accepted it."
    reviewer, owner = build.member(project, "reviewer"), build.member(project, "owner")
    case = project.cases.get(external_id="test-bad1")
    open_exam(exam=exam, reader=reviewer)
    doubt_label(case=case, actor=reviewer, reason=reason)
    vote_again(project, FAIL)

    def page(person):
        return words_of(signed_in(person).get(f"/projects/support/cases/{case.pk}/"))

    assert reason in page(reviewer)
    assert reason not in page(owner)
    assert "The reason is withheld" in page(owner)
    assert wear(project) == []
    open_exam(exam=exam, reader=owner)
    assert reason in page(owner)


def test_no_run_trial_probe_preview_or_prompt_takes_a_held_back_case(fake_llm):
    project = locked_project(bad=2, good=2, reserve=2)
    answer = "A held-back answer that is long enough to be known again."
    build.add_cases(project, [{"id": "long", "answer": answer, "split": "test"}])
    version = connected_judge(fake_llm, project=project)

    for purpose in (Run.Purpose.TRIAL, Run.Purpose.DEV, Run.Purpose.PROBE):
        run_judge(version, purpose, concurrency=16)

    assert {re.search(r"Question (\w+)-", request.material)[1] for request in fake_llm.requests} == {"dev"}
    for case_id in ("test-bad1", "reserve-bad1"):
        with pytest.raises(Refused, match="No dev case"):
            preview(version, case_id=case_id)
    with pytest.raises(Refused, match="held back"):
        connected_judge(fake_llm, project=project, extra=f"instructions: Reject this. {answer}")


def test_no_threshold_can_be_chosen_on_test_scores():
    project = locked_project()
    costs = "costs: {false_accept: 5, false_reject: 1, bad_share: 0.2}"
    build.make_judge(project, f"name: judge\nthreshold: 0.5\n{BUDGETS}{costs}")
    scores = {"dev-bad": 0.1, "dev-good": 0.9, "test-bad": 0.234, "test-good": 0.765}
    ids = project.cases.values_list("external_id", flat=True)
    version = build.add_verdicts(
        project, [{"case": one, "score": scores[one.rstrip("0123456789")]} for one in ids]
    )

    of_exam, of_dev = exam_report(examined(version)).score, project_report(version).score

    assert (of_exam.auc, of_exam.curve, of_exam.safest, of_exam.cheapest) == (1, [], None, None)
    assert [point.threshold for point in of_dev.curve] == [0.1, 0.9]


def test_an_exam_withholds_slices_that_alone_or_together_would_single_out_a_few_cases():
    project = locked_project(
        bad=40,
        good=0,
        half=lambda number: "first" if number <= 20 else "second",
        nearly=lambda number: "first" if number <= 21 else "second",
        tenant=lambda number: "lone" if number == 1 else "rest",
    )

    report = exam_report(examined(new_version(project, "test-bad1")))

    shown = {(part.field, part.value) for part in report.slices if part.field in ("half", "nearly", "tenant")}
    assert shown == {("half", "first"), ("half", "second")}
    assert report.slices_withheld >= 4
    assert "lone" not in report.to_json()


def test_an_exam_withholds_a_matrix_with_the_row_of_a_rare_label():
    project = build.make_project(rubric=build.RUBRIC.replace("pass, fail", "pass, partial, fail"))
    add_labelled(project, "test", bad=5, good=5)
    build.add_cases(project, [{"id": "rare-good", "answer": "Half of it.", "split": "test"}])
    build.add_labels(project, [{"case": "rare-good", "correct": "partial"}])
    lock_test_split(project=project)
    examined(new_version(project))
    viewer = signed_in(build.member(project, "viewer"))

    assert json.loads(viewer.get(f"{EXAM}report.json").text)["criteria"]["correct"]["matrix"] == []
    assert "Its matrix is withheld" in viewer.get(EXAM).text
