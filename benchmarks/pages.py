"""What the main pages cost in a large project: `python -m benchmarks.pages`."""

import argparse
import statistics
import time

from playwright.sync_api import Response, sync_playwright

from benchmarks.meter import conditions, header, row
from benchmarks.site import PAGES, Site, new_site
from tests.support.needs import program

MAIN_PAGES = {
    "Labeling": ("expert0", "label/"),
    "Overview, to an expert": ("expert0", ""),
    "Overview, to an owner": ("owner", ""),
    "Cases": ("owner", "cases/"),
    "Cases, searched for a word": ("owner", "cases/?q=item-77"),
    "Disputes, to an adjudicator": ("owner", "disputes/"),
    "Disputes, to an expert": ("expert0", "disputes/"),
    "Log": ("owner", "log/"),
    "Agreement": ("owner", "agreement/"),
}


def print_page_times(site: Site, rounds: int) -> None:
    header("Page", "Time")
    for title, (name, path) in MAIN_PAGES.items():
        times: list[float] = []
        with site.browser(name) as client:
            while len(times) < rounds and sum(times) < 5:
                began = time.perf_counter()
                client.get(f"{PAGES}/{path}").raise_for_status()
                times.append(time.perf_counter() - began)
        row(title, f"{statistics.median(times) * 1000:,.0f} ms")


def labeling_page_bytes(site: Site) -> int:
    """All that Chromium loads for it with an empty cache, before any compression."""
    replies: list[Response] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page()
        session = site.keys["expert0"]["session"]
        page.context.add_cookies([{"name": "jurat_session", "value": session, "url": site.server.url}])
        page.on("response", lambda reply: replies.append(reply))
        page.goto(f"{site.server.url}{PAGES}/label/", wait_until="networkidle")
        page.get_by_role("heading", name="Label this case").wait_for()
        return sum(len(reply.body()) for reply in replies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    options = parser.parse_args()
    print(f"{options.cases:,} cases, 90% done. {conditions()}")
    with new_site() as site:
        site.start()
        site.invite(2)
        site.upload(options.cases)
        site.arrange("finish", 90, 1)
        site.arrange("index")
        print_page_times(site, rounds=5)


if __name__ == "__main__":
    main()
