"""Keeping a CSV file's text from running as a formula, in a way that an import can take back.

Where Excel splits rows at semicolons or tabs, a cell's quotes mean nothing to it. A new cell then
begins after each semicolon, tab and line break in the text.
"""

import re

_SIGN = r"[=+\-@＝＋－＠]"
# Text that has apostrophes there already gets one more, so that taking one away is always right.
_AT_START = rf"(?='*[\t\r]|[\s']*{_SIGN})"
_AFTER_BREAK = rf"(?=(?:['\"]|[^\S\t\r\n])*+{_SIGN})"
_FORMULA_START = re.compile(_AT_START)
_PLACES = re.compile(rf"(\A{_AT_START}|[;\t\r\n]{_AFTER_BREAK})")
_GUARDS = re.compile(rf"\A'{_AT_START}|(?<=[;\t\r\n])'{_AFTER_BREAK}")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
# Other programs quote all of a header's names, or only those that need it.
_GUARDED_FILE = re.compile(rb'\xef\xbb\xbf"\w+",(?:"(?:[^"]|"")*+",)*+[^"]')


def starts_like_formula(text: str) -> bool:
    return _FORMULA_START.match(text) is not None and _NUMBER.fullmatch(text) is None


def guarded(text: str, *, runs_on: bool = False) -> str:
    """With an apostrophe wherever a formula could start.

    A plain number needs none, unless it `runs_on` into the next cell, as the first of a row does.
    """
    if _NUMBER.fullmatch(text) and not runs_on:
        return text
    return _PLACES.sub(r"\1'", text)


def unguarded(text: str) -> str:
    return _GUARDS.sub("", text)


def marked_header(line: str) -> str:
    """Needless quotes around the first name alone tell an import that the apostrophes are guards.

    Every reader of CSV gives the same name with them as without.
    """
    return re.sub(r"\A(\w+),", r'"\1",', line)


def is_guarded(start_of_file: bytes) -> bool:
    return _GUARDED_FILE.match(start_of_file) is not None
