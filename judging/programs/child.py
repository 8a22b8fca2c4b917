"""Serves one function to Jurat, a line of JSON each way: python child.py FILE NAME

The user's own Python runs this, so it imports nothing of Jurat's, and keeps to what Python 3.8 has.
"""

from __future__ import annotations

import importlib.util
import inspect
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any


def load(file: Path, name: str) -> Any:
    # Its neighbours import as they would if it were run as a script.
    sys.path[0] = str(file.parent)
    spec = importlib.util.spec_from_file_location(file.stem, file)
    if spec is None:
        raise ImportError(f"{file.name} is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    # From its source, since a cached copy could be older than the hash.
    exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    function = getattr(module, name)
    if not callable(function):
        raise TypeError(f"{name} is not a function")
    return function


def as_json(value: Any) -> Any:
    """For NumPy's and PyTorch's numbers, a Decimal, and the like."""
    for method in ("tolist", "model_dump", "__float__"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"it returned a {type(value).__name__}, which is no verdict, score or dict")


def end_with_parent(parent: int) -> None:
    """Even while the function hangs."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def main() -> None:
    # The function gets other streams, so that nothing it prints or reads can reach these.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=end_with_parent, args=[os.getppid()], daemon=True).start()

    def reply(**message: Any) -> None:
        replies.write(json.dumps(message, default=as_json).encode() + b"\n")

    try:
        function = load(Path(sys.argv[1]), sys.argv[2])
    except BaseException as error:
        reply(error=f"{type(error).__name__}: {error}")
        return
    reply(returned=None)
    loop = None
    for line in requests:
        try:
            returned = function(json.loads(line))
            if inspect.isawaitable(returned):
                import asyncio

                # One loop for good, as a client that the function keeps is tied to it.
                loop = loop or asyncio.new_event_loop()
                returned = loop.run_until_complete(returned)
            reply(returned=returned)
        except BaseException as error:
            reply(error=f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
