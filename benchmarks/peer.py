"""Label Studio's figures, from a script that starts it, measures it and prints JSON."""

import json
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The script does not weigh the labeling page, so this one is not measured in the run.
PAGE_BYTES = 7_800_000


@dataclass(frozen=True)
class Peer:
    source: str
    small_milliseconds: float
    large_milliseconds: float
    votes_per_second: float
    import_seconds: float
    import_mib: float
    export_seconds: float
    start_seconds: float


RECORDED = Peer("Label Studio 1.23.2, as recorded earlier", 97, 500, 1.3, 18, 953, 21, 37)


def measure_peer(script: Path, executable: Path, *, small: int, exported: int, large: int) -> Peer:
    runs = {size: _run(script, executable, size) for size in {small, exported, large}}
    return Peer(
        source=f"Label Studio {runs[large]['version']}",
        small_milliseconds=runs[small]["one_annotator"]["p50_ms"],
        large_milliseconds=runs[large]["one_annotator"]["p50_ms"],
        votes_per_second=runs[large]["eight_annotators"]["labels_per_s"],
        import_seconds=runs[large]["import"]["wall_s"],
        import_mib=runs[large]["import"]["peak_rss_mib"],
        export_seconds=runs[exported]["export"]["wall_s"],
        start_seconds=min(run["first_start"]["wall_s"] for run in runs.values()),
    )


def _run(script: Path, executable: Path, size: int) -> Any:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Label Studio's own environment has what the script imports.
    command = [executable.with_name("python"), script, executable, size, "--port", port]
    return json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)
