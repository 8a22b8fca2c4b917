"""What an exam on the labels at hand could prove, so that nobody sets a budget that is out of reach."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.language.formats import numeral
from judging.judges.definition import Budgets
from labeling.models import Case, Project
from labeling.visibility import is_split
from stats.rates import grouped_rate


def what_labels_could_prove(project: Project, budgets: Budgets) -> list[str]:
    """For a judge that makes no error. It reads labels, and no verdict."""
    labelled = project.cases.filter(label__isnull=False)
    has_split = is_split(project)
    if has_split:
        labelled = labelled.filter(split=Case.Split.TEST)
    rows = list(labelled.values_list("group_key", "label"))
    if not has_split:
        # The first run holds half of the groups back.
        held_back = set(sorted({group for group, _label in rows})[::2])
        rows = [row for row in rows if row[0] in held_back]
    bad, good = (
        grouped_rate((False, group) for group, label in rows if project.rubric.accepts(label or {}) == kind)
        for kind in (False, True)
    )
    if bad.upper_bound is None or good.upper_bound is None:
        return [_("An exam needs both good and bad answers, and too few are labelled so far.")]
    text = ngettext(
        "With about %(bad)s bad and %(count)s good answer for the exam, even a faultless judge could prove "
        "no better than %(accepts)s false accepts and %(rejects)s false rejects.",
        "With about %(bad)s bad and %(count)s good answers for the exam, even a faultless judge could prove "
        "no better than %(accepts)s false accepts and %(rejects)s false rejects.",
        good.n,
    )
    counts = {"bad": numeral(bad.n), "count": numeral(good.n)}
    bounds = {"accepts": numeral(bad.upper_bound, ".1%"), "rejects": numeral(good.upper_bound, ".1%")}
    said = [text % (counts | bounds)]
    if bad.upper_bound > (budgets.false_accept or 1) or good.upper_bound > (budgets.false_reject or 1):
        said.append(
            _("So these budgets are out of reach. Label more cases, or freeze the judge as provisional.")
        )
    return said
