"""What a kind of judge must say: what identifies it, what to send, and how to read the replies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from judging.judges.definition import JudgeDefinition
from judging.llm.material import Material
from judging.llm.prompt import Payload, Prompt
from judging.llm.replies import Reading
from labeling.rubrics.definition import Rubric
from labeling.voting.ballots import Ballot


class JudgeKind(ABC):
    """It knows a judge file, and no database. One that is not called needs none of the last three methods."""

    # Jurat obtains its verdicts, or some of them.
    can_run = True
    # Its verdicts, or some of them, come from a file.
    is_imported = False
    # It is sent requests through a connection, so it can be previewed and probed, and meets a pair both ways.
    is_called: ClassVar[bool] = True
    # It says more of an answer than whether it passes the checks.
    has_opinion: ClassVar[bool] = True

    def __init__(self, definition: JudgeDefinition, members: Sequence["JudgeKind"] = ()) -> None:
        self.definition = definition

    @property
    def can_defer(self) -> bool:
        """As far as its file shows. A verdict may also say `defer`."""
        return (self.definition.reject_below, self.definition.reject_above) != (None, None)

    @staticmethod
    @abstractmethod
    def fits(definition: JudgeDefinition) -> bool: ...

    @abstractmethod
    def describe(self) -> str:
        """For a list of judges."""

    def prompts(self, questions: Rubric, examples: str) -> list[Prompt]:
        """One for each request that a case takes. They are stored with the version, and identify it."""
        return []

    def payload(self, prompt: Prompt, material: Material) -> Payload:
        """What to send for a case."""
        raise NotImplementedError

    def read(self, text: str, ballot: Ballot) -> Reading:
        """Under the names that the judge was shown. Raises `Unreadable` if the reply holds no verdict."""
        raise NotImplementedError
