"""An exam: one judge version, scored once on the locked test cases, against budgets declared beforehand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.urls import reverse_lazy
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.webhooks.announcing import announce
from common.errors import Refused
from common.free_text import check_note
from common.language.english import in_english
from common.language.formats import numeral
from common.text import digest
from judging.judges.definition import Budgets
from judging.models import Fault, JudgeVersion, Run, Verdict
from judging.runs.lifecycle import Owed, start_run
from judging.runs.plans import Plan
from judging.verdicts.results import verdicts_of
from labeling.models import Case, Lock, Participant, Project
from labeling.projects.backlog import (
    ROUTINE,
    planned_change,
)
from labeling.projects.event_log import record_event
from labeling.splits.locks import count_changed_labels, is_outdated, latest_lock, rows_in
from labeling.splits.placing import check_anchors, check_prompt
from reports.calibration.build import summarise
from reports.calibration.schema import Humans, Report
from reports.calibration.scored_cases import count_not_blind, gather_locked
from reports.exams.false_accepts import latest_readings
from reports.exams.schema import ExamFacts
from reports.exams.spent_cases import corrections_to, use_of, way_to_fresh_cases
from reports.exams.withdrawn_cases import with_withdrawn_mistakes
from reports.manifests.provisional import provisional_of
from reports.manifests.staleness import last_outdated_verdict, staleness_of
from reports.models import Exam, Reading, Sitting, SpentBy
from stats.budgets import Outcome


class Spent(Refused):
    """A reason would override it."""

    code = "spent"


class NoLock(Refused):
    """A new lock would let the exam be taken."""

    code = "no_lock"


@dataclass(frozen=True)
class CallsLeft:
    """What an exam still has to ask."""

    total: int
    failed: int

    @property
    def are_all_failed(self) -> bool:
        return 0 < self.failed == self.total

    def __str__(self) -> str:
        if self.are_all_failed:
            text = ngettext("%(count)s call failed.", "%(count)s calls failed.", self.total)
        else:
            text = ngettext(
                "%(count)s call is still to be made.", "%(count)s calls are still to be made.", self.total
            )
        return text % {"count": numeral(self.total)}


class _Planned(NamedTuple):
    """The sitting is unsaved, unless it has begun already."""

    sitting: Sitting
    asked: Plan | None = None
    owed: Owed | None = None


def exam_plan(version: JudgeVersion, lock: Lock) -> Plan:
    """In an order that nobody knows, so that a run's progress cannot be tied to single cases."""
    locked = rows_in(lock)
    test_cases = lock.project.every_case.filter(split=Case.Split.TEST, is_erased=False)
    cases = sorted(
        (case for case in test_cases.values_list("pk", "external_id") if case[0] in locked),
        key=lambda case: digest([version.salt, case]),
    )
    return Plan(version, Run.Purpose.EXAM, cases=cases, after_verdict=last_outdated_verdict(version))


def lock_to_sit(version: JudgeVersion) -> Lock:
    """Refuses an exam that could not count, so that no attempt is wasted on it."""
    project, lock = version.project, latest_lock(version.project)
    if lock is None:
        raise NoLock(_("There is no locked test split yet. Split the cases, and lock it."))
    if version.is_outdated:
        raise Refused(
            _("The rubric has changed its meaning since %(judge)s. Add the judge again.")
            % {"judge": version},
            "rubric_changed",
        )
    if is_outdated(lock):
        raise NoLock(_("The rubric has changed its meaning since the lock. Relabel, and lock again."))
    test_cases = project.cases.filter(split=Case.Split.TEST)
    if changed := count_changed_labels(lock):
        cause = _(
            "Locked labels that have changed, or are being voted on again: %(count)s. Settle them, and "
            "lock again."
        )
        raise NoLock(cause % {"count": numeral(changed)})
    budgets = version.definition.budgets
    if (budgets if project.rubric.is_pairwise else budgets.model_copy(update={"flips": None})) == Budgets():
        raise Refused(
            _("An exam is taken against budgets, and %(judge)s declares none. Add `budgets`.")
            % {"judge": version},
            "no_budgets",
        )
    for speaker in version.speakers:
        if speaker.kind.is_imported:
            _check_imported(speaker, test_cases, last_outdated_verdict(version))
        # The version may be older than the split, or than some of the test cases.
        check_anchors(project, speaker.rubric_version.rubric)
        check_prompt(
            project, "\n".join([speaker.definition.instructions, *(one.system for one in speaker.prompts)])
        )
    return lock


