"""The lab's figures in words."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from common.language.formats import numeral, respelled
from common.text import listed
from judging.checklist.edit_review import Moved
from judging.checklist.item_audit import NOT_REQUIRED, REQUIRED, UNVERIFIED
from judging.checklist.wording import cannot_tell
from reports.calibration.schema import ChecklistReport
from reports.lab.figures import Lab
from reports.render.wording import percent, still_being_answered, value_of
from stats.checklists import JointCatch


def lab_headline(figures: ChecklistReport) -> str:
    if not (figures.good_passed.n and figures.bad_caught.n):
        return _("The lab needs both good and bad answers that the judge has scored.")
    rates = {"good": value_of(figures.good_passed), "bad": value_of(figures.bad_caught)}
    return _("This checklist passes %(good)s of good answers, and catches %(bad)s of bad ones.") % rates


def prediction(figures: ChecklistReport) -> str:
    if figures.predicted_pass_rate is None:
        return ""
    text = _("If its items' mistakes were unrelated, %(share)s of good answers would pass.")
    return text % {"share": percent(figures.predicted_pass_rate)}


def lab_warnings(figures: ChecklistReport) -> list[str]:
    notes = [] if figures.can_tell else [" ".join([_("The lab cannot tell yet."), cannot_tell()])]
    if figures.unscored:
        text = ngettext(
            "%(count)s case is unscored (it has no usable verdict), and in neither rate.",
            "%(count)s cases are unscored (they have no usable verdict), and in neither rate.",
            figures.unscored,
        )
        notes.append(text % {"count": numeral(figures.unscored)})
    return notes + [_joint_warning(joint) for joint in figures.joint_catches[:5]]


def borrowed_answers(lab: Lab) -> list[str]:
    """What stands in for whole labels or the version's own verdicts, and what nothing does."""
    notes = [still_being_answered(lab.criteria_left_out)] if lab.criteria_left_out else []
    if never_asked := [item for item in lab.sheet.never_asked if item in lab.rule.items]:
        text = _("Never judged: %(items)s. Run %(judge)s, or import its verdicts, to score the cases.")
        notes.append(text % {"items": listed(never_asked), "judge": lab.version})
    if lab.carried:
        text = ngettext(
            "On %(count)s case, answers come from earlier versions or trials of the same questions.",
            "On %(count)s cases, answers come from earlier versions or trials of the same questions.",
            lab.carried,
        )
        own = _("Reports and exams use only this version's own verdicts.")
        notes.append(" ".join([text % {"count": numeral(lab.carried)}, own]))
    return notes


def credit(amount: float) -> str:
    return numeral(amount, ",.1f") if round(amount, 1) or not amount else respelled("<0.1")


def movements(moved: list[Moved]) -> list[tuple[str, str, list[Moved]]]:
    """A title, a tone and the cases, with the losses first."""
    kinds = {
        (False, True): (_("Bad answers that would pass"), "bad"),
        (True, False): (_("Good answers that would fail"), "bad"),
        (True, None): (_("Good answers that would be unscored"), "unsure"),
        (False, None): (_("Bad answers that would be unscored"), "unsure"),
        (True, True): (_("Good answers that would pass"), "good"),
        (False, False): (_("Bad answers that would be caught"), "good"),
    }
    groups = (
        (*words, [one for one in moved if (one.case.good, one.after) == kind])
        for kind, words in kinds.items()
    )
    return [group for group in groups if group[2]]


def audit_finding(finding: str) -> str:
    names = {
        REQUIRED: pgettext("whether the rubric requires an item", "Required"),
        NOT_REQUIRED: pgettext("whether the rubric requires an item", "Not required"),
        UNVERIFIED: _("Said to be required, but its quote was not found"),
    }
    return names.get(finding, pgettext("whether the rubric requires an item", "Uncertain"))


def audit_tone(finding: str) -> str:
    return {REQUIRED: "good", NOT_REQUIRED: "bad"}.get(finding, "unsure")


def _joint_warning(joint: JointCatch) -> str:
    text = ngettext(
        "Safe to remove one at a time, but not together: %(items)s. %(count)s bad answer would pass.",
        "Safe to remove one at a time, but not together: %(items)s. %(count)s bad answers would pass.",
        joint.catches,
    )
    return text % {"items": listed(joint.items), "count": numeral(joint.catches)}
