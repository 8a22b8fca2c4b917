"""Agreement between people, and between judge and label, on accept or reject and on each criterion."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations

from labeling.rubrics.definition import UNCERTAIN, Answers, Criterion, Rubric
from reports.calibration.schema import BesideOnePerson, CriterionReport, ErrorRates, Humans, VoterPair
from reports.calibration.scored_cases import ScoredCase
from stats.agreement import Coefficient, Kappa, Pair, Weights, cohen_kappa, gwet_ac1, krippendorff_alpha
from stats.rates import Rate, grouped_rate
from stats.scales import mean_difference, rank_correlation

# From here on, chance agreement is so high that kappa is low however well raters agree.
DOMINANT_SHARE = 0.8


@dataclass(frozen=True)
class Scale:
    """Turns a set of answers into a class number, or None where they decide nothing."""

    read: Callable[[Answers], int | None]
    questions: Collection[str]
    classes: int = 2
    ordered: bool = False
    weights: Weights | None = None

    def is_uncertain(self, answers: Answers) -> bool:
        return any(answers.get(name) == UNCERTAIN for name in self.questions)


@dataclass(frozen=True)
class Comparison:
    raw_agreement: Rate
    kappa: Kappa
    ac1: Coefficient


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


def compare(paired: Sequence[tuple[Pair, str]], scale: Scale) -> Comparison:
    """Two raters' classes, each pair with its case's group."""
    pairs, groups = [pair for pair, _group in paired], [group for _pair, group in paired]
    return Comparison(
        raw_agreement=grouped_rate((first == second, group) for (first, second), group in paired),
        kappa=cohen_kappa(pairs, classes=scale.classes, groups=groups, weights=scale.weights),
        ac1=gwet_ac1(pairs, classes=scale.classes),
    )


def one_class_dominates(answers: Iterable[object]) -> bool:
    counts = Counter(answers)
    return bool(counts) and max(counts.values()) >= DOMINANT_SHARE * counts.total()


def joined_votes(case: ScoredCase, scale: Scale) -> list[Answers]:
    """Whole sets of answers, made of those that are not: a question asked again may go to another expert.

    They are joined in the order of voting. Being no one person's, they belong to no pair of people.
    """
    parts = [
        answers for answers in case.votes.values() if any(name not in answers for name in scale.questions)
    ]
    if not parts:
        return []
    columns = [[answers[name] for answers in parts if name in answers] for name in scale.questions]
    return [dict(zip(scale.questions, row, strict=True)) for row in zip(*columns, strict=False)]


def count_decided(case: ScoredCase, scale: Scale) -> int:
    return sum(
        scale.read(answers) is not None for answers in [*case.votes.values(), *joined_votes(case, scale)]
    )


def between_people(cases: Sequence[ScoredCase], scale: Scale) -> Humans:
    """Disputed cases count too: leaving them out would make any team look unanimous."""
    by_pair: dict[tuple[str, str], list[tuple[Pair, str]]] = defaultdict(list)
    by_case, agreeing, uncertain = [], [], 0

    # Few sets of answers are possible, and each is read once.
    @cache
    def read(*items: tuple[str, str]) -> tuple[int | None, bool]:
        return scale.read(dict(items)), scale.is_uncertain(dict(items))

    for case in cases:
        decided = {}
        for voter, answers in case.votes.items():
            number, is_uncertain = read(*answers.items())
            uncertain += is_uncertain
            if number is not None:
                decided[voter] = number
        numbers = list(decided.values())
        for answers in joined_votes(case, scale):
            if (number := read(*answers.items())[0]) is not None:
                numbers.append(number)
        by_case.append(numbers)
        agreeing += [(first == second, case.group) for first, second in combinations(numbers, 2)]
        for a, b in combinations(sorted(decided), 2):
            by_pair[a, b].append(((decided[a], decided[b]), case.group))

    pairs = []
    for (a, b), paired in sorted(by_pair.items(), key=lambda entry: (-len(entry[1]), entry[0])):
        comparison = compare(paired, scale)
        pairs.append(VoterPair(a, b, len(paired), comparison.raw_agreement, comparison.kappa, comparison.ac1))
    return Humans(
        raw_agreement=grouped_rate(agreeing),
        alpha=krippendorff_alpha(by_case, classes=scale.classes, ordered=scale.ordered),
        pairs=pairs,
        uncertain=uncertain,
        one_class_dominates=one_class_dominates(
            number for numbers in by_case if len(numbers) > 1 for number in numbers
        ),
    )


def beside_one_person(cases: Sequence[ScoredCase], scale: Scale) -> BesideOnePerson | None:
    """Over each ordered pair of decided votes. Labels are not used, since each voter helped to make them."""
    read = cache(lambda *items: scale.read(dict(items)))
    person: dict[int, list[tuple[bool, str]]] = {0: [], 1: []}
    judge: dict[int, list[tuple[bool, str]]] = {0: [], 1: []}
    for case in cases:
        votes = [vote for answers in case.votes.values() if (vote := read(*answers.items())) is not None]
        for truth, other in permutations(votes, 2) if case.is_scored else ():
            person[truth].append((other != truth, case.group))
            judge[truth].append((case.accepted == (not truth), case.group))
    if not (person[0] or person[1]):
        return None
    return BesideOnePerson(
        *(ErrorRates(grouped_rate(one[0]), grouped_rate(one[1])) for one in (person, judge))
    )


def on_criterion(
    cases: Sequence[ScoredCase], name: str, criterion: Criterion, verdicts: Mapping[int, Answers]
) -> CriterionReport:
    """`verdicts` has the judge's answers, by case."""
    scale = criterion_scale(name, criterion)
    paired = []
    for case in cases:
        if case.label is not None:
            label, verdict = scale.read(case.label), scale.read(verdicts[case.pk])
            if label is not None and verdict is not None:
                paired.append(((label, verdict), case.group))
    judge, cells = compare(paired, scale), Counter(pair for pair, _group in paired)
    levels = [int(choice) for choice in criterion.choices] if criterion.scale else []
    graded = [(levels[label], levels[verdict], group) for (label, verdict), group in paired if levels]
    return CriterionReport(
        humans=between_people(cases, scale),
        raw_agreement=judge.raw_agreement,
        kappa=judge.kappa,
        weights=criterion.weights,
        choices=list(criterion.choices),
        matrix=[[cells[row, column] for column in range(scale.classes)] for row in range(scale.classes)],
        mean_difference=mean_difference(graded) if levels else None,
        rank_correlation=rank_correlation(graded) if levels else None,
    )
