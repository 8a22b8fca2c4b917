"""A case with all that its file says of it: what a team's sheet and other tools' files are read as."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Said:
    """What one person or judge said of a case, in the file's own words.

    `answers` is keyed by the file's name for each question. The name "" is the answer as a whole: accept or
    reject. A judge's error has no answers and no score, and its message is the `note`.
    """

    by: str
    answers: dict[str, str] = field(default_factory=dict)
    note: str = ""
    score: str = ""
    # For a judge that gives only scores: the file's own pass mark, if it has one.
    threshold: float | None = None
    # A trace is scored on many things. Such a verdict counts only if the user maps its judge, and such a
    # vote only on the questions that the rubric names.
    only_if_named: bool = False


@dataclass
class Entry:
    """`case` is one row of a table of cases, under any column names that such a table may have."""

    case: dict[str, Any]
    votes: list[Said] = field(default_factory=list)
    label: Said | None = None
    verdicts: list[Said] = field(default_factory=list)
