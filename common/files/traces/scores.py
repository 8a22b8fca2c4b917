"""What evaluators and people said of a trace, as verdicts and votes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.utils.translation import gettext as _

from common.files.sheets.entries import Said
from common.files.traces.parts import as_text
from common.text import fold, listed, quoted, read_number

# Where one of these is scored, more is usually worse, but a file does not say so.
_FAULTS = re.compile(
    r"hallucinat|toxic|harm|unsafe|bias|error|violat|refus|inject|pii|risk|latency|cost|distress"
)
_PLAIN_WORDS = ("pass", "fail", "correct", "incorrect", "good", "bad", "accept", "reject", "true", "false")


def verdict_of(name: Any, value: Any, explanation: Any = None) -> Said:
    text, note = "" if value is None else as_text(value), as_text(explanation or "")
    if read_number(text) is not None:
        return Said(as_text(name), note=note, score=text)
    return Said(as_text(name), {"": text} if text else {}, note)


def hold_back_unclear(verdicts: Iterable[Said]) -> Iterator[str]:
    """Marks the judges that could be misread, and gives the note on them."""
    by_judge = defaultdict(list)
    for said in verdicts:
        by_judge[said.by].append(said)
    unclear = [
        name for name, own in by_judge.items() if _FAULTS.search(fold(name)) or not all(map(_is_plain, own))
    ]
    for name in unclear:
        for said in by_judge[name]:
            said.only_if_named = True
    if unclear:
        note = _(
            "Scores that do not say which way is better, passed over: %(names)s. To bring one in, "
            "map `score` to it with its threshold, or say that lower is better."
        )
        yield note % {"names": listed(map(quoted, unclear))}


def _is_plain(said: Said) -> bool:
    if said.score:
        return 0 <= (read_number(said.score) or 0) <= 1
    return all(fold(word) in _PLAIN_WORDS for word in said.answers.values())
