"""An evaluation's cases as they stand now: its stored comparison, with all that can change since."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from common.batches import batches
from common.text import fold
from judging.verdicts.results import NO_RESULT, results_of
from labeling.cases.metadata import SliceKey, is_worth_slicing, slice_key, slices_of
from labeling.models import Case
from labeling.visibility import tuning_cases
from releases.evaluations.baselines import Baseline, earlier_cases
from releases.evaluations.case_outcomes import answer_excerpt, input_excerpt, judge_case
from releases.evaluations.comparisons import ComparedCase, compare, comparison_of
from releases.evaluations.matching import (
    PAST_ANSWER,
    CaseKey,
    Matcher,
    answer_hash_of,
    case_key,
    unprefixed_id,
)
from releases.models import Evaluation, source_of
from releases.report.schema import OWN_BASELINE, Judged, Side
from releases.review.regression_set import regression_cases
from stats.patterns import Counts, firsts, numbered


class Slice(NamedTuple):
    """`places` are among the cases that were sliced."""

    field: str
    value: str
    places: list[int]


class Results:
    """For one request. The sets hold cases' keys. Give a `baseline` that is not in the database."""

    def __init__(self, evaluation: Evaluation, baseline: Baseline | None = None) -> None:
        self.evaluation, self._given = evaluation, baseline
        if baseline:
            self.comparison = compare(evaluation, evaluation.last_verdict, earlier=baseline.cases)
        else:
            self.comparison = comparison_of(evaluation)
        self.cases = self.comparison.cases
        self._kept, self._kept_before = _kept_answers(evaluation)
        self._came_with = dict(self.comparison.past_answers)

    @cached_property
    def baseline_name(self) -> str | None:
        if self._given:
            return self._given.name
        if self.evaluation.baseline_set_id is None:
            return None
        return self._earlier.name if self._earlier else OWN_BASELINE

    @cached_property
    def withdrawn(self) -> set[int]:
        return set(self.evaluation.cases.filter(is_withdrawn=True).values_list("pk", flat=True))

    @cached_property
    def tuned(self) -> set[int]:
        rows = tuning_cases(self.evaluation.project).values_list("text_key", "group_key")
        keys = {key for row in rows for key in row}
        return {
            one.pk for one in self.cases if one.text_key in keys or (one.group in keys and one.is_grouped)
        }

    @cached_property
    def bad_answers(self) -> dict[int, list[str]]:
        """Each past case's hashes. It stays one even if the product does not write `past_answer` back."""
        found: dict[int, list[str]] = defaultdict(list)
        for pk, hashes in [*self.comparison.past_answers, *self.comparison.past_answers_before]:
            found[pk] += hashes
        inputs = {key.input_hash for key in self._kept_before}
        for one in self.cases:
            if one.match in self._kept:
                found[one.pk].append(self._kept[one.match])
            if one.input_hash in inputs:
                found[one.pk] += self._kept_before.get(CaseKey(unprefixed_id(one.id), one.input_hash), [])
        return {pk: hashes for pk, hashes in found.items() if hashes}

    def repeats_past(self, case: ComparedCase) -> bool:
        return case.answer_hash in self.bad_answers.get(case.pk, ())

    def missing(self) -> list[str]:
        """The ids of a baseline's cases. A run of an evaluation's regression set owes only that set."""
        is_evaluation = self._given.is_evaluation if self._given else self._earlier is not None
        owes_all = not (is_evaluation and len(self.bad_answers) == len(self.cases))
        return [
            case_id
            for pk, case_id, is_past in self.comparison.unanswered
            if owes_all or is_past or pk in self._kept
        ]

    def slices(self, cases: Sequence[ComparedCase]) -> Iterator[Slice]:
        """Those of these cases, as `Slicing` would spell and order them."""
        for memberships in self._memberships(cases):
            if is_worth_slicing(len(np.unique(memberships[:, 1])), memberships=len(memberships)):
                found = self._named(cases, memberships)
                if fold(found[0].field) != PAST_ANSWER:
                    yield from sorted(found, key=lambda one: (-len(one.places), one.value.casefold()))

    def in_slice(self, cases: Sequence[ComparedCase], wanted: SliceKey) -> list[ComparedCase]:
        for memberships in self._memberships(cases):
            if fold(self._named(cases, memberships[:1])[0].field) == wanted[0]:
                for one in self._named(cases, memberships):
                    if slice_key(one.field, one.value) == wanted:
                        return [cases[place] for place in one.places]
        return []

    def in_full(self, cases: Sequence[ComparedCase]) -> list[Judged]:
        """With their text, which is read for these alone."""
        version, last_verdict = self.evaluation.version, self.evaluation.last_verdict
        found = []
        for batch in batches(cases):
            rows = Case.objects.filter(pk__in=[one.pk for one in batch])
            results, stored = results_of(version, rows, up_to=last_verdict), rows.in_bulk()
            for one, earlier in zip(batch, self._earlier_sides(batch), strict=True):
                case = stored[one.pk]
                kept = [self._kept[one.pk]] if one.pk in self._kept else []
                found.append(
                    replace(
                        judge_case(version, case, results.get(one.pk, NO_RESULT), earlier=earlier),
                        input=input_excerpt(case),
                        answer=answer_excerpt(case),
                        tuned=one.pk in self.tuned,
                        is_past=one.pk in self.bad_answers,
                        repeats_past=self.repeats_past(one),
                        past_answers=[*self._came_with.get(one.pk, ()), *kept],
                    )
                )
        return found

    @cached_property
    def _earlier(self) -> Evaluation | None:
        return Evaluation.objects.filter(case_set=self.evaluation.baseline_set_id).first()

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._given.cases if self._given else ())

    def _earlier_sides(self, cases: Sequence[ComparedCase]) -> list[Side | None]:
        if self._given:
            matches = (self._matcher.find(CaseKey(one.id, one.input_hash)) for one in cases)
            return [self._given.cases[key].side if key else None for key in matches]
        if not (matched := [one.match for one in cases if one.match]):
            return [None] * len(cases)
        rows = Case.objects.filter(pk__in=matched)
        earlier = earlier_cases(self.evaluation.version, rows, self.evaluation.last_verdict)
        sides = {one.pk: one.side for one in earlier.values()}
        return [sides.get(one.match) for one in cases]

    def _memberships(self, cases: Sequence[ComparedCase]) -> Iterator[Counts]:
        """For each field that any of these cases has, as in `Columns`, but with their places among these."""
        columns = self.comparison.columns
        among = np.full(len(self.cases), -1)
        among[columns.places_of(cases)] = np.arange(len(cases))
        for memberships in columns.memberships:
            places = among[memberships[:, 0]]
            if (held := places >= 0).any():
                yield np.column_stack([places, memberships[:, 1:]])[held]

    def _named(self, cases: Sequence[ComparedCase], memberships: Counts) -> list[Slice]:
        """One field's slices. Each is spelled as its first case has it, and the field as the very first."""
        places, values = memberships[:, 0], numbered(memberships[:, 1])
        parts = np.split(places[np.argsort(values, kind="stable")], np.cumsum(np.bincount(values))[:-1])
        spellings = self._spellings(
            [(cases[place].pk, nth) for place, _value, nth in memberships[firsts(values)].tolist()]
        )
        return [
            Slice(spellings[0][0], value, part.tolist())
            for (_field, value), part in zip(spellings, parts, strict=True)
        ]

    def _spellings(self, places: Collection[tuple[int, int]]) -> list[tuple[str, str]]:
        """The field and value of each of these cases' nth slice."""
        spelled = {
            pk: list(slices_of(metadata).values())
            for batch in batches({pk for pk, _nth in places})
            for pk, metadata in Case.objects.filter(pk__in=batch).values_list("pk", "metadata")
        }
        return [spelled[pk][nth] for pk, nth in places]


def _kept_answers(evaluation: Evaluation) -> tuple[dict[int, str], dict[CaseKey, list[str]]]:
    """The hashes of the regression set's answers: by case, and by key for those of earlier evaluations."""
    by_case, by_key = {}, defaultdict(list)
    for past in regression_cases(evaluation.project).iterator():
        case = past.case
        by_case[case.pk] = answer_hash_of(case)
        # With no input, an id may be no more than a row's number.
        if _came_before(case, evaluation) and case.parts.input:
            by_key[case_key(case).unprefixed].append(by_case[case.pk])
    return by_case, by_key


def _came_before(case: Case, evaluation: Evaluation) -> bool:
    source = source_of(case)
    if isinstance(source, Evaluation):
        return source.number < evaluation.number
    return case.watched.received_at < evaluation.created_at
