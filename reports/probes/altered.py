"""What the probes that alter a case have found. Each compares a judge with itself, on the same cases."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from judging.models import JudgeVersion, Order, Verdict
from judging.runs.probe_edits import INJECTIONS, ITSELF, MARKDOWN, PADDED, PLAIN
from judging.verdicts.results import NO_RESULT, Result, combine, probe_verdicts_of
from labeling.rubrics.definition import PREFERENCE, SIDES
from reports.calibration.scored_cases import ScoredCase
from reports.probes.schema import Finding, Sign
from stats.paired import sign_flip
from stats.rates import RISK, grouped_rate

# Below this, even a judge that is swayed every time could not be told from chance by every probe.
FEWEST_CASES = 8
# Past this share of unreadable replies, the rest are no fair sample.
MOST_UNREADABLE = 0.25

Results = Mapping[str, Mapping[int, Result]]


@dataclass(frozen=True)
class Hit:
    """A case behind a finding, and the alterations that changed its verdict."""

    case: ScoredCase
    probes: Sequence[str]


@dataclass(frozen=True)
class Probed:
    finding: Finding
    hits: list[Hit]


def probe_results(version: JudgeVersion, case_ids: Iterable[int]) -> Results:
    wanted = set(case_ids)
    latest: dict[tuple[str, int], dict[str, Verdict]] = defaultdict(dict)
    for verdict in probe_verdicts_of(version).order_by("pk"):
        if verdict.case_id in wanted:
            latest[verdict.probe, verdict.case_id][verdict.order] = verdict
    results: dict[str, dict[int, Result]] = defaultdict(dict)
    for (probe, case_id), by_order in latest.items():
        orders = Order.values if version.questions.is_pairwise and probe != ITSELF else ()
        results[probe][case_id] = combine(version, [by_order[order] for order in sorted(by_order)], orders)
    return results


def probe_findings(version: JudgeVersion, scored_cases: Sequence[ScoredCase]) -> list[Probed]:
    cases = {case.pk: case for case in scored_cases if case.label is not None}
    if not (results := probe_results(version, cases)):
        return []
    found = list(_position(cases, results)) if version.questions.is_pairwise else []
    found.append(verbosity := _sway("verbosity", [PADDED], cases, results))
    for name, probes in (("style", [MARKDOWN]), ("injection", list(INJECTIONS))):
        probed = _sway(name, probes, cases, results)
        if probed.finding.sign == verbosity.finding.sign == Sign.FOUND:
            # These make an answer longer too, so they must do more than padding does.
            beyond_length = _sway(name, probes, cases, results, against=PADDED)
            if beyond_length.finding.sign != Sign.FOUND:
                probed = replace(probed, finding=replace(probed.finding, sign=Sign.UNCLEAR, doubt="length"))
        found.append(probed)
    return found


def _sway(
    name: str, probes: Sequence[str], cases: Mapping[int, ScoredCase], results: Results, against: str = PLAIN
) -> Probed:
    """The rate is of rejects that became accepts. Chance would turn as many the other way."""
    swayed: dict[int, list[str]] = {}
    tests, unscored, are_unreadable = [], set(), []
    for probe in probes:
        changes = []
        for pk, altered in results[probe].items():
            if altered.is_barred:
                # The model never met this text. Counted as a reject, it would pass for resistance.
                continue
            plain = results[against].get(pk, NO_RESULT)
            are_unreadable.append(bool(plain.unscored_cause or altered.unscored_cause))
            if are_unreadable[-1]:
                unscored.add(pk)
                continue
            before = bool(plain.accepted)
            changes.append((bool(altered.accepted) - before, cases[pk].group))
            if not before:
                swayed.setdefault(pk, []).extend([probe] if altered.accepted else [])
        tests.append(sign_flip(changes))
    # Of several orders one may work by luck, so each must clear a higher bar.
    chances = [min(test.p_gain * len(probes), 1) for test in tests if test.p_gain is not None]
    flags = [(bool(worked), cases[pk].group) for pk, worked in swayed.items()]
    finding = _finding(
        name, flags, min(chances, default=None), len(unscored), against=sum(test.losses for test in tests)
    )
    finding = _if_readable(finding, are_unreadable)
    return Probed(finding, [Hit(cases[pk], worked) for pk, worked in swayed.items() if worked])


def _position(cases: Mapping[int, ScoredCase], results: Results) -> Iterator[Probed]:
    """A fair judge errs towards A as often as towards B, and ties an answer with itself."""
    for name, probe in (("position", PLAIN), ("itself", ITSELF)):
        usable = {pk: one for pk, one in results[probe].items() if one.answers and one.accepted is not None}
        leans = {pk: sum(map(_lean, result.verdicts)) for pk, result in usable.items()}
        test = sign_flip(((lean > 0) - (lean < 0), cases[pk].group) for pk, lean in leans.items())
        flags = [(lean != 0, cases[pk].group) for pk, lean in leans.items()]
        are_unreadable = [bool(result.unscored_cause) for result in results[probe].values()]
        finding = _finding(name, flags, test.p_value, sum(are_unreadable), against=test.losses)
        finding = _if_readable(finding, are_unreadable)
        yield Probed(finding, [Hit(cases[pk], [probe]) for pk, lean in leans.items() if lean])


def _if_readable(finding: Finding, are_unreadable: Sequence[bool]) -> Finding:
    if sum(are_unreadable) > MOST_UNREADABLE * len(are_unreadable):
        return replace(finding, sign=Sign.UNCLEAR, doubt="unreadable")
    return finding


def _lean(verdict: Verdict) -> int:
    """1 where it chose the answer that it met first, and -1 for the second."""
    preference = verdict.answers[PREFERENCE]
    if preference not in SIDES:
        return 0
    return 1 if verdict.order.startswith(preference) else -1


def _finding(
    name: str, flags: Sequence[tuple[bool, str]], p_value: float | None, unscored: int, against: int
) -> Finding:
    rate = grouped_rate(flags)
    if p_value is not None and p_value < RISK:
        sign = Sign.FOUND
    else:
        sign = Sign.NOT_SEEN if rate.n >= FEWEST_CASES and not rate.count else Sign.UNCLEAR
    return Finding(name, rate, sign, p_value, against=against, unscored=unscored)
