"""The order of a case's history. It never rests on a clock, which can be set back.

A case counts its steps. Each vote, remark, proposal and ruling stores the step in which it was made. All
but a vote also end that step, as does opening the case for adjudication. So whatever came after one of
those has a higher step, and the votes within a step are in the order of their rows.
"""

from django.db.models import F, QuerySet
from django.utils import timezone

from labeling.models import Case, Participant, Project, Remark


def add_remark(case: Case, author: Participant, kind: Remark.Kind, text: str) -> Remark:
    """The case is as `lock_case_row` gave it."""
    end_step(Case.objects.filter(pk=case.pk))
    return Remark.objects.create(
        project=author.project, case=case, step=case.step, author=author, kind=kind, text=text
    )


def end_step(cases: QuerySet[Case]) -> None:
    cases.update(step=F("step") + 1)


def end_steps(_project: Project, case_ids: list[int]) -> None:
    """As a job."""
    end_step(Case.objects.filter(pk__in=case_ids))


def open_for_adjudication(cases: QuerySet[Case]) -> None:
    """It ends their step. Their votes can no longer be amended, and their voters may join the discussion."""
    cases.update(opened_at=timezone.now(), opened_step=F("step") + 1, step=F("step") + 1)
