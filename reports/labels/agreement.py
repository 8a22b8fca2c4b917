"""How well people agree before any discussion, and which question trips them up."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from common.db.raw_reads import raw_columns, raw_rows
from labeling.models import Case, Cause, Project, RubricVersion, Ruling
from labeling.rubrics.additions import Addition, addition_under_way
from labeling.visibility import revealed
from reports.calibration import agreement
from reports.calibration.schema import Humans, VoterPair
from reports.calibration.scored_cases import ScoredCase, count_not_blind, gather_before
from reports.calibration.vote_table import Scale, VoteTable
from reports.labels.pair_matrix import PairMatrix, pair_matrix
from stats.patterns import numbered

# Krippendorff's line for data that can be relied on.
RELIABLE_ALPHA = 0.8
# So many people make ten pairs, which can still be listed for every question.
SMALL_TEAM = 5
# No question has this name.
DECISION = ""


@dataclass(frozen=True)
class QuestionAgreement:
    """`causes` counts the disputes on this question, in the order of `Cause`. `unexplained` is the rest."""

    name: str
    question: str
    humans: Humans
    disputes: int
    causes: list[int]
    unexplained: int

    @property
    def is_weak(self) -> bool:
        return self.humans.alpha.value is not None and self.humans.alpha.value < RELIABLE_ALPHA


@dataclass(frozen=True)
class PeoplesAgreement:
    """The questions come weakest first.

    Of the cases whose votes are in, `joined` have different people's answers to different questions, and
    `unpaired` lack the two blind and certain votes that agreement on accept or reject takes.
    """

    decision: Humans
    questions: list[QuestionAgreement]
    withheld: int
    not_blind: int
    joined: int
    unpaired: int
    addition: Addition | None = None

    @property
    def unmeasured(self) -> list[str]:
        """Questions with nothing to compare, as when the votes on a rewritten one were not blind."""
        return [question.name for question in self.questions if not question.humans.raw_agreement.n]


@dataclass(frozen=True)
class Focus:
    """A large team's votes on one question."""

    votes: VoteTable
    scale: Scale

    def matrix(self) -> PairMatrix:
        return pair_matrix(agreement.pair_kappas(self.votes, self.scale))

    def pairs_of(self, person: str) -> list[VoterPair]:
        return agreement.voter_pairs(self.votes, self.scale, of=person) if person in self.votes.names else []


def peoples_agreement(project: Project) -> PeoplesAgreement:
    return agreement_with_focus(project, None)[0]


def agreement_with_focus(project: Project, focus: str | None) -> tuple[PeoplesAgreement, Focus | None]:
    """With a `focus`, a question or `DECISION`, a large team's pairs are worked out only on demand."""
    cases = revealed(project.cases.exclude(dispute=Case.Dispute.FLAGGED))
    keys, groups = raw_columns(cases.order_by("pk"), "pk", "group_key")
    votes = VoteTable.read(project.rubric_version, np.array(keys, dtype=np.int64), numbered(groups))
    rulings = Ruling.objects.filter(
        case__case_set=project.calibration_set, case__is_withdrawn=False
    ).order_by("pk")
    # A superseding ruling explains itself. The first one says what caused the dispute.
    first_to_last = list(raw_rows(rulings.values_list("case", "cause", "rubric_version__number")))
    addition, version = addition_under_way(project), project.rubric_version
    # The questions that were not added are counted on the cases that wait for the added ones too.
    keys_before, votes_before, kept = keys, votes, set()
    if addition:
        before = [
            _in_words_of(version, case, addition.before.number)
            for case in gather_before(addition, project.cases)
        ]
        keys_before, votes_before = [case.pk for case in before], VoteTable.of(before)
        kept = {*version.names_from(addition.before.number).values()}
    if len({*votes.names, *votes_before.names}) <= SMALL_TEAM:
        focus = None
    decision = agreement.decision_scale(project.rubric)
    questions, each = [], {DECISION: Focus(votes, decision)}
    for name, criterion in project.rubric.questions.items():
        cause_of: dict[int, str] = {}
        alike = {one.number for one in version.so_far() if version.means_the_same(name, one.number)}
        for case_id, cause, number in first_to_last:
            if number in alike:
                cause_of.setdefault(case_id, cause)
        counted_keys, counted = (keys_before, votes_before) if name in kept else (keys, votes)
        causes = Counter(
            cause_of.get(counted_keys[position], "") for position in counted.disputed(name).tolist()
        )
        scale = agreement.criterion_scale(name, criterion)
        humans = agreement.between_people(counted, scale, with_pairs=focus is None)
        each[name] = Focus(counted, scale)
        by_cause = [causes[cause] for cause in Cause.values]
        questions.append(
            QuestionAgreement(name, criterion.question, humans, causes.total(), by_cause, causes[""])
        )

    found = PeoplesAgreement(
        decision=agreement.between_people(votes, decision, with_pairs=focus is None),
        questions=sorted(questions, key=_weakest_first),
        withheld=project.cases.count() - len(keys),
        not_blind=count_not_blind(project, project.cases),
        joined=len(votes.joined(decision)),
        unpaired=int((votes.counts(decision).sum(axis=1) < 2).sum()),
        addition=addition,
    )
    return found, None if focus is None else each[focus]


def _in_words_of(version: RubricVersion, case: ScoredCase, given_under: int) -> ScoredCase:
    votes = {voter: version.still_valid(answers, given_under) for voter, answers in case.votes.items()}
    return replace(case, votes=votes)


def _weakest_first(question: QuestionAgreement) -> tuple[bool, float]:
    alpha = question.humans.alpha.value
    return not question.humans.raw_agreement.n, 2 if alpha is None else alpha
