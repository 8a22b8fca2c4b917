"""A listed case's explanation: Jurat's words in the reader's language, and the judge's as they are."""

import re

from django.utils.translation import pgettext

from common.language.retelling import retold
from reports.calibration.schema import CaseSummary

# As `Result.explanation` has it, in English for the report's JSON and for exports.
_MEMBERS_LINE = re.compile(r"^(.+?@\d+): (accept|reject|defer|unscored)\.(?: (.*))?$", re.MULTILINE)


def reasons_of(summary: CaseSummary) -> str:
    if summary.explained_by_jurat:
        return retold(summary.explanation)
    if _MEMBERS_LINE.match(summary.explanation):
        return _MEMBERS_LINE.sub(_members_line, summary.explanation)
    return summary.explanation


def _members_line(found: re.Match[str]) -> str:
    member, says, reasons = found.groups("")
    lines = {
        "accept": pgettext("a panel's member", "%(judge)s: accept."),
        "reject": pgettext("a panel's member", "%(judge)s: reject."),
        "defer": pgettext("a panel's member", "%(judge)s: defer."),
        "unscored": pgettext("a panel's member", "%(judge)s: unscored."),
    }
    reasons = retold(reasons) if says == "unscored" else reasons
    return " ".join([lines[says] % {"judge": member}, reasons]).strip()
