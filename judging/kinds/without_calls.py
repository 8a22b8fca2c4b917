"""Judges that Jurat sends nothing to."""

from django.utils.translation import gettext as _

from judging.judges.definition import JudgeDefinition
from judging.kinds.base import JudgeKind


class ChecksAlone(JudgeKind):
    is_called = False
    has_opinion = False

    @staticmethod
    def fits(definition: JudgeDefinition) -> bool:
        gives_more = definition.model or definition.checklist or definition.threshold is not None
        return bool(definition.checks.names) and not gives_more

    def describe(self) -> str:
        return ""


class ImportedVerdicts(JudgeKind):
    can_run = False
    is_imported = True
    is_called = False

    @staticmethod
    def fits(definition: JudgeDefinition) -> bool:
        return True

    def describe(self) -> str:
        return _("Imported verdicts")
