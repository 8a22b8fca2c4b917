"""What people said: votes, rulings, the labels that they come to, and reviews."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef
from pydantic_core import from_json

from common.text import distinct
from labeling.labels.wrong_steps import settled_steps
from labeling.models import FRESH, Case, RubricVersion, Ruling, Vote, person_behind
from labeling.notes.tags import TagNames
from labeling.rubrics.definition import Answers
from labeling.voting.ballots import CANDIDATE_SHOWN_AS
from labeling.voting.stances import Stance, stance_of, standing_tags
from releases.models import Review
from releases.review.hiding import withheld_cases
from transfer.exports.scope import FINISHED, Scope, as_text, between, in_batches, step_cells, steps_beside
from transfer.exports.table import Row, Table, added_columns, moment, renamed

DECISIONS = {True: "accept", False: "reject", None: None}
MARKS = ("blind", "imported", "amended", "rubric_version", "created_at", "evidence", "history")


def votes_table(scope: Scope) -> Table:
    """One row for each person and case, as an import wants it. `history` has the votes that led to it."""
    version = scope.project.rubric_version
    questions = list(version.rubric.questions)
    # A note on a pair may speak of A and B.
    sides = ["candidate_shown_as"] if version.rubric.is_pairwise else []
    added = added_columns(*MARKS, *sides, "partial", beside=questions)
    columns = ["case", "annotator", *questions, "note", *added.values()]
    steps = steps_beside(version.rubric, scope.voted_cases, Vote.objects.all())
    is_tagged = Vote.objects.filter(case__in=scope.voted_cases).exclude(tags=[]).exists()
    tag_columns = list(added_columns("tags", beside=questions).values()) if is_tagged else []
    tag_names = TagNames(scope.project)

    def rows() -> Iterator[Row]:
        for cases in scope.read(scope.voted_cases, "external_id", "doubted_step"):
            for (pk, name), votes in _votes_on(scope, cases).items():
                case_id, doubted_step = cases[pk]
                stance, marks = _stance(votes, doubted_step, version)
                noted = next((vote for vote in reversed(votes) if vote.note), votes[-1])
                shown_as = [noted.candidate_shown_as] * len(sides)
                answers = [*map(stance.answers.get, questions)]
                values = (case_id, name, *answers, stance.note, *marks, *shown_as, None in answers)
                row = dict(zip(columns, values, strict=True)) | step_cells(steps, stance.wrong_steps)
                for column in tag_columns:
                    tags = standing_tags([vote for vote in votes if vote.step >= doubted_step])
                    row[column] = ", ".join(tag_names.of(tags))
                yield row

    return Table([*columns, *steps.values(), *tag_columns], rows())


class _Cast(NamedTuple):
    answers: Answers
    evidence: list[Any]
    wrong_steps: dict[str, int]
    note: str
    tags: list[str]
    revision: int
    blind: bool
    imported: bool
    rubric_version: int
    created_at: datetime
    candidate_shown_as: str | None
    step: int

    @property
    def given_under(self) -> int:
        return self.rubric_version


def _votes_on(scope: Scope, cases: Collection[int]) -> dict[tuple[int, str], list[_Cast]]:
    """By case and voter, oldest first."""
    # Checked again in the same statement: a case may since have gone back for new, hidden votes.
    votes = Vote.objects.filter(case__in=between(scope.voted_cases, cases)).order_by("case", "pk")
    cast = defaultdict(list)
    for (
        case,
        name,
        answers,
        evidence,
        wrong_steps,
        note,
        tags,
        revision,
        blind,
        source,
        number,
        when,
        first,
        step,
    ) in votes.values_list(
        *(
            "case",
            person_behind("voter", "name"),
            as_text("answers"),
            as_text("evidence"),
            as_text("wrong_steps"),
            "note",
            as_text("tags"),
            "revision",
            "blind",
        ),
        *("imported", "rubric_version__number", "created_at", "assignment__candidate_first", "step"),
    ):
        if case in cases:
            said = (from_json(answers), from_json(evidence), from_json(wrong_steps), note, from_json(tags))
            side = CANDIDATE_SHOWN_AS[first]
            vote = _Cast(*said, revision, blind, source is not None, number, when, side, step)
            cast[case, name].append(vote)
    return cast


def _stance(
    votes: Sequence[_Cast], doubted_step: int, version: RubricVersion
) -> tuple[Stance, tuple[Any, ...]]:
    """Where a voter stands after any amendments and relabeling, as the case's page has it, and the MARKS."""
    fresh = [vote for vote in votes if vote.step >= doubted_step]
    stance, last = stance_of(version, fresh), votes[-1]
    answers, evidence = stance.answers, stance.evidence
    counted = [fresh[place] for place in stance.counted]
    when = moment(last.created_at)
    if len(votes) == 1 and answers == last.answers:
        return stance, (last.blind, last.imported, False, last.rubric_version, when, evidence, [])
    blind = all(vote.blind for vote in counted or votes)
    imported = any(vote.imported for vote in counted or votes)
    amended = any(vote.revision > 1 for vote in votes)
    history = [vote._asdict() | {"created_at": moment(vote.created_at)} for vote in votes]
    for entry in history:
        del entry["step"]
        for optional in ("wrong_steps", "tags"):
            if not entry[optional]:
                del entry[optional]
    return stance, (blind, imported, amended, last.rubric_version, when, evidence, history)


