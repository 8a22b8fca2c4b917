"""Time and memory of a server with all its processes. It reads /proc, so it needs Linux."""

import os
import resource
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

SAMPLE_SECONDS = 0.02


@dataclass
class Usage:
    seconds: float = 0
    cpu_seconds: float = 0
    # The sum over the processes, so a page that they share counts for each.
    peak_mib: float = 0


@contextmanager
def metered(pid: int) -> Iterator[Usage]:
    """The usage is filled in when the block ends."""
    family, usage, ended = _family(pid), Usage(), threading.Event()

    def sample() -> None:
        while True:
            usage.peak_mib = max(usage.peak_mib, sum(map(_resident_mib, family)))
            if ended.wait(SAMPLE_SECONDS):
                return

    sampler = threading.Thread(target=sample)
    cpu, began = sum(map(_cpu_seconds, family)), time.perf_counter()
    sampler.start()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - began
        ended.set()
        sampler.join()
    usage.cpu_seconds = sum(map(_cpu_seconds, family)) - cpu


def cap_memory(pid: int, mib: int) -> None:
    """For each of its processes."""
    for member in _family(pid):
        resource.prlimit(member, resource.RLIMIT_DATA, (mib * 1024**2, mib * 1024**2))


def conditions() -> str:
    return f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} before the run."


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def _family(pid: int) -> list[int]:
    children = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(_status(int(folder.name))[1]) == pid:
                children.append(int(folder.name))
    return [pid, *(descendant for child in children for descendant in _family(child))]


def _status(pid: int) -> list[str]:
    """The fields that follow the program's name, which may hold spaces."""
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()


def _cpu_seconds(pid: int) -> float:
    return sum(map(int, _status(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def _resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1024**2
