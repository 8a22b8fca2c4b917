"""Audits that find a judge worse than its exam allowed."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from django.utils.translation import gettext as _

from labeling.models import Case, Project
from releases.models import AuditCase, Evaluation
from releases.review.audits import audited_strata
from releases.watches.alarm import contradictions_by_alarms
from reports.calibration.schema import Report
from reports.manifests.staleness import Contradiction
from reports.models import Exam
from reports.render.wording import percent
from stats.audits import Stratum, least_error_rates
from stats.budgets import Outcome


def all_contradictions(project: Project) -> list[Contradiction]:
    return [*contradictions_in(project), *contradictions_by_alarms(project)]


def contradictions_in(project: Project) -> list[Contradiction]:
    """Of finished audits only, as the others' verdicts are hidden. More audits take no more queries."""
    audited = defaultdict(list)
    unfinished: Counter[int] = Counter()
    rows = AuditCase.objects.filter(project=project)
    for key, verdict, label, status in rows.values_list(
        "evaluation", "accepted", "case__label", "case__status"
    ):
        audited[key].append((verdict, label))
        unfinished[key] += status in Case.UNSETTLED
    finished = [key for key in audited if not unfinished[key]]
    if not finished:
        return []

    passed = list(project.exams.exclude(outcome=Outcome.FAIL).order_by("number"))
    evaluations = project.evaluations.filter(pk__in=finished).order_by("number")
    found = []
    for evaluation in evaluations.select_related("conclusion", "version__rubric_version"):
        last_verdict = evaluation.conclusion.last_verdict
        earlier = [
            exam
            for exam in passed
            if exam.version_id == evaluation.version_id and exam.last_verdict <= last_verdict
        ]
        accepted, rejected = audited_strata(evaluation, audited[evaluation.pk])
        if earlier and (findings := list(_findings(evaluation, earlier[-1], accepted, rejected))):
            found.append(Contradiction(evaluation.number, evaluation.version, last_verdict, findings))
    return found


def _findings(evaluation: Evaluation, exam: Exam, accepted: Stratum, rejected: Stratum) -> Iterator[str]:
    report = Report.from_json(exam.stored_report)
    texts = [
        _(
            "The audit of evaluation %(number)d contradicts the calibration: there the judge passes at least "
            "%(now)s of bad answers, where its exam allowed at most %(then)s."
        ),
        _(
            "The audit of evaluation %(number)d contradicts the calibration: there the judge rejects at "
            "least %(now)s of good answers, where its exam allowed at most %(then)s."
        ),
    ]
    allowed = [report.false_accept_rate.high, report.false_reject_rate.high]
    at_least = least_error_rates(accepted, rejected, deferred=evaluation.conclusion.deferred)
    for text, least, most in zip(texts, at_least, allowed, strict=True):
        if most is not None and least > most:
            yield text % {"number": evaluation.number, "now": percent(least, most), "then": percent(most)}
