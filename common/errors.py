from collections.abc import Sequence


class Refused(Exception):
    """A workflow declined, and stored nothing. The message is for a person, and the code for a program.

    A subclass may give its own code. A file's problems have none of their own: they make one `BadFile`.
    """

    code = "refused"

    def __init__(self, message: str = "", code: str = "") -> None:
        super().__init__(message)
        self.code = code or self.code


class Conflict(Refused):
    """What was asked for was possible once, but someone else got there first."""

    code = "conflict"


class BadFile(Refused):
    """Each problem names its file, place and cause."""

    code = "bad_file"

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = tuple(problems)


class UnknownWords(BadFile):
    """Among its problems are words whose meaning the user can give."""

    code = "unknown_words"

    def __init__(self, problems: Sequence[str], words: Sequence[str]) -> None:
        super().__init__(problems)
        self.words = tuple(words)


class TryLater(Refused):
    """The same request may well be taken in so many seconds."""

    def __init__(self, message: str, code: str, seconds: int) -> None:
        super().__init__(message, code)
        self.seconds = seconds


class StuckChange(Exception):
    """A large change is saved, and a part of it cannot be written. See `labeling.projects.backlog`.

    It is no `Refused`, since whoever gets it may have stored that very change.
    """

    code = "stuck_change"
