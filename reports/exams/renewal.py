"""A fresh test split, in place of one that has been used."""

from django.db import transaction
from django.utils.translation import gettext as _

from judging.results import seen_before_split
from labeling.audit import record_event
from labeling.batches import batches
from labeling.drawing import clusters
from labeling.errors import Refused
from labeling.models import Case, Lock, Participant, Project
from labeling.splits import lock_test_split
from reports.exams.taking import conclude_exams, open_sittings
from reports.exams.wear import ids_in

HELD_BACK = (Case.Split.TEST, Case.Split.RESERVE)


def lock_fresh_cases(*, project: Project, use_reserve: bool = True, actor: Participant | None = None) -> Lock:
    """Used cases go to dev for good, with their groups. Unused test cases and the reserve are locked."""
    conclude_exams(project)
    with transaction.atomic():
        project.hold()
        if sitting := open_sittings(project).first():
            raise Refused(_("The exam of %s is under way. Wait for it to end.") % sitting.version)
        if not (retired := used_cases(project)):
            raise Refused(_("No test case has been used, so the test split is fresh as it is."))
        for batch in batches(retired):
            Case.objects.filter(pk__in=batch).update(split=Case.Split.DEV)
        if use_reserve:
            project.cases.filter(split=Case.Split.RESERVE).update(split=Case.Split.TEST)
        if not project.cases.filter(split=Case.Split.TEST, label__isnull=False).exists():
            raise Refused(
                _("No labelled case is left for a fresh test split. Import, label and split new cases.")
            )
        record_event(project, "split.renewed", actor=actor, cases=len(retired))
        return lock_test_split(project=project, actor=actor)


def used_cases(project: Project) -> list[int]:
    """The held-back cases that were in an exam or seen before the split, and those that belong with them."""
    used = set(seen_before_split(project).values_list("external_id", flat=True))
    for lock in project.locks.filter(exams__isnull=False).distinct():
        used |= ids_in(lock)
    rows = list(
        project.cases.filter(split__in=HELD_BACK).values_list("pk", "external_id", "group_key", "text_key")
    )
    cluster_of = clusters((group, text) for _pk, _id, group, text in rows)
    tainted = {cluster_of[group] for _pk, case_id, group, _text in rows if case_id in used}
    return [pk for pk, _id, group, _text in rows if cluster_of[group] in tainted]
