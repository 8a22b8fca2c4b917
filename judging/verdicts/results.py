"""What a version's stored verdicts amount to on each case. Swaps and repeats are never extra cases."""

from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import attrgetter, or_

from django.db.models import Q, QuerySet

from common.db.raw_reads import read_only
from judging.models import Fault, JudgeVersion, Verdict
from judging.runs.probe_edits import CANARY
from judging.verdicts.pair_order import orders_for
from labeling.models import Case
from labeling.rubrics.definition import PREFERENCE, UNCERTAIN, Answers, Rubric
from stats.panel_rule import Says, panel_says

MISSING = "missing"
BLANK = "blank"
# Whoever reads results has no use for these.
_SELDOM_READ = ("project", "created_at", "imported", "probe", "mapping_hash", "before_split")


# Nothing changes one. It is not frozen only because that takes four times as long to make.
@dataclass(slots=True)
class Result:
    """`verdicts` is the first repeat: one verdict, or one for each order of a pair.

    Of a pair judged in both orders, `accepted_in` has each order's own decision. A panel has no verdicts, but
    the results of the `members` that it took, and of the `others` that it did not need, judged or not.
    `accepted` is None for a case that is deferred or unscored.
    """

    verdicts: Sequence[Verdict] = ()
    accepted: bool | None = None
    unscored_cause: str = ""
    answers: Answers = field(default_factory=dict)
    flipped: bool | None = None
    accepted_in: Mapping[str, bool | None] = field(default_factory=dict)
    repeats: Sequence[bool | None] = ()
    was_retried: bool = False
    deferred: bool = False
    members: Sequence[tuple[JudgeVersion, "Result"]] = ()
    others: Sequence[tuple[JudgeVersion, "Result"]] = ()

    @property
    def says(self) -> Says:
        if self.accepted is None:
            return Says.DEFER if self.deferred else Says.UNSCORED
        return Says.ACCEPT if self.accepted else Says.REJECT

    @property
    def all_verdicts(self) -> Sequence[Verdict]:
        """With those of a panel's members."""
        if not self.members:
            return self.verdicts
        return [*self.verdicts, *(verdict for _member, own in self.members for verdict in own.verdicts)]

    @property
    def models(self) -> set[str]:
        return models_of([self])

    @property
    def score(self) -> float | None:
        """Of a pair, the lower: both orders must reach the threshold."""
        scores = [verdict.score for verdict in self.verdicts if verdict.score is not None]
        return min(scores) if scores and len(scores) == len(self.verdicts) else None

    @property
    def wrong_steps(self) -> dict[str, int]:
        """Where a pair's two orders or a panel's members name different ones, it has named none."""
        named = defaultdict(set)
        for verdict in self.all_verdicts:
            for name, step in verdict.wrong_steps.items():
                named[name].add(step)
        return {name: min(steps) for name, steps in named.items() if len(steps) == 1}

    @property
    def is_barred(self) -> bool:
        # A report asks this of every case several times, and a loop is four times as quick as `any`.
        for verdict in self.verdicts:  # noqa: SIM110
            if verdict.failed_checks and verdict.is_barred:
                return True
        return False

    @property
    def explanation(self) -> str:
        if not self.verdicts:
            said = (f"{member}: {own.says.name.lower()}. {own.explanation}" for member, own in self.members)
            return "\n".join(map(str.strip, said))
        verdict = self.verdicts[0]
        reasons = [failure["message"] for failure in verdict.failed_checks]
        reasons += [item["explanation"] for _name, item in sorted(verdict.evidence.items())]
        return " ".join([*reasons, verdict.explanation]).strip()

    @property
    def is_explained_by_jurat(self) -> bool:
        """Its `explanation` says why a check or a call failed, and has none of the judge's own words."""
        if not self.verdicts or (verdict := self.verdicts[0]).evidence:
            return False
        return bool(verdict.fault or (verdict.failed_checks and not verdict.explanation))


NO_RESULT = Result(unscored_cause=MISSING)


