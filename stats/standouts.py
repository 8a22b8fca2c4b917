"""Which slices have more errors than chance would give them."""

from collections.abc import Sequence
from math import floor

from stats.rates import RISK, Rate


def stand_out(parts: Sequence[tuple[Rate, Rate]]) -> list[bool]:
    """For each slice's rate, beside the same rate over all cases.

    Each error falls in a slice by chance as often as a case does, and an exact binomial test weighs that.
    Errors count for less where groups share them. Holm's correction allows for the number of slices.
    """
    tested = [place for place, (part, whole) in enumerate(parts) if 0 < part.n < whole.n]
    if not any(_is_higher(*parts[place]) for place in tested):
        return [False] * len(parts)
    # It takes a second to load, so only where a slice could stand out.
    from statsmodels.stats.proportion import binom_test

    chances = []
    for part, whole in (parts[place] for place in tested):
        effect = max(rate.n / (rate.effective_n or rate.n) for rate in (part, whole))
        inside, outside = floor(part.count / effect + 1e-9), round((whole.count - part.count) / effect)
        chances.append(binom_test(inside, inside + outside, part.n / whole.n, "larger") if inside else 1.0)
    # statsmodels' own Holm collects all garbage on each call, which takes longer than a small report.
    found = set()
    for rank, (chance, place) in enumerate(sorted(zip(chances, tested, strict=True))):
        if chance > RISK / (len(tested) - rank):
            break
        found.add(place)
    return [place in found and _is_higher(*parts[place]) for place in range(len(parts))]


def _is_higher(part: Rate, whole: Rate) -> bool:
    return (part.lower_bound or 0) > (whole.value or 0)
