"""The review of every edit of a checklist. Changes are taken one by one, each on what the last one left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

from common.text import fold
from judging.checklist.answers import AnswerBook
from judging.checklist.edits import Change, Checklist, Edit, Kind
from judging.checklist.sheets import Column, Labelled, Sheet
from judging.checklist.trials import trial_of
from judging.judges.definition import ChecklistItem
from judging.models import JudgeVersion
from judging.verdicts.results import MISSING
from labeling.cases.showing import shown_to
from labeling.models import Participant
from labeling.rubrics.definition import PREFERENCE, Rubric
from stats.checklists import ItemFigures, Row, Rule, TwoRates, item_figures, two_rates

# For a judge that declares no budget. An item could otherwise pass the review by answering nothing.
UNSCORED_SHARE = 0.02


class Finding(StrEnum):
    ACCEPTED = "accepted"
    UNCHECKED = "unchecked"
    TO_CONFIRM = "to_confirm"
    UNJUDGED = "unjudged"
    UNRUN = "unrun"
    FROZEN = "frozen"
    UNIQUE_CATCH = "unique_catch"
    FAILS_GOOD = "fails_good"
    LOSES_CATCH = "loses_catch"
    TOO_LENIENT = "too_lenient"
    UNSCORED = "unscored"

    @property
    def stops(self) -> bool:
        return self not in (Finding.ACCEPTED, Finding.UNCHECKED, Finding.TO_CONFIRM)

    @property
    def refuses(self) -> bool:
        """Otherwise it passes, or waits for answers or a confirmation."""
        return self.stops and self not in (Finding.UNJUDGED, Finding.UNRUN)


@dataclass(frozen=True)
class Moved:
    """A case whose verdict changes. None is unscored."""

    case: Labelled
    before: bool | None
    after: bool | None

    @property
    def is_lost_catch(self) -> bool:
        return not self.case.good and self.before is False and self.after is True


@dataclass(frozen=True)
class Step:
    """`figures` are those of the item that is removed, or of the new one in its place among the others."""

    change: Change
    old: Checklist
    new: Checklist
    finding: Finding
    before: TwoRates
    after: TwoRates
    moved: list[Moved]
    fails_good: list[Labelled]
    figures: ItemFigures | None
    is_measured: bool
    is_pairwise: bool

    @property
    def lost_catches(self) -> list[Labelled]:
        return [one.case for one in self.moved if one.is_lost_catch]

    @property
    def item(self) -> ChecklistItem | None:
        return self.new.items.get(self.change.item) or self.old.items.get(self.change.item)

    @property
    def old_question(self) -> str:
        return self.old.items[self.change.item].question

    @property
    def lacks_answers(self) -> bool:
        """Some of them may be failed calls, which are worth making again."""
        return self.finding in (Finding.UNJUDGED, Finding.UNSCORED)

    @property
    def fails_unmoved(self) -> list[Labelled]:
        moved = {one.case for one in self.moved}
        return [case for case in self.fails_good if case not in moved]

    def as_record(self) -> dict[str, Any]:
        """It names no case."""
        rates = {
            moment: {
                name: {"count": rate.count, "n": rate.n}
                for name, rate in (("good_passed", both.good_passed), ("bad_caught", both.bad_caught))
            }
            for moment, both in (("before", self.before), ("after", self.after))
        }
        record = {"change": self.change.kind, "item": self.change.item, "finding": self.finding}
        return record | (rates if self.is_measured else {})


@dataclass(frozen=True)
class EditReview:
    """`kept` is the checklist with the changes that passed."""

    draft: JudgeVersion
    steps: list[Step]
    kept: Checklist
    judged_as: int

    def shown_to(self, reader: Participant) -> Self:
        for step in self.steps:
            shown_to(reader, [*(one.case for one in step.moved), *step.fails_good])
        return self

    @property
    def lacks_answers(self) -> bool:
        return any(step.lacks_answers for step in self.steps)

    @property
    def stopped(self) -> list[Step]:
        return [step for step in self.steps if step.finding.stops]

    @property
    def refused(self) -> list[Step]:
        return [step for step in self.steps if step.finding.refuses]

    @property
    def needs_a_run(self) -> bool:
        return any(step.finding == Finding.UNRUN for step in self.steps)

    @property
    def needs_answers(self) -> bool:
        return any(step.finding == Finding.UNJUDGED for step in self.steps)

    @property
    def needs_confirming(self) -> bool:
        return any(step.finding == Finding.TO_CONFIRM for step in self.steps)


def review_edit(draft: JudgeVersion, *, overriding: bool = False) -> EditReview | None:
    """None unless the draft changes a checklist. When overriding, refused changes are made all the same."""
    if (latest := _edited_version(draft)) is None:
        return None
    return _Reviewer(latest, draft, Edit(latest.definition, draft.definition)).review(overriding)


def versions_to_weigh(draft: JudgeVersion) -> list[JudgeVersion]:
    """Those whose verdicts a review of the draft would show."""
    return AnswerBook(draft.project, draft.name).versions if _edited_version(draft) else []


def _edited_version(draft: JudgeVersion) -> JudgeVersion | None:
    """The version whose checklist the draft changes, if it does."""
    latest = draft.previous
    if draft.pk or latest is None or latest.definition.checklist is None:
        return None
    return latest if Edit(latest.definition, draft.definition).changes else None


def is_frozen(item: ChecklistItem, rubric: Rubric) -> bool:
    """An item that repeats a question which people answer comes from their labels, declared or not."""
    return item.frozen or any(fold(item.question) == fold(one.question) for one in rubric.criteria.values())


def moved_cases(before: Sheet, old: Rule, after: Sheet, new: Rule) -> list[Moved]:
    pairs = zip(before.cases, before.rows.each(old.accepts), after.rows.each(new.accepts), strict=True)
    return [Moved(case, was, is_now) for case, was, is_now in pairs if was != is_now]


class _Reviewer:
    def __init__(self, latest: JudgeVersion, draft: JudgeVersion, edit: Edit) -> None:
        self.draft, self.edit, self.rubric = draft, edit, draft.project.rubric
        self.book = AnswerBook(draft.project, draft.name)
        self.checklist, self.sheet = edit.before, self.book.sheet(latest, draft.definition.checks)
        for old, new in edit.renamed.items():
            self.sheet = self.sheet.with_column(new, self.sheet.columns[old])
        # A judge that has never been measured is still being written, and there is nothing to protect.
        self.has_evidence = self.sheet.has_answers
        self.judged_as = self.sheet.judged_as or latest.number

    def review(self, overriding: bool) -> EditReview:
        steps = []
        for change in self.edit.changes:
            step, sheet = self._take(change)
            steps.append(step)
            if overriding or not step.finding.stops:
                self.checklist, self.sheet = step.new, sheet
        return EditReview(self.draft, steps, self.edit.with_freezes(self.checklist), self.judged_as)

    def _take(self, change: Change) -> tuple[Step, Sheet]:
        old, new, name = self.checklist, self.edit.apply(change, self.checklist), change.item
        before, after, is_judged = self.sheet, self.sheet, True
        if change.needs_answers:
            column, is_judged = self._answers_to(name)
            after = before.with_column(name, column) if is_judged else before
        old_rule, new_rule = self._rule(old), self._rule(new)
        rates = two_rates(before.rows, old_rule), two_rates(after.rows, new_rule)
        moved = moved_cases(before, old_rule, after, new_rule)
        fails_good = _good_failed_by(after, name) if change.needs_answers and is_judged else []
        scored = len(before.rows) - rates[0].unscored
        at_risk = _catches_at_risk(before, old_rule, after, new_rule)
        allowed = self.draft.definition.budgets.unscored or UNSCORED_SHARE

        if self._touches_frozen(change, old, new):
            finding = Finding.FROZEN
        elif not self.has_evidence:
            finding = Finding.UNCHECKED
        elif change.kind == Kind.RULE:
            is_lenient = _gives_up_catches(*rates, self.draft.definition.budgets.false_accept)
            finding = Finding.TOO_LENIENT if is_lenient else Finding.TO_CONFIRM
        elif not is_judged:
            finding = Finding.UNJUDGED
        elif len(fails_good) > (len(_good_failed_by(before, name)) if name in old.items else 0) or (
            change.needs_answers and _good_passes_lost(moved) > 0
        ):
            finding = Finding.FAILS_GOOD
        elif any(one.is_lost_catch for one in moved):
            finding = Finding.UNIQUE_CATCH if change.kind == Kind.REMOVE else Finding.LOSES_CATCH
        elif sum(one.after is None for one in moved) > allowed * scored or any(
            one.after is None and one.case in at_risk for one in moved
        ):
            finding = Finding.UNSCORED
        elif any(case.pk not in before.columns.get(item, ()) for case in at_risk for item in old_rule.items):
            finding = Finding.UNRUN
        else:
            finding = Finding.ACCEPTED

        figures, is_measured = None, self.has_evidence and is_judged
        if is_measured and (change.needs_answers or change.kind == Kind.REMOVE):
            rule, checklist = (new_rule, new) if change.needs_answers else (old_rule, old)
            frozen = is_frozen(checklist.items[name], self.rubric)
            figures = item_figures(after.rows, rule, name, is_frozen=frozen)
        is_pairwise = self.rubric.is_pairwise
        return Step(
            change, old, new, finding, *rates, moved, fails_good, figures, is_measured, is_pairwise
        ), after

    def _answers_to(self, item: str) -> tuple[Column, bool]:
        """The item's answers, and whether they are all in."""
        trial, criterion = trial_of(self.draft, item), self.draft.questions.criteria[item]
        if not trial.kind.is_called:
            column = self.book.column(item, criterion, [trial, *self.book.versions])
            return column, bool(column)
        is_complete = (
            not self.book.outline(trial).where(lambda result: result.unscored_cause == MISSING).any()
        )
        return self.book.column(item, criterion, [trial]), is_complete

    def _rule(self, checklist: Checklist) -> Rule:
        items, critical = frozenset(checklist.items), frozenset(checklist.critical)
        if self.rubric.is_pairwise:
            return Rule(items | {PREFERENCE}, critical | {PREFERENCE}, len(items))
        return Rule(items, critical, checklist.max_failures)

    def _touches_frozen(self, change: Change, old: Checklist, new: Checklist) -> bool:
        touched = {*old.critical} - {*new.critical} if change.kind == Kind.RULE else {change.item}
        return any(is_frozen(old.items[name], self.rubric) for name in touched if name in old.items)


