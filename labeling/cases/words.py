"""The rule of a search for words, and the terms by which an index narrows one down.

A word may be any part of a text, since Chinese has no spaces and Russian has endings. So a text's terms are
its pieces of one to three characters, and its whole words. A term is a number of 64 bits.

Stored terms follow this module. A change to it needs a migration that deletes every `SearchPage`.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labeling.cases.content import inline_text

Terms = NDArray[np.uint64]

SEARCHED = ("external_id", "content", "metadata")
# From here on, as in Chinese, two characters are rare enough, and nearly every three would be a new term.
_FIRST_IDEOGRAPH = 0x2E80
_CHARACTER_BITS = 21
# It is odd, so that no two pieces become one term. It spreads the terms evenly.
_SPREAD = 0x9E3779B97F4A7C15
_WHOLE_WORD = re.compile(r"\w{4,}")
# More of a word than this narrows a search no further.
_TELLING_LENGTH = 24


def values_of(case: Mapping[str, Any]) -> list[Any]:
    """Of a row with the `SEARCHED` columns."""
    return [case["external_id"], *case["content"].values(), *case["metadata"].values()]


def has_words(values: Iterable[Any], words: str) -> bool:
    text = _text_of(values)
    return all(word in text for word in words_in(words))


def words_in(typed: str) -> list[str]:
    return _plain(typed).split()


def terms_in(values: Iterable[Any]) -> Terms:
    """Each once."""
    text = " ".join(set(_text_of(values).split()))
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint64)
    is_letter = codes != ord(" ")
    is_narrow = is_letter & (codes < _FIRST_IDEOGRAPH)
    ones = codes + 1
    twos = ones[:-1] << _CHARACTER_BITS | ones[1:]
    threes = twos[:-1] << _CHARACTER_BITS | ones[2:]
    pieces = [
        ones[is_letter],
        twos[is_letter[:-1] & is_letter[1:]],
        threes[is_narrow[:-2] & is_narrow[1:-1] & is_narrow[2:]],
    ]
    words = np.fromiter(map(_word_term, _WHOLE_WORD.findall(text)), np.uint64)
    terms = np.sort(np.concatenate([np.concatenate(pieces) * np.uint64(_SPREAD), words]))
    return terms[starts_of_runs(terms)]


def starts_of_runs(terms: Terms) -> NDArray[np.intp]:
    """Where each value first stands, in sorted terms."""
    is_new = np.ones(len(terms), bool)
    is_new[1:] = terms[1:] != terms[:-1]
    return np.flatnonzero(is_new)


def needed_terms(word: str) -> set[int]:
    """A text that has the word has all of these."""
    word = word[:_TELLING_LENGTH]
    parts = {word[start : start + size] for start in range(len(word)) for size in (1, 2, 3)}
    pieces = set(filter(_is_piece, parts))
    return {_piece_term(one) for one in pieces if not any(one in other for other in pieces - {one})}


def proving_term(word: str) -> int:
    """A text that has this has the word."""
    return _piece_term(word) if _is_piece(word) else _word_term(word)


def _is_piece(text: str) -> bool:
    return len(text) <= 2 or (len(text) == 3 and ord(max(text)) < _FIRST_IDEOGRAPH)


def _piece_term(piece: str) -> int:
    number = 0
    for character in piece:
        number = number << _CHARACTER_BITS | ord(character) + 1
    return number * _SPREAD % 2**64


def _word_term(word: str) -> int:
    return int.from_bytes(hashlib.blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest())


def _text_of(values: Iterable[Any]) -> str:
    return _plain("\n".join(map(inline_text, values)))


def _plain(text: str) -> str:
    """An accent can be saved in two ways, and Turkish pairs its two letters i with other capitals."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return folded.replace("i\N{COMBINING DOT ABOVE}", "i").replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