def _check_imported(version: JudgeVersion, test_cases: QuerySet[Case], after_verdict: int) -> None:
    imported = verdicts_of(version).filter(case__in=test_cases)
    if not imported.exists():
        raise Refused(
            _("%(judge)s has no verdict on any test case. Import them first.") % {"judge": version},
            "no_verdicts",
        )
    if not imported.filter(pk__gt=after_verdict).exists():
        cause = _(
            "The verdicts of %(judge)s are from before an audit contradicted it. Run that judge again, "
            "and import its verdicts under a new name."
        )
        raise Refused(cause % {"judge": version}, "outdated_verdicts")


def calls_left(version: JudgeVersion, lock: Lock) -> CallsLeft:
    if not version.kind.can_run:
        return CallsLeft(total=0, failed=0)
    whole, are_failed = exam_plan(version, lock), []
    for plan in whole.of_members() if version.members else [whole]:
        failed = verdicts_of(plan.version).filter(fault=Fault.ERROR, pk__gt=plan.after_verdict)
        failures = set(failed.values_list("case", "order", "repeat"))
        are_failed += [(call.case_id, call.order, call.repeat) in failures for call in plan.calls()]
    return CallsLeft(len(are_failed), sum(are_failed))


def start_exam(
    *,
    version: JudgeVersion,
    override_reason: str = "",
    close: bool = False,
    concurrency: int | None = None,
    spending_cap: float | None = None,
    actor: Participant | None = None,
) -> Sitting:
    """Makes the calls that are left, and the exam is scored once there are none.

    `close` scores it now, with its failed calls unscored. Once it is scored, this gives the same sitting.
    """
    project = version.project
    check_note(override_reason)
    _score_those_with_no_run(project)
    with planned_change(
        project, lambda: _plan_sitting(version, override_reason, close=close), despite=ROUTINE
    ) as (sitting, asked, owed):
        run = None
        if asked and (sitting.pk is None or (concurrency, spending_cap) != (None, None)):
            run = start_run(asked, concurrency=concurrency, spending_cap=spending_cap, actor=actor, owed=owed)
        if sitting.pk:
            return sitting
        sitting.run, sitting.started_by, sitting.created_at = run, actor, timezone.now()
        sitting.save()
        action = "exam.closed" if close else "exam.started"
        record_event(project, action, actor=actor, judge=str(version), lock=sitting.lock.number)
    _score_those_with_no_run(project)
    return sitting


def _plan_sitting(version: JudgeVersion, override_reason: str, *, close: bool) -> _Planned:
    project = version.project
    if taken := version.exams.filter(lock=latest_lock(project)).first():
        return _Planned(taken.sitting)
    lock = lock_to_sit(version)
    if under_way := sittings_under_way(project).first():
        if (under_way.version, under_way.lock) != (version, lock) or (close and under_way.run):
            raise Refused(
                _("The exam of %(judge)s is under way. Wait for it to end.") % {"judge": under_way.version},
                "exam_under_way",
            )
        # With no cases of its own, this only gives new limits to the run that is under way.
        return _Planned(under_way, Plan(version, Run.Purpose.EXAM, cases=[]) if under_way.run else None)
    wear = use_of(lock, version).wear
    override_reason = override_reason.strip() or reason_given_before(version, lock, wear)
    if wear and not override_reason:
        advice = _("Or override this with a reason, which the manifest prints.")
        raise Spent(" ".join([*(str(kind.label) for kind in wear), way_to_fresh_cases(lock), advice]))
    if close and not calls_left(version, lock).are_all_failed:
        raise Refused(_("An exam can be closed only when failed calls are all that it lacks."), "calls_left")
    sitting = Sitting(
        project=project,
        version=version,
        lock=lock,
        overridden=wear,
        override_reason=override_reason if wear else "",
    )
    if close or not version.kind.can_run:
        return _Planned(sitting)
    asked = exam_plan(version, lock)
    return _Planned(sitting, asked, Owed.by(asked))


def reason_given_before(version: JudgeVersion, lock: Lock, wear: Sequence[SpentBy]) -> str:
    """An exam that goes on keeps its override, unless the cases have been spent in a new way since."""
    earlier = version.sittings.filter(lock=lock).order_by("pk").last()
    if earlier and set(wear) <= set(earlier.overridden):
        return earlier.override_reason
    return ""


def sittings_under_way(project: Project) -> QuerySet[Sitting]:
    return open_sittings(project).filter(Q(run=None) | Q(run__state=Run.State.RUNNING))


def open_sittings(project: Project) -> QuerySet[Sitting]:
    """The latest sitting of each exam that has been begun and has no totals yet."""
    same_exam = {"version": OuterRef("version"), "lock": OuterRef("lock")}
    later = project.sittings.filter(pk__gt=OuterRef("pk"), **same_exam)
    return project.sittings.filter(~Exists(later), ~Exists(project.exams.filter(**same_exam)))


def conclude_exam(run: Run) -> None:
    """A failed call is bad luck and no verdict, so it keeps the exam open."""
    for sitting in Sitting.objects.filter(run=run, exam=None):
        if not calls_left(sitting.version, sitting.lock).total:
            _store_exam(sitting)