def _gives_up_catches(before: TwoRates, after: TwoRates, budget: float | None) -> bool:
    """More than it gains in good answers, or so many that it is over the false accept budget."""
    caught = after.bad_caught.value or 0
    lost = (before.bad_caught.value or 0) - caught
    gained = (after.good_passed.value or 0) - (before.good_passed.value or 0)
    return lost > 0 and (lost > gained or (budget is not None and 1 - caught > budget))


def _catches_at_risk(before: Sheet, old: Rule, after: Sheet, new: Rule) -> set[Labelled]:
    """The bad answers that the known failures reject before, and not after. They may be unscored."""

    def is_rejected(row: Row, rule: Rule) -> bool:
        return not rule.accepts(replace(row, unanswered=frozenset()))

    return {
        case
        for case, was, is_now in zip(before.cases, before.rows, after.rows, strict=True)
        if not case.good and is_rejected(was, old) and not is_rejected(is_now, new)
    }


def _good_failed_by(sheet: Sheet, item: str) -> list[Labelled]:
    rows = zip(sheet.cases, sheet.rows, strict=True)
    return [case for case, row in rows if case.good and item in row.failed and not row.barred]


def _good_passes_lost(moved: Sequence[Moved]) -> int:
    good = [one for one in moved if one.case.good and None not in (one.before, one.after)]
    return sum(1 if one.before else -1 for one in good)
