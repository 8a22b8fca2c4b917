"""Taking a seeded sample out of a watch's inbox, as cases for its judge."""

import json
from dataclasses import dataclass

from django.db.models import Max, QuerySet

from common.db.raw_writes import insert_rows, like
from common.errors import Refused
from common.files.source_file import TextFile
from common.text import digest
from labeling.cases.groups import group_key
from labeling.imports.cases import text_key
from labeling.imports.images import ImageKeeper
from labeling.models import TRAFFIC, Case, Import
from releases.models import Arrival, Watch, WatchedCase, WatchStart
from reports.exams.seen_cases import HELD_BACK

# A round's cases are stored in one transaction, for which every vote waits.
ROUND_CASES = 200
ROUND_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Sample:
    """Of the arrivals with keys from `after` to `up_to`. Each stands for `weight` of them."""

    arrivals: list[Arrival]
    weight: float
    after: int
    up_to: int


def rank_of(watch: Watch, external_id: str) -> float:
    return int(digest([watch.seed, external_id])[:13], 16) / 16**13


def waiting_in(watch: Watch) -> QuerySet[Arrival]:
    """Those that the judge is to read, as far as the cap allows."""
    return watch.arrivals.filter(pk__gt=watch.sampled_up_to, rank__lt=watch.sample)


def choose_sample(watch: Watch, allowed: int) -> Sample | None:
    """Where more wait than are allowed, a random part stands for them all, and the rest are passed over."""
    newest = watch.arrivals.aggregate(newest=Max("pk", default=0))["newest"]
    wanted = waiting_in(watch).filter(pk__lte=newest)
    if not (allowed and (count := wanted.count())):
        return None
    if count > allowed:
        wanted = wanted.filter(rank__lt=wanted.order_by("rank").values_list("rank", flat=True)[allowed])
    arrivals, characters = [], 0
    for key in list(wanted.order_by("pk").values_list("pk", flat=True)[:ROUND_CASES]):
        # One at a time, since each may be large. It may just have left the inbox.
        if arrival := Arrival.objects.filter(pk=key).first():
            arrivals.append(arrival)
            characters += len(json.dumps(arrival.content))
        if len(arrivals) == ROUND_CASES or characters > ROUND_CHARACTERS:
            newest = key if len(arrivals) < min(count, allowed) else newest
            break
    return Sample(arrivals, max(count / allowed, 1) / watch.sample, watch.sampled_up_to, newest)


def store_sample(start: WatchStart, sample: Sample) -> None:
    """The project and the watch must be held, with no import under way."""
    # An erasure may have emptied some since they were read.
    whole = Arrival.objects.filter(pk__in=[one.pk for one in sample.arrivals]).exclude(content={})
    ids = set(whole.values_list("external_id", flat=True))
    ids -= set(start.watch.cases.filter(external_id__in=ids).values_list("external_id", flat=True))
    arrivals = {one.external_id: one for one in sample.arrivals if one.external_id in ids}
    if cases := _cases_from(start, list(arrivals.values())):
        insert_rows(cases)
        stored = start.cases.filter(external_id__in=arrivals).order_by("pk")
        WatchedCase.objects.bulk_create(
            WatchedCase(
                start=start,
                case_id=pk,
                text_key=text,
                weight=sample.weight,
                received_at=arrivals[case_id].received_at,
            )
            for pk, case_id, text in stored.values_list("pk", "external_id", "text_key")
        )
    Watch.objects.filter(pk=start.watch_id).update(sampled_up_to=sample.up_to)


def _cases_from(start: WatchStart, arrivals: list[Arrival]) -> list[Case]:
    project, record = start.project, _import_for(start)
    images = ImageKeeper(TextFile(record.file_name, b""), record)
    template = Case(
        case_set_id=start.case_set_id, imported=record, votes_needed=0, status=Case.Status.UNASKED
    )
    cases = []
    for arrival in arrivals:
        try:
            content = images.content_of(arrival.content)
        except Refused:
            # It was checked when it came, but may point to an image that has since been erased.
            continue
        case_id = arrival.external_id
        cases.append(
            like(
                template,
                external_id=case_id,
                content=content,
                metadata=arrival.metadata,
                group=arrival.group,
                group_key=group_key(group=arrival.group, content=content, case_id=case_id),
                text_key=text_key(content),
                position=int(digest([project.draw_key, case_id])[:15], 16),
            )
        )
    # A verdict on a copy of a test case would spend that case, and nobody is here to be asked.
    held = project.every_case.filter(split__in=HELD_BACK, text_key__in=[case.text_key for case in cases])
    copies = set(held.values_list("text_key", flat=True))
    return [case for case in cases if case.text_key not in copies]


def _import_for(start: WatchStart) -> Import:
    """All of a start's cases count as one file."""
    name = digest(["watch", start.created_at.isoformat()])
    found = {"project": start.project, "kind": TRAFFIC, "file_digest": name}
    return Import.objects.get_or_create(**found, defaults={"file_name": start.name, "published": True})[0]
