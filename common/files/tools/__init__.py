"""Other tools' files, known by their shape."""

from collections.abc import Collection, Sequence
from itertools import islice

from common.errors import Refused
from common.files.paths import heads_of
from common.files.sheets.entries import Entry
from common.files.source_file import TextFile
from common.files.tools.deepeval import DeepEvalDataset, DeepEvalRun
from common.files.tools.inspect_log import InspectLog
from common.files.tools.label_studio import LabelStudio, LabelStudioFlat
from common.files.tools.langfuse import Langfuse
from common.files.tools.openai_chat import OpenAIChat
from common.files.tools.promptfoo import Promptfoo, PromptfooPairs
from common.files.tools.provider_calls import ProviderCalls
from common.files.tools.ragas import Ragas
from common.files.tools.reader import Reader, records_of
from common.files.tools.traces import OpenTelemetry
from common.text import fold

# A broken first line should be reported as that, and not hide what the file is.
RECORDS_TRIED = 5

_EITHER: tuple[type[Reader], ...] = (LabelStudio, LabelStudioFlat)
_TRACES: tuple[type[Reader], ...] = (OpenTelemetry, Langfuse, InspectLog, ProviderCalls)
_POINTWISE: Sequence[type[Reader]] = (
    *_EITHER,
    *_TRACES,
    Promptfoo,
    DeepEvalRun,
    DeepEvalDataset,
    Ragas,
    OpenAIChat,
)
_PAIRWISE: Sequence[type[Reader]] = (*_EITHER, PromptfooPairs)


def recognise_tool(file: TextFile, *, pairwise: bool, mapped: Collection[str] = ()) -> Reader | None:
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
    if tool and first and (wanted := [name for name in mapped if _is_among(name, first)]):
        entry = next(
            (entry for _line, entry in islice(tool, RECORDS_TRIED) if isinstance(entry, Entry)), None
        )
        kept = [*entry.case, *(said.by for said in entry.verdicts)] if entry else []
        if not all(_is_among(name, kept) for name in wanted):
            return None
    return tool


def _is_among(path: str, columns: Collection[str]) -> bool:
    return not {*map(fold, columns)}.isdisjoint(map(fold, [path, *heads_of(path)]))
