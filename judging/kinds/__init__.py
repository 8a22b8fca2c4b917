"""The kinds of judge. A new kind is a new file here, and a line in `KINDS`."""

from collections.abc import Sequence

from judging.judges.definition import JudgeDefinition
from judging.kinds.base import JudgeKind
from judging.kinds.built_prompt import BuiltPrompt
from judging.kinds.own_prompt import OwnPrompt
from judging.kinds.panel import Panel
from judging.kinds.program import Program
from judging.kinds.without_calls import ChecksAlone, ImportedVerdicts

# The first that fits a judge file is its kind. The last fits any.
KINDS: tuple[type[JudgeKind], ...] = (Panel, OwnPrompt, Program, BuiltPrompt, ChecksAlone, ImportedVerdicts)


def kind_of(definition: JudgeDefinition, members: Sequence[JudgeKind] = ()) -> JudgeKind:
    return next(kind(definition, members) for kind in KINDS if kind.fits(definition))
