"""What a file changes in the cases that are stored already. It takes effect as the import is published."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from common.batches import batches
from common.errors import Refused
from common.free_text import check_reason
from common.language.english import in_english
from common.language.formats import numeral
from common.text import quoted
from labeling.cases.mending import record_mends, restore_cases, take_out
from labeling.imports.importer import Staging
from labeling.labels.refresh_status import lock_case_rows
from labeling.models import Case, Mend, Sighting
from labeling.projects.event_log import record_event


@dataclass
class Corrections:
    """By the stored cases' keys. `regrouped` has the new metadata and group of those whose text stays."""

    replaced: list[int] = field(default_factory=list)
    regrouped: dict[int, dict[str, object]] = field(default_factory=dict)
    restored: list[int] = field(default_factory=list)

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

    def apply(self, staging: Staging, reason: str) -> None:
        project, actor = staging.record.project, staging.actor
        with in_english():
            reason = reason or _by_file(staging.record.file_name)
        check_reason(reason)
        staging.has_mended = bool(self)
        lock_case_rows([*self.replaced, *self.regrouped])
        standing = 0
        for batch in batches(self.replaced):
            earlier = Case.objects.in_bulk(batch)
            standing += sum(not case.is_withdrawn for case in earlier.values())
            _hand_on(earlier, staging)
        take_out(project, self.replaced)
        record_mends(project, self.replaced, Mend.Kind.CORRECTION, reason, actor)
        before = {}
        for pk, columns in self.regrouped.items():
            case = Case.objects.filter(pk=pk)
            before[pk] = dict(case.values(*columns).get())
            if not case.filter(is_erased=False).update(**columns):
                raise Refused(
                    _("Case %(case)s was erased during the import.")
                    % {"case": quoted(case.get().external_id)}
                )
        record_mends(project, before, Mend.Kind.METADATA, reason, actor, before)
        if count := standing + len(before):
            record_event(project, "cases.corrected", actor=actor, cases=count, file=staging.record.pk)
        for batch in batches(self.restored):
            # They are this import's now, and go with it if that is undone in turn.
            Case.objects.filter(pk__in=batch).update(imported=staging.record)
        if self.restored:
            restore_cases(project=project, case_ids=self.restored, reason=reason, actor=actor)


def reason_in_words(stored: str) -> str:
    """A person's reason stays as it was typed."""
    found = re.fullmatch(r"The file (.+) was imported\.", stored)
    return _by_file(found[1]) if found else stored


def _by_file(name: str) -> str:
    return _("The file %(file)s was imported.") % {"file": name}


def _hand_on(earlier: dict[int, Case], staging: Staging) -> None:
    """A case keeps its split and its place in a pilot. Whoever saw its answers has still seen them."""
    project = staging.record.project
    added = project.cases.filter(imported=staging.record)
    ids = {case.external_id: pk for pk, case in earlier.items()}
    later = {ids[name]: pk for name, pk in added.filter(external_id__in=ids).values_list("external_id", "pk")}
    alike = defaultdict(list)
    for pk, case in earlier.items():
        alike[case.split, case.in_pilot].append(later[pk])
    for (split, in_pilot), keys in alike.items():
        kept = {"split": split} if split else {}
        Case.objects.filter(pk__in=keys).update(in_pilot=in_pilot, **kept)
    seen = Sighting.objects.filter(case__in=earlier).values_list("case", "participant")
    Sighting.objects.bulk_create(
        [Sighting(project=project, case_id=later[pk], participant_id=person) for pk, person in seen],
        ignore_conflicts=True,
    )
