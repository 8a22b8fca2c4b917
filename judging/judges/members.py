"""Which versions a panel's file names."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from common.errors import Refused
from judging.judges.definition import JudgeDefinition
from judging.models import JudgeVersion


def check_members(definition: JudgeDefinition, members: Sequence[JudgeVersion]) -> None:
    for member in members:
        if member.name == definition.name:
            cause = _("%(judge)s has the panel's own name. Give the panel another.")
        elif member.definition.panel:
            cause = _("%(judge)s is a panel itself. Name its members.")
        elif members.count(member) > 1:
            cause = _("%(judge)s is named twice.")
        elif member.is_outdated:
            cause = _("The rubric has changed its meaning since %(judge)s. Add that judge again first.")
        elif definition.threshold is not None and member.definition.threshold is None:
            cause = _("%(judge)s gives no score, so the panel takes no `threshold`.")
        else:
            continue
        raise Refused(cause % {"judge": member}, "bad_member")
