"""The release's server and today's, on copies of one scene that the release has built."""

import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks.scale.table import Table
from benchmarks.site import PAGES, ROOT, Site, new_site
from tests.support.install import POSTGRES_URL

RELEASE = "fcb575b"
ROUNDS, ENOUGH_SECONDS = 6, 3
# A first view also loads libraries and templates, so it counts only if it is too long for that to matter.
LONG_SECONDS = 15


class Pair(NamedTuple):
    old: Site
    new: Site


class Loaded(NamedTuple):
    seconds: float
    kilobytes: float


def released_code() -> Path:
    """It is unpacked into `.tools`, with the libraries that it was released with."""
    folder = ROOT / ".tools" / f"release-{RELEASE}"
    if not (folder / "uv.lock").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    uv = shutil.which("uv") or ROOT / ".tools" / "uv"
    subprocess.run([uv, "sync", "--quiet", "--frozen"], cwd=folder, check=True)
    return folder


def load(site: Site, path: str, shows: str, *, reader: str = "owner", rounds: int = ROUNDS) -> Loaded:
    """The median. The pattern `shows` tells the page from a refusal, an offer or a bar of progress."""
    times: list[float] = []
    with site.script(reader) if path.startswith("/api/") else site.browser(reader) as client:
        while len(times) < rounds and sum(times[1:]) < ENOUGH_SECONDS and sum(times) < LONG_SECONDS:
            began = time.perf_counter()
            reply = client.get(path if path.startswith("/") else f"{PAGES}/{path}").raise_for_status()
            times.append(time.perf_counter() - began)
    if not re.search(shows, reply.text):
        raise RuntimeError(f"{path} does not show {shows!r}: {re.findall('<h[12].*', reply.text)}")
    return Loaded(statistics.median(times[1:] or times), len(reply.content) / 1000)


@dataclass
class Bench:
    release: Path
    size: float
    table: Table
    kept: ExitStack
    scenes: dict[str, Site] = field(default_factory=dict)

    def scaled(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.size))

    def released_site(self) -> Site:
        """It is kept until all the parts have run."""
        return self.kept.enter_context(new_site(self.release))

    def scene(self, name: str, build: Callable[[Site], object]) -> Site:
        """Built once, on a running server of the release that has the project and its people."""
        if name not in self.scenes:
            if "empty" not in self.scenes:
                empty = self.released_site()
                empty.invite(2)
                self.scenes["empty"] = empty
            site = self.released_site()
            site.copy_from(self.scenes["empty"])
            site.start()
            try:
                build(site)
            finally:
                site.server.stop()
            self.scenes[name] = site
        return self.scenes[name]

    @contextmanager
    def pair(self, scene: Site, costs_of: str = "") -> Iterator[Pair]:
        """Both run, and today's has no work left in the background. `costs_of` shows what that took."""
        with new_site(self.release) as old, new_site() as new:
            old.copy_from(scene)
            new.copy_from(scene)
            began = time.perf_counter()
            new.arrange("upgrade")
            costs = {
                "Upgrading": time.perf_counter() - began,
                "Filling the search index of": new.arrange("index"),
            }
            if costs_of:
                for title, seconds in costs.items():
                    self.table.compare(f"{title} {costs_of}, once", None, seconds)
            if POSTGRES_URL:
                new.arrange("analyse")
            old.start()
            new.start()
            yield Pair(old, new)

    def page(
        self,
        pair: Pair,
        title: str,
        path: str,
        shows: str,
        *,
        times: float | None = None,
        reader: str = "owner",
    ) -> None:
        with self.table.attempt(title):
            old, new = (load(site, path, shows, reader=reader).seconds for site in pair)
            self.table.compare(title, old, new, times=times)


def restart(site: Site) -> None:
    """Python keeps memory that it has used, which would count in the next peak."""
    site.server.stop()
    site.start()