def models_of(results: Iterable[Result]) -> set[str]:
    """A verdict that took several requests lists the models that answered them."""
    listed = set()
    for result in results:
        for verdict in result.verdicts:
            listed.add(verdict.model)
        for _member, own in [*result.members, *result.others] if result.members else ():
            listed.update(verdict.model for verdict in own.verdicts)
    return {model for models in listed for model in models.split(", ") if model}


def verdicts_of(version: JudgeVersion) -> QuerySet[Verdict]:
    """Without those of probes, which judged altered cases. Of a panel, its members'."""
    first, *others = (Q(version__in=one.siblings) for one in version.speakers)
    return Verdict.objects.filter(reduce(or_, others, first), probe="")


def probe_verdicts_of(version: JudgeVersion) -> QuerySet[Verdict]:
    return Verdict.objects.filter(version__in=version.siblings).exclude(probe__in=["", CANARY])


def results_of(
    version: JudgeVersion, cases: QuerySet[Case], *, after: int = 0, up_to: int | None = None
) -> dict[int, Result]:
    """For each case that has any verdict. With `up_to`, as they stood when that verdict was the newest."""
    if version.members:
        return _of_panel(
            version, [results_of(one, cases, after=after, up_to=up_to) for one in version.members]
        )
    verdicts = verdicts_of(version).filter(case__in=cases, pk__gt=after)
    if up_to is not None:
        verdicts = verdicts.filter(pk__lte=up_to)
    # The database would copy each whole row to sort it.
    found = sorted(read_only(verdicts, defer=_SELDOM_READ), key=attrgetter("id"))
    return _results_from(version, found, ids_to_draw_orders([version], cases))


def _of_panel(panel: JudgeVersion, by_member: Sequence[Mapping[int, Result]]) -> dict[int, Result]:
    cases = sorted({case for results in by_member for case in results})
    return {
        case: together_in(panel, [results.get(case, NO_RESULT) for results in by_member]) for case in cases
    }


def together_in(panel: JudgeVersion, results: Sequence[Result]) -> Result:
    """It takes the members in turn until the outcome is settled, as a run does."""
    rule = panel.definition.panel
    assert rule
    for taken in range(1, len(results) + 1):
        unasked = [Says.UNSCORED] * (len(results) - taken)
        heard = [*(result.says for result in results[:taken]), *unasked]
        if (says := panel_says(heard, accept=rule.to_accept, reject=rule.to_reject)) != Says.UNSCORED:
            break
    each = list(zip(panel.members, results, strict=True))
    together, results = Result(members=each[:taken], others=each[taken:]), results[:taken]
    if says == Says.UNSCORED:
        return replace(
            together, unscored_cause=next(one.unscored_cause for one in results if one.unscored_cause)
        )
    if says == Says.DEFER:
        return replace(together, deferred=True)
    deciding = [result for result in results if result.says == says]
    flips = [result.flipped for result in deciding if result.flipped is not None]
    preferences = {one.answers.get(PREFERENCE) for one in deciding} if panel.questions.is_pairwise else set()
    return replace(
        together,
        accepted=says == Says.ACCEPT,
        flipped=any(flips) if flips else None,
        answers={PREFERENCE: only} if len(preferences) == 1 and (only := preferences.pop()) else {},
    )


def draws_orders(version: JudgeVersion) -> bool:
    return bool(version.questions.is_pairwise and version.kind.is_called)


def ids_to_draw_orders(versions: Sequence[JudgeVersion], cases: QuerySet[Case]) -> dict[int, str]:
    return dict(cases.values_list("pk", "external_id")) if any(map(draws_orders, versions)) else {}


