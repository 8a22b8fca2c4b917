"""A judge that needs no model: how much of an answer is in its sources?

jurat connection add overlap --provider python --function overlap.py:score
"""

import json
import re


def words_of(value):
    """Of text, or of a list of passages or chat messages."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return set(re.findall(r"\w+", text.lower()))


def score(case):
    """The share of the answer's words that the reference or the context has too."""
    answer = words_of(case["answer"])
    known = words_of(case.get("reference", "")) | words_of(case.get("context", ""))
    return {
        "score": len(answer & known) / len(answer) if answer else 0,
        "explanation": f"{len(answer & known)} of its {len(answer)} words are in the sources.",
    }
