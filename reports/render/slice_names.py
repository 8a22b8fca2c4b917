"""The slices that Jurat adds, in the reader's words. Links, budgets and the JSON keep the English ones."""

import re

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.language.formats import numeral
from common.text import listed
from labeling.display.names import question_name
from reports.calibration.derived_fields import ANSWER_LENGTH, FAILING_CRITERION
from reports.calibration.schema import Slice

_BAND = re.compile(r"([0-9][0-9,]{0,14}) (?:to ([0-9][0-9,]{0,14}) characters|characters or more)")


def field_name(field: str) -> str:
    names = {ANSWER_LENGTH: _("answer length"), FAILING_CRITERION: _("failing criterion")}
    return names.get(field, field)


def value_name(value: str, field: str) -> str:
    if field == FAILING_CRITERION:
        return question_name(value)
    if field != ANSWER_LENGTH or (band := _BAND.fullmatch(value)) is None:
        return value
    low = int(band[1].replace(",", ""))
    if band[2] is None:
        return ngettext("%(count)s character or more", "%(count)s characters or more", low) % {
            "count": numeral(low)
        }
    high = int(band[2].replace(",", ""))
    text = ngettext("%(low)s to %(count)s character", "%(low)s to %(count)s characters", high)
    return text % {"low": numeral(low), "count": numeral(high)}


def slice_fields(part: Slice) -> str:
    return listed(map(field_name, part.where))


def slice_values(part: Slice) -> str:
    return listed(value_name(value, field) for field, value in part.where.items())
