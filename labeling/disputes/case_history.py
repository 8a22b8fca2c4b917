"""All that people have said of one case, for a reader who may see it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from labeling.cases.steps import WrongSteps
from labeling.models import FRESH, Case, Decision, Participant, Remark, Ruling, Vote
from labeling.notes.tags import TagNames
from labeling.rubrics.definition import Answers
from labeling.visibility import may_read_doubt, may_take_votes
from labeling.voting.ballots import CANDIDATE_SHOWN_AS, Ballot, Evidence
from labeling.voting.sightings import record_sightings
from labeling.voting.stances import stance_of, standing_tags


@dataclass
class ShownStance:
    """Where one voter stands now, after any amendments and relabeling."""

    who: str
    answers: Answers = field(default_factory=dict)
    evidence: list[Evidence] = field(default_factory=list)
    note: str = ""
    tags: list[str] = field(default_factory=list)
    wrong_steps: WrongSteps = field(default_factory=dict)
    blind: bool = True
    sides_seen: str = ""


@dataclass(frozen=True)
class HistoryLine:
    step: int
    when: datetime
    who: str
    what: str
    text: str = ""
    answers: Answers = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    # The log says who acted when, so a time would name whoever goes unnamed here.
    timed: bool = True


class CaseHistory:
    """Making one counts as being shown the case's votes. Those of a flagged case are withheld.

    Unless it names the voters, it starts at the last doubt: what came before was once shown with names.
    """

    def __init__(self, case: Case, reader: Participant, ballot: Ballot, *, named: bool) -> None:
        if case.status == Case.Status.OPEN:
            raise ValueError("a case that still needs votes has no history to show")
        self._case, self._reader, self._ballot, self._named = case, reader, ballot, named
        self._told = Q() if named else FRESH
        votes = case.votes.filter(self._told).select_related(
            "voter__link__person", "rubric_version", "assignment"
        )
        cast = list(votes.order_by("pk"))
        self._votes = [] if may_take_votes(case) else cast
        voter_ids = list(dict.fromkeys(vote.voter_id for vote in cast))
        self._people = {vote.voter.counted_as.pk for vote in cast}
        argued = case.remarks.filter(kind=Remark.Kind.COMMENT, author__in=self._people)
        # Reading only a flag or a skip leaves a later vote blind.
        if self._votes or any(
            rows.filter(self._told).exists() for rows in (argued, case.rulings, case.proposals)
        ):
            record_sightings(reader, [case.pk])
        # An order that says nothing of who voted, or who voted first. A doubt draws it anew, as the
        # settled case has since shown whose seat was whose.
        since = case.doubted_at and case.doubted_at.timestamp()
        voters = sorted(voter_ids, key=lambda pk: reader.project.draw(case, since, voter_ids.index(pk)))
        self._seats = {pk: seat for seat, pk in enumerate(voters, start=1)}

    def stances(self) -> list[ShownStance]:
        by_person = defaultdict(list)
        for vote in self._votes:
            if vote.step >= self._case.doubted_step:
                by_person[vote.voter.counted_as].append(vote)
        by_seat, tag_names = {}, TagNames(self._reader.project)
        for votes in by_person.values():
            found = stance_of(self._reader.project.rubric_version, votes)
            if counted := [votes[place] for place in found.counted]:
                by_seat[self._seats[counted[-1].voter_id]] = ShownStance(
                    who=self._name(counted[-1].voter),
                    answers=self._ballot.shown_answers(found.answers),
                    evidence=self._ballot.shown_evidence(found.evidence),
                    note=found.note,
                    tags=tag_names.of(standing_tags(votes)),
                    wrong_steps=self._ballot.shown_steps(found.wrong_steps),
                    blind=all(vote.blind for vote in counted),
                    sides_seen=self._sides_seen(counted[-1]),
                )
        return [by_seat[seat] for seat in sorted(by_seat)]

    def steps_named(self) -> list[tuple[str, WrongSteps]]:
        """Each voter's first wrong steps, and those of the ruling that stands."""
        named = [(stance.who, stance.wrong_steps) for stance in self.stances()]
        ruling = self._case.rulings.filter(FRESH).order_by("pk").last() if self._case.label else None
        if ruling and ruling.wrong_steps:
            named.append((_("Label"), self._ballot.shown_steps(ruling.wrong_steps)))
        return named

    def history(self, *, with_votes: bool) -> list[HistoryLine]:
        votes, rest = self._votes if with_votes else [], [*self._remarks(), *self._decisions()]
        if self._named:
            # Within a step, the votes came first.
            return sorted([*map(self._vote, votes), *rest], key=attrgetter("step"))
        by_seat = sorted(votes, key=lambda vote: self._seats[vote.voter_id])
        return [*map(self._vote, by_seat), *sorted(rest, key=attrgetter("step"))]

    def swaps_readers_sides(self) -> bool:
        """Whether a pair's A was B when the reader voted on it."""
        own = self._case.votes.filter(FRESH, voter=self._reader, assignment__isnull=False)
        then = own.order_by("pk").values_list("assignment__candidate_first", flat=True).last()
        return then is not None and then != self._ballot.candidate_first

    def _sides_seen(self, vote: Vote) -> str:
        """A note may speak of A and B, which need not be the sides shown here."""
        candidate_first = vote.assignment.candidate_first if vote.assignment else None
        if candidate_first in (None, self._ballot.candidate_first):
            return ""
        if self._ballot.candidate_first is not None:
            return _("This voter saw A and B the other way round.")
        return _("This voter saw the candidate as %(letter)s.") % {
            "letter": CANDIDATE_SHOWN_AS[candidate_first]
        }

    def _vote(self, vote: Vote) -> HistoryLine:
        what = (
            pgettext("what someone did with a case", "amended their vote")
            if vote.revision > 1
            else pgettext("what someone did with a case", "voted")
        )
        tags = []
        if vote.imported_id is not None:
            tags.append(pgettext("of a vote", "imported"))
        if not vote.blind:
            tags.append(_("not blind"))
        return HistoryLine(
            vote.step,
            vote.created_at,
            self._name(vote.voter),
            what,
            vote.note,
            self._shown(vote),
            (*tags, *self._version(vote)),
            timed=self._named,
        )

    def _remarks(self) -> Iterator[HistoryLine]:
        wording = {
            Remark.Kind.SKIP: pgettext("what someone did with a case", "skipped it"),
            Remark.Kind.FLAG: pgettext("what someone did with a case", "flagged it as broken"),
            Remark.Kind.DISMISSAL: pgettext("what someone did with a case", "sent it back to the experts"),
            Remark.Kind.COMMENT: pgettext("what someone did with a case", "wrote"),
            Remark.Kind.DOUBT: pgettext(
                "what someone did with a case", "doubted the label, so nothing before this counts"
            ),
        }
        # The reason may hold a judge's verdict, which must sway neither a vote nor a ruling.
        if self._case.doubted_at and not (self._named or may_take_votes(self._case)):
            what = pgettext("what someone did with a case", "doubted its earlier label")
            yield HistoryLine(
                self._case.doubted_step - 1, self._case.doubted_at, _("Someone"), what, timed=False
            )
        for remark in self._case.remarks.filter(self._told).select_related("author__link"):
            by_expert = remark.kind in (Remark.Kind.SKIP, Remark.Kind.FLAG)
            who = _("An expert") if by_expert and not self._named else self._name(remark.author)
            timed = self._named if by_expert else self._is_named(remark.author)
            text = remark.text
            if remark.kind == Remark.Kind.DOUBT and not may_read_doubt(self._reader, remark):
                text = _("The reason is withheld, because its author had read an exam's cases.")
            what = wording[Remark.Kind(remark.kind)]
            yield HistoryLine(remark.step, remark.created_at, who, what, text, timed=timed)

    def _decisions(self) -> Iterator[HistoryLine]:
        for proposal in self._case.proposals.filter(self._told).select_related(
            "author__link", "rubric_version"
        ):
            rule = [proposal.get_bulk_rule_display()] if proposal.bulk_rule else []
            entry = self._decision(
                proposal, proposal.author, pgettext("what someone did with a case", "proposed"), *rule
            )
            # The log says who proposed a rule, so this must not say which voter that is.
            yield replace(entry, who=proposal.author.name) if rule else entry
        told = self._case.rulings.filter(self._told)
        rulings = list(told.select_related("adjudicator__link__person", "rubric_version").order_by("pk"))
        for ruling in rulings:
            tags = []
            if ruling != rulings[-1]:
                tags.append(pgettext("of a ruling", "superseded"))
            if ruling.bulk_rule:
                tags.append(ruling.get_bulk_rule_display())
            yield self._decision(ruling, ruling.adjudicator, _ruled(ruling), *tags)

    def _decision(self, decision: Decision, author: Participant | None, what: str, *tags: str) -> HistoryLine:
        marks = []
        if decision.excluded:
            marks.append(_("exclude the case"))
        if decision.cause:
            marks.append(decision.get_cause_display())
        return HistoryLine(
            decision.step,
            decision.created_at,
            self._name(author) if author else _("A file"),
            what,
            decision.reason,
            self._shown(decision),
            (*marks, *tags, *self._version(decision)),
            timed=author is None or self._is_named(author),
        )

    def _shown(self, row: Vote | Decision) -> Answers:
        return Ballot(row.rubric_version.rubric, candidate_first=self._ballot.candidate_first).shown_answers(
            row.answers
        )

    def _version(self, row: Vote | Decision) -> list[str]:
        older = row.rubric_version != self._reader.project.rubric_version
        return [_("rubric version %(number)d") % {"number": row.rubric_version.number}] if older else []

    def _is_named(self, person: Participant) -> bool:
        return self._named or not (person.pk in self._seats or person.pk in self._people)

    def _name(self, person: Participant) -> str:
        if self._is_named(person):
            return person.counted_as.name
        # An imported vote is never marked as the reader's, or a link would put a name to anyone's.
        if person.pk not in self._seats:
            return _("One of the voters")
        name = _("Voter %(number)d (you)") if person == self._reader else _("Voter %(number)d")
        return name % {"number": self._seats[person.pk]}


def _ruled(ruling: Ruling) -> str:
    if ruling.imported_id:
        return pgettext("what someone did with a case", "gave the label, imported")
    if ruling.bulk_rule:
        return (
            pgettext("what someone did with a case", "confirmed in bulk")
            if ruling.confirms_id
            else pgettext("what someone did with a case", "ruled in bulk")
        )
    return (
        pgettext("what someone did with a case", "confirmed")
        if ruling.confirms_id
        else pgettext("what someone did with a case", "ruled")
    )
