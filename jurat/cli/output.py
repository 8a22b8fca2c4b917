"""Files that a command writes."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from common.errors import Refused

PRIVATE = 0o600


@contextmanager
def draft_of(path: Path, *, mode: int = 0o666) -> Iterator[Path]:
    """An empty file beside it, which takes its place once it is whole. A failure leaves the old one."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise Refused(f"{path} is not a plain file. Name a file to write.")
    draft = path.with_name(f".jurat-{secrets.token_hex(4)}.part")
    try:
        draft.touch(mode, exist_ok=False)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}.") from None
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_to(path: Path) -> Iterator[BinaryIO]:
    if path.is_fifo() or path.is_char_device():
        with path.open("wb") as stream:
            yield stream
    else:
        with draft_of(path) as draft, draft.open("wb") as stream:
            yield stream
