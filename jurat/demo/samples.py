"""The demo's projects, made through the same workflows as real ones."""

import sys
from pathlib import Path

from django.conf import settings

from accounts.users import add_member
from common.files.source_file import TextFile
from common.files.tables import Table
from judging.connections import save_connection
from judging.judges.versions import add_judge, judge_file
from judging.models import JudgeVersion
from judging.programs.functions import Function
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.runs.split_first import split_unsplit_cases
from judging.runs.worker import work_through
from judging.verdicts.imports import import_verdicts
from judging.verdicts.showings import record_showing
from jurat.demo import agent, history, orders, traffic
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.models import Participant, Project, Role
from labeling.projects.setup import create_project
from labeling.splits.locks import lock_test_split
from labeling.voting.ballots import Ballot
from labeling.voting.queue import next_assignment, submit_vote
from releases.decisions.policy import Policy, set_policy
from releases.decisions.record import decide, state_of
from releases.evaluations.lifecycle import Batch, start_evaluation
from releases.models import Evaluation, ReleaseDecision
from releases.report.build import report_in_brief
from reports.exams.false_accepts import open_exam, record_reading
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from reports.models import Reading

SLUG = "support"
PAIRS_SLUG = "pairs"
AGENT_SLUG = "agent"
ORDERS_SLUG = "orders"
LIVE_SLUG = "live"
JUDGES = ("brief", "careful", "checklist")
# Some cases have no vote yet, and it takes two experts to finish those.
ACCOUNTS = {role.value: [role] for role in Role} | {"expert-2": [Role.EXPERT]}


def load_samples() -> None:
    load_answers()
    load_pairs()
    load_orders()
    load_agent()
    load_live()


def sample(name: str) -> TextFile:
    return TextFile.read(_folder() / name)


def _folder() -> Path:
    return Path(settings.ASSETS, "examples", "support")


def load_answers() -> None:
    project = create_project(slug=SLUG, name="Support answers", rubric=sample("rubric.yaml"))
    import_entries(CaseImporter(project, sample("cases.jsonl")))
    import_entries(VoteImporter(project, sample("votes.csv")))
    import_entries(LabelImporter(project, sample("labels.csv")))
    versions = [_add_judge(project, f"judge-{judge}.yaml", f"verdicts-{judge}.csv") for judge in JUDGES]
    # These few cases are here to be read, so the reports open at once. The other project has the exam.
    record_showing(versions, project.cases)
    # This one really runs, with no network.
    _connect("overlap", "overlap.py:score")
    add_judge(project=project, file=sample("judge-overlap.yaml"))
    _add_people(project, ACCOUNTS)


def load_orders() -> None:
    """Two judges that fail, and enough labels for an exam. Together the two pass."""
    rubric = TextFile("rubric.yaml", orders.RUBRIC.encode())
    project = create_project(slug=ORDERS_SLUG, name="Answers about orders", rubric=rubric, votes_per_case=1)
    cases, votes = orders.orders()
    import_entries(CaseImporter(project, cases))
    import_entries(VoteImporter(project, votes))
    split_unsplit_cases(project=project)
    lock_test_split(project=project)
    _connect("overlap", "overlap.py:score")
    _connect("numbers", "numbers_judge.py:check")
    for text in orders.JUDGES:
        # The server's worker takes it up as it starts.
        start_run(Plan(add_judge(project=project, file=judge_file(text))[0]), concurrency=1)
    _add_people(project, ACCOUNTS | {"owner": list(Role)})


def load_agent() -> None:
    rubric = TextFile("rubric.yaml", agent.RUBRIC.encode())
    project = create_project(slug=AGENT_SLUG, name="A returns agent", rubric=rubric, votes_per_case=1)
    cases, votes = agent.agent_runs()
    import_entries(CaseImporter(project, cases))
    import_entries(VoteImporter(project, votes))
    version = add_judge(project=project, file=judge_file(agent.JUDGE))[0]
    record_showing([version], project.cases)
    start_run(Plan(version), concurrency=1)
    _add_people(project, ACCOUNTS | {"owner": list(Role)})


