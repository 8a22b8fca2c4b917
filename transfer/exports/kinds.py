"""Apart from the rest, so that the command line can name them before Django is set up."""

from enum import StrEnum

# Of an exam or an evaluation. The databases hold none larger.
MAX_NUMBER = 2**31 - 1


class Kind(StrEnum):
    CASES = "cases"
    VOTES = "votes"
    LABELS = "labels"
    RULINGS = "rulings"
    VERDICTS = "verdicts"
    REVIEWS = "reviews"
