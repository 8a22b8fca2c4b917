"""False accepts by the model that wrote the answer, beside a second judge's. It takes no call."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from common.text import fold
from labeling.cases.metadata import Slicing
from reports.calibration import rates
from reports.calibration.scored_cases import ScoredCase
from reports.probes.altered import FEWEST_CASES
from reports.probes.schema import Sign
from stats.paired import sign_flip
from stats.rates import RISK, Rate, grouped_rate

WRITER_FIELDS = ("candidate_model", "model", "model_name", "answer_model", "generator", "system", "author")
# Words that hosts put before a model's name, and the names that one maker gives to one line of models.
_PREFIXES = ("us", "eu", "apac", "global", "ft", "azure", "openai", "anthropic", "google", "meta", "amazon")
_SAME_FAMILY = {"chatgpt": "gpt", "o": "gpt", "mixtral": "mistral"}


@dataclass(frozen=True)
class Writer:
    name: str
    is_kin: bool
    first: Rate
    second: Rate | None


@dataclass(frozen=True)
class ByWriter:
    """`sign` compares the judge's own family of models with the rest. It is None where it wrote none."""

    field: str
    writers: list[Writer]
    kin: Rate
    others: Rate
    sign: Sign | None


@dataclass(frozen=True)
class BlindSpots:
    """`by_chance` is the share that both would pass if their errors had nothing to do with each other."""

    rate: Rate
    by_chance: float | None
    cases: list[ScoredCase]


def writer_fields(cases: Sequence[ScoredCase]) -> list[str]:
    """The metadata fields that could name the writer, likeliest first."""
    fields = Slicing(case.metadata for case in cases).fields
    return sorted(fields, key=lambda field: [*WRITER_FIELDS, fold(field)].index(fold(field)))


def by_writer(
    first: Sequence[ScoredCase],
    second: Sequence[ScoredCase] | None,
    field: str,
    model: str,
    second_model: str,
) -> ByWriter:
    """The second judge is counted on the same bad answers, as far as it has scored them."""
    bad = [case for case in first if case.cell in ("fp", "tn")]
    values = Slicing(case.metadata for case in bad).fields.get(field, {})
    theirs = {one.pk: other for one, other in _bad_for_both(bad, second or [])}
    writers, own = [], set()
    for name, positions in values.items():
        is_kin = bool(_family(model)) and _family(name) == _family(model)
        own |= set(positions) if is_kin else set()
        written = [bad[position] for position in positions]
        beside = rates.false_accept_rate(theirs[case.pk] for case in written if case.pk in theirs)
        writers.append(Writer(name, is_kin, rates.false_accept_rate(written), beside if second else None))
    named = {position for positions in values.values() for position in positions}
    kin, others = (rates.false_accept_rate(bad[position] for position in part) for part in (own, named - own))
    sign = _favours_its_own(kin, others)
    control = [(bad[position], theirs[bad[position].pk]) for position in own if bad[position].pk in theirs]
    has_control = len(control) >= FEWEST_CASES and _family(second_model) != _family(model)
    if sign == Sign.FOUND and has_control and not _is_more_lenient(control):
        # An unrelated judge passes them too, so they may simply be the more convincing answers.
        sign = Sign.UNCLEAR
    return ByWriter(field, writers, kin, others, sign)


def blind_spots(first: Sequence[ScoredCase], second: Sequence[ScoredCase]) -> BlindSpots:
    bad = _bad_for_both(first, second)
    shares = [rates.false_accept_rate(pair[judge] for pair in bad).value or 0 for judge in (0, 1)]
    return BlindSpots(
        rate=grouped_rate((bool(one.accepted and other.accepted), one.group) for one, other in bad),
        by_chance=shares[0] * shares[1] if bad else None,
        cases=[one for one, other in bad if one.accepted and other.accepted],
    )


def _bad_for_both(
    first: Sequence[ScoredCase], second: Sequence[ScoredCase]
) -> list[tuple[ScoredCase, ScoredCase]]:
    others = {case.pk: case for case in second if case.cell}
    return [(case, others[case.pk]) for case in first if case.cell in ("fp", "tn") and case.pk in others]


def _favours_its_own(kin: Rate, others: Rate) -> Sign | None:
    if kin.value is None or others.value is None:
        return None
    if (kin.low or 0) > (others.high or 0):
        return Sign.FOUND
    return Sign.UNCLEAR if kin.value > others.value or kin.n < FEWEST_CASES else Sign.NOT_SEEN


def _is_more_lenient(pairs: Sequence[tuple[ScoredCase, ScoredCase]]) -> bool:
    test = sign_flip((bool(one.accepted) - bool(other.accepted), one.group) for one, other in pairs)
    return test.p_gain is not None and test.p_gain < RISK


def _family(model: str) -> str:
    """`openai/gpt-4o` and `GPT-3.5` are both `gpt`."""
    words = re.findall(r"[^\W\d_]+", model.rpartition("/")[2].casefold())
    name = next((word for word in words if word not in _PREFIXES), "".join(words))
    return _SAME_FAMILY.get(name, name)
