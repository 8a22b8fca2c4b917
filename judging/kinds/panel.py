"""Other judges together. It has no verdicts of its own: its outcome is worked out from theirs."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from common.text import listed
from judging.judges.definition import JudgeDefinition
from judging.kinds.base import JudgeKind


class Panel(JudgeKind):
    is_called = False

    def __init__(self, definition: JudgeDefinition, members: Sequence[JudgeKind] = ()) -> None:
        super().__init__(definition)
        assert definition.panel
        self._rule, self._members = definition.panel, members
        self.can_run = any(member.can_run for member in members)
        self.is_imported = any(member.is_imported for member in members)

    @staticmethod
    def fits(definition: JudgeDefinition) -> bool:
        return definition.panel is not None

    @property
    def can_defer(self) -> bool:
        leaves_a_gap = self._rule.to_accept + self._rule.to_reject > len(self._members) + 1
        return leaves_a_gap or any(member.can_defer for member in self._members)

    def describe(self) -> str:
        names = {
            "members": listed(self._rule.members),
            "accept": self._rule.to_accept,
            "reject": self._rule.to_reject,
        }
        if len(self._rule.members) == 1:
            return _("The verdicts of %(members)s, counted its own way") % names
        return _("A panel of %(members)s: %(accept)d to accept, %(reject)d to reject") % names
