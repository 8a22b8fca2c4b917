"""Recording who has been shown what, so that their later votes are marked as not blind."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils.timezone import now

from common.batches import batches
from common.db.prepared import Given, prepared
from common.db.turns import giving_way
from labeling.models import FRESH, Assignment, Case, Participant, Project, Sighting, Vote


def record_sightings(person: Participant, case_ids: Iterable[int], *, leaves_gaps: bool = True) -> None:
    """Every page that shows a case's votes or label calls this, so that later votes are marked truly.

    A caller that does other work between its batches needs no gaps for other writers.
    """
    for batch in batches(case_ids):
        seen = set(person.sightings.filter(case__in=batch).values_list("case", flat=True))
        if new := [pk for pk in batch if pk not in seen]:
            # An export sees every case, and making a model for each would take a third of its time.
            turn = giving_way(new) if leaves_gaps else transaction.atomic(savepoint=False)
            with turn, connection.cursor() as cursor:
                cursor.execute(
                    f"INSERT INTO {Sighting._meta.db_table} "
                    "(project_id, participant_id, created_at, case_id) "
                    f"SELECT %s, %s, %s, id FROM {Case._meta.db_table} "
                    f"WHERE id IN ({', '.join(['%s'] * len(new))}) ON CONFLICT DO NOTHING",
                    [person.project_id, person.pk, connection.ops.adapt_datetimefield_value(now()), *new],
                )


def record_sightings_by_id(person: Participant, external_ids: Iterable[str]) -> None:
    for batch in batches(external_ids):
        record_sightings(
            person, person.project.cases.filter(external_id__in=batch).values_list("pk", flat=True)
        )


def has_seen_text(person: Participant, case: Case) -> bool:
    """Of this case or of any with the same input and answer, such as another evaluation's."""
    return bool(_sightings(person=person.pk, text=case.text_key))


def texts_seen(project: Project, case_ids: Collection[int], unsaved: Iterable[Case]) -> set[tuple[int, int]]:
    """The same for a batch: each case's key, with that of each person who has seen its text."""
    if not project.sightings.exists():
        return set()
    texts = dict(Case._base_manager.filter(pk__in=case_ids).values_list("pk", "text_key"))
    texts |= {case.pk: case.text_key for case in unsaved}
    twins = Case._base_manager.filter(text_key__in=texts.values()).values("pk")
    readers = defaultdict(set)
    for text, person in project.sightings.filter(case__in=twins).values_list("case__text_key", "participant"):
        readers[text].add(person)
    return {(pk, person) for pk, text in texts.items() for person in readers[text]}


@prepared
def _sightings(person: Given, text: Given) -> QuerySet[Sighting, int]:
    twins = Case._base_manager.filter(text_key=text).values("pk")
    return Sighting.objects.filter(case__in=twins, participant=person).values_list("pk", flat=True)[:1]


def record_counts_seen(person: Participant) -> None:
    """Once a case's votes are in, a count of labels or disputes can tell a voter whether a peer disagreed.

    So an amendment after that is not blind. An expert with no other role is shown no such count.
    """
    if not (person.was_expert and (person.reads_reports or person.settles_disputes)):
        return
    peers = Vote.objects.filter(FRESH, case=OuterRef("case")).exclude(voter=person)
    counted = person.assignments.filter(Exists(peers), state=Assignment.State.VOTED, counts_seen=False)
    # A case that waits only for a criterion added since the vote is counted on the others.
    waits_for_more = Q(case__asking__isnull=False, rubric_version__number__lt=F("case__asking_since"))
    counted = counted.filter(~Q(case__status=Case.Status.OPEN) | waits_for_more)
    counted = counted.exclude(case__dispute=Case.Dispute.FLAGGED)
    # Asked first, since on SQLite even an update of nothing waits its turn to write.
    if counted.exists():
        counted.update(counts_seen=True)
