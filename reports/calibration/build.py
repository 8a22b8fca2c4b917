"""The calibration report: one judge version against people's labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from django.db.models import QuerySet

from common.batches import batches
from judging.models import JudgeVersion
from judging.runs.completion import Unfinished, unfinished
from judging.verdicts.results import models_of
from judging.verdicts.showings import record_showing
from labeling.cases.fields import CaseContent
from labeling.cases.mending import withdrawn_cases
from labeling.cases.notes import notes_on
from labeling.models import Case, Lock, Participant, RubricVersion
from labeling.rubrics.additions import Addition
from labeling.rubrics.definition import Rubric
from labeling.splits.locks import is_outdated, latest_lock
from labeling.visibility import cases_with_open_verdicts, is_split, tuning_cases
from labeling.voting.sightings import record_sightings_by_id
from reports.calibration import agreement, reliability
from reports.calibration.budgets import check_budgets
from reports.calibration.rates import Outcomes
from reports.calibration.sample_size import faultless_on, out_of_reach, plan_sample
from reports.calibration.schema import CaseSummary, Counts, CriterionReport, Judge, LastExam, Report
from reports.calibration.scored_cases import (
    ScoredCase,
    answers_as_labelled,
    count_not_blind,
    gather,
    gather_before,
    labelled_for_slicing,
)
from reports.calibration.slices import FEWEST_TO_SHOW, slice_cases
from reports.calibration.steps import step_agreement
from reports.calibration.thresholds import score_report
from reports.calibration.vote_table import VoteTable
from reports.lab.figures import checklist_report
from reports.labels.coverage import record_one_sided_slices
from reports.manifests.provisional import provisional_of
from reports.manifests.staleness import staleness_of
from reports.probes.altered import probe_findings
from stats.budgets import Outcome, check_budget, worst_outcome
from stats.patterns import distinct, firsts
from stats.scores import Costs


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
    if addition := Addition.since(project, version.rubric_version):
        labelled_under, scored_cases = addition.before, gather_before(addition, cases, version)
    else:
        labelled_under, scored_cases = project.rubric_version, gather(project, cases, version)
    everyone, votes = Outcomes.of(scored_cases), VoteTable.of(scored_cases)
    report = _summarise(version, scored_cases, everyone, votes, labelled_under, scope=scope, costs=costs)
    if addition:
        # A small slice would tell the label of a case that is being voted on.
        report = replace(report, criteria_left_out=addition.criteria, slices=[], slices_withheld=0)
    if lock and report.budgets:
        locked = faultless_on(lock)
        plan = (
            plan_sample(budgets.false_accept, everyone, Outcomes.of(locked)) if budgets.false_accept else None
        )
        report = replace(report, plan=plan, out_of_reach=out_of_reach(budgets, lock, locked))
    examples = len(version.example_ids)
    unlabelled = cases.count() - examples - len(scored_cases)
    named = [] if addition else scored_cases
    mistakes = {
        name: list(describe_cases([case for case in named if case.cell == cell][:listed], project.rubric))
        for name, cell in (("false_accepts", "fp"), ("false_rejects", "fn"))
    }
    return replace(
        report,
        cases=replace(
            report.cases,
            total=len(scored_cases) + unlabelled,
            unlabelled=unlabelled,
            unplaced=project.cases.filter(split="").count() if scope == "dev" else 0,
            examples=examples,
            withdrawn=withdrawn_cases(project)
            .exclude(split__in=[Case.Split.TEST, Case.Split.RESERVE])
            .count(),
        ),
        votes_not_blind=count_not_blind(project, cases),
        checklist=checklist_report(version, scored_cases),
        probes=[probe.finding for probe in probe_findings(version, scored_cases)],
        false_accepts=mistakes["false_accepts"],
        false_rejects=mistakes["false_rejects"],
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
    everyone, votes = Outcomes.of(scored_cases), VoteTable.of(scored_cases)
    return _summarise(version, scored_cases, everyone, votes, labelled_under, scope=scope, costs=costs)


def _summarise(
    version: JudgeVersion,
    scored_cases: Sequence[ScoredCase],
    everyone: Outcomes,
    votes: VoteTable,
    labelled_under: RubricVersion,
    *,
    scope: str,
    costs: Costs | None,
) -> Report:
    rubric, definition, is_exam = labelled_under.rubric, version.definition, scope == "test"
    labelled = labelled_for_slicing(version.project, scored_cases, rubric)
    rates = everyone.among(np.array([case.label is not None for case in scored_cases], dtype=np.bool_))
    decided, scored = rates.among(rates.is_scored & ~rates.is_deferred), int(rates.is_scored.sum())
    decision = agreement.decision_scale(rubric)
    good, accepted = decided.good.astype(np.int64), decided.accepted.astype(np.int64)
    judge = agreement.compare(good, accepted, decided.groups, decision)
    sliced = slice_cases(labelled, rates, definition.budgets, is_pairwise=rubric.is_pairwise, is_exam=is_exam)
    budgets = check_budgets(
        definition.budgets, labelled, rates, is_pairwise=rubric.is_pairwise, is_exam=is_exam
    )
    outcomes = [check.outcome for check in budgets]
    outdated = not version.rubric_version.accepts_like(labelled_under) if is_exam else version.is_outdated
    if budgets and outdated:
        outcomes.append(Outcome.NOT_ENOUGH_EVIDENCE)
    models = models_of(case.result for case in labelled)
    false_accepts, budget = rates.false_accept_rate, definition.budgets.false_accept
    is_proven = is_exam and budget is not None and check_budget(false_accepts, budget) == Outcome.PASS
    if costs is None and definition.costs:
        costs = Costs(**definition.costs.model_dump())
    criteria = _criteria(version, scored_cases, votes, labelled_under)
    statuses = Counter([case.status for case in scored_cases])
    settled_by = Counter([case.settled_by for case in labelled])
    return Report(
        project=version.project.name,
        judge=Judge(version.name, version.number, definition.model, sorted(models), outdated),
        scope=scope,
        votes_per_case=version.project.votes_per_case,
        cases=Counts(
            total=len(scored_cases),
            labelled=len(labelled),
            disputed=statuses[Case.Status.DISPUTED],
            excluded=statuses[Case.Status.EXCLUDED],
            unlabelled=0,
            scored=scored,
            unscored=len(labelled) - scored,
        ),
        settled_by={way: settled_by[way] for way in Case.SettledBy.values},
        unscored_causes=dict(Counter(filter(None, (case.unscored_cause for case in labelled))).most_common()),
        unscored_range=rates.unscored_range,
        retried=sum(case.result.was_retried for case in labelled),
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
        pairwise=reliability.pairwise(labelled, definition.budgets.flips) if rubric.is_pairwise else None,
        score=score_report(labelled, definition, costs, tuning=not is_exam),
        instability=reliability.instability(labelled),
        invented_quotes=reliability.invented_quotes(labelled),
        failed_checks=reliability.failed_checks(labelled),
        # How often a panel needed its later members would tell of the first one's verdicts.
        usage=None if is_exam and version.members else reliability.usage(labelled),
        deferred=rates.deferred,
        deferred_rate=rates.deferred_rate,
        step_agreement=step_agreement(version.project, labelled),
        can_defer=version.kind.can_defer or scored > len(good),
        plan=plan_sample(budget, rates) if budget and not is_proven else None,
    )


def _criteria(
    version: JudgeVersion, cases: Sequence[ScoredCase], votes: VoteTable, labelled_under: RubricVersion
) -> dict[str, CriterionReport]:
    labels, label_numbers = distinct([case.label for case in cases])
    _answers, answer_numbers = distinct([case.result.answers for case in cases])
    answers = [answers_as_labelled(cases[first], version, labelled_under) for first in firsts(answer_numbers)]
    found = {}
    for name, criterion in labelled_under.rubric.questions.items():
        scale = agreement.criterion_scale(name, criterion)
        found[name] = agreement.on_criterion(
            votes,
            scale,
            criterion,
            labels=scale.classes_of([label or {} for label in labels])[label_numbers],
            verdicts=scale.classes_of(answers)[answer_numbers],
        )
    return found


def describe_cases(cases: Sequence[ScoredCase], rubric: Rubric) -> Iterator[CaseSummary]:
    for batch in batches(cases):
        content = dict(Case.objects.filter(pk__in=[case.pk for case in batch]).values_list("pk", "content"))
        notes = notes_on(content.keys())
        for case in batch:
            yield CaseSummary(
                case=case.id,
                input=CaseContent(content[case.pk]).opening,
                answer=CaseContent(content[case.pk]).judged,
                baseline=CaseContent(content[case.pk]).baseline,
                failed=rubric.failed(case.label or {}),
                explanation=case.result.explanation,
                notes=notes.get(case.pk, []),
            )


def _discreet(part: CriterionReport) -> CriterionReport:
    """Labels are no secret, so the row of a rare one would tell what the judge said of its few cases."""
    return replace(part, matrix=[]) if any(0 < sum(row) < FEWEST_TO_SHOW for row in part.matrix) else part
