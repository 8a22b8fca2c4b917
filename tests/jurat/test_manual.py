"""The manual's links lead somewhere, and its command reference is current."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from jurat.cli.reference import command_reference

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, *sorted(ROOT.glob("examples/**/*.md"))]


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def links_in(page):
    """Each relative link or picture, as its path and its anchor."""
    for block in tokens_of(page):
        for token in block.children or []:
            link = urlsplit(token.attrs.get("href") or token.attrs.get("src") or "")
            if not link.scheme and (link.path or link.fragment):
                target = page.parent / unquote(link.path) if link.path else page
                yield target.resolve(), link.fragment


def anchors_in(page):
    """As GitHub makes them from the headings."""
    tokens = tokens_of(page)
    headings = [
        tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links_in(page)
        if not target.exists() or (anchor and anchor not in anchors_in(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(MANUAL) - {index} - {target for target, _anchor in links_in(index)} == set()


def test_every_path_that_the_architecture_page_names_exists():
    page = (ROOT / "docs" / "development" / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", page)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_command_reference_is_current():
    saved = (ROOT / "docs" / "reference" / "commands.md").read_text(encoding="utf-8")
    assert saved == command_reference(), "Run `make docs`."
