"""Other tools' files, known by their shape."""

from collections.abc import Sequence
from itertools import islice

from labeling.errors import Refused
from labeling.files.entries import EntrySource
from labeling.files.text import TextFile
from labeling.files.tools.deepeval import DeepEvalDataset, DeepEvalRun
from labeling.files.tools.label_studio import LabelStudio, LabelStudioFlat
from labeling.files.tools.openai_chat import OpenAIChat
from labeling.files.tools.promptfoo import Promptfoo, PromptfooPairs
from labeling.files.tools.ragas import Ragas
from labeling.files.tools.reader import Reader, records_of

# A broken first line should be reported as that, and not hide what the file is.
RECORDS_TRIED = 5

_EITHER: tuple[type[Reader], ...] = (LabelStudio, LabelStudioFlat)
_POINTWISE: Sequence[type[Reader]] = (*_EITHER, Promptfoo, DeepEvalRun, DeepEvalDataset, Ragas, OpenAIChat)
_PAIRWISE: Sequence[type[Reader]] = (*_EITHER, PromptfooPairs)


def recognise_tool(file: TextFile, *, pairwise: bool) -> EntrySource | None:
    """None for any other file, even one that cannot be read: the reader of tables says why."""
    records = (record for _line, record in islice(records_of(file, []), RECORDS_TRIED))
    try:
        first = next((record for record in records if not isinstance(record, Refused)), None)
    except Refused:
        return None
    readers = _PAIRWISE if pairwise else _POINTWISE
    return next((reader(file) for reader in readers if first and reader.knows(first)), None)
