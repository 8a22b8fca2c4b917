"""An answer on the page is safe, whole, and knows its offsets in the stored text."""

from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from labeling.case_text import Block, blocks, last_text
from labeling.markup import MAX_MARKDOWN_CHARACTERS, markdown_html, plain_html

PIECES = [
    *("a", "bad", "7", "🙂", "漢", "שלום", "é", " ", " ", "  ", "\t"),
    *("\n", "\n", "\n\n", "\r\n", "\r", "\u2028"),
    *("*", "**", "_", "~~", "`", "```", "```py\n", "~~~", "# ", "> ", "- ", "1. ", "12) ", "    ", "---"),
    *("=", "|", "\\|", "a|b\n-|-\n", "\\", "&amp;", "&#65;", "<", ">", "<b>", "<!-- c -->"),
    *("[", "]", "(", ")", "!", "](http://x.test/a)", '](https://x.test "t")', "](javascript:a)"),
    *("<http://x.test/%41>", "[r]: http://x.test"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
SAFE_TAGS = {
    *("p", "span", "br", "em", "strong", "s", "code", "pre", "a", "bdi", "h3", "hr", "blockquote", "div"),
    *("ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"),
}


class Page(HTMLParser):
    """`text` is what a reader sees, with the numbers of a list's items."""

    def __init__(self, html):
        super().__init__()
        self.text, self.spans, self.tags, self.links, self._at = "", [], [], [], None
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.append(tag)
        self._at = attrs.get("data-at")
        self.text += attrs.get("value", "")
        if "href" in attrs:
            self.links.append(attrs["href"])

    def handle_endtag(self, tag):
        self._at = None

    def handle_data(self, data):
        self.text += data
        if self._at is not None:
            self.spans.append((int(self._at), data))


def letters(text):
    return [character for character in text if character.isalnum()]


@pytest.mark.parametrize("render", [markdown_html, plain_html])
@settings(max_examples=400)
@given(TEXTS)
@example("a|b\n-|-\n1|2|a cell too many")
@example("> " * 30 + "nested past the parser's depth")
@example("```python title\ncode\n```")
@example('[text](http://x.test/a_(b_(c)) "title")')
@example("1. one\n1. again\n5. five")
def test_every_span_is_the_stored_text_at_its_offset_and_nothing_is_lost(render, text):
    page = Page(render(text))

    end = 0
    for at, run in page.spans:
        assert text[at : at + len(run)] == run
        assert at >= end
        assert not {"\r", "\n"} & set(run)
        end = at + len(run)
    assert letters(page.text) == letters(text)
    assert set(page.tags) <= SAFE_TAGS
    assert all(link.startswith(("http://", "https://")) for link in page.links)


@pytest.mark.parametrize("render", [markdown_html, plain_html])
@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("🙂 bad claim", 2),
        ("a\r\nbad", 3),
        ("# Title\r\n\r\n- **bad** one", 15),
        ("[good](http://x.test/bad) bad", 26),
        ("[a **b** ](http://x.test/bad) bad", 30),
        ("> ```\n> bad\n> ```", 8),
        ("bad|bad\n-|-\nbad|bad", 16),
    ],
)
def test_the_last_bad_is_found_where_it_is_stored(render, text, start):
    at, run = [span for span in Page(render(text)).spans if "bad" in span[1]][-1]

    assert at + run.rindex("bad") == start


@pytest.mark.parametrize(
    "text",
    [
        "List<String>",
        "x < 5 && y > 3",
        "Map<key:value>",
        "<script>alert(1)</script>",
        '<img src="http://x.test/a.png" onerror="x()">',
        "&lt; &amp; &#65;",
        r"C:\Users\[name]\*.txt",
        "[a](javascript:alert(1))",
        "[a]( JaVaScRiPt:alert(1))",
        "<javascript:alert(1)>",
        "[a](data:image/png;base64,AAAA)",
        "[a](/accounts/logout/)",
        "[a](//x.test)",
        "[1]: http://x.test",
    ],
)
def test_what_only_looks_like_markup_is_shown_as_typed(text):
    page = Page(markdown_html(text))

    assert (page.text.strip(), set(page.tags)) == (text, {"p", "span"})


def test_an_image_is_a_link_and_a_link_shows_its_address():
    page = Page(markdown_html("![chart](http://x.test/a.png)"))

    assert "img" not in page.tags
    assert (page.links, page.text.strip()) == (["http://x.test/a.png"], "!chart (http://x.test/a.png)")


def test_everyday_markdown_is_rendered():
    text = "# H\n\n**b** *i* ~~s~~ `c` <http://x.test>\n\n1. x\n\n> q\n\n```py\nx\n```\n\na|b\n-|-\n1|2"

    tags = set(Page(markdown_html(text)).tags)

    assert tags >= {"h3", "strong", "em", "s", "code", "a", "ol", "blockquote", "pre", "table"}


def test_a_very_long_answer_is_shown_plain():
    text = "**a** " * (MAX_MARKDOWN_CHARACTERS // 6 + 1)

    assert Page(markdown_html(text)).spans == [(0, text)]


def test_a_chat_is_laid_out_as_turns_calls_and_results():
    call = {"id": "1", "type": "function", "function": {"name": "track", "arguments": '{"order": 7}'}}
    use = {"type": "tool_use", "id": "2", "name": "refund", "input": {"order": 7}}
    chat = [
        {"role": "user", "content": [{"type": "text", "text": "Where is it?"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "lost"},
        {"role": "assistant", "content": [{"type": "text", "text": "Sorry."}, use]},
        {"role": "assistant", "content": "", "tool_calls": [], "refusal": "No."},
        {"role": "assistant"},
    ]

    assert blocks(chat) == [
        Block("Where is it?", "user"),
        Block('{"order": 7}', "assistant", "track", is_data=True),
        Block("lost", "tool", is_data=True),
        Block("Sorry.", "assistant"),
        Block('{\n  "order": 7\n}', "assistant", "refund", is_data=True),
        Block('{\n  "refusal": "No."\n}', "assistant", is_data=True),
        Block("", "assistant"),
    ]
    assert last_text(chat[:2]) == 'track {"order": 7}'


KEYS = st.sampled_from(["role", "content", "tool_calls", "function", "name", "type", "text"])
VALUES = st.recursive(
    st.sampled_from([None, 0, 1.5, True, "", "tool", "tool_use"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.lists(st.dictionaries(KEYS, VALUES).map(lambda message: message | {"role": "user"}), max_size=3))
def test_messages_of_any_shape_give_text(chat):
    found = blocks(chat)

    assert len(found) >= len(chat)
    assert all(isinstance(block.text, str) and isinstance(block.tool, str) for block in found)


@pytest.mark.parametrize("text", ["这是：**「重要」**的", "**注意：**退款需要三天", "**Note:**返品"])
def test_bold_beside_cjk_punctuation_is_bold(text):
    page = Page(markdown_html(text))
    assert ("strong" in page.tags, page.text.strip()) == (True, text.replace("*", ""))
