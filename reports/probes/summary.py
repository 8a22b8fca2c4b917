"""All the probes of one judge version, on dev cases."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import fold, listed, quoted
from judging.models import JudgeVersion
from labeling.cases.showing import shown_to
from labeling.models import Participant
from labeling.visibility import tuning_cases
from reports.calibration.scored_cases import gather
from reports.probes.altered import Probed, probe_findings
from reports.probes.leakage import Leak, find_leaks
from reports.probes.schema import Sign
from reports.probes.self_preference import (
    WRITER_FIELDS,
    BlindSpots,
    ByWriter,
    blind_spots,
    by_writer,
    writer_fields,
)

CASES_SHOWN = 50


@dataclass(frozen=True)
class Survey:
    version: JudgeVersion
    second: JudgeVersion | None
    labelled: int
    altered: list[Probed]
    leaks: list[Leak]
    fields: list[str]
    by_writer: ByWriter | None
    blind_spots: BlindSpots | None

    @property
    def has_hits(self) -> bool:
        return any(probed.hits for probed in self.altered)

    @property
    def needs_more_cases(self) -> bool:
        return any(probed.finding.sign == Sign.UNCLEAR for probed in self.altered)


def survey(
    version: JudgeVersion,
    *,
    second: JudgeVersion | None = None,
    writer_field: str | None = None,
    reader: Participant | None = None,
) -> Survey:
    if second == version:
        raise Refused(
            _("Choose another judge than %(judge)s to set beside it.") % {"judge": version}, "same_judge"
        )
    project, cases = version.project, tuning_cases(version.project)
    ours = [case for case in gather(project, cases, version) if case.label is not None]
    theirs = gather(project, cases, second) if second else None
    fields = writer_fields(ours)
    wanted = [fold(writer_field)] if writer_field else WRITER_FIELDS
    field = next((field for field in fields if fold(field) in wanted), None)
    if writer_field and field is None:
        cause = _("The cases have no field %(field)s to slice by.") % {"field": quoted(writer_field)}
        if fields:
            cause += " " + _("They have: %(fields)s.") % {"fields": listed(fields)}
        raise Refused(cause, "no_such_field")
    found = Survey(
        version=version,
        second=second,
        labelled=len(ours),
        altered=probe_findings(version, ours),
        leaks=find_leaks(version, ours),
        fields=fields,
        by_writer=by_writer(ours, theirs, field, _model(version), _model(second or version))
        if field
        else None,
        blind_spots=blind_spots(ours, theirs) if theirs is not None else None,
    )
    if reader:
        listed_cases = [
            *([hit.case for hit in probe.hits] for probe in found.altered),
            *(leak.cases for leak in found.leaks),
            found.blind_spots.cases if found.blind_spots else [],
        ]
        shown_to(reader, [case for cases in listed_cases for case in cases[:CASES_SHOWN]])
    return found


def _model(version: JudgeVersion) -> str:
    return version.definition.model or version.name
