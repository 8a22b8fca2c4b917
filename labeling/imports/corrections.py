"""What a file changes in the cases that are stored already. It takes effect as the import is published."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.batches import batches
from common.db.raw_writes import update_rows
from common.db.sqlite.erase import overwrite_freed_space
from common.errors import Refused
from common.free_text import check_reason
from common.language.english import in_english
from common.language.formats import numeral
from common.text import quoted
from labeling.cases.mending import (
    author_of,
    cases_to_restore,
    hold_for_mending,
    record_mends,
    store_restoration,
    take_out,
)
from labeling.imports.importer import Staging
from labeling.labels.refresh_status import lock_case_rows
from labeling.models import Case, Mend, Project, Sighting
from labeling.projects.backlog import for_cases, for_rows, set_columns
from labeling.projects.event_log import record_event
from labeling.splits.placing import Coming


@dataclass
class Corrections:
    """By the stored cases' keys. `regrouped` has the new metadata and group of those whose text stays."""

    replaced: list[int] = field(default_factory=list)
    regrouped: dict[int, dict[str, object]] = field(default_factory=dict)
    restored: list[int] = field(default_factory=list)
    _successors: list[int] = field(default_factory=list)
    _encoded: list[str] = field(default_factory=list)
    # How many of the replaced were not withdrawn already.
    _standing: int = 0

    def __bool__(self) -> bool:
        return bool(self.replaced or self.regrouped or self.restored)

    def notes(self) -> Iterator[str]:
        counts = {
            _("Cases with a corrected text, which need new votes and verdicts: %(count)s."): self.replaced,
            _(
                "Cases with corrected metadata, which keep their votes and verdicts: %(count)s."
            ): self.regrouped,
            _("Cases of an import that was undone, which come back: %(count)s."): self.restored,
        }
        return (note % {"count": numeral(len(cases))} for note, cases in counts.items() if cases)

    def prepare(self, staging: Staging) -> Coming:
        """Only reads. It gives what applying them will change of the cases' splits and groups."""
        project = staging.record.project
        lock_case_rows([*self.replaced, *self.regrouped])
        coming: dict[int, dict[str, Any]] = {}
        self._successors, self._standing = [], 0
        for batch in batches(self.replaced):
            for earlier, later in _revisions(Case.objects.filter(pk__in=batch), step=1):
                self._successors.append(later.pk)
                self._standing += not earlier.is_withdrawn
                coming[earlier.pk] = {"is_withdrawn": True}
                coming[later.pk] = {"split": earlier.split or later.split}
        for batch in batches(self.regrouped):
            for case in Case.objects.filter(pk__in=batch).only("external_id", "group_key", "is_erased"):
                if case.is_erased:
                    cause = _("Case %(case)s was erased during the import.")
                    raise Refused(cause % {"case": quoted(case.external_id)})
                if (group_key := self.regrouped[case.pk]["group_key"]) != case.group_key:
                    coming[case.pk] = {"group_key": group_key}
        # As text, which is far quicker to store in chores while the project is held.
        self._encoded = [json.dumps(one) for one in self.regrouped.items()]
        staging.returning = cases_to_restore(project, self.restored)
        staging.has_mends = bool(self)
        return coming | {pk: {"is_withdrawn": False} for pk in staging.returning}

    def apply(self, staging: Staging, reason: str) -> None:
        project, actor = staging.record.project, staging.actor
        with in_english():
            reason = reason or _by_file(staging.record.file_name)
        check_reason(reason)
        said = {"reason": reason, "author_id": actor.pk if actor else None}
        for_cases(project, succeed_batch, self._successors)
        for_cases(project, replace_batch, self.replaced, **said)
        for_rows(project, regroup_batch, self._encoded, **said)
        if count := self._standing + len(self.regrouped):
            record_event(project, "cases.corrected", actor=actor, cases=count, file=staging.record.pk)
        if self.restored:
            hold_for_mending(project, actor, reason)
            # They are this import's now, and go with it if that is undone in turn.
            for_cases(project, set_columns, self.restored, imported=staging.record.pk)
            store_restoration(project, staging.returning, reason, actor)


def reason_in_words(stored: str) -> str:
    """A person's reason stays as it was typed."""
    found = re.fullmatch(r"The file (.+) was imported\.", stored)
    return _by_file(found[1]) if found else stored


def _by_file(name: str) -> str:
    return _("The file %(file)s was imported.") % {"file": name}


def succeed_batch(project: Project, case_ids: list[int]) -> None:
    """A job. A case keeps its split and its place in a pilot. Whoever saw its answers has still seen them."""
    successors, alike = {}, defaultdict(list)
    for later, earlier in _revisions(Case.objects.filter(pk__in=case_ids), step=-1):
        successors[earlier.pk] = later.pk
        alike[earlier.split, earlier.in_pilot].append(later.pk)
    for (split, in_pilot), keys in alike.items():
        kept = {"split": split} if split else {}
        Case.objects.filter(pk__in=keys).update(in_pilot=in_pilot, **kept)
    seen = Sighting.objects.filter(case__in=successors).values_list("case", "participant")
    Sighting.objects.bulk_create(
        [Sighting(project=project, case_id=successors[pk], participant_id=person) for pk, person in seen],
        ignore_conflicts=True,
    )


def replace_batch(project: Project, case_ids: list[int], *, reason: str, author_id: int | None) -> None:
    """A job, for the earlier texts."""
    take_out(project, case_ids)
    record_mends(project, case_ids, Mend.Kind.CORRECTION, reason, author_of(project, author_id))


def regroup_batch(project: Project, encoded: list[str], *, reason: str, author_id: int | None) -> None:
    """A job. Each of `encoded` has a case's key and its new columns."""
    # The chore holds metadata, which must be erasable.
    overwrite_freed_space()
    regrouped = dict(map(json.loads, encoded))
    stored = Case.objects.filter(pk__in=regrouped).values("pk", "metadata", "group", "group_key")
    before = {row["pk"]: {name: value for name, value in row.items() if name != "pk"} for row in stored}
    for pk, columns in regrouped.items():
        update_rows(Case, [pk], **columns)
    record_mends(project, regrouped, Mend.Kind.METADATA, reason, author_of(project, author_id), before)


def _revisions(cases: QuerySet[Case], *, step: int) -> list[tuple[Any, Any]]:
    """Each of these cases of one set, with its next or its previous revision. That may still be hidden."""
    columns = ("pk", "case_set", "external_id", "revision", "split", "in_pilot", "is_withdrawn")
    rows: list[Any] = list(cases.values_list(*columns, named=True))
    ids = [row.external_id for row in rows]
    namesakes = Case._base_manager.filter(case_set=rows[0].case_set, external_id__in=ids)
    found: list[Any] = list(namesakes.values_list(*columns, named=True))
    by_name = {(row.external_id, row.revision): row for row in found}
    return [(row, by_name[row.external_id, row.revision + step]) for row in rows]
