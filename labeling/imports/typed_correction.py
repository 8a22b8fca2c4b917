"""Correcting one case by hand. It is the import of one row, so the same rules hold as for a file."""

import json
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.source_file import TextFile
from common.free_text import check_reason
from labeling.cases.fields import SOURCE_FIELDS
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import check_entries, import_entries
from labeling.models import Case, Participant, Role
from labeling.projects.members import require_role

TYPED = "correction"


def correct_case(*, case: Case, changes: Mapping[str, Any], reason: str, actor: Participant) -> Case:
    """`changes` has new values for fields and metadata. It gives the case as it now stands."""
    project = actor.project
    require_role(actor, Role.OWNER)
    check_reason(reason)
    if not project.cases.filter(pk=case.pk).exists():
        raise Refused(_("This case has been corrected or withdrawn meanwhile."), "case_changed")
    fields = case.content | {"group": case.group}
    row = {name: changes.get(name, value) for name, value in (case.metadata | fields).items()}
    file = TextFile("correction.jsonl", json.dumps(row | {"id": case.external_id}).encode())
    # Metadata may have a name that means a field, such as `question`, so no field is left to be guessed.
    names = [*SOURCE_FIELDS, "split"]
    mapping = {name: "" for name in names if name not in fields} | {name: name for name in (*fields, "id")}

    def importer() -> CaseImporter:
        one = _Typed(project, file, mapping)
        one.reason = reason
        return one

    if check_entries(importer(), actor=actor).unchanged:
        raise Refused(_("Nothing was changed."), "unchanged")
    import_entries(importer(), actor=actor)
    return project.cases.get(external_id=case.external_id)


class _Typed(CaseImporter):
    kind = TYPED
    corrects = True

    def announce(self, actor: Participant | None) -> None:
        """The correction is announced instead."""
