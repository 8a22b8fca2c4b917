"""Which cases had a verdict shown before they had a split. A judge may be tuned on those."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from common.batches import batches
from common.db.turns import giving_way
from judging.models import JudgeVersion, Showing, Verdict
from labeling.models import Case, Project


def seen_before_split(project: Project) -> QuerySet[Case]:
    return project.every_case.filter(_was_seen(project))


def count_seen_test_cases(project: Project) -> int:
    return seen_before_split(project).filter(split=Case.Split.TEST).count()


def cases_spent_by_showing(versions: Iterable[JudgeVersion], cases: QuerySet[Case]) -> QuerySet[Case]:
    """Those of the cases that could still be a fresh test, until these versions' verdicts are shown."""
    unshown = cases.exclude(split=Case.Split.DEV).exclude(Exists(Showing.objects.filter(case=OuterRef("pk"))))
    # Mostly there is none, which can be told without reading any verdict.
    if not ((versions := list(versions)) and unshown.exists()):
        return cases.none()
    of_versions = Q()
    for name, answers_digest, _is_trial in {one.family for version in versions for one in version.speakers}:
        of_versions |= Q(version__name=name, version__answers_digest=answers_digest)
    project = versions[0].project
    judged = Verdict.objects.filter(of_versions, project=project).values("case")
    return cases.exclude(split=Case.Split.DEV).filter(pk__in=judged).exclude(_was_seen(project))


def unspent_by_showing(versions: Iterable[JudgeVersion], cases: QuerySet[Case]) -> QuerySet[Case]:
    """For cases with no whole label. Those show no verdict, so nobody was asked whether to spend them."""
    return cases.exclude(pk__in=cases_spent_by_showing(versions, cases).values("pk"))


def record_showing(versions: Iterable[JudgeVersion], cases: QuerySet[Case]) -> None:
    """Whatever shows verdicts outside an exam, singly or as totals, calls this before it reads them."""
    if versions := list(versions):
        record_shown_cases(
            versions[0].project, cases_spent_by_showing(versions, cases).values_list("pk", flat=True)
        )


def record_shown_cases(project: Project, case_ids: Iterable[int]) -> None:
    for batch in batches(list(case_ids)):
        showings = [Showing(project=project, case_id=case_id) for case_id in batch]
        with giving_way(batch):
            Showing.objects.bulk_create(showings, ignore_conflicts=True)


def _was_seen(project: Project) -> Q:
    """Whoever runs a judge means to look, so a run's verdicts count from the moment they are stored."""
    called = Verdict.objects.filter(project=project, before_split=True).values("case")
    return Q(pk__in=called) | Q(pk__in=project.showings.values("case"))
