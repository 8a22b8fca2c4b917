"""The marks between parts that are translated one by one. Chinese has its own, with no space after them."""

from django.utils.translation import pgettext


def colon() -> str:
    return pgettext("between a caption and its value", ": ")


def semicolon() -> str:
    return pgettext("between clauses", "; ")


def comma() -> str:
    """The items of a list have another mark, which `listed` gives."""
    return pgettext("between clauses", ", ")


def captioned(caption: object, value: object) -> str:
    return f"{caption}{colon()}{value}"


def in_brackets(aside: object) -> str:
    """With the space before it. Empty where there is nothing to add."""
    return pgettext("an aside", " (%(aside)s)") % {"aside": aside} if aside else ""
