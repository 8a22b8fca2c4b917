"""What people said: votes, rulings, the labels that they come to, and reviews."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Exists, F, OuterRef

from labeling.models import FRESH, Case, RubricVersion, Ruling, Vote
from labeling.rubric import Answers
from releases.audits import withheld_cases
from releases.exports.scope import Scope, among, in_batches
from releases.exports.table import Row, Table, added_columns, distinct, moment, renamed
from releases.models import Review

DECISIONS = {True: "accept", False: "reject", None: None}


def votes_table(scope: Scope) -> Table:
    """One row for each person and case, as an import wants it. `history` has the votes that led to it."""
    version = scope.project.rubric_version
    questions = list(version.rubric.questions)
    added = added_columns(
        *("blind", "imported", "amended", "rubric_version", "created_at", "evidence", "history"),
        beside=questions,
    )

    def rows() -> Iterator[Row]:
        for cases in scope.read(scope.voted_cases, "external_id", "doubted_at"):
            # Asked again in the same statement: one of them may have gone back for new, hidden votes.
            votes = Vote.objects.filter(case__in=among(scope.voted_cases, cases)).order_by("case", "pk")
            cast: dict[tuple[int, str], list[Any]] = defaultdict(list)
            for vote in votes.values_list(
                *("case", "voter__name", "answers", "note", "evidence", "blind", "imported", "revision"),
                *("rubric_version__number", "created_at"),
                named=True,
            ):
                cast[vote.case, vote.voter__name].append(vote)
            for (pk, name), all_votes in cast.items():
                case_id, doubted_at = cases[pk]
                fresh = [vote for vote in all_votes if not doubted_at or vote.created_at > doubted_at]
                answers, note, marks = _stance(fresh, all_votes, version)
                row = {"case": case_id, "annotator": name, **{one: answers.get(one) for one in questions}}
                yield row | {"note": note} | renamed(marks, added)

    return Table(["case", "annotator", *questions, "note", *added.values()], rows())


def _stance(fresh: Sequence[Any], votes: Sequence[Any], version: RubricVersion) -> tuple[Answers, str, Row]:
    """Where a voter stands after any amendments and relabeling, as the case's page has it."""
    answers: Answers = {}
    evidence: list[Any] = []
    note, counted = "", []
    for vote in fresh:
        if valid := version.still_valid(vote.answers, vote.rubric_version__number):
            answers |= valid
            evidence = [item for item in evidence if item["criterion"] not in valid]
            evidence += [item for item in vote.evidence if item["criterion"] in valid]
            note = vote.note or (note if vote.revision == 1 else "")
            counted.append(vote)
    is_all_said = len(votes) == 1 and answers == votes[0].answers
    marks = {
        "blind": all(vote.blind for vote in counted or votes),
        "imported": any(vote.imported is not None for vote in counted or votes),
        "amended": any(vote.revision > 1 for vote in votes),
        "rubric_version": votes[-1].rubric_version__number,
        "created_at": moment(votes[-1].created_at),
        "evidence": evidence,
        "history": [] if is_all_said else [_as_cast(vote) for vote in votes],
    }
    return answers, note, marks


def _as_cast(vote: Any) -> Row:
    return {
        "answers": vote.answers,
        "note": vote.note,
        "evidence": vote.evidence,
        "revision": vote.revision,
        "blind": vote.blind,
        "imported": vote.imported is not None,
        "rubric_version": vote.rubric_version__number,
        "created_at": moment(vote.created_at),
    }


def labels_table(scope: Scope) -> Table:
    rubric = scope.project.rubric
    questions = list(rubric.questions)
    added = added_columns("decision", "settled_by", "votes", beside=questions)

    def rows() -> Iterator[Row]:
        settled = scope.cases.filter(status=Case.Status.SETTLED)
        for cases in scope.read(settled, "external_id", "label", "settled_by", "vote_count"):
            rulings = Ruling.objects.filter(FRESH, case__in=cases).order_by("pk")
            last = {row[0]: row[1:] for row in rulings.values_list("case", "adjudicator__name", "reason")}
            for pk, (case_id, label, settled_by, votes) in cases.items():
                name, reason = last[pk] if pk in last and settled_by != Case.SettledBy.VOTES else (None, "")
                how = {"decision": DECISIONS[rubric.accepts(label)], "settled_by": settled_by, "votes": votes}
                row = {"case": case_id, **{one: label.get(one) for one in questions}}
                yield row | {"adjudicator": name, "reason": reason} | renamed(how, added)

    return Table(["case", *questions, "adjudicator", "reason", *added.values()], rows())


def rulings_table(scope: Scope) -> Table:
    """All of them, with imported labels and those since superseded, each under the rubric of its day."""
    versions = scope.project.rubricversions.order_by("-number")
    questions = distinct(name for version in versions for name in version.rubric.questions)
    added = added_columns(
        *("cause", "excluded", "bulk_rule", "proposed_by", "imported", "superseded"),
        *("rubric_version", "created_at"),
        beside=questions,
    )

    def rows() -> Iterator[Row]:
        ruled = scope.voted_cases.filter(Exists(Ruling.objects.filter(case=OuterRef("pk"))))
        for cases in scope.read(ruled, "external_id", "doubted_at"):
            rulings = Ruling.objects.filter(case__in=cases).order_by("case", "pk")
            found = rulings.values(
                *("pk", "case", "answers", "reason", "cause", "excluded", "bulk_rule", "imported"),
                "created_at",
                name=F("adjudicator__name"),
                proposer=F("confirms__author__name"),
                number=F("rubric_version__number"),
            )
            last = {ruling["case"]: ruling["pk"] for ruling in found}
            for ruling in found:
                case_id, doubted_at = cases[ruling["case"]]
                is_doubted = doubted_at is not None and ruling["created_at"] <= doubted_at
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
                yield row | {"adjudicator": ruling["name"], "reason": ruling["reason"]} | renamed(how, added)

    return Table(["case", *questions, "adjudicator", "reason", *added.values()], rows())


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
