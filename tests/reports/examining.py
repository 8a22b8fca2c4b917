"""A locked project, and judge versions that make chosen mistakes on it."""

from labeling.models import Case
from labeling.splits.locks import lock_test_split
from reports.exams.false_accepts import open_exam, record_reading
from reports.exams.sittings import start_exam
from tests.support import build
from tests.support.build import FAIL, PASS

# Twenty bad and twenty good answers pass these with up to two errors of each kind.
BUDGETS = "budgets: {false_accept: 0.3, false_reject: 0.3, unscored: 0.2}\n"


def add_labelled(project, name, *, bad, good, split=None, **columns):
    """Their ids are NAME-bad1, NAME-good1 and so on. A column is a function of the case's number."""
    cases, labels = [], []
    for kind, count, label in (("bad", bad, FAIL), ("good", good, PASS)):
        for number in range(1, count + 1):
            case_id = f"{name}-{kind}{number}"
            row = {"id": case_id, "input": f"Question {case_id}?", "answer": f"Answer {case_id}."}
            row |= {column: value(number) for column, value in columns.items()}
            cases.append(row | {"split": name if split is None else split})
            labels.append({"case": case_id, **label})
    build.add_cases(project, cases)
    build.add_labels(project, labels)


def locked_project(slug="support", *, bad=20, good=20, reserve=0, **columns):
    project = build.make_project(slug)
    add_labelled(project, "dev", bad=3, good=3)
    add_labelled(project, "test", bad=bad, good=good, **columns)
    if reserve:
        add_labelled(project, "reserve", bad=reserve, good=reserve)
    lock_test_split(project=project)
    return project


def answer_for(case_id, wrong):
    return PASS if ("good" in case_id) != (case_id in wrong) else FAIL


def give_verdicts(project, wrong=(), judge="judge"):
    ids = project.cases.values_list("external_id", flat=True)
    rows = [{"case": one, "explanation": f"Verdict on {one}.", **answer_for(one, wrong)} for one in ids]
    return build.add_verdicts(project, rows, judge)


def new_version(project, *wrong, budgets=BUDGETS):
    """It is right on every case but those named."""
    build.make_judge(project, f"name: judge\nmodel: model-{project.judgeversions.count() + 1}\n{budgets}")
    return give_verdicts(project, wrong)


def examined(version, **options):
    return start_exam(version=version, **options).exam


def read_all(exam, reader, cause="judge_wrong", note="It missed the error."):
    open_exam(exam=exam, reader=reader)
    for case_id in exam.false_accepts:
        record_reading(exam=exam, case_id=case_id, reader=reader, cause=cause, note=note)


def vote_again(project, answers):
    """Two new experts settle every case that has gone back to the queue."""
    waiting = project.cases.filter(status=Case.Status.OPEN).count()
    for expert in [build.member(project, name, "expert") for name in ("fresh-a", "fresh-b")]:
        for _case in range(waiting):
            build.vote_next(expert, answers)
