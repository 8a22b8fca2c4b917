"""How well people agree before any discussion, and which question trips them up."""

from collections import Counter
from dataclasses import dataclass, replace

from labeling.models import Case, Cause, Project, RubricVersion, Ruling
from labeling.rubrics.additions import Addition, addition_under_way
from labeling.rubrics.definition import UNCERTAIN
from reports.calibration import agreement
from reports.calibration.schema import Humans
from reports.calibration.scored_cases import ScoredCase, count_not_blind, gather, gather_before

# Krippendorff's line for data that can be relied on.
RELIABLE_ALPHA = 0.8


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
        return [question.name for question in self.questions if not question.humans.pairs]


def peoples_agreement(project: Project) -> PeoplesAgreement:
    cases = gather(project, project.cases.exclude(dispute=Case.Dispute.FLAGGED))
    rulings = Ruling.objects.filter(
        case__case_set=project.calibration_set, case__is_withdrawn=False
    ).order_by("pk")
    # A superseding ruling explains itself. The first one says what caused the dispute.
    first_to_last = rulings.values_list("case", "cause", "rubric_version__number")
    addition, version = addition_under_way(project), project.rubric_version
    # The questions that were not added are counted on the cases that wait for the added ones too.
    before, kept = [], set()
    if addition:
        before = [
            _in_words_of(version, case, addition.before.number)
            for case in gather_before(addition, project.cases)
        ]
        kept = {*version.names_from(addition.before.number).values()}
    questions = []
    for name, criterion in project.rubric.questions.items():
        cause_of: dict[int, str] = {}
        for case_id, cause, number in first_to_last:
            if version.means_the_same(name, number):
                cause_of.setdefault(case_id, cause)
        counted = before if name in kept else cases
        causes = Counter(cause_of.get(case.pk, "") for case in counted if _differ(case, name))
        humans = agreement.between_people(counted, agreement.criterion_scale(name, criterion))
        by_cause = [causes[cause] for cause in Cause.values]
        questions.append(
            QuestionAgreement(name, criterion.question, humans, causes.total(), by_cause, causes[""])
        )

    decision = agreement.decision_scale(project.rubric)
    return PeoplesAgreement(
        decision=agreement.between_people(cases, decision),
        questions=sorted(questions, key=_weakest_first),
        withheld=project.cases.count() - len(cases),
        not_blind=count_not_blind(project.cases),
        joined=sum(bool(agreement.joined_votes(case, decision)) for case in cases),
        unpaired=sum(agreement.count_decided(case, decision) < 2 for case in cases),
        addition=addition,
    )


def _in_words_of(version: RubricVersion, case: ScoredCase, given_under: int) -> ScoredCase:
    votes = {voter: version.still_valid(answers, given_under) for voter, answers in case.votes.items()}
    return replace(case, votes=votes)


def _weakest_first(question: QuestionAgreement) -> tuple[bool, float]:
    alpha = question.humans.alpha.value
    return not question.humans.pairs, 2 if alpha is None else alpha


def _differ(case: ScoredCase, question: str) -> bool:
    answers = {vote[question] for vote in case.votes.values() if question in vote}
    return len(answers) > 1 or UNCERTAIN in answers