def labels_table(scope: Scope) -> Table:
    """An excluded case has a row too, or its votes would settle it wherever the tables are imported."""
    rubric = scope.project.rubric
    questions = list(rubric.questions)
    added = added_columns("decision", "settled_by", "votes", "excluded", beside=questions)
    steps = steps_beside(rubric, scope.cases, Vote.objects.all()) or steps_beside(
        rubric, scope.cases, Ruling.objects.all()
    )

    def rows() -> Iterator[Row]:
        settled = scope.cases.filter(status=Case.Status.SETTLED)
        for cases in scope.read(
            scope.cases.filter(status__in=FINISHED), "external_id", "label", "settled_by", "vote_count"
        ):
            rulings = Ruling.objects.filter(FRESH, case__in=cases).order_by("pk")
            last = {
                row[0]: row[1:]
                for row in rulings.values_list("case", person_behind("adjudicator", "name"), "reason")
            }
            marked = settled_steps(rubric, settled.filter(pk__in=cases)) if steps else {}
            for pk, (case_id, label, settled_by, votes) in cases.items():
                name, reason = last[pk] if pk in last and settled_by != Case.SettledBy.VOTES else (None, "")
                how = {
                    "decision": label and DECISIONS[rubric.accepts(label)],
                    "settled_by": settled_by or None,
                    "votes": votes,
                    "excluded": label is None,
                }
                row = {"case": case_id, **{one: (label or {}).get(one) for one in questions}}
                row |= {"adjudicator": name, "reason": reason} | renamed(how, added)
                yield row | step_cells(steps, marked.get(pk, {}))

    return Table(["case", *questions, "adjudicator", "reason", *added.values(), *steps.values()], rows())


def rulings_table(scope: Scope) -> Table:
    """All of them, with imported labels and those since superseded, each under the rubric of its day."""
    versions = scope.project.rubricversions.order_by("-number")
    questions = distinct(name for version in versions for name in version.rubric.questions)
    added = added_columns(
        *("cause", "excluded", "bulk_rule", "proposed_by", "imported", "superseded"),
        *("rubric_version", "created_at"),
        beside=questions,
    )
    steps = steps_beside(scope.project.rubric, scope.voted_cases, Ruling.objects.all())

    def rows() -> Iterator[Row]:
        ruled = scope.voted_cases.filter(Exists(Ruling.objects.filter(case=OuterRef("pk"))))
        for cases in scope.read(ruled, "external_id", "doubted_step"):
            rulings = Ruling.objects.filter(case__in=cases).order_by("case", "pk")
            found = rulings.values(
                *("pk", "case", "answers", "reason", "cause", "excluded", "bulk_rule", "imported"),
                *("step", "wrong_steps", "created_at"),
                name=person_behind("adjudicator", "name"),
                proposer=F("confirms__author__name"),
                number=F("rubric_version__number"),
            )
            last = {ruling["case"]: ruling["pk"] for ruling in found}
            for ruling in found:
                case_id, doubted_step = cases[ruling["case"]]
                is_doubted = ruling["step"] < doubted_step
                how = {
                    "cause": ruling["cause"],
                    "excluded": ruling["excluded"],
                    "bulk_rule": ruling["bulk_rule"],
                    "proposed_by": ruling["proposer"],
                    "imported": ruling["imported"] is not None,
                    "superseded": is_doubted or ruling["pk"] != last[ruling["case"]],
                    "rubric_version": ruling["number"],
                    "created_at": moment(ruling["created_at"]),
                }
                answers = ruling["answers"]
                names = distinct([*(one for one in questions if one in answers), *answers, *questions])
                row = {"case": case_id, **{one: answers.get(one) for one in names}}
                row |= {"adjudicator": ruling["name"], "reason": ruling["reason"]} | renamed(how, added)
                yield row | step_cells(steps, ruling["wrong_steps"])

    return Table(["case", *questions, "adjudicator", "reason", *added.values(), *steps.values()], rows())


def reviews_table(scope: Scope) -> Table:
    """Of one evaluation, or of all. A correction is a later row."""
    evaluations = [scope.evaluation] if scope.evaluation else scope.project.evaluations.order_by("number")
    columns = ["evaluation", "case", "reviewer", "action", "reason", "created_at"]

    def rows() -> Iterator[Row]:
        for evaluation in evaluations:
            reviews = Review.objects.filter(case__case_set=evaluation.case_set_id)
            shown = reviews.exclude(case__in=withheld_cases(evaluation))
            for batch in in_batches(
                shown, "case__external_id", "author__name", "action", "reason", "created_at"
            ):
                for _pk, *said, when in batch:
                    yield dict(zip(columns, [evaluation.number, *said, moment(when)], strict=True))

    return Table(columns, rows())
