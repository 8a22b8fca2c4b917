"""Starting an evaluation, concluding it once the judge has answered, and cancelling it."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import PurePath

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.source_file import TextFile
from common.free_text import check_reason
from common.text import is_storable, storable
from judging.models import JudgeVersion, Run, Verdict
from judging.runs.lifecycle import Owed, check_run, start_run, stop_run
from judging.runs.plans import Plan
from judging.verdicts.results import verdicts_of
from labeling.models import Case, CaseSet, Participant, Project
from labeling.projects.backlog import catch_up, for_cases, long_change, stuck_projects
from labeling.projects.event_log import record_event
from labeling.projects.members import hold_as_owner
from labeling.splits.placing import MAX_SEED
from releases.evaluations.comparisons import compare, count_erasures, store_comparison
from releases.evaluations.imports import BatchImport, holds_both_sides
from releases.evaluations.matching import Matcher, case_keys, unprefixed_id
from releases.manifest_in_force import latest_manifest
from releases.models import Cancellation, Conclusion, Evaluation, ReleaseDecision
from releases.report.schema import Side, Stage
from releases.review.audits import cancelled_with_same_answers, check_audit_size, draw_audit, in_order_of_lots
from releases.review.cancelled_audits import call_off_cancelled_audits, resume_cancelled_audits
from releases.review.same_answers import doubts_of, left_in_doubt, note_baselines_seen
from releases.review.triage import by_kind, store_tasks, task_for
from reports.exams.seen_cases import held_back_copies
from reports.manifests.staleness import last_verdict_of_changed_model
from reports.models import Manifest
from stats.rates import grouped_rate

MAX_NAME_CHARACTERS = 200


class SpendsTestCases(Refused):
    """The owner may go on, knowing the cost."""

    code = "spends_test_cases"


@dataclass(frozen=True)
class Batch:
    """`verdicts` are for a judge that Jurat does not call. `baseline` is an earlier evaluation.

    For a panel, they may be a file for each such member, by its NAME@NUMBER.
    """

    cases: TextFile
    verdicts: TextFile | Mapping[str, TextFile] | None = None
    baseline: Evaluation | None = None
    name: str = ""
    audit_size: int = 0
    seed: int | None = None
    spend_test_cases: bool = False


def start_evaluation(
    *,
    version: JudgeVersion,
    batch: Batch,
    concurrency: int | None = None,
    spending_cap: float | None = None,
    actor: Participant | None = None,
) -> tuple[Evaluation, list[str]]:
    """With notes on how its files were read. A refusal or a kill leaves nothing behind."""
    project = version.project
    sides = ["candidate", "baseline"] if holds_both_sides(project, batch.cases) else [""]
    _check(version, batch, has_own_baseline=len(sides) > 1 or project.rubric.is_pairwise)
    if version.kind.can_run:
        check_run(version, Run.Purpose.EVALUATION, concurrency, spending_cap)
    importer = BatchImport(version, batch.cases, batch.verdicts, sides)
    case_set = importer.sets[sides[0]]
    baseline_set = batch.baseline.case_set if batch.baseline else importer.sets.get("baseline")
    to_judge: list[tuple[int, str]] = []
    owed: dict[int, Owed] = {}

    def manifest_and_outdated() -> tuple[Manifest | None, int]:
        """With the last verdict that is too old to be used."""
        manifest = latest_manifest(version)
        return manifest, last_verdict_of_changed_model(manifest.exam) if manifest else 0

    def plan_after(outdated: int) -> Plan:
        return Plan(version, Run.Purpose.EVALUATION, cases=to_judge, after_verdict=outdated)

    def check() -> None:
        _check_answers(project, batch, importer.staged)
        if version.kind.can_run:
            to_judge.extend(_cases_to_judge(case_set, baseline_set))
            _manifest, outdated = manifest_and_outdated()
            # A panel's run also lists the cases that its imported members will settle, and asks nobody those.
            owed[outdated] = Owed.by(plan_after(outdated))

    def start() -> None:
        run, (manifest, outdated) = None, manifest_and_outdated()
        if version.kind.can_run:
            run = start_run(
                plan_after(outdated),
                concurrency=concurrency,
                spending_cap=spending_cap,
                actor=actor,
                owed=owed.get(outdated),
            )
        started = Evaluation.objects.create(
            project=project,
            number=project.evaluations.count() + 1,
            name=batch.name.strip() or storable(PurePath(batch.cases.name).stem)[:MAX_NAME_CHARACTERS],
            version=version,
            manifest=manifest,
            case_set=case_set,
            baseline_set=baseline_set,
            run=run,
            audit_size=batch.audit_size,
            seed=secrets.randbelow(10**9) if batch.seed is None else batch.seed,
            started_by=actor,
        )
        record_event(
            project, "evaluation.started", actor=actor, evaluation=started.number, cases=started.cases.count()
        )

    notes = importer.store(check=check, start=start)
    conclude_evaluations(project)
    if earlier := cancelled_with_same_answers(case_set.evaluation):
        text = _(
            "Evaluation %(number)d had the same answers and was cancelled, "
            "so its audit's cases are asked again."
        )
        notes.append(text % {"number": earlier.number})
    return case_set.evaluation, notes


def conclude_run(run: Run) -> None:
    for evaluation in Evaluation.objects.filter(run=run, conclusion=None, cancellation=None):
        conclude(evaluation)


def conclude_evaluations(project: Project | None = None) -> None:
    """Those that no run will conclude, such as one with imported verdicts. The sweep makes up for a crash."""
    ready = Evaluation.objects.filter(
        Q(run=None) | Q(run__state=Run.State.FINISHED), conclusion=None, cancellation=None
    )
    going_on = ready.filter(project__hidden_at=None).exclude(project__in=stuck_projects())
    for evaluation in ready.filter(project=project) if project else going_on:
        conclude(evaluation)


def conclude(evaluation: Evaluation) -> None:
    """Fixes the verdicts, draws the audit and fills the reviewers' queue.

    The queue may follow in chores. So whoever has found the conclusion must `catch_up` before reading that.
    """
    project = evaluation.project
    catch_up(project)
    last_verdict = Verdict.objects.aggregate(last=Max("pk", default=0))["last"]
    erasures, tasks = count_erasures(evaluation), []

    def queue(pk: int, side: Side) -> None:
        if task := task_for(evaluation, pk, side):
            tasks.append(task)

    comparison = compare(evaluation, last_verdict, with_each=queue)
    scored = [case for case in comparison.cases if case.accepted is not None]
    deferred = [case for case in comparison.cases if case.stage == Stage.DEFERRED]
    pass_rate = grouped_rate((bool(case.accepted), case.group) for case in [*scored, *deferred])
    doubted = left_in_doubt(evaluation, {case.pk for case in scored if case.accepted})
    queued = by_kind([*tasks, *doubts_of(evaluation, doubted - {task.case_id for task in tasks})])
    packed = comparison.pack()
    lined_up = in_order_of_lots(evaluation, [(case.pk, case.id, bool(case.accepted)) for case in scored])
    with long_change(project):
        project.hold()
        if is_concluded(evaluation) or evaluation.is_cancelled:
            return
        Conclusion.objects.create(
            project=project,
            evaluation=evaluation,
            last_verdict=last_verdict,
            pass_rate=asdict(pass_rate),
            deferred=len(deferred),
        )
        store_comparison(evaluation, packed, erasures)
        draw_audit(evaluation, lined_up)
        for kind, case_ids in queued.items():
            for_cases(project, store_tasks, case_ids, evaluation_id=evaluation.pk, **kind._asdict())
        resume_cancelled_audits(project)
        note_baselines_seen(project)


@transaction.atomic
def cancel_evaluation(*, evaluation: Evaluation, reason: str, actor: Participant | None = None) -> None:
    """Stops its run, audit and review. What they found counts wherever those answers return."""
    project = evaluation.project
    hold_as_owner(project, actor)
    check_reason(reason)
    if evaluation.is_cancelled:
        return
    latest = evaluation.decisions.order_by("pk").values_list("choice", flat=True).last()
    if latest == ReleaseDecision.Choice.SHIP:
        raise Refused(_("This release was shipped, so its evaluation cannot be cancelled."), "was_shipped")
    Cancellation.objects.create(project=project, evaluation=evaluation, author=actor, reason=reason.strip())
    record_event(project, "evaluation.cancelled", actor=actor, evaluation=evaluation.number)
    if evaluation.run:
        stop_run(run=evaluation.run, actor=actor)
    call_off_cancelled_audits(project)
    resume_cancelled_audits(project)


def find_evaluation(project: Project, number: int) -> Evaluation:
    if (evaluation := project.evaluations.filter(number=number).first()) is None:
        raise Refused(
            _("The project has no evaluation %(number)d.") % {"number": number}, "no_such_evaluation"
        )
    return evaluation


def is_concluded(evaluation: Evaluation) -> bool:
    return Conclusion.objects.filter(evaluation=evaluation).exists()


def _check(version: JudgeVersion, batch: Batch, *, has_own_baseline: bool) -> None:
    if len(batch.name) > MAX_NAME_CHARACTERS or not is_storable(batch.name):
        raise Refused(
            _("An evaluation's name is up to %(limit)d characters of text.") % {"limit": MAX_NAME_CHARACTERS},
            "bad_name",
        )
    if batch.seed is not None and not 0 <= batch.seed <= MAX_SEED:
        raise Refused(
            _("The seed must be a whole number between 0 and %(limit)d.") % {"limit": MAX_SEED}, "bad_seed"
        )
    check_audit_size(version.project, batch.audit_size)
    if batch.verdicts and not version.kind.is_imported:
        raise Refused(
            _("Jurat runs %(judge)s itself, so it takes no file of verdicts.") % {"judge": version},
            "verdicts_not_taken",
        )
    if version.kind.is_imported and not batch.verdicts:
        raise Refused(
            _("The verdicts of %(judge)s are imported. Give a file of them for these answers.")
            % {"judge": version},
            "no_verdicts",
        )
    if batch.baseline is None:
        return
    if has_own_baseline:
        raise Refused(
            _("These cases hold their own baseline, so they take no earlier evaluation as one."),
            "own_baseline",
        )
    batch.baseline.check_not_cancelled()
    if not is_concluded(batch.baseline):
        raise Refused(
            _("Evaluation %(number)d has no verdicts yet, so it cannot be a baseline.")
            % {"number": batch.baseline.number},
            "still_judging",
        )
    imported = [one for one in version.speakers if one.kind.is_imported]
    if not all(verdicts_of(one).filter(case__in=batch.baseline.cases).exists() for one in imported):
        cause = _(
            "Evaluation %(number)d was judged by %(other)s, and results from two judges cannot be compared. "
            "Give the baseline's answers and verdicts in this batch."
        )
        raise Refused(
            cause % {"number": batch.baseline.number, "other": batch.baseline.version}, "other_judge"
        )


def _check_answers(project: Project, batch: Batch, cases: QuerySet[Case]) -> None:
    if batch.baseline:
        now, before = (
            {unprefixed_id(case_id) for case_id in part.values_list("external_id", flat=True)}
            for part in (cases, batch.baseline.cases)
        )
        if now.isdisjoint(before):
            raise Refused(
                _("No case has an id that is also in evaluation %(number)d.")
                % {"number": batch.baseline.number},
                "no_case_in_common",
            )
    if not batch.spend_test_cases and (copies := held_back_copies(project, cases)):
        cause = _(
            "Answers that are also held-back test cases: %(count)d. Seeing their verdicts spends those "
            "cases, so a later judge version would need fresh ones. "
            "Leave them out, or say that they may be spent."
        )
        raise SpendsTestCases(cause % {"count": len(copies)})


def _cases_to_judge(case_set: CaseSet, baseline_set: CaseSet | None) -> list[tuple[int, str]]:
    """With the baseline's that they are compared with, which another judge may have had. Some are hidden."""
    now = case_keys(Case._base_manager.filter(case_set=case_set))
    before = case_keys(Case._base_manager.filter(case_set=baseline_set)) if baseline_set else {}
    matched = set(map(Matcher(before).find, now))
    compared = [(pk, key.id) for key, pk in before.items() if key in matched]
    return [*((pk, key.id) for key, pk in now.items()), *compared]
