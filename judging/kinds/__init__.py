"""The kinds of judge. A new kind is a new file here, and a line in `KINDS`."""

from judging.judges.definition import JudgeDefinition
from judging.kinds.base import JudgeKind
from judging.kinds.built_prompt import BuiltPrompt
from judging.kinds.own_prompt import OwnPrompt
from judging.kinds.program import Program
from judging.kinds.without_calls import ChecksAlone, ImportedVerdicts

# The first that fits a judge file is its kind. The last fits any.
KINDS: tuple[type[JudgeKind], ...] = (OwnPrompt, Program, BuiltPrompt, ChecksAlone, ImportedVerdicts)


def kind_of(definition: JudgeDefinition) -> JudgeKind:
    return next(kind(definition) for kind in KINDS if kind.fits(definition))
