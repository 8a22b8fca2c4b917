"""The checklist lab: what each item does on the labelled dev cases, and what another rule would do."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judging.checklist.answers import AnswerBook, has_items, row_of, rule_of
from judging.checklist.edit_review import Moved, is_frozen, moved_cases
from judging.checklist.sheets import Labelled
from judging.models import JudgeVersion
from labeling.rubrics.additions import Addition
from reports.calibration.case_table import CaseTable
from reports.calibration.schema import ChecklistReport
from stats.checklists import (
    ItemFigures,
    Row,
    Rows,
    Rule,
    TwoRates,
    item_figures,
    joint_catches,
    predicted_pass_rate,
    two_rates,
)
from stats.patterns import firsts, numbered


@dataclass(frozen=True)
class Item:
    """One that is switched off has the figures that it would have if it were switched on again."""

    name: str
    question: str
    is_on: bool
    is_critical: bool
    is_frozen: bool
    is_fixed: bool
    figures: ItemFigures


class Lab:
    """`saved` is the version's own rule, and `rule` the one being tried.

    With `criteria_left_out`, experts are being handed the cases, so it names none.
    """

    def __init__(self, version: JudgeVersion) -> None:
        self.version = version
        addition = Addition.since(version.project, version.rubric_version)
        self.criteria_left_out = addition.criteria if addition else []
        self.book = AnswerBook(version.project, version.name, addition=addition)
        self.sheet = self.book.sheet(version)
        self.rule = self.saved = rule_of(version.questions)

    def try_rule(self, *, on: Collection[str], critical: Collection[str], max_failures: int) -> None:
        """A pair's preference always counts, and its other items only if they are critical."""
        questions = self.version.questions
        fixed = self.saved.items - questions.criteria.keys()
        self.rule = Rule(
            self.saved.items.intersection(on) | fixed,
            self.saved.items.intersection(critical) | fixed,
            self.saved.max_failures if questions.is_pairwise else max_failures,
        )

    @property
    def is_trying(self) -> bool:
        return self.rule != self.saved

    @cached_property
    def saved_rates(self) -> TwoRates:
        return two_rates(self.sheet.rows, self.saved)

    @cached_property
    def figures(self) -> ChecklistReport:
        return _figures(self.version, self.sheet.rows, self.rule)

    @property
    def moved(self) -> list[Moved]:
        return [] if self.criteria_left_out else self._moved

    @property
    def count_moved(self) -> int:
        return len(self._moved)

    @cached_property
    def _moved(self) -> list[Moved]:
        return moved_cases(self.sheet, self.saved, self.sheet, self.rule)

    @cached_property
    def items(self) -> list[Item]:
        questions, checklist = self.version.questions, self.version.definition.checklist or {}
        return [
            Item(
                name=name,
                question=criterion.question,
                is_on=name in self.rule.items,
                is_critical=name in self.rule.critical,
                is_frozen=name in checklist and is_frozen(checklist[name], self.version.project.rubric),
                is_fixed=name not in questions.criteria,
                figures=self.figures.items[name],
            )
            for name, criterion in questions.topics.items()
        ]

    @cached_property
    def carried(self) -> int:
        """The cases on which an answer comes from an earlier version, or from an item's trial."""
        return self.sheet.count_carried_to(self.version)

    def in_map_order(self, *, good: bool) -> list[tuple[Labelled, bool | None]]:
        """With their verdicts. Like cases stand together, and the judge's mistakes come first."""
        if self.criteria_left_out:
            return []
        names, rows = list(self.sheet.columns), self.sheet.rows

        def place(row: Row) -> tuple[int, bytes]:
            accepted = self.saved.accepts(row)
            return 2 if accepted is None else accepted == good, bytes(
                name not in row.failed for name in names
            )

        cases, verdicts = self.sheet.cases, rows.each(self.saved.accepts)
        positions = sorted(np.flatnonzero(self.sheet.good == good).tolist(), key=rows.each(place).__getitem__)
        return [(cases[position], verdicts[position]) for position in positions]

    @cached_property
    def history(self) -> list[tuple[JudgeVersion, TwoRates]]:
        """Every version of this judge that has items, oldest first, on today's labels."""
        versions = [one for one in reversed(self.book.versions) if not one.is_trial and has_items(one)]
        self.book.read(versions)
        sheets = ((one, self.sheet if one == self.version else self.book.sheet(one)) for one in versions)
        return [(one, two_rates(sheet.rows, rule_of(one.questions))) for one, sheet in sheets]


def checklist_report(version: JudgeVersion, cases: CaseTable) -> ChecklistReport | None:
    """From the version's own verdicts, like the rest of a report."""
    questions = version.questions
    if not has_items(version) or (version.definition.checklist is None and len(questions.topics) == 1):
        return None
    decided = cases.outcomes.good | cases.outcomes.bad
    shapes = cases.shapes.among(decided)
    if not any(shape.result.answers for shape in shapes.kinds):
        return None
    alike = numbered(
        [(shape.good, shape.result.is_barred, id(shape.result.answers)) for shape in shapes.kinds]
    )
    examples = [shapes.kinds[first] for first in firsts(alike).tolist()]
    kinds = [row_of(questions, shape.result, good=bool(shape.good), group="") for shape in examples]
    rows = Rows(kinds, alike[shapes.numbers], numbered(cases.groups[decided]))
    return _figures(version, rows, rule_of(questions))


def _figures(version: JudgeVersion, rows: Rows, rule: Rule) -> ChecklistReport:
    checklist = version.definition.checklist

    def of_item(name: str) -> ItemFigures:
        # Without a checklist, its items are the rubric's own questions.
        item = (checklist or {}).get(name)
        frozen = item is None or is_frozen(item, version.project.rubric)
        return item_figures(rows, replace(rule, items=rule.items | {name}), name, is_frozen=frozen)

    rates = two_rates(rows, rule)
    return ChecklistReport(
        good_passed=rates.good_passed,
        bad_caught=rates.bad_caught,
        unscored=rates.unscored,
        can_tell=rates.can_tell,
        predicted_pass_rate=predicted_pass_rate(rows, rule),
        items={name: of_item(name) for name in version.questions.topics},
        joint_catches=joint_catches(rows, rule),
    )
