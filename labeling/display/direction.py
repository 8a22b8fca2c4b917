"""Which way a text reads. A browser goes by its first letter, which in Arabic may begin a brand's name."""

import re
from collections import Counter
from collections.abc import Sequence
from unicodedata import bidirectional

_WEB_ADDRESS = re.compile(r"https?://[!-~]+")


def direction(text: object) -> str:
    """That of most of its letters, as a value for `dir`."""
    return _of_most(*_count_letters(str(text))) if _may_run_from_right(str(text)) else "ltr"


def line_directions(lines: Sequence[str]) -> list[str]:
    """A line in another script than the rest goes its own way. One with no letters follows the line above."""
    if not any(map(_may_run_from_right, lines)):
        return ["ltr"] * len(lines)
    counts = [_count_letters(line) for line in lines]
    whole = _of_most(sum(left for left, _right in counts), sum(right for _left, right in counts))
    found, current = [], whole
    for left, right in counts:
        if right and whole == "rtl":
            current = whole
        elif left or right:
            current = _of_most(left, right)
        found.append(current)
    return found


def _may_run_from_right(text: str) -> bool:
    """Counting letters is slow, and most texts have none that could."""
    return not text.isascii() and any(bidirectional(letter) in ("R", "AL") for letter in set(text))


def _of_most(left_to_right: int, right_to_left: int) -> str:
    return "rtl" if right_to_left > left_to_right else "ltr"


def _count_letters(text: str) -> tuple[int, int]:
    """Those that run from the left, and from the right. A web address is Latin in any language."""
    kinds: Counter[str] = Counter()
    for character, count in Counter(_WEB_ADDRESS.sub("", text)).items():
        kinds[bidirectional(character)] += count
    return kinds["L"], kinds["R"] + kinds["AL"]
