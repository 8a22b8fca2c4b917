"""Other tools' files, known by their shape."""

from collections.abc import Collection, Sequence
from itertools import islice

from common.errors import Refused
from common.files.sheets.entries import Entry, EntrySource
from common.files.source_file import TextFile
from common.files.tools.deepeval import DeepEvalDataset, DeepEvalRun
from common.files.tools.label_studio import LabelStudio, LabelStudioFlat
from common.files.tools.openai_chat import OpenAIChat
from common.files.tools.promptfoo import Promptfoo, PromptfooPairs
from common.files.tools.ragas import Ragas
from common.files.tools.reader import Reader, records_of
from common.text import fold

# A broken first line should be reported as that, and not hide what the file is.
RECORDS_TRIED = 5

_EITHER: tuple[type[Reader], ...] = (LabelStudio, LabelStudioFlat)
_POINTWISE: Sequence[type[Reader]] = (*_EITHER, Promptfoo, DeepEvalRun, DeepEvalDataset, Ragas, OpenAIChat)
_PAIRWISE: Sequence[type[Reader]] = (*_EITHER, PromptfooPairs)


def recognise_tool(file: TextFile, *, pairwise: bool, mapped: Collection[str] = ()) -> EntrySource | None:
    """None for any other file, even one that cannot be read: the reader of tables says why.

    None, too, if a `mapped` column is one that the tool's reader would take apart.
    """
    records = (record for _line, record in islice(records_of(file, []), RECORDS_TRIED))
    try:
        first = next((record for record in records if not isinstance(record, Refused)), None)
    except Refused:
        return None
    readers = _PAIRWISE if pairwise else _POINTWISE
    tool = next((reader(file) for reader in readers if first and reader.knows(first)), None)
    if tool and first and (wanted := {*map(fold, mapped)} & {*map(fold, first)}):
        entry = next(
            (entry for _line, entry in islice(tool, RECORDS_TRIED) if isinstance(entry, Entry)), None
        )
        if entry is None or wanted - {*map(fold, [*entry.case, *(said.by for said in entry.verdicts)])}:
            return None
    return tool
