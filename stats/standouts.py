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
    from scipy.special import bdtrc

    chances = []
    for part, whole in (parts[place] for place in tested):
        effect = max(rate.n / (rate.effective_n or rate.n) for rate in (part, whole))
        inside, outside = floor(part.count / effect + 1e-9), round((whole.count - part.count) / effect)
        chances.append(float(bdtrc(inside - 1, inside + outside, part.n / whole.n)) if inside else 1.0)
    is_found = dict(zip(tested, holm(chances), strict=True))
    return [is_found.get(place, False) and _is_higher(*parts[place]) for place in range(len(parts))]


def holm(chances: Sequence[float]) -> list[bool]:
    """Which of these p-values count, by Holm (1979).

    statsmodels has this too, but takes a second to load, and has Python collect all garbage at each call.
    """
    found = [False] * len(chances)
    for rank, place in enumerate(sorted(range(len(chances)), key=chances.__getitem__)):
        if chances[place] > RISK / (len(chances) - rank):
            break
        found[place] = True
    return found


def _is_higher(part: Rate, whole: Rate) -> bool:
    return (part.lower_bound or 0) > (whole.value or 0)
