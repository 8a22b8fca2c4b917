"""Input that is far too large or odd: answers that are slow to lay out, and overlong lines of JSON."""

from benchmarks.meter import Usage, cap_memory, metered
from benchmarks.scale.bench import Bench, restart
from benchmarks.site import API, Site

CAP_MIB = 1536


def limits(bench: Bench) -> None:
    breaks, brackets = bench.scaled(1_000_000), bench.scaled(96_000)
    answers = {f"{breaks:,} line breaks": "\n" * breaks, f"{brackets:,} `[`": "[" * brackets}
    rows = [{"answer": f"Start{answer}Finish"} for answer in answers.values()]
    with bench.pair(bench.scene("odd answers", lambda site: site.send_table("cases/", rows))) as pair:
        for key, title in enumerate(answers, 1):
            bench.page(pair, f"The page of an answer of {title}", f"cases/{key}/", "Finish")
        for megabytes in (bench.scaled(200, least=6), bench.scaled(400, least=12)):
            with bench.table.attempt(
                title := f"A line of {megabytes} MB of JSON, under a cap of {CAP_MIB:,} MiB"
            ):
                line = b'{"answer": "' + b"word " * (megabytes * 200_000) + b'"}\n'
                (old_status, old), (new_status, new) = (_send(site, line) for site in pair)
                bench.table.line(
                    title, f"status {old_status}", f"status {new_status}", "", "refused", new_status == 400
                )
                bench.table.compare("The time until that reply", old.seconds, new.seconds)
                bench.table.compare("The server's peak memory for it", old.peak_mib, new.peak_mib, "MiB")


def _send(site: Site, line: bytes) -> tuple[int, Usage]:
    restart(site)
    cap_memory(site.pid, CAP_MIB)
    with site.script("owner") as client, metered(site.pid) as usage:
        reply = client.post(f"{API}/cases/", content=line, headers={"Content-Type": "application/jsonl"})
    return reply.status_code, usage
