"""An answer on the page is safe, whole, and knows its offsets in the stored text."""

import re
from html.parser import HTMLParser
from itertools import accumulate

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from labeling.display.markup import code_html, markdown_html, plain_html
from tests.support.signs import SIGNS

PIECES = [
    *("a", "bad", "7", "🙂", "漢", "שלום", "é", " ", " ", "  ", "\t"),
    *("\n", "\n", "\n\n", "\r\n", "\r", "\u2028"),
    *("*", "**", "_", "~~", "`", "```", "```py\n", "~~~", "# ", "> ", "- ", "1. ", "12) ", "    ", "---"),
    *("=", "|", "\\|", "a|b\n-|-\n", "\\", "&amp;", "&#65;", "<", ">", "<b>", "<!-- c -->"),
    *("[", "]", "(", ")", "!", "](http://x.test/a)", '](https://x.test "t")', "](javascript:a)"),
    *("<http://x.test/%41>", "[r]: http://x.test"),
    *(
        "+ ",
        "* ",
        "## ",
        "A",
        " **a** ",
        " `a` ",
        "__",
        "~",
        "/",
        "007. ",
        "\n  ",
        "\n```\n",
        "[a](http://x.test)",
    ),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
LINE_BREAK = re.compile(r"\r\n|\r|\n")
SETTINGS = ["@", "**bold** and `code`\n@", "## Title\n@", "- **bold**\n@", "> quoted\n@", "```\n@\n```"]
SAFE_TAGS = {
    *("p", "span", "br", "em", "strong", "s", "code", "pre", "a", "bdi", "h3", "hr", "blockquote", "div"),
    *("ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"),
}


class Page(HTMLParser):
    """`text` is what a reader sees. `before` has what stands between each span and the one before it."""

    def __init__(self, html):
        super().__init__()
        self.text, self.spans, self.tags, self.links, self._at = "", [], [], [], None
        self.before, self._between = [], ""
        # A formula stands beside its own text, and has tests of its own.
        self.feed(re.sub("<math.*?</math>", "", html))
        self.close()

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.append(tag)
        self._at = attrs.get("data-at")
        if tag in ("p", "br", "h3", "pre", "tr", "div") or attrs.get("class") == "lines":
            self._between += "\n"
        if tag in ("th", "td"):
            self._between += "|"
        if "href" in attrs:
            self.links.append(attrs["href"])

    def handle_endtag(self, tag):
        self._at = None

    def handle_data(self, data):
        self.text += data
        if self._at is None:
            self._between += data
        else:
            self.spans.append((int(self._at), data))
            self.before.append(self._between)
            self._between = ""


def letters(text):
    return [character for character in text if character.isalnum()]


def lines_with_gaps(text, page):
    """Each stored line, and the same with ░ for each character that is not shown."""
    shown = {at + step for at, run in page.spans for step in range(len(run))}
    gapped = "".join(letter if at in shown or letter in "\r\n" else "░" for at, letter in enumerate(text))
    return zip(LINE_BREAK.split(text), LINE_BREAK.split(gapped), strict=True)


@settings(max_examples=600, derandomize=True)
@given(TEXTS)
def test_only_marks_that_cannot_be_signs_are_left_out_and_each_line_stays_a_line(text):
    page = Page(markdown_html(text))

    for line, gapped in lines_with_gaps(text, page):
        gaps = [(gap.start(), line[gap.start() : gap.end()]) for gap in re.finditer("░+", gapped)]
        lost = "".join(marks for _at, marks in gaps)
        if not line.strip() or ("pre" in page.tags and re.fullmatch(r"\s*`{3,}\s*", lost)):
            continue
        if "table" in page.tags and "|" in lost:
            if not re.fullmatch(r"[-:|\s]+", line):
                assert re.fullmatch(r"[|\s*~`\[\]]+", lost)
            continue
        if "table" in page.tags and re.fullmatch(r"[-:\s]+", line):
            continue
        paired = re.sub(r"^##+ ", "", lost) if "h3" in page.tags else lost
        assert set(paired) <= set("*~`[]")
        assert [paired.count(mark) % 2 for mark in ("*", "~", "`")] == [0, 0, 0]
        assert paired.count("[") == paired.count("]") <= len(page.links)
        for at, marks in gaps:
            assert not re.fullmatch(r"[a-z0-9]{2}", line[at - 1 : at] + line[at + len(marks) :][:1])
    end = 0
    for (at, run), between in zip(page.spans, page.before, strict=True):
        assert set(between) <= set("\n| ")
        if end:
            assert ("\n" in between) == bool(LINE_BREAK.search(text, end, at)) or "table" in page.tags
        end = at + len(run)


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(SETTINGS), st.sampled_from(SIGNS)), min_size=1, max_size=6))
def test_signs_read_as_stored_amid_any_formatting(parts):
    page = Page(markdown_html("\n\n".join(setting.replace("@", signs) for setting, signs in parts)))

    wanted = [line for _setting, signs in parts for line in signs.splitlines() if line]
    assert re.search(".*".join(map(re.escape, wanted)), page.text, re.DOTALL)
    assert page.tags.count("strong") == sum("**" in setting for setting, _signs in parts)


