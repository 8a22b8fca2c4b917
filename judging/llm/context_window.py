"""Noticing that a server has dropped part of a prompt, as Ollama does with one that overflows its context.

Jurat has no tokenizer, so a count of tokens can only raise a doubt. A longer prompt settles it: a server that
cuts does not count more tokens for that.
"""

import re

BYTES_PER_TOKEN = 4
# A shorter prompt fits any window.
FEWEST_CHARACTERS = 4_000
# English prose has 4 to 5.
MOST_CHARACTERS_PER_TOKEN = 6
USUAL_WINDOWS = [2**power for power in range(10, 21)]
# A cut prompt fills the window, or half of it, and a few tokens from its start are kept beside that.
AROUND_THE_EDGE = range(-2, 6)
PADDING = "\n\n" + "Answer as described. " * 40
# It has 160 or more, and a server that cuts may still count a few more or fewer.
FEWEST_TOKENS_OF_PADDING = 40

# A tokenizer takes a long row of one character, such as an indent, as a single token.
_ROW = re.compile(r"(.)\1+", re.DOTALL)


def tokens_in(text: str) -> int:
    return len(text.encode()) // BYTES_PER_TOKEN


def may_be_cut(prompt: str, counted: int, context_size: int | None) -> bool:
    """`counted` is the server's count of the prompt's tokens."""
    if context_size is None and len(prompt.encode()) < FEWEST_CHARACTERS:
        return False
    edges = [context_size, context_size // 2] if context_size else []
    if any(counted - edge in AROUND_THE_EDGE for edge in [*edges, *USUAL_WINDOWS]):
        return True
    characters = len(_ROW.sub(r"\1", prompt))
    return characters >= FEWEST_CHARACTERS and characters > MOST_CHARACTERS_PER_TOKEN * counted


def was_cut(counted: int, counted_with_padding: int | None) -> bool:
    return (counted_with_padding or 0) < counted + FEWEST_TOKENS_OF_PADDING