def load_live() -> None:
    """A watch whose alarm sounds. That makes its judge's manifest stale, so it has a project of its own."""
    with history.days_ago(traffic.DAYS + 1):
        rubric = TextFile("rubric.yaml", orders.RUBRIC.encode())
        project = create_project(
            slug=LIVE_SLUG, name="An assistant in production", rubric=rubric, votes_per_case=1
        )
        people = _add_people(project, ACCOUNTS | {"owner": list(Role)})
        cases, votes = traffic.calibration()
        import_entries(CaseImporter(project, cases))
        import_entries(VoteImporter(project, votes))
        lock_test_split(project=project)
        _connect("numbers", "numbers_judge.py:check")
        version = add_judge(project=project, file=judge_file(traffic.JUDGE))[0]
        dev_run = start_run(Plan(version))
        assert dev_run
        work_through(dev_run)
        exam_run = start_exam(version=version).run
        assert exam_run
        work_through(exam_run)
        freeze(version=version)
    history.play_watch(version, owner=people["owner"], expert=people["expert"])


def _connect(name: str, function: str) -> None:
    save_connection(
        name=name, provider="python", function=Function.typed(str(_folder() / function), sys.executable)
    )


def load_pairs() -> None:
    """A frozen judge and one release that has shipped. Its owner has every role, and takes the next alone."""
    project = create_project(
        slug=PAIRS_SLUG,
        name="Support answers, in pairs",
        rubric=sample("pairs/rubric.yaml"),
        votes_per_case=1,
    )
    import_entries(CaseImporter(project, sample("pairs/cases.jsonl")))
    import_entries(LabelImporter(project, sample("pairs/labels.csv")))
    version = _add_judge(project, "pairs/judge.yaml", "pairs/verdicts.csv")
    people = _add_people(project, ACCOUNTS | {"owner": list(Role)})
    _freeze(version, people["reviewer"])
    set_policy(project=project, policy=Policy.parse(sample("pairs/policy.yaml")))
    _ship_earlier_release(version, owner=people["owner"], expert=people["expert"])


def _freeze(version: JudgeVersion, reviewer: Participant) -> None:
    lock_test_split(project=version.project)
    start_exam(version=version)
    exam = version.exams.get()
    open_exam(exam=exam, reader=reviewer)
    for case_id in exam.false_accepts:
        note = "It finds both answers poor, and prefers the clearer one."
        record_reading(exam=exam, case_id=case_id, reader=reviewer, cause=Reading.Cause.JUDGE, note=note)
    freeze(version=version)


def _ship_earlier_release(version: JudgeVersion, *, owner: Participant, expert: Participant) -> None:
    rows = Table(sample("pairs/earlier-audit.csv"), required=["case"])
    labels = {row.text("case"): row.others for row in rows}
    batch = Batch(
        cases=sample("pairs/earlier.jsonl"),
        verdicts=sample("pairs/earlier-verdicts.csv"),
        name="Fuller answers",
        audit_size=len(labels),
        seed=1,
    )
    evaluation, _notes = start_evaluation(version=version, batch=batch, actor=owner)
    for _case in labels:
        assignment = next_assignment(expert)
        assert assignment
        answers = Ballot.of(assignment).shown_answers(labels[assignment.case.external_id])
        submit_vote(assignment=assignment, answers=answers)
    seen = state_of(report_in_brief(evaluation))
    decide(evaluation=evaluation, owner=owner, choice=ReleaseDecision.Choice.SHIP, reason="", seen=seen)


def next_release(project: Project) -> Evaluation:
    """The release of the project in pairs that is left for a visitor to review, audit and decide."""
    name = "Warmer and surer"
    if started := project.evaluations.filter(name=name).first():
        return started
    batch = Batch(
        cases=sample("pairs/release.jsonl"),
        verdicts=sample("pairs/release-verdicts.csv"),
        name=name,
        audit_size=10,
    )
    version, owner = project.judgeversions.earliest("pk"), project.participants.get(user__username="owner")
    return start_evaluation(version=version, batch=batch, actor=owner)[0]


def _add_judge(project: Project, judge: str, verdicts: str) -> JudgeVersion:
    version, _created = add_judge(project=project, file=sample(judge))
    import_verdicts(project=project, file=sample(verdicts), judge=version.name)
    return version


def _add_people(project: Project, accounts: dict[str, list[Role]]) -> dict[str, Participant]:
    return {
        name: project.participants.get(user=add_member(project=project, name=name, roles=roles))
        for name, roles in accounts.items()
    }
