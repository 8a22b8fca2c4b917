"""How soon a long conversation is on screen, beside a short case: `python -m benchmarks.conversations`."""

import io
import json
import random
import statistics
import time
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.meter import conditions, header, row
from benchmarks.pages import labeling_page_bytes
from benchmarks.site import API, PAGES, WORDS, Site, new_site
from tests.support.needs import program

ROUNDS = 15
STEPS, IMAGES = 200, 10
# The scripts have run, the images in sight have loaded, and a frame has been drawn since.
_ON_SCREEN = """async () => {
  const inSight = [...document.images].filter((image) => image.checkVisibility({contentVisibilityAuto: true}))
    .filter((image) => image.getBoundingClientRect().top < innerHeight);
  await Promise.all(inSight.map((image) => image.decode()));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
}"""


def long_run(draw: random.Random, *, images: bool = True) -> Iterator[dict[str, Any]]:
    """Sized like the runs of an airline's agent: a third are calls, whose results have some 30 fields."""

    def words(count: int) -> str:
        return " ".join(draw.choices(WORDS.split(), k=count)).capitalize() + "."

    yield {"role": "system", "content": "\n".join(words(20) for _line in range(45))}
    for step in range(STEPS - 1):
        if step % 3 == 0:
            parts: list[Any] = [{"type": "text", "text": words(18)}]
            if images and step // 3 % 7 == 0:
                parts.append({"type": "image_url", "image_url": {"url": screenshot(draw)}})
            yield {"role": "user", "content": parts}
        elif step % 3 == 1:
            function = {"name": "search_flights", "arguments": json.dumps({"from": "JFK", "day": step})}
            flights = [
                {
                    "number": draw.randint(1, 999),
                    "from": "JFK",
                    "to": "SEA",
                    "prices": {"economy": 121, "business": 239},
                }
                for _flight in range(6)
            ]
            yield {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]}
            yield {"role": "tool", "tool_call_id": "c", "content": json.dumps(flights)}
        else:
            yield {"role": "assistant", "content": f"{words(20)}\n\n- **Flight**: {words(8)}\n- {words(8)}"}


def screenshot(draw: random.Random) -> str:
    image, data = Image.frombytes("RGB", (160, 100), draw.randbytes(48_000)), io.BytesIO()
    image.resize((1280, 800), Image.Resampling.NEAREST).save(data, "PNG")
    return f"data:image/png;base64,{b64encode(data.getvalue()).decode()}"


def seconds_to_screen(site: Site) -> float:
    """The median, from asking for the labeling page."""
    times = []
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=program("chromium")).new_context()
        context.add_cookies(
            [{"name": "jurat_session", "value": site.keys["expert0"]["session"], "url": site.server.url}]
        )
        page = context.new_page()
        for _round in range(ROUNDS + 1):
            page.goto(f"{site.server.url}/healthz")
            began = time.perf_counter()
            page.goto(f"{site.server.url}{PAGES}/label/")
            page.evaluate(_ON_SCREEN)
            times.append(time.perf_counter() - began)
        page.get_by_role("heading", name="Label this case").wait_for()
    return statistics.median(times[1:])


def measure(case: dict[str, Any]) -> tuple[float, int]:
    with new_site() as site:
        site.start()
        site.invite(1)
        with site.script("owner") as owner:
            owner.post(f"{API}/cases/", json=[case]).raise_for_status()
        return seconds_to_screen(site), labeling_page_bytes(site)


def main() -> None:
    print(conditions())
    short = measure({"input": "Where is my order?", "answer": "It left on Monday."})
    long = measure({"conversation": list(long_run(random.Random(0)))})
    header("Case", "On screen in", "Times the short one's", "Loaded")
    for title, (seconds, size) in (("Short", short), (f"{STEPS} steps, {IMAGES} images", long)):
        row(title, f"{seconds * 1000:.0f} ms", f"{seconds / short[0]:.1f}", f"{size / 1000:,.0f} KB")


if __name__ == "__main__":
    main()
