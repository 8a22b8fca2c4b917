"""What each step of the story needs done, through the real workflows. Each is safe to repeat.

None of it is done as the demo loads, so a visitor can also do it all on the pages.
"""

from django.urls import reverse

from judging.models import JudgeVersion, Run
from judging.tasks import wait_for_end
from jurat.demo import orders
from labeling.models import Participant, Project
from releases.decisions.record import decide, state_of
from releases.evaluations.lifecycle import Batch, conclude_evaluations, start_evaluation
from releases.models import Action, Evaluation, ReleaseDecision
from releases.report.build import report_in_brief
from releases.review.triage import next_task, record_review
from reports.combining.finding import find_combination, limits_for, save_combination
from reports.exams.false_accepts import latest_readings, open_exam, record_reading
from reports.exams.sittings import conclude_exam, start_exam
from reports.manifests.freezing import freeze
from reports.models import Exam, Reading

RELEASE = "Friendlier tone"


def finish_first_runs(project: Project) -> str:
    for run in Run.objects.filter(version__project=project, state=Run.State.RUNNING, parent=None):
        wait_for_end(run.pk)
    return reverse("reports:report", args=[project.slug, "word-overlap", 1])


def offer_combination(project: Project) -> str:
    return reverse("reports:combine", args=[project.slug])


def take_exam(project: Project) -> str:
    if _exam(project) is None:
        sitting = start_exam(version=_panel(project), actor=_person(project, "owner"))
        if sitting.run:
            wait_for_end(sitting.run.pk)
            conclude_exam(sitting.run)
    if exam := _exam(project):
        return reverse("reports:exam", args=[project.slug, exam.number])
    panel = _panel(project)
    # That page says why it has no totals.
    return reverse("reports:sit", args=[project.slug, panel.name, panel.number])


def evaluate_release(project: Project) -> str:
    if not project.evaluations.filter(name=RELEASE).exists():
        owner, panel = _person(project, "owner"), _panel(project)
        if exam := _exam(project):
            _read_false_accepts(exam, _person(project, "reviewer"))
        freeze(version=panel, actor=owner)
        batch = Batch(cases=orders.release(), name=RELEASE)
        evaluation, _notes = start_evaluation(version=panel, batch=batch, concurrency=1, actor=owner)
        if evaluation.run:
            wait_for_end(evaluation.run.pk)
        conclude_evaluations(project)
    return reverse("releases:evaluation", args=[project.slug, _evaluation(project).number])


def offer_review(project: Project) -> str:
    return reverse("releases:review", args=[project.slug, _evaluation(project).number])


def hold_release(project: Project) -> str:
    evaluation, reviewer = _evaluation(project), _person(project, "reviewer")
    while task := next_task(reviewer, evaluation):
        seen = task.case.reviews.count()
        record_review(task=task, person=reviewer, action=Action.CONFIRM, reason="", seen=seen)
    decision, hold = evaluation.decisions.order_by("pk").last(), ReleaseDecision.Choice.HOLD
    if decision is None or decision.choice != hold:
        decision = decide(
            evaluation=evaluation,
            owner=_person(project, "owner"),
            choice=hold,
            reason="The new assistant names prices that are too low.",
            seen=state_of(report_in_brief(evaluation)),
        )
    return reverse("releases:record", args=[project.slug, decision.pk])


def _panel(project: Project) -> JudgeVersion:
    """The visitor may have saved it already, under any name."""
    for version in project.judgeversions.order_by("pk"):
        if version.definition.panel:
            return version
    found = find_combination(project, limits_for(project))
    return save_combination(project=project, combined=found, name="combined", actor=_person(project, "owner"))


def _exam(project: Project) -> Exam | None:
    return _panel(project).exams.order_by("number").last()


def _read_false_accepts(exam: Exam, reviewer: Participant) -> None:
    for case_id in sorted(set(exam.false_accepts) - set(latest_readings(exam))):
        open_exam(exam=exam, reader=reviewer)
        note = "Neither judge looks at the order of the numbers."
        record_reading(exam=exam, case_id=case_id, reader=reviewer, cause=Reading.Cause.JUDGE, note=note)


def _evaluation(project: Project) -> Evaluation:
    return project.evaluations.filter(name=RELEASE).earliest("number")


def _person(project: Project, name: str) -> Participant:
    return project.participants.get(user__username=name)