@pytest.mark.parametrize("text", SIGNS)
def test_signs_alone_are_shown_whole(text):
    assert all(line == gapped for line, gapped in lines_with_gaps(text, Page(markdown_html(text))))


def test_a_row_with_a_cell_too_many_is_shown_as_typed_in_a_table_that_still_renders():
    page = Page(markdown_html("| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | |x| | - |"))

    assert (page.tags.count("td"), page.text) == (3, "ab12| 3 | |x| | - |")


@pytest.mark.parametrize("render", [markdown_html, plain_html])
@pytest.mark.parametrize(
    ("text", "ways"),
    [
        ("iPhone 15 متوفر الآن في المتجر", ["rtl"]),
        ("שלום means peace in Hebrew", ["ltr"]),
        ("https://shop.test/a/very/long/address هنا", ["rtl"]),
        ("هذا سطر عربي طويل بما يكفي ليغلب\nSamsung Galaxy متوفر\n900", ["rtl"]),
        ("هذا سطر عربي طويل\nif (a) {\n}\nوهذا آخر", ["rtl", "ltr", "rtl"]),
    ],
)
def test_lines_read_the_way_of_most_letters(render, text, ways):
    assert re.findall(r'class="lines" dir="(\w+)"', render(text)) == ways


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


def test_the_marks_of_real_formatting_are_left_out():
    page = Page(markdown_html("### Steps\n1. **Note:** (**it**) ***is*** ~~old~~, `a`/`b` and **`**c`**."))

    assert page.text == "Steps1. Note: (it) is old, a/b and **c."


@pytest.mark.parametrize("render", [markdown_html, plain_html, code_html])
@pytest.mark.parametrize("unit", ["**a** ", "\n", "\r\n", " - 🙂\r", "<b>&amp;\r\n\n", "שלום\n"])
def test_a_huge_answer_is_shown_whole_in_a_few_runs(render, unit):
    text = "a" + unit * 30_000 + "z"
    page = Page(render(text))

    assert page.text == re.sub("\r(?!\n)", "\n", text)
    assert [at for at, _run in page.spans] == [0, *accumulate(len(run) for _at, run in page.spans[:-1])]
    assert len(page.tags) <= 1 + len(text) / 1000


@pytest.mark.parametrize(
    "text", ["> - " * 6000 + "a", "a" + "|a" * 300 + "\n" + "|-" * 301 + "\n" + "a\n" * 100, "*1* " * 6000]
)
def test_an_answer_with_too_many_marks_or_cells_is_shown_as_typed(text):
    page = Page(markdown_html(text))

    assert (page.text.strip(), set(page.tags)) == (text.strip(), {"div", "span"})


def test_formulas_and_code_past_their_share_stay_as_typed():
    formulas, code = markdown_html("\\(a+b\\) " * 2000), markdown_html("```py\n" + "if a: b\n" * 2 + "```\n")
    long_code = markdown_html(f"```py\nif {'a' * 400}\n```\n" * 100)

    assert (formulas.count("<math"), Page(formulas).text) == (10_000 // 7, "\\(a+b\\) " * 2000)
    assert (code.count("code-keyword"), long_code.count("code-keyword")) == (2, 20_000 // 403)
    assert Page(long_code).text.count("a" * 400) == 100


@pytest.mark.parametrize("text", ["这是：**「重要」**的", "**注意：**退款需要三天", "**Note:**返品"])
def test_bold_beside_cjk_punctuation_is_bold(text):
    page = Page(markdown_html(text))
    assert ("strong" in page.tags, page.text.strip()) == (True, text.replace("*", ""))
