"""A manifest's canaries on their way into their file."""

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Refused
from judging.models import JudgeVersion
from labeling.cases.images import with_image_data
from labeling.models import Case, Participant
from labeling.projects.event_log import record_event
from labeling.visibility import could_be_handed
from labeling.voting.sightings import record_sightings
from reports.canaries.file import Entry, as_text, hash_of_text
from reports.models import Manifest


def entry_for(judge: JudgeVersion, case: Case, *, accepted: bool, text_hash: str = "") -> Entry:
    text = None
    if not case.is_erased:
        text = with_image_data(judge.project_id, case.parts.shown(judge.definition.fields))
    return Entry(str(judge), case.external_id, accepted, text_hash or hash_of_text(text or {}), text)


@transaction.atomic
def export_canaries(*, manifest: Manifest, reader: Participant | None = None) -> str:
    """The log records it, so that whoever erases one of these cases is told of the file."""
    manifest.project.hold()
    canaries = list(manifest.canaries.select_related("judge", "case").order_by("pk"))
    if not canaries:
        raise Refused(_("This manifest has no canaries."), "no_canaries")
    if reader:
        cases = [one.case_id for one in canaries]
        if reader.is_expert and could_be_handed(reader).filter(pk__in=cases).exists():
            cause = _("One of the canaries is being labelled again. Vote first: the file shows its verdict.")
            raise Refused(cause, "still_to_label")
        record_sightings(reader, dict.fromkeys(cases))
    record_event(manifest.project, "table.exported", actor=reader, table="canaries", format="json")
    return as_text(
        entry_for(one.judge, one.case, accepted=one.accepted, text_hash=one.text_hash) for one in canaries
    )
