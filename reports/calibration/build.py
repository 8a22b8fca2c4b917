"""The calibration report: one judge version against people's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from django.db.models import QuerySet

from common.language.english import in_english
from judging.models import JudgeVersion
from judging.runs.completion import Unfinished, unfinished
from judging.verdicts.results import models_of, probe_verdicts_of
from judging.verdicts.showings import record_showing
from labeling.cases.mending import withdrawn_cases
from labeling.models import Case, Lock, Participant, RubricVersion
from labeling.rubrics.additions import Addition
from labeling.splits.locks import is_outdated, latest_lock
from labeling.visibility import cases_with_open_verdicts, is_split, tuning_cases
from labeling.voting.sightings import record_sightings_by_id
from reports.calibration import agreement, reliability
from reports.calibration.budgets import check_budgets
from reports.calibration.case_summaries import describe_judged
from reports.calibration.case_table import CaseTable
from reports.calibration.derived_fields import labelled_for_slicing
from reports.calibration.sample_size import faultless_on, out_of_reach, plan_sample
from reports.calibration.schema import CaseSummary, Counts, CriterionReport, Judge, Report
from reports.calibration.scored_cases import (
    ScoredCase,
    answers_as_labelled,
    count_not_blind,
    gather,
    gather_before,
)
from reports.calibration.slices import FEWEST_TO_SHOW, slice_cases
from reports.calibration.steps import step_agreement
from reports.calibration.thresholds import score_report
from reports.calibration.vote_table import VoteTable
from reports.exams.schema import LastExam
from reports.lab.figures import checklist_report
from reports.labels.coverage import record_one_sided_slices
from reports.manifests.provisional import provisional_of
from reports.manifests.staleness import staleness_of
from reports.probes.altered import probe_findings
from stats.budgets import Outcome, check_budget, worst_outcome
from stats.patterns import Flags
from stats.scores import Costs


@in_english()
def project_report(
    version: JudgeVersion,
    *,
    costs: Costs | None = None,
    reader: Participant | None = None,
    listed: int | None = None,
) -> Report:
    """On dev, or on all cases before a split. No test verdict reaches it.

    It has the first so many mistakes of each kind that are `listed`, or all. A `reader` is shown those.
    """
    project = version.project
    lock = latest_lock(project)
    if lock and is_outdated(lock):
        lock = None
    scope = "dev" if is_split(project) else "all"
    record_showing([version], cases_with_open_verdicts(project))
    report = build_report(version, tuning_cases(project), scope=scope, costs=costs, lock=lock, listed=listed)
    if reader:
        shown = [*report.false_accepts, *report.false_rejects]
        record_sightings_by_id(reader, (summary.case for summary in shown))
        record_one_sided_slices(reader, tuning_cases(project))
    if so_far := unfinished(version):
        report = _undecided(report, so_far)
    exam = version.exams.order_by("number").last()
    # A later lock may hold the evidence that an exam lacked.
    provisional = provisional_of(exam) if exam else None
    if exam and (exam.outcome != Outcome.NOT_ENOUGH_EVIDENCE or exam.lock == lock or provisional):
        last_exam = LastExam(exam.number, Outcome(exam.outcome), staleness_of(exam))
        return replace(report, last_exam=last_exam, provisional=provisional)
    return report


def _undecided(report: Report, so_far: Unfinished) -> Report:
    """The cases that it was never asked about are not its failures, and those it was are no fair sample."""
    undecided = Outcome.NOT_ENOUGH_EVIDENCE
    return replace(
        report,
        unfinished=so_far,
        outcome=undecided,
        budgets=[replace(check, outcome=undecided) for check in report.budgets],
        pairwise=report.pairwise and replace(report.pairwise, void=False),
        plan=None,
    )


def build_report(
    version: JudgeVersion,
    cases: QuerySet[Case],
    *,
    scope: str,
    costs: Costs | None = None,
    lock: Lock | None = None,
    listed: int | None = None,
) -> Report:
    """With a lock, it plans for an exam on that."""
    project, budgets = version.project, version.definition.budgets
    addition = Addition.since(project, version.rubric_version)
    labelled_under = addition.before if addition else project.rubric_version
    if addition:
        probed = gather_before(addition, cases, version)
        table, votes = _tables_of(version, probed)
    else:
        table, probed = CaseTable.read(version, cases), _probed_cases(version, cases)
        votes = VoteTable.read(labelled_under, table.keys, table.groups)
    everyone = table.outcomes
    report = _summarise(version, table, votes, labelled_under, scope=scope, costs=costs)
    if addition:
        # A small slice would tell the label of a case that is being voted on.
        report = replace(report, criteria_left_out=addition.criteria, slices=[], slices_withheld=0)
    if lock and report.budgets:
        locked = faultless_on(lock)
        plan = plan_sample(budgets.false_accept, everyone, locked.outcomes) if budgets.false_accept else None
        report = replace(report, plan=plan, out_of_reach=out_of_reach(budgets, lock, locked))
    examples = len(version.example_ids)
    unlabelled = cases.count() - examples - len(table)

    def described(mistakes: Flags) -> list[CaseSummary]:
        return [] if addition else list(describe_judged(version, table.keys[mistakes][:listed].tolist()))

    return replace(
        report,
        cases=replace(
            report.cases,
            total=len(table) + unlabelled,
            unlabelled=unlabelled,
            unplaced=project.cases.filter(split="").count() if scope == "dev" else 0,
            examples=examples,
            withdrawn=withdrawn_cases(project)
            .exclude(split__in=[Case.Split.TEST, Case.Split.RESERVE])
            .count(),
        ),
        votes_not_blind=count_not_blind(project, cases),
        checklist=checklist_report(version, table),
        probes=[probe.finding for probe in probe_findings(version, probed)] if probed else [],
        false_accepts=described(everyone.bad & everyone.accepted),
        false_rejects=described(everyone.good & everyone.rejected),
        beside_one_person=agreement.beside_one_person(
            votes, everyone, agreement.decision_scale(labelled_under.rubric)
        ),
    )


def summarise(
    version: JudgeVersion,
    scored_cases: Sequence[ScoredCase],
    labelled_under: RubricVersion,
    *,
    scope: str,
    costs: Costs | None = None,
) -> Report:
    """Totals alone: no single case can be read from it."""
    return _summarise(version, *_tables_of(version, scored_cases), labelled_under, scope=scope, costs=costs)


def _tables_of(version: JudgeVersion, cases: Sequence[ScoredCase]) -> tuple[CaseTable, VoteTable]:
    return CaseTable.of(cases, lower_is_better=version.definition.lower_is_better), VoteTable.of(cases)


def _probed_cases(version: JudgeVersion, cases: QuerySet[Case]) -> list[ScoredCase]:
    verdicts = probe_verdicts_of(version)
    return (
        gather(version.project, cases.filter(pk__in=verdicts.values("case")), version)
        if verdicts.exists()
        else []
    )


def _summarise(
    version: JudgeVersion,
    cases: CaseTable,
    votes: VoteTable,
    labelled_under: RubricVersion,
    *,
    scope: str,
    costs: Costs | None,
) -> Report:
    rubric, definition, is_exam = labelled_under.rubric, version.definition, scope == "test"
    labelled = labelled_for_slicing(version.project, cases, rubric)
    rates, shapes = labelled.outcomes, labelled.shapes
    decided, scored = rates.among(rates.is_scored & ~rates.is_deferred), int(rates.is_scored.sum())
    decision = agreement.decision_scale(rubric)
    good, accepted = decided.good.astype(np.int64), decided.accepted.astype(np.int64)
    judge = agreement.compare(good, accepted, decided.groups, decision)
    sliced = slice_cases(labelled, definition.budgets, is_pairwise=rubric.is_pairwise, is_exam=is_exam)
    budgets = check_budgets(definition.budgets, labelled, is_pairwise=rubric.is_pairwise, is_exam=is_exam)
    outcomes = [check.outcome for check in budgets]
    outdated = not version.rubric_version.accepts_like(labelled_under) if is_exam else version.is_outdated
    if budgets and outdated:
        outcomes.append(Outcome.NOT_ENOUGH_EVIDENCE)
    models = models_of(shape.result for shape in shapes.kinds)
    false_accepts, budget = rates.false_accept_rate, definition.budgets.false_accept
    is_proven = is_exam and budget is not None and check_budget(false_accepts, budget) == Outcome.PASS
    if costs is None and definition.costs:
        costs = Costs(**definition.costs.model_dump())
    criteria = _criteria(version, cases, votes, labelled_under)
    statuses = cases.shapes.tally(lambda shape: [shape.status])
    settled_by = shapes.tally(lambda shape: [shape.settled_by])
    causes = shapes.tally(lambda shape: [] if shape.good is None else [shape.result.unscored_cause])
    return Report(
        project=version.project.name,
        judge=Judge(version.name, version.number, definition.model, sorted(models), outdated),
        scope=scope,
        votes_per_case=version.project.votes_per_case,
        cases=Counts(
            total=len(cases),
            labelled=len(labelled),
            disputed=statuses[Case.Status.DISPUTED],
            excluded=statuses[Case.Status.EXCLUDED],
            unlabelled=0,
            scored=scored,
            unscored=len(labelled) - scored,
        ),
        settled_by={way: settled_by[way] for way in Case.SettledBy.values},
        unscored_causes={cause: count for cause, count in causes.most_common() if cause},
        unscored_range=rates.unscored_range,
        retried=int(shapes.where(lambda shape: shape.result.was_retried).sum()),
        confusion=rates.confusion,
        false_accept_rate=false_accepts,
        false_reject_rate=rates.false_reject_rate,
        unscored_rate=rates.unscored_rate,
        raw_agreement=judge.raw_agreement,
        kappa=judge.kappa,
        ac1=judge.ac1,
        one_class_dominates=agreement.one_class_dominates(np.bincount(good)),
        humans=agreement.between_people(votes, decision),
        criteria={name: _discreet(part) if is_exam else part for name, part in criteria.items()},
        slices=sliced.slices,
        slices_withheld=sliced.withheld,
        unsliced_fields=sliced.unsliced,
        budgets=budgets,
        outcome=worst_outcome(outcomes),
        pairwise=reliability.pairwise(shapes, rates.groups, definition.budgets.flips)
        if rubric.is_pairwise
        else None,
        score=score_report(labelled, definition, costs, tuning=not is_exam),
        instability=reliability.instability(labelled),
        invented_quotes=reliability.invented_quotes(labelled),
        failed_checks=reliability.failed_checks(labelled),
        # How often a panel needed its later members would tell of the first one's verdicts.
        usage=None if is_exam and version.members else reliability.usage(labelled.verdicts),
        deferred=rates.deferred,
        deferred_rate=rates.deferred_rate,
        step_agreement=step_agreement(version.project, labelled),
        can_defer=version.kind.can_defer or scored > len(good),
        plan=plan_sample(budget, rates) if budget and not is_proven else None,
    )


def _criteria(
    version: JudgeVersion, cases: CaseTable, votes: VoteTable, labelled_under: RubricVersion
) -> dict[str, CriterionReport]:
    labels = cases.shapes.mapped(lambda shape: shape.label).mapped(lambda label: label or {})
    given = cases.shapes.mapped(lambda shape: shape.result.answers)
    answers = given.mapped(lambda answers: answers_as_labelled(answers, version, labelled_under))
    found = {}
    for name, criterion in labelled_under.rubric.questions.items():
        scale = agreement.criterion_scale(name, criterion)
        found[name] = agreement.on_criterion(
            votes,
            scale,
            criterion,
            labels=scale.classes_among(labels),
            verdicts=scale.classes_among(answers),
        )
    return found


def _discreet(part: CriterionReport) -> CriterionReport:
    """Labels are no secret, so the row of a rare one would tell what the judge said of its few cases."""
    return replace(part, matrix=[]) if any(0 < sum(row) < FEWEST_TO_SHOW for row in part.matrix) else part
