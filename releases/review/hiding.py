"""Which of an evaluation's verdicts are hidden, so that every audit stays blind."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from django.db.models import Exists, OuterRef, Q, QuerySet

from common.db.prepared import Given, prepared
from labeling.models import Case, Project
from releases.evaluations.matching import unprefixed_id, with_texts_of
from releases.models import AuditCase, Evaluation, Source, WatchAudit, WatchStart
from releases.report.schema import OtherAudit
from releases.watches.hiding import hidden_in_watch


def broken_off_audits(project: Project) -> QuerySet[Evaluation]:
    """Those cancelled with their audit unfinished. Its cases may be asked again, so they stay hidden."""
    return _broken_off().filter(project=project)


def is_broken_off(evaluation: Evaluation) -> bool:
    return bool(_if_broken_off(evaluation=evaluation.pk))


def _broken_off() -> QuerySet[Evaluation]:
    called_off = AuditCase.objects.filter(evaluation=OuterRef("pk"), case__status=Case.Status.UNASKED)
    return Evaluation.objects.filter(Exists(called_off), cancellation__isnull=False)


@prepared
def _if_broken_off(evaluation: Given) -> QuerySet[Evaluation, int]:
    return _broken_off().filter(pk=evaluation).values_list("pk", flat=True)


@prepared
def _audited(evaluation: Given) -> QuerySet[Case, tuple[int, str, str, int | None]]:
    cases = Case.objects.filter(audit__evaluation=evaluation)
    return cases.values_list("pk", "external_id", "status", "dispute")


@prepared
def _with_open_audits(project: Given) -> QuerySet[Evaluation]:
    unsettled = AuditCase.objects.filter(evaluation=OuterRef("pk"), case__status__in=Case.UNSETTLED)
    return Evaluation.objects.filter(Exists(unsettled), project=project).order_by("number")


@prepared
def _open_in_watches(project: Given) -> QuerySet[WatchAudit, tuple[str, int]]:
    drawn = WatchAudit.objects.filter(project=project, case__status__in=Case.UNSETTLED)
    return drawn.order_by("pk").values_list("start__watch__name", "case")


def hidden_cases(evaluation: Evaluation) -> dict[int, str]:
    """The keys and ids of the cases whose verdicts nobody may see yet.

    While any audited case can take votes, all of them are hidden: otherwise the totals, less the cases in
    view, would give away the last one's verdict. After that, only those that wait for a ruling.
    """
    rows = _audited(evaluation=evaluation.pk)
    is_voting = any(status == Case.Status.OPEN or why == Case.Dispute.FLAGGED for *_ids, status, why in rows)
    return {pk: case_id for pk, case_id, status, _why in rows if is_voting or status == Case.Status.DISPUTED}


def hidden_by_own_audit(evaluation: Evaluation) -> set[int]:
    if is_broken_off(evaluation):
        return set(evaluation.audit_cases.values_list("case", flat=True))
    return set(hidden_cases(evaluation))


def withheld_cases(source: Source) -> set[int]:
    """With those that another audit hides."""
    return hidden_in_watch(source) if isinstance(source, WatchStart) else _withheld_in(source)


def _withheld_in(evaluation: Evaluation) -> set[int]:
    withheld = hidden_by_own_audit(evaluation)
    for _other, hidden in _hidden_by_others(evaluation):
        withheld |= hidden
    # For an evaluation that stands, those audits go on instead, so that its reviewers get these in the end.
    if evaluation.is_cancelled:
        for other in broken_off_audits(evaluation.project).exclude(pk=evaluation.pk):
            theirs = set(other.audit_cases.values_list("case", flat=True))
            withheld |= _same_as(evaluation, theirs) | _compared_with(evaluation, theirs)
    return withheld


def other_audits_of(evaluation: Evaluation) -> list[OtherAudit]:
    return [other for other, _hidden in _hidden_by_others(evaluation)]


def _hidden_by_others(evaluation: Evaluation) -> Iterator[tuple[OtherAudit, set[int]]]:
    """Each open audit, and the cases here that would tell its verdicts.

    They have the same answer, or are shown beside their baseline, which it hides.
    """
    for other in _with_open_audits(project=evaluation.project_id):
        if other.pk == evaluation.pk:
            continue
        theirs = hidden_cases(other)
        same = _same_as(evaluation, theirs)
        if hidden := same | _compared_with(evaluation, theirs):
            yield OtherAudit(other.number, other.name, len(hidden), len(same)), hidden

    in_watches = defaultdict(list)
    for watch, case in _open_in_watches(project=evaluation.project_id):
        in_watches[watch].append(case)
    for watch, waiting in in_watches.items():
        same = _same_as(evaluation, waiting)
        if hidden := same | _compared_with(evaluation, waiting):
            yield OtherAudit(None, watch, len(hidden), len(same)), hidden


def _same_as(evaluation: Evaluation, case_ids: Collection[int]) -> set[int]:
    same = with_texts_of(Case.objects.filter(pk__in=case_ids), evaluation.case_set_id)
    return set(same.values_list("pk", flat=True))


def _compared_with(evaluation: Evaluation, case_ids: Collection[int]) -> set[int]:
    """Those whose baseline is one of these answers, in whichever evaluation or file that was given."""
    if evaluation.baseline_set_id is None:
        return set()
    baselines = with_texts_of(Case.objects.filter(pk__in=case_ids), evaluation.baseline_set_id)
    if not (ids := set(map(unprefixed_id, baselines.values_list("external_id", flat=True)))):
        return set()
    # Only an id that begins with `e` can have a prefix. These columns are in an index.
    named = Case._base_manager.filter(Q(external_id__in=ids) | Q(external_id__startswith="e"))
    cases = named.filter(case_set=evaluation.case_set_id).values_list("pk", "external_id")
    return {pk for pk, case_id in cases if unprefixed_id(case_id) in ids}
