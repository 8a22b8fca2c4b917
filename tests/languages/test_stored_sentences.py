"""Whatever an import, a run or a gate may store reads as if it had been said in the reader's language."""

import re
from random import Random

import pytest
from django.utils import translation

from common.language.formats import numeral
from common.language.retelling import retold
from tests.languages.catalogues import marked_messages

STORING = (
    "common/files/",
    "labeling/imports/",
    "transfer/imports/",
    "judging/runs/",
    "judging/llm/",
    "judging/models/runs.py",
    "releases/decisions/",
    "releases/evaluations/",
)
PLACEHOLDER = re.compile(r"%\((\w+)\)([sd])")


def said(message, seed):
    """Counts, and quoted names, which is how a user's values stand in these sentences."""
    random = Random(seed)
    english = message.id[1] if message.pluralizable else message.id
    count = random.choice([2, 5, 21, 1002])
    values = {}
    for name, kind in PLACEHOLDER.findall(english):
        if kind == "d":
            values[name] = count
        elif name == "file":
            values[name] = "cases 1.5.csv"
        elif name == "count" or message.pluralizable:
            values[name] = numeral(count)
        else:
            values[name] = random.choice(["'tone'", "'Cases'", "'a, b: c. d'", "'x', 'y'", numeral(count)])
    if message.pluralizable:
        return translation.ngettext(*message.id, count) % values
    return translation.gettext(message.id) % values


@pytest.mark.parametrize("language", ["ru", "zh-hans"])
def test_a_message_that_is_retold_equals_its_translation(language):
    messages = [
        one
        for one in marked_messages()
        if not one.context
        and PLACEHOLDER.search(str(one.id))
        and any(path.startswith(STORING) for path, _line in one.locations)
    ]
    differing = {}
    for seed, message in enumerate(messages * 3):
        stored = said(message, seed)
        with translation.override(language):
            if (shown := retold(stored)) != (direct := said(message, seed)):
                differing[stored] = (shown, direct)

    assert len(messages) > 200
    assert differing == {}
