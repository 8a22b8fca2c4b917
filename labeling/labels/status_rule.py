"""The one rule that turns what people said of a case into its status and label. It reads no database.

It works question by question, because a change of meaning sends only that question back for votes.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from labeling.models import Case, RubricVersion
from labeling.rubrics.definition import PREFERENCE, UNCERTAIN, Answers, Rubric


@dataclass
class Record:
    """Only the answers that are still valid under the current rubric, and of each person's only the last."""

    needed: int
    # It has been withdrawn from calibration, or its text erased.
    is_unasked: bool = False
    is_erased: bool = False
    votes: dict[int, Answers] = field(default_factory=dict)
    voted_under: dict[int, set[int]] = field(default_factory=dict)
    ruled: Answers = field(default_factory=dict)
    ruled_by: str = ""
    excluded: bool = False
    flagged: bool = False
    skipped_by: set[int] = field(default_factory=set)

    def answers_to(self, question: str) -> list[str]:
        return [answers[question] for answers in self.votes.values() if question in answers]

    def agreed(self, questions: Iterable[str]) -> Answers:
        """What a ruling has said, and elsewhere what every vote says with certainty."""
        given = {name: set(self.answers_to(name)) for name in questions}
        unanimous = {
            name: min(found) for name, found in given.items() if len(found) == 1 and UNCERTAIN not in found
        }
        return unanimous | self.ruled


@dataclass(frozen=True)
class Team:
    """`ever` counts those who have left too."""

    experts: frozenset[int]
    ever: int


@dataclass(frozen=True)
class Standing:
    status: Case.Status
    vote_count: int
    dispute: Case.Dispute | None = None
    label: tuple[tuple[str, str], ...] | None = None
    settled_by: str = ""
    asking: tuple[str, ...] | None = None
    asking_since: int = 0
    asking_except: str = ""

    def columns(self) -> dict[str, object]:
        """As a case stores it."""
        return vars(self) | {"label": None if self.label is None else dict(self.label)}


def standing_of(record: Record, version: RubricVersion, team: Team) -> Standing:
    if record.is_unasked:
        return Standing(Case.Status.UNASKED, 0)
    standing = _by_what_was_said(record, version, team)
    # Nobody can label what is no longer there to read.
    is_lost = record.is_erased and standing.status in Case.UNSETTLED
    return Standing(Case.Status.EXCLUDED, standing.vote_count) if is_lost else standing


def _by_what_was_said(record: Record, version: RubricVersion, team: Team) -> Standing:
    questions = version.rubric.questions
    counts = {name: len(record.answers_to(name)) for name in questions}
    short = tuple(name for name in questions if name not in record.ruled and counts[name] < record.needed)
    count = min(counts[name] for name in short or questions)
    if record.excluded:
        return Standing(Case.Status.EXCLUDED, count)
    if record.flagged:
        return Standing(Case.Status.DISPUTED, count, Case.Dispute.FLAGGED)

    if short:
        since = max(version.meanings[name] for name in short)
        later = {number for numbers in record.voted_under.values() for number in numbers if number >= since}
        # There are such versions only once the rubric has gone back to an earlier one.
        otherwise = {number for number in later if not {*short} <= {*version.names_from(number).values()}}
        if _nobody_is_left(record, team, later - otherwise, count):
            return Standing(Case.Status.DISPUTED, count, Case.Dispute.STRANDED)
        asking = tuple(sorted(short)) if len(short) < len(questions) else None
        listed = f",{','.join(map(str, sorted(otherwise)))}," if otherwise else ""
        return Standing(Case.Status.OPEN, count, asking=asking, asking_since=since, asking_except=listed)

    agreed = record.agreed(questions)
    if differing := {name: record.answers_to(name) for name in questions if name not in agreed}:
        return Standing(Case.Status.DISPUTED, count, _urgency(version.rubric, agreed, differing))
    settled_by = record.ruled_by if record.ruled else Case.SettledBy.VOTES
    return Standing(Case.Status.SETTLED, count, label=tuple(sorted(agreed.items())), settled_by=settled_by)


def _nobody_is_left(record: Record, team: Team, asked_under: set[int], count: int) -> bool:
    answered = {voter for voter, numbers in record.voted_under.items() if numbers & asked_under}
    if team.experts - answered - record.skipped_by:
        return False
    # A team that has never had enough experts is still being invited, and its cases wait for the rest.
    return bool(record.skipped_by) or (count > 0 and team.ever >= record.needed)


def _urgency(rubric: Rubric, agreed: Answers, differing: Mapping[str, list[str]]) -> Case.Dispute:
    if any(rubric.questions[name].critical for name in differing):
        return Case.Dispute.CRITICAL
    if any(UNCERTAIN in answers for answers in differing.values()):
        return Case.Dispute.DECISIVE
    # Only the candidate's win accepts. Were a tie against the baseline minor, that would tell A from B.
    if rubric.is_pairwise and PREFERENCE in differing:
        return Case.Dispute.DECISIVE
    worst, best = (
        agreed
        | {name: pick(answers, key=rubric.questions[name].strictness) for name, answers in differing.items()}
        for pick in (max, min)
    )
    return Case.Dispute.MINOR if rubric.accepts(worst) == rubric.accepts(best) else Case.Dispute.DECISIVE
