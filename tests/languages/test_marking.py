"""What can be seen in the source, and so also holds for pages that no test opens."""

import ast
import re
from html.parser import HTMLParser

from django.template.base import Lexer, TokenType

from jurat import PACKAGES
from tests.languages.catalogues import marked_messages
from tests.support.needs import ROOT

MARKERS = {
    "_",
    "gettext",
    "gettext_lazy",
    "ngettext",
    "ngettext_lazy",
    "pgettext",
    "pgettext_lazy",
    "npgettext",
}
# Commands speak English. These write their text, or a slice's value, which budgets name.
IN_ENGLISH = {
    "jurat/standalone/gate.py",
    "releases/report/formats.py",
    "reports/render/text.py",
    "reports/calibration/derived_fields.py",
}
PAGE_MODULES = [
    path
    for package in ("jurat", *PACKAGES)
    for path in (ROOT / package).rglob("*.py")
    if not {"cli", "migrations"} & set(path.relative_to(ROOT).parts)
    and path.relative_to(ROOT).as_posix() not in IN_ENGLISH
]
READ_ATTRIBUTES = {"title", "alt", "placeholder", "aria-label", "label"}
AS_TYPED = {"script", "style", "code", "pre", "kbd", "samp"}
NAMES = {"Jurat", "API", "CSV", "XLSX", "JSON", "JSONL", "Lines", "YAML", "HTML", "JUnit", "Markdown"}
NAMES |= {"Anthropic", "English", "Excel"}


class Words(HTMLParser):
    """The words in Latin letters that a person reads in some HTML."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.as_typed = [], 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.as_typed += tag in AS_TYPED
        self.texts += [value for name, value in attributes if name in READ_ATTRIBUTES and value]

    def handle_endtag(self, tag):
        self.as_typed -= tag in AS_TYPED

    def handle_data(self, text):
        if not self.as_typed:
            self.texts.append(text)

    def but_for(self, allowed):
        """Something like `judge@1`, `rubric.yaml` or a hash is a name."""
        return {
            word: text.strip()[:100]
            for text in self.texts
            for token in text.split()
            if not re.search(r"\d|\w[._/@]\w", token)
            for word in re.findall("[A-Za-z]{2,}", token)
            if word not in allowed
        }


def outside_tags(template):
    pieces, is_skipped = [], False
    for token in Lexer(template).tokenize():
        if token.token_type == TokenType.BLOCK:
            name = token.contents.split()[0]
            if name in ("blocktranslate", "comment") or token.contents == "block layout":
                is_skipped = True
            elif name in ("endblocktranslate", "endcomment", "endblock"):
                is_skipped = False
        pieces.append(token.contents if token.token_type == TokenType.TEXT and not is_skipped else " ")
    # A tile is a link or not, so its tag's name is chosen by an `if`.
    return re.sub(r"<\s+a ", "<a ", "".join(pieces))


def test_no_template_has_words_that_are_not_marked():
    found = {
        path.relative_to(ROOT).as_posix(): words
        for path in (ROOT / "templates").rglob("*.html")
        # The API's reference is English, as the API is.
        if path.name != "api_reference.html"
        and (words := Words(outside_tags(path.read_text())).but_for(NAMES))
    }

    assert found == {}


def test_an_unmarked_word_would_be_found():
    template = (
        '<a title="Open">{% translate "Cases" %} left</a>{% blocktranslate %}Yes{% endblocktranslate %}'
    )

    assert set(Words(outside_tags(template)).but_for(NAMES)) == {"Open", "left"}


def test_no_f_string_has_a_comma_for_thousands_or_hides_a_message_from_gettext():
    found = []
    for path in PAGE_MODULES:
        for node in ast.walk(ast.parse(path.read_text())):
            if not isinstance(node, ast.FormattedValue):
                continue
            called = {ast.unparse(one.func) for one in ast.walk(node) if isinstance(one, ast.Call)}
            if called & MARKERS or (node.format_spec and "," in ast.unparse(node.format_spec)):
                found.append(f"{path.relative_to(ROOT)}:{node.lineno}")

    assert found == []


def test_every_placeholder_has_a_name():
    """A translation may need them in another order, and `retold` goes by their names."""
    assert [one.id for one in marked_messages() if re.search(r"%[sdr]|\{\w*\}(?!\})", str(one.id))] == []
