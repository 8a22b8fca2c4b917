"""Every pair of a large team at a glance: a row and a column for each person."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from common.language.formats import numeral
from reports.calibration.agreement import PairKappa

# More columns would not fit a page.
MAX_PEOPLE = 40
# Kappa on fewer cases is mostly chance, so it is not shaded.
FEWEST_TO_SHADE = 10
# Each shade is for a kappa below its limit.
SHADES = ((0.4, "poor"), (0.6, "fair"), (0.8, "moderate"))


class Spot(NamedTuple):
    text: str
    shade: str


@dataclass(frozen=True)
class PersonRow:
    """`mean` is of this person's kappas, each weighted by its cases."""

    name: str
    mean: Spot
    spots: list[Spot]


@dataclass(frozen=True)
class PairMatrix:
    """Whoever agrees least comes first. Those with the fewest shared cases may be `left_out`."""

    rows: list[PersonRow]
    left_out: list[str]


def pair_matrix(pairs: Sequence[PairKappa]) -> PairMatrix:
    of_person: dict[str, dict[str, PairKappa]] = defaultdict(dict)
    for pair in pairs:
        of_person[pair.a][pair.b] = of_person[pair.b][pair.a] = pair
    shared = Counter({name: sum(pair.n for pair in own.values()) for name, own in sorted(of_person.items())})
    means = {name: _mean_kappa(list(of_person[name].values())) for name, _n in shared.most_common(MAX_PEOPLE)}
    names = sorted(means, key=lambda name: (means[name] is None, means[name] or 0, name))
    rows = []
    for name in names:
        found = map(of_person[name].get, names)
        spots = [_spot(pair.kappa, pair.n) if pair else Spot("", "") for pair in found]
        rows.append(PersonRow(name, _spot(means[name], shared[name]), spots))
    return PairMatrix(rows, sorted(of_person.keys() - means.keys()))


def _mean_kappa(pairs: Sequence[PairKappa]) -> float | None:
    known = [(pair.kappa, pair.n) for pair in pairs if pair.kappa is not None]
    return sum(kappa * n for kappa, n in known) / sum(n for _kappa, n in known) if known else None


def _spot(kappa: float | None, cases: int) -> Spot:
    if kappa is None:
        return Spot("–", "muted")
    # Where the decimal sign is a point, the zero before it can go, to save room.
    text = numeral(kappa, "z.2f").replace("0.", ".").replace(".00", "" if abs(kappa) > 0.5 else "0")
    if cases < FEWEST_TO_SHADE:
        return Spot(text, "muted")
    return Spot(text, next((shade for limit, shade in SHADES if round(kappa, 2) < limit), ""))
