"""Any text that the databases can store, and cases made of it."""

from hypothesis import strategies as st

from common.text import fold

AWKWARD = [
    "007",
    "3.10",
    "None",
    "null",
    "=1+1",
    "-",
    " x ",
    "\r\n",
    "\u2028",
    "\x85",
    "\ufeff",
    '"',
    "\\",
    "😀",
]
characters = st.characters(exclude_characters="\x00", exclude_categories=["Cs"])
texts = st.lists(st.sampled_from(AWKWARD) | st.text(characters, max_size=12), max_size=4).map("".join)
filled = texts.filter(str.strip)
names = filled.map(str.strip)
chats = st.lists(st.fixed_dictionaries({"role": st.just("user"), "content": texts}), min_size=1, max_size=2)
nested = st.recursive(
    texts | st.booleans() | st.integers(-(10**17), 10**17),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def cases(draw):
    row = {
        "id": draw(names),
        "input": draw(filled | chats),
        "context": draw(filled | st.lists(filled, min_size=1, max_size=2)),
        "answer": draw(texts | chats),
        "group": draw(names),
        "tags": draw(st.lists(nested, max_size=2)),
    }
    return row | {f"x{draw(names)}": draw(filled)}


def _spelt_one_way(rows):
    keys = {key for row in rows for key in row}
    return len({fold(key) for key in keys}) == len(keys)


tables_of_cases = st.lists(cases(), min_size=1, max_size=4, unique_by=lambda row: row["id"]).filter(
    _spelt_one_way
)
