"""The calibration report: one judge version against people's labels."""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.db.models import QuerySet

from judging.definition import Budgets
from judging.models import JudgeVersion
from labeling.batches import batches
from labeling.models import Case
from labeling.rubric import Rubric
from labeling.visibility import is_split, tuning_cases
from reports import agreement, rates
from reports.data import BudgetCheck, CaseSummary, Counts, Judge, Report
from reports.evidence import Evidence, count_not_blind, gather
from reports.slices import cases_where, slice_cases
from stats.budgets import Outcome, check_budget, worst_outcome


def project_report(version: JudgeVersion) -> Report:
    """On dev, or on all cases before a split. No test verdict reaches it."""
    scope = "dev" if is_split(version.project) else "all"
    return build_report(version, tuning_cases(version.project), scope=scope)


def build_report(version: JudgeVersion, cases: QuerySet[Case], *, scope: str) -> Report:
    current, pinned = version.project.rubric_version, version.rubric_version.number
    rubric, definition = current.rubric, version.definition
    evidence = gather(version.project, cases, version)
    labelled = [case for case in evidence if case.label is not None]
    scored = [case for case in labelled if case.cell]
    total = cases.count()

    decision = agreement.decision_scale(rubric)
    judge = agreement.compare(
        [((int(bool(case.good)), int(bool(case.accepted))), case.group) for case in scored], decision
    )
    slices, unsliced = slice_cases(labelled)
    budgets = list(_check_budgets(definition.budgets, labelled))
    outcomes = [check.outcome for check in budgets]
    if budgets and version.is_outdated:
        outcomes.append(Outcome.NOT_ENOUGH_EVIDENCE)
    models = {case.verdict.model for case in labelled if case.verdict and case.verdict.model}
    return Report(
        project=version.project.name,
        judge=Judge(version.name, version.number, definition.model, sorted(models), version.is_outdated),
        scope=scope,
        votes_per_case=version.project.votes_per_case,
        cases=Counts(
            total=total,
            labelled=len(labelled),
            disputed=sum(case.status == Case.Status.DISPUTED for case in evidence),
            excluded=sum(case.status == Case.Status.EXCLUDED for case in evidence),
            unlabelled=total - len(evidence),
            unplaced=version.project.cases.filter(split="").count() if scope == "dev" else 0,
            scored=len(scored),
            unscored=len(labelled) - len(scored),
        ),
        votes_not_blind=count_not_blind(cases),
        settled_by={way: sum(case.settled_by == way for case in labelled) for way in Case.SettledBy.values},
        unscored_causes=dict(Counter(filter(None, (case.unscored_cause for case in labelled))).most_common()),
        confusion=rates.confusion(labelled),
        false_accept_rate=rates.false_accept_rate(labelled),
        false_reject_rate=rates.false_reject_rate(labelled),
        unscored_rate=rates.unscored_rate(labelled),
        raw_agreement=judge.raw_agreement,
        kappa=judge.kappa,
        ac1=judge.ac1,
        one_class_dominates=agreement.one_class_dominates(case.good for case in scored),
        humans=agreement.between_people(evidence, decision),
        criteria={
            name: agreement.on_criterion(
                evidence,
                name,
                criterion,
                judged=definition.checklist is None and current.means_the_same(name, pinned),
            )
            for name, criterion in rubric.criteria.items()
        },
        slices=slices,
        unsliced_fields=unsliced,
        budgets=budgets,
        outcome=worst_outcome(outcomes),
        false_accepts=list(describe_cases([case for case in scored if case.cell == "fp"], rubric)),
    )


def describe_cases(cases: Sequence[Evidence], rubric: Rubric) -> Iterator[CaseSummary]:
    for batch in batches(cases):
        content = dict(Case.objects.filter(pk__in=[case.pk for case in batch]).values_list("pk", "content"))
        for case in batch:
            yield CaseSummary(
                case=case.id,
                input=content[case.pk].get("input", ""),
                answer=content[case.pk]["answer"],
                failed=rubric.failed(case.label or {}),
                explanation=case.explanation,
            )


def _check_budgets(budgets: Budgets, cases: Sequence[Evidence]) -> Iterator[BudgetCheck]:
    declared = [
        ("false_accept", {}, budgets.false_accept, rates.false_accept_rate),
        ("false_reject", {}, budgets.false_reject, rates.false_reject_rate),
        ("unscored", {}, budgets.unscored, rates.unscored_rate),
        *(
            ("false_accept", part.where, part.false_accept, rates.false_accept_rate)
            for part in budgets.slices
        ),
    ]
    for name, where, limit, measure in declared:
        if limit is not None:
            rate = measure(cases_where(cases, where) if where else cases)
            yield BudgetCheck(name, where, limit, rate, check_budget(rate, limit))
