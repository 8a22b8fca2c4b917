from enum import StrEnum


class Undefined(StrEnum):
    """Why a figure has no value. It stands in for the 0, 1 or NaN that would mislead."""

    NO_CASES = "no_cases"
    ONE_CLASS = "one_class"
    WITHHELD = "withheld"
