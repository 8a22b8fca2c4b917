"""How many characters very many cases' answers have."""

import json
from typing import NamedTuple

import numpy as np

from common.db.raw_reads import raw_chunks
from labeling.cases.content import inline_text
from labeling.cases.fields import ANSWER, CaseContent
from labeling.models import Project
from stats.patterns import Counts


class Lengths(NamedTuple):
    """They differ only for pairs."""

    judged: Counts
    longest: Counts


def answer_lengths(project: Project, keys: Counts) -> Lengths:
    """In the order of `keys`. The database takes longer to find an answer in its JSON than Python does."""
    wanted = set(keys.tolist())
    found: list[int] = []
    judged, longest = [], []
    for chunk in raw_chunks(project.every_case.order_by("pk").values_list("pk", "content")):
        texts = {pk: text for pk, text in chunk if pk in wanted}
        found += texts
        for content in json.loads(f"[{','.join(texts.values())}]"):
            if isinstance(answer := content.get(ANSWER), str):
                lengths = [len(answer)]
            else:
                lengths = [len(inline_text(answer)) for answer in CaseContent(content).answers.values()]
            judged.append(lengths[-1])
            longest.append(max(lengths))
    places = np.searchsorted(found, keys)
    return Lengths(np.array(judged, dtype=np.int64)[places], np.array(longest, dtype=np.int64)[places])
