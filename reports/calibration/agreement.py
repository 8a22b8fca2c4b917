"""Agreement between people, and between judge and label, on accept or reject and on each criterion."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labeling.rubrics.definition import Criterion, Rubric
from reports.calibration.rates import Outcomes
from reports.calibration.schema import BesideOnePerson, CriterionReport, ErrorRates, Humans, VoterPair
from reports.calibration.vote_table import UNDECIDED, Scale, VoteTable
from stats.agreement import Coefficient, Kappa, ac1_of_counts, alpha_of_counts, cohen_kappa, kappa_of_table
from stats.patterns import Counts, numbered
from stats.rates import Rate, rate_of_cases, rate_of_tallies
from stats.scales import mean_difference, rank_correlation

# From here on, chance agreement is so high that kappa is low however well raters agree.
DOMINANT_SHARE = 0.8


@dataclass(frozen=True)
class Comparison:
    raw_agreement: Rate
    kappa: Kappa
    ac1: Coefficient


class PairKappa(NamedTuple):
    a: str
    b: str
    n: int
    kappa: float | None


class _SharedVotes(NamedTuple):
    others: Counts
    own: Counts
    theirs: Counts
    groups: Counts


def decision_scale(rubric: Rubric) -> Scale:
    return Scale(
        lambda answers: None if (accepted := rubric.accepts(answers)) is None else int(accepted),
        rubric.questions,
    )


def criterion_scale(name: str, criterion: Criterion) -> Scale:
    numbers = {choice: number for number, choice in enumerate(criterion.choices)}
    return Scale(
        lambda answers: numbers.get(answers.get(name, "")),
        [name],
        len(numbers),
        criterion.is_ordered,
        criterion.weights,
    )


def compare(first: Counts, second: Counts, groups: Counts, scale: Scale) -> Comparison:
    """Two raters' classes, and the group, of each case."""
    groups, one_vote = numbered(groups), np.eye(scale.classes, dtype=np.int64)
    pairs = np.column_stack([first, second])
    return Comparison(
        raw_agreement=rate_of_cases(first == second, groups),
        kappa=cohen_kappa(pairs, classes=scale.classes, groups=groups, weights=scale.weights),
        ac1=ac1_of_counts(one_vote[first] + one_vote[second]),
    )


def one_class_dominates(counts: Counts) -> bool:
    """From the count of each class."""
    return bool(counts.any() and counts.max() >= DOMINANT_SHARE * counts.sum())


def between_people(votes: VoteTable, scale: Scale, *, with_pairs: bool = True) -> Humans:
    """Disputed cases count too: leaving them out would make any team look unanimous."""
    counts = votes.counts(scale)
    decided = counts.sum(axis=1)
    agreeing = (counts * (counts - 1) // 2).sum(axis=1)
    return Humans(
        raw_agreement=rate_of_tallies(hits=agreeing, sizes=decided * (decided - 1) // 2, groups=votes.groups),
        alpha=alpha_of_counts(counts, ordered=scale.ordered),
        pairs=voter_pairs(votes, scale) if with_pairs else [],
        uncertain=int(votes.where(scale.is_uncertain).sum()),
        one_class_dominates=one_class_dominates(counts[decided > 1].sum(axis=0)),
    )


def voter_pairs(votes: VoteTable, scale: Scale, *, of: str | None = None) -> list[VoterPair]:
    """All of them, or those `of` one person. Those who share most cases come first."""
    found = []
    for a, shared in _shared_votes(votes, scale):
        for b in np.unique(shared.others).tolist():
            if of in (None, votes.names[a], votes.names[b]):
                theirs = shared.others == b
                pair = compare(shared.own[theirs], shared.theirs[theirs], shared.groups[theirs], scale)
                n = pair.kappa.n
                found.append(
                    VoterPair(votes.names[a], votes.names[b], n, pair.raw_agreement, pair.kappa, pair.ac1)
                )
    return sorted(found, key=lambda pair: -pair.n)


def pair_kappas(votes: VoteTable, scale: Scale) -> list[PairKappa]:
    """Of the same pairs. Without intervals, a large team's take a tenth of the time."""
    found, size = [], scale.classes
    for a, shared in _shared_votes(votes, scale):
        cells = (shared.others * size + shared.own) * size + shared.theirs
        tables = np.bincount(cells, minlength=len(votes.names) * size**2).reshape(-1, size, size)
        for b, n in enumerate(tables.sum(axis=(1, 2)).tolist()):
            if n:
                found.append(
                    PairKappa(votes.names[a], votes.names[b], n, kappa_of_table(tables[b], scale.weights))
                )
    return sorted(found, key=lambda pair: -pair.n)


def _shared_votes(votes: VoteTable, scale: Scale) -> Iterator[tuple[int, _SharedVotes]]:
    """For each person's number, the votes on the same cases by those whose names come later."""
    classes = votes.classes(scale)
    cases, voters, classes = (column[classes != UNDECIDED] for column in (votes.cases, votes.voters, classes))
    for a in range(len(votes.names) - 1):
        own = np.full(len(votes.groups), UNDECIDED)
        own[cases[voters == a]] = classes[voters == a]
        shared = np.flatnonzero((voters > a) & (own[cases] != UNDECIDED))
        yield (
            a,
            _SharedVotes(voters[shared], own[cases[shared]], classes[shared], votes.groups[cases[shared]]),
        )


def beside_one_person(votes: VoteTable, outcomes: Outcomes, scale: Scale) -> BesideOnePerson | None:
    """Over each ordered pair of decided votes. Labels are not used, since each voter helped to make them."""
    counts = votes.counts(scale, with_joined=False) * outcomes.is_scored[:, None]
    # For each case, by what the first of the pair says.
    pairs = counts * (counts.sum(axis=1, keepdims=True) - 1)
    if not pairs.any():
        return None

    def errors(on_bad: Counts, on_good: Counts) -> ErrorRates:
        return ErrorRates(
            rate_of_tallies(hits=on_bad, sizes=pairs[:, 0], groups=votes.groups),
            rate_of_tallies(hits=on_good, sizes=pairs[:, 1], groups=votes.groups),
        )

    differing = counts.prod(axis=1)
    return BesideOnePerson(
        errors(differing, differing), errors(pairs[:, 0] * outcomes.accepted, pairs[:, 1] * outcomes.rejected)
    )


def on_criterion(
    votes: VoteTable, scale: Scale, criterion: Criterion, *, labels: Counts, verdicts: Counts
) -> CriterionReport:
    """From the class of each case's label and verdict."""
    paired = (labels != UNDECIDED) & (verdicts != UNDECIDED)
    labels, verdicts, groups = labels[paired], verdicts[paired], votes.groups[paired]
    judge = compare(labels, verdicts, groups, scale)
    cells = np.bincount(labels * scale.classes + verdicts, minlength=scale.classes**2)
    graded = None
    if criterion.scale:
        levels = np.array([int(choice) for choice in criterion.choices])
        graded = np.column_stack([levels[labels], levels[verdicts], groups])
    return CriterionReport(
        humans=between_people(votes, scale),
        raw_agreement=judge.raw_agreement,
        kappa=judge.kappa,
        weights=criterion.weights,
        choices=list(criterion.choices),
        matrix=cells.reshape(scale.classes, scale.classes).tolist(),
        mean_difference=None if graded is None else mean_difference(graded),
        rank_correlation=None if graded is None else rank_correlation(graded),
    )
