"""Experts who vote and take the next case with no pause, through the API or the labeling page's form."""

import re
import statistics
import time
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx2

from benchmarks.meter import metered
from benchmarks.scene import ANSWERS, SLUG
from benchmarks.site import Site


class Expert(ABC):
    def __init__(self, site: Site, name: str, slug: str = SLUG) -> None:
        self.client, self.slug = self.connect(site, name), slug
        self.milliseconds: list[float] = []
        self.errors = 0
        # Where the vote on the case in hand goes. None when the queue is empty.
        self.address: str | None = None

    @abstractmethod
    def connect(self, site: Site, name: str) -> httpx2.Client: ...

    @abstractmethod
    def take_next(self) -> None: ...

    @abstractmethod
    def vote_and_take_next(self, address: str) -> None: ...

    def work(self, *, seconds: float, cycles: int = 10**9) -> None:
        end = time.perf_counter() + seconds
        self.take_next()
        for _cycle in range(cycles):
            if self.address is None or (began := time.perf_counter()) > end:
                return
            try:
                self.vote_and_take_next(self.address)
                self.milliseconds.append((time.perf_counter() - began) * 1000)
            except httpx2.HTTPError:
                self.errors += 1
                self.take_next()


class ApiExpert(Expert):
    """Two requests a cycle, as with the peer."""

    def connect(self, site: Site, name: str) -> httpx2.Client:
        return site.script(name)

    def take_next(self) -> None:
        assignment = (
            self.client.post(f"/api/v1/projects/{self.slug}/next/").raise_for_status().json()["assignment"]
        )
        self.address = assignment and f"/api/v1/assignments/{assignment}/vote/"

    def vote_and_take_next(self, address: str) -> None:
        self.client.post(address, json={"answers": ANSWERS}).raise_for_status()
        self.take_next()


class PageExpert(Expert):
    """One request a cycle: the form is sent as htmx sends it, and the reply is the next case."""

    def connect(self, site: Site, name: str) -> httpx2.Client:
        return site.browser(name)

    def take_next(self) -> None:
        self._read(self.client.get(f"/projects/{self.slug}/label/"))

    def vote_and_take_next(self, address: str) -> None:
        form = self.hidden | {"answer-1": ANSWERS["verdict"], "note": ""}
        self._read(self.client.post(address, data=form, headers={"HX-Request": "true"}))

    def _read(self, reply: httpx2.Response) -> None:
        page = reply.raise_for_status().text
        # A vote that was refused still gets the next case, under a warning.
        if re.search(r'class="notice warning"(?![^>]*\bhidden\b)', page):
            raise httpx2.HTTPError("The vote was refused.")
        found = re.search(r'hx-post="(\S+/label/\d+/)"', page)
        self.address = found[1] if found else None
        self.hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))


WAYS: dict[str, type[Expert]] = {"API": ApiExpert, "page": PageExpert}


@dataclass
class Rush:
    """`extra` counts the votes stored beyond or short of those acknowledged, and those that broke a rule."""

    votes_per_second: float
    errors: int
    extra: int
    cpu_milliseconds: float
    milliseconds: list[float] = field(repr=False)

    def percentile(self, percent: int) -> float:
        return statistics.quantiles(self.milliseconds, n=100)[percent - 1]


def rush(site: Site, way: type[Expert], *, experts: int, seconds: float) -> Rush:
    """All at once. The votes are then counted in the database."""
    before = site.arrange("audit")["votes"]
    crowd = [way(site, f"expert{number}") for number in range(experts)]
    with metered(site.pid) as usage, ThreadPoolExecutor(experts) as pool:
        list(pool.map(lambda expert: expert.work(seconds=seconds), crowd))
    times = [one for expert in crowd for one in expert.milliseconds]
    stored = site.arrange("audit")
    return Rush(
        votes_per_second=len(times) / usage.seconds,
        errors=sum(expert.errors for expert in crowd),
        extra=abs(stored["votes"] - before - len(times)) + stored["cases_over_two"] + stored["voted_twice"],
        cpu_milliseconds=usage.cpu_seconds * 1000 / len(times),
        milliseconds=times,
    )


def medians(sites: dict[str, Site], cycles: int) -> dict[tuple[str, str], float]:
    """One expert's median cycle, by site and way. They take turns, so that a slow spell falls on all."""
    experts = {(name, way): WAYS[way](site, "expert0") for name, site in sites.items() for way in WAYS}
    for done in range(0, cycles, 20):
        for expert in experts.values():
            expert.work(seconds=30, cycles=min(20, cycles - done))
    if any(expert.errors or len(expert.milliseconds) < cycles for expert in experts.values()):
        raise SystemExit("An expert working alone met an error, or ran out of cases or time.")
    return {key: statistics.median(expert.milliseconds) for key, expert in experts.items()}
