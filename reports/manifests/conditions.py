"""What must hold before a judge is frozen."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.language.formats import numeral
from common.text import listed
from judging.models import JudgeVersion
from reports.calibration.schema import Report
from reports.manifests.provisional import why_not_provisional
from reports.manifests.staleness import staleness_of
from reports.models import Exam
from stats.budgets import Outcome


class Failed(Refused):
    """The judge is over a budget, or its pass no longer speaks for it."""

    code = "failed"


class NotYet(Refused):
    """More evidence, or people's work, could still let it through."""

    code = "not_yet"


class Unread(NotYet):
    """False accepts wait for a person."""

    code = "unread"


class OnlyProvisional(NotYet):
    """Every rate is within its budget, and an owner may settle for the bounds that were proved."""


def exam_to_freeze(version: JudgeVersion, *, provisional: bool = False) -> Exam:
    """Its latest exam, unless something stands in the way."""
    if (exam := version.exams.order_by("number").last()) is None:
        raise Refused(
            _("%(judge)s has taken no exam. It must pass one to be frozen.") % {"judge": version}, "no_exam"
        )
    if exam.outcome == Outcome.FAIL:
        raise Failed(_("%(judge)s failed its exam.") % {"judge": version})
    report = Report.from_json(exam.stored_report)
    if missing := report.missing_budgets:
        raise Refused(
            _("Freezing needs these budgets too: %(budgets)s. Add them, as a new version.")
            % {"budgets": listed(missing)},
            "no_budgets",
        )
    if exam.outcome != Outcome.PASS:
        cause = _("The exam of %(judge)s gave not enough evidence.") % {"judge": version}
        if obstacle := why_not_provisional(report):
            raise NotYet(f"{cause} {obstacle}")
        if not provisional:
            raise OnlyProvisional(" ".join([cause, _("It can be frozen as provisional.")]))
    if reasons := staleness_of(exam):
        raise Failed(" ".join([_("The exam of %(judge)s is stale.") % {"judge": version}, *reasons]))
    if unread := len({*exam.false_accepts} - {*exam.readings.values_list("case", flat=True)}):
        text = ngettext(
            "%(count)s false accept has yet to be read.",
            "%(count)s false accepts have yet to be read.",
            unread,
        )
        raise Unread(text % {"count": numeral(unread)})
    return exam