def _score_those_with_no_run(project: Project) -> None:
    for sitting in open_sittings(project).filter(run=None):
        _store_exam(sitting)


@in_english()
def _store_exam(sitting: Sitting) -> None:
    project, lock = sitting.project, sitting.lock
    last_verdict = Verdict.objects.aggregate(last=Max("pk", default=0))["last"]
    after_verdict = last_outdated_verdict(sitting.version)
    report, false_accepts = _score(sitting, after_verdict, last_verdict)
    with planned_change(project, lambda: (use_of(lock).exams, corrections_to(lock))) as (exams, corrections):
        if sitting.version.exams.filter(lock=lock).exists():
            return
        number = project.exams.count() + 1
        facts = ExamFacts(
            number=number,
            attempt=exams + 1,
            lock=lock.number,
            lock_hash=lock.digest,
            override_reason=sitting.override_reason,
            overridden=sitting.overridden,
            corrections=corrections,
        )
        ids = {name: str(pk) for name, pk in project.participants.values_list("name", "pk")}
        Exam.objects.create(
            project=project,
            sitting=sitting,
            version=sitting.version,
            lock=lock,
            number=number,
            outcome=str(report.outcome),
            stored_report=_renamed(replace(report, exam=facts), ids).to_json(),
            after_verdict=after_verdict,
            last_verdict=last_verdict,
            false_accepts=false_accepts,
        )
        record_event(
            project, "exam.scored", actor=sitting.started_by, judge=str(sitting.version), exam=number
        )
        announce(
            project,
            "exam.finished",
            key=str(number),
            path=reverse_lazy("reports:exam", args=[project.slug, number]),
            judge=str(sitting.version),
            exam=number,
            outcome=str(report.outcome),
        )


@in_english()
def exam_report(exam: Exam, stale: list[str] | None = None) -> Report:
    """As it was scored, with what has happened since. Give `stale` if it is known already."""
    if stale is None:
        stale = staleness_of(exam)
    names = {str(person.pk): person.name for person in exam.project.participants.all()}
    report = _renamed(Report.from_json(exam.stored_report), names)
    causes = [reading.cause for reading in latest_readings(exam).values()]
    tally = {cause: causes.count(cause) for cause in Reading.Cause.values}
    unread = len(exam.false_accepts) - len(causes)
    facts = report.exam and replace(
        report.exam,
        unread=unread,
        causes=tally,
        stale=stale,
        frozen=hasattr(exam, "manifest"),
        superseded_by=_superseded_by(exam),
    )
    return replace(report, exam=facts, provisional=provisional_of(exam))


def _superseded_by(exam: Exam) -> int | None:
    if exam.outcome != Outcome.PASS or hasattr(exam, "manifest"):
        return None
    # The ledger has fetched these for all its rows at once.
    latest = max(exam.version.exams.all(), key=lambda one: one.number)
    return None if latest.outcome == Outcome.PASS else latest.number


def _score(sitting: Sitting, after_verdict: int, last_verdict: int) -> tuple[Report, list[int]]:
    lock, version = sitting.lock, sitting.version
    scored_cases = gather_locked(lock, version, after=after_verdict, up_to=last_verdict)
    scored_cases = with_withdrawn_mistakes(scored_cases, lock, version)
    report = summarise(version, scored_cases, lock.rubric_version, scope="test")
    test_cases = lock.project.cases.filter(split=Case.Split.TEST)
    status_of = dict(test_cases.values_list("external_id", "status"))
    counted = {case.id for case in scored_cases}
    left_out = [
        status_of[case_id] for case_id in lock.left_out if case_id in status_of and case_id not in counted
    ]
    disputed, excluded = left_out.count(Case.Status.DISPUTED), left_out.count(Case.Status.EXCLUDED)
    counts = replace(
        report.cases,
        total=len(scored_cases) + len(left_out),
        disputed=disputed,
        excluded=excluded,
        unlabelled=len(left_out) - disputed - excluded,
        withdrawn=sum(case_id not in status_of for case_id in lock.left_out),
    )
    report = replace(report, cases=counts, votes_not_blind=count_not_blind(lock.project, test_cases))
    return report, [case.pk for case in scored_cases if case.cell == "fp"]


def _renamed(report: Report, names: Mapping[str, str]) -> Report:
    """A person's name must stay erasable, so it is never stored in history."""

    def renamed(humans: Humans) -> Humans:
        return replace(
            humans, pairs=[replace(pair, a=names[pair.a], b=names[pair.b]) for pair in humans.pairs]
        )

    criteria = {name: replace(part, humans=renamed(part.humans)) for name, part in report.criteria.items()}
    return replace(report, humans=renamed(report.humans), criteria=criteria)
