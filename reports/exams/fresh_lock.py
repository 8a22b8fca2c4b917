"""A fresh test split, in place of one that has been used."""

from django.db import transaction
from django.utils.translation import gettext as _

from common.batches import batches
from common.errors import Refused
from labeling.models import Case, Lock, Participant, Project
from labeling.projects.event_log import record_event
from labeling.splits.locks import lock_test_split
from reports.exams.seen_cases import used_cases
from reports.exams.sittings import sittings_under_way


@transaction.atomic
def lock_fresh_cases(*, project: Project, use_reserve: bool = True, actor: Participant | None = None) -> Lock:
    """Used cases go to dev for good, with their groups. Unused test cases and the reserve are locked."""
    project.hold()
    if sitting := sittings_under_way(project).first():
        raise Refused(
            _("The exam of %(judge)s is under way. Wait for it to end.") % {"judge": sitting.version},
            "exam_under_way",
        )
    retired = 0
    # A case that comes to dev shows its verdicts, and so those of any twin that is still held back.
    while used := used_cases(project):
        for batch in batches(used):
            retired += Case.objects.filter(pk__in=batch).update(split=Case.Split.DEV)
    if not retired:
        raise Refused(_("No test case has been used, so the test split is fresh as it is."), "already_fresh")
    if use_reserve:
        project.every_case.filter(split=Case.Split.RESERVE).update(split=Case.Split.TEST)
    if not project.cases.filter(split=Case.Split.TEST, label__isnull=False).exists():
        raise Refused(
            _("No labelled case is left for a fresh test split. Import, label and split new cases."),
            "no_fresh_cases",
        )
    record_event(project, "split.renewed", actor=actor, cases=retired)
    return lock_test_split(project=project, actor=actor)
