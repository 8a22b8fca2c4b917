"""The lab for a script: a checklist's figures, under its own rule or another."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Refused
from judging.checklist.answers import find_item, has_items
from judging.models import JudgeVersion
from labeling.cases.showing import shown_to
from labeling.models import Participant
from reports.lab.figures import Lab


def what_if(
    version: JudgeVersion,
    *,
    off: Iterable[str] = (),
    critical: Iterable[str] = (),
    max_failures: int | None = None,
) -> Lab:
    if not has_items(version):
        raise Refused(_("%(judge)s answers no items.") % {"judge": version}, "no_checklist")
    if max_failures is not None and version.questions.is_pairwise:
        cause = _("A pair is accepted by its preference and critical items alone. Use --critical.")
        raise Refused(cause, "bad_pair_checklist")
    found = Lab(version)
    if not found.sheet.has_answers:
        cause = _("%(judge)s has answered no item on a labelled dev case. Run it, or import its verdicts.")
        raise Refused(cause % {"judge": version}, "no_verdicts")
    found.try_rule(
        on=found.saved.items - {find_item(version, typed) for typed in off},
        critical=found.saved.critical | {find_item(version, typed) for typed in critical},
        max_failures=found.saved.max_failures if max_failures is None else max_failures,
    )
    return found


def lab_as_data(lab: Lab, reader: Participant | None = None) -> dict[str, Any]:
    moved = shown_to(reader, lab.moved, lambda one: one.case.pk) if reader else lab.moved
    changed = [{"case": one.case.id, "good": one.case.good, "accepted": one.after} for one in moved]
    return asdict(lab.figures) | {
        "changed": changed,
        "carried": lab.carried,
        "criteria_left_out": lab.criteria_left_out,
    }