def _results_from(
    version: JudgeVersion, verdicts: Iterable[Verdict], ids: dict[int, str]
) -> dict[int, Result]:
    by_case: dict[int, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_case[verdict.case_id].append(verdict)
    results = {}
    alike: dict[tuple[object, ...], Result] = {}
    cuts = score_cuts(version)
    for case_id, found in by_case.items():
        first = found[0]
        # Verdicts from a file have the orders that they came with, whatever the judge file would draw.
        if case_id in ids and first.call_id is not None:
            results[case_id] = over_repeats(version, found, orders_for(version, ids[case_id]))
        elif len(found) > 1 or first.failed_checks:
            results[case_id] = over_repeats(version, found, ())
        else:
            # Most cases have one verdict, and few verdicts differ in what decides.
            zone = None if first.score is None else bisect_left(cuts, first.score) + bisect(cuts, first.score)
            key = (first.fault, first.deferred, first.stated, zone, *first.answers.items())
            like = alike.get(key) or alike.setdefault(key, combine(version, found))
            results[case_id] = Result(
                found, like.accepted, like.unscored_cause, like.answers, deferred=like.deferred
            )
    return results


def score_cuts(version: JudgeVersion) -> list[float]:
    """Scores that lie alike among these, ascending, are decided alike."""
    definition = version.definition
    cuts = (definition.threshold, definition.reject_below, definition.reject_above)
    return sorted(cut for cut in cuts if cut is not None)


def accepts(version: JudgeVersion, verdict: Verdict) -> bool | None:
    """One verdict on its own. None is unscored or deferred."""
    if verdict.is_barred:
        return False
    if verdict.fault or verdict.deferred:
        return None
    return version.definition.accepts(
        version.questions, answers=verdict.answers, score=verdict.score, stated=verdict.stated
    )


def combine(version: JudgeVersion, verdicts: Sequence[Verdict], orders: Collection[str] = ()) -> Result:
    """The verdicts of one repeat. A pair that lacks one of `orders` is unscored."""
    if any(verdict.is_barred for verdict in verdicts):
        return Result(verdicts, accepted=False)
    decisions = [accepts(version, verdict) for verdict in verdicts]
    undecided = [verdict for verdict, decision in zip(verdicts, decisions, strict=True) if decision is None]
    if unscored := [
        one for one in undecided if not (one.deferred or version.definition.is_in_band(one.score))
    ]:
        verdict = unscored[0]
        cause = verdict.fault or (UNCERTAIN if UNCERTAIN in verdict.answers.values() else BLANK)
        return Result(verdicts, unscored_cause=cause, answers=verdict.answers if len(verdicts) == 1 else {})
    if len(verdicts) < max(len(orders), 1):
        return Result(verdicts, unscored_cause=MISSING)
    if undecided:
        return Result(verdicts, deferred=True)
    if len(verdicts) == 1:
        return Result(verdicts, decisions[0], answers=verdicts[0].answers)
    first, second = (verdict.answers for verdict in verdicts)
    answers = _merge(version.questions, first, second)
    changes_preference = PREFERENCE in answers and first[PREFERENCE] != second[PREFERENCE]
    return Result(
        verdicts,
        all(decisions),
        answers=answers,
        flipped=changes_preference or decisions[0] != decisions[1],
        accepted_in={verdict.order: decision for verdict, decision in zip(verdicts, decisions, strict=True)},
    )


def over_repeats(version: JudgeVersion, verdicts: Iterable[Verdict], orders: Collection[str]) -> Result:
    """All the verdicts on one case, oldest first."""
    latest: dict[int, dict[str, Verdict]] = defaultdict(dict)
    retried = set()
    for verdict in verdicts:
        earlier = latest[verdict.repeat].get(verdict.order)
        if earlier and earlier.fault != Fault.ERROR:
            retried.add(verdict.repeat)
        latest[verdict.repeat][verdict.order] = verdict
    results = [
        combine(version, [by_order[order] for order in sorted(by_order)], orders)
        for _repeat, by_order in sorted(latest.items())
    ]
    if len(results) == 1 and not retried:
        return results[0]
    repeats = [result.accepted for result in results]
    return replace(results[0], repeats=repeats, was_retried=min(latest) in retried)


def _merge(questions: Rubric, first: Mapping[str, str], second: Mapping[str, str]) -> Answers:
    """Where the orders disagree, the preference is a tie, and a criterion has the stricter answer."""
    merged = {}
    for name, criterion in questions.questions.items():
        given = {first.get(name, ""), second.get(name, "")}
        if given <= set(criterion.choices):
            is_flip = name == PREFERENCE and len(given) > 1
            merged[name] = "tie" if is_flip else max(given, key=criterion.strictness)
    return merged
