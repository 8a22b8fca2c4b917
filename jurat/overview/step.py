from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """A line of "Next for you"."""

    sentence: str
    button: str = ""
    url: str = ""
