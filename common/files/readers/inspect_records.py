"""The samples of an Inspect log, which is a zip with a JSON file for each."""

import re
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.readers.json_records import decoded
from common.files.zips import Zipped
from common.text import quoted


def inspect_records(log: Zipped) -> Iterator[tuple[int, dict[str, Any] | Refused]]:
    """They are stored in the order in which they finished."""
    names = sorted((name for name in log.names if name.startswith("samples/")), key=_by_number)
    for place, name in enumerate(names, start=1):
        try:
            sample = decoded(log.read(name).decode(errors="surrogateescape"))
        except Refused as refusal:
            yield place, refusal
        else:
            is_whole = isinstance(sample, dict)
            yield (
                place,
                sample if is_whole else Refused(_("%(name)s is not a JSON object.") % {"name": quoted(name)}),
            )


def _by_number(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
