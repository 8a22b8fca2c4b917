"""Other tools' files, known by their shape."""

from labeling.files.entries import EntrySource
from labeling.files.text import TextFile


def recognise_tool(file: TextFile, *, pairwise: bool) -> EntrySource | None:
    """None for any other file, even one that cannot be read: the reader of tables says why."""
    return None
