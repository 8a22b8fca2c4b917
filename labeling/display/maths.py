"""Maths as MathML, which browsers typeset themselves. A formula that might lose anything stays as typed."""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape, unescape
from unicodedata import normalize
from xml.etree.ElementTree import Element

MAX_CHARACTERS = 2000

# A single dollar sign is never a delimiter, since it is as often a price.
FORMULA = r"\\\((?:(?!\\[()]).)++\\\)|\\\[(?:(?!\\[][]).)++\\\]|\$\$[^$]++\$\$"
OPENINGS = {"$$": "$$", "\\[": "\\]"}

_TAGS = {
    *("mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle", "menclose"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
# None of these can hide a part, or load anything.
_ATTRIBUTES = {
    "stretchy",
    "fence",
    "form",
    "accent",
    "displaystyle",
    "linethickness",
    "movablelimits",
    "mathvariant",
}
# What follows % is a comment to TeX, and these commands strike out, hide or redefine.
_UNSAFE = re.compile(r"(?<!\\)%|\\(?:[bx]?cancel|sout|not\b|def|let|(?:re)?new|color|href|style|class|tag)")
_COMMAND = re.compile(r"\\(?:begin|end)\{[\w*]+\}(?:\{[lcr|]+\})?|\\[A-Za-z]+|\\[^%$]")
_SIGN = re.compile(r"[\\^_=+<>*/-]")
_SPELLINGS = str.maketrans("−∗∙·", "-***")


def typeset(written: str) -> str:
    """`written` has its delimiters. Empty if it must stay as it is."""
    latex = written.strip()[2:-2]
    is_inline = written.lstrip().startswith("\\(")
    # \[1\] is a footnote in Markdown, and "$$ or $$" two price ranges.
    if len(latex) > MAX_CHARACTERS or _UNSAFE.search(latex) or not (is_inline or _SIGN.search(latex)):
        return ""
    from latex2mathml.converter import convert_to_element

    try:
        formula = convert_to_element(latex)
        html = "".join(_html(child) for child in formula)
    except Exception:
        # The library has many errors for TeX that it cannot read.
        return ""
    shown = normalize("NFKC", unescape("".join(formula.itertext()))).translate(_SPELLINGS)
    if "\\" in shown or _signs_in(
        normalize("NFKC", _COMMAND.sub("", latex)).translate(_SPELLINGS)
    ) - _signs_in(shown):
        return ""
    return f'<math dir="ltr" display="{"inline" if is_inline else "block"}">{html}</math>'


def _signs_in(text: str) -> Counter[str]:
    return Counter(sign for sign in text if sign.isalnum() or sign in "+-*/=<>()!%$.,")


def _html(element: Element) -> str:
    if element.tag not in _TAGS:
        raise ValueError(element.tag)
    kept = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
    if element.tag == "mspace" and re.fullmatch(r"[012](\.\d+)?em", element.get("width", "")):
        kept["width"] = element.get("width", "")
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in kept.items())
    inner = escape(unescape(element.text or "")) + "".join(map(_html, element))
    return f"<{element.tag}{attributes}>{inner}</{element.tag}>"


def displayed_formulas(lines: list[str], skipped: set[int]) -> Iterator[tuple[int, int]]:
    """The first and last line of each formula whose delimiters have lines to themselves."""
    opened: int | None = None
    for number, line in enumerate(lines):
        if number in skipped:
            opened = None
        elif opened is not None and line.strip() == OPENINGS[lines[opened].strip()]:
            yield opened, number
            opened = None
        elif line.strip() in OPENINGS:
            opened = number
