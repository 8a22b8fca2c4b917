from collections.abc import Sequence


class Refused(Exception):
    """A workflow declined, and stored nothing. The message is for the person who asked."""


class Conflict(Refused):
    """What was asked for was possible once, but someone else got there first."""


class BadFile(Refused):
    """Each problem names its file, place and cause."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = tuple(problems)


class UnknownWords(BadFile):
    """Among its problems are words whose meaning the user can give."""

    def __init__(self, problems: Sequence[str], words: Sequence[str]) -> None:
        super().__init__(problems)
        self.words = tuple(words)
