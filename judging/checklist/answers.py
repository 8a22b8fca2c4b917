"""What a judge has answered, item by item, on the labelled dev cases.

An edit makes a version with no verdicts. So that the next edit is not made blind, an item keeps the answers
that earlier versions gave to the same question, until this version has its own.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import fold, listed, quoted
from judging.checks import Checks
from judging.judges.definition import ChecklistItem
from judging.models import Fault, JudgeVersion, Verdict
from judging.verdicts.results import MISSING, Result, results_of
from judging.verdicts.showings import record_showing, unspent_by_showing
from labeling.models import Project
from labeling.rubrics.additions import Addition
from labeling.rubrics.definition import PREFERENCE, SIDES, Criterion, Rubric
from labeling.visibility import tuning_cases
from stats.checklists import Row, Rule


@dataclass(frozen=True)
class Labelled:
    pk: int
    id: str
    group: str
    good: bool


class Cell(NamedTuple):
    """One item on one case. `failed` is None where the judge gave no usable answer."""

    failed: bool | None
    version: JudgeVersion
    question: str
    result: Result

    @property
    def verdict(self) -> Verdict:
        """Of a pair's two orders, the one whose answer counts."""
        verdicts, counted = self.result.verdicts, self.result.answers.get(self.question)
        return next((one for one in verdicts if one.answers.get(self.question) == counted), verdicts[0])


Column = Mapping[int, Cell]


@dataclass(frozen=True)
class Sheet:
    """`rows` has one row for each of `cases`."""

    cases: Sequence[Labelled]
    rows: Sequence[Row]
    columns: Mapping[str, Column]

    @property
    def has_answers(self) -> bool:
        return any(cell.failed is not None for column in self.columns.values() for cell in column.values())

    @property
    def judged_as(self) -> int | None:
        """The latest version whose own verdicts are among these, and whose pages can show them."""
        cells = (cell for column in self.columns.values() for cell in column.values())
        return max((cell.version.number for cell in cells if not cell.version.is_trial), default=None)

    @property
    def never_asked(self) -> list[str]:
        """The items that no version has been asked on any of these cases."""
        return [item for item, column in self.columns.items() if not column]

    def with_column(self, item: str, column: Column) -> "Sheet":
        rows = []
        for case, row in zip(self.cases, self.rows, strict=True):
            failed = column[case.pk].failed if case.pk in column else None
            rows.append(
                replace(
                    row,
                    failed=row.failed | {item} if failed else row.failed - {item},
                    unanswered=row.unanswered | {item} if failed is None else row.unanswered - {item},
                )
            )
        return Sheet(self.cases, rows, {**self.columns, item: column})


def has_items(version: JudgeVersion) -> bool:
    definition = version.definition
    gives_answers = definition.threshold is None and definition.panel is None and version.kind.has_opinion
    return gives_answers and bool(version.questions.criteria)


def own_checklist(version: JudgeVersion) -> Mapping[str, ChecklistItem]:
    if (checklist := version.definition.checklist) is None:
        raise Refused(
            _("%s answers the rubric's criteria, and has no checklist of its own to edit.") % version,
            "no_checklist",
        )
    return checklist


def find_item(version: JudgeVersion, typed: str) -> str:
    names = version.questions.criteria
    if (name := next((name for name in names if fold(name) == fold(typed)), None)) is None:
        facts = {"judge": version, "item": quoted(typed), "known": listed(names)}
        raise Refused(_("%(judge)s has no item %(item)s. It has: %(known)s.") % facts, "no_such_item")
    return name


def rule_of(questions: Rubric) -> Rule:
    """A pair's preference acts as one more critical item, and its other items reject only if critical."""
    items = frozenset(questions.topics)
    critical = frozenset(name for name, criterion in questions.criteria.items() if criterion.critical)
    if questions.is_pairwise:
        return Rule(items, critical | {PREFERENCE}, len(items))
    return Rule(items, critical, questions.accept.max_failures)


def row_of(questions: Rubric, result: Result, *, good: bool, group: str) -> Row:
    answers = {item: next(_fails(questions, item, [result])) for item in questions.topics}
    failed = frozenset(item for item, fails in answers.items() if fails)
    unanswered = frozenset(item for item, fails in answers.items() if fails is None)
    return Row(good, group, failed, unanswered, result.is_barred)


class AnswerBook:
    """Every version of one judge. Each is read from the database once, and only if it is needed.

    With an `addition`, cases count by their other labels. Experts are being handed them, so show totals only.
    """

    def __init__(
        self, project: Project, name: str, *, only_case: int | None = None, addition: Addition | None = None
    ) -> None:
        self.project, self.name, self._addition = project, name, addition
        cases = tuning_cases(project) if only_case is None else tuning_cases(project).filter(pk=only_case)
        self._labelled = cases.filter(label__isnull=False)
        if addition:
            self._labelled |= unspent_by_showing(self.versions, addition.among(cases))
        self._results: dict[tuple[str, bool], dict[int, Result]] = {}
        self._replies: dict[tuple[int, str, bool, str], tuple[dict[int, Cell], dict[int, Cell]]] = {}

    @cached_property
    def cases(self) -> list[Labelled]:
        rows = list(self._labelled.order_by("pk").values_list("pk", "external_id", "group_key", "label"))
        if self._addition:
            good = self._addition.accepted(self._labelled)
        else:
            good = {pk: bool(self.project.rubric.accepts(label or {})) for pk, _id, _group, label in rows}
        examples = {case_id for one in self.versions if not one.is_trial for case_id in one.example_ids}
        return [
            Labelled(pk, case_id, group, good[pk])
            for pk, case_id, group, _label in rows
            if pk in good and case_id not in examples
        ]

    @cached_property
    def versions(self) -> list[JudgeVersion]:
        """Newest first, with the trials of single items."""
        return list(JudgeVersion.with_trials.filter(project=self.project, name=self.name).order_by("-pk"))

    def sheet(self, version: JudgeVersion, checks: Checks | None = None) -> Sheet:
        """Under the version's own deterministic checks, unless others are given."""
        sources = [version, *(other for other in self.versions if other.pk < version.pk)]
        columns = {
            item: self.column(item, criterion, sources)
            for item, criterion in version.questions.topics.items()
        }
        failed: dict[int, list[str]] = {case.pk: [] for case in self.cases}
        unanswered: dict[int, list[str]] = {case.pk: [] for case in self.cases}
        for item, column in columns.items():
            for pk in failed.keys() - column.keys():
                unanswered[pk].append(item)
            for pk, cell in column.items():
                if cell.failed is not False:
                    (failed if cell.failed else unanswered)[pk].append(item)
        barred = self._barred(checks or version.definition.checks)
        rows = [
            Row(
                case.good,
                case.group,
                frozenset(failed[case.pk]),
                frozenset(unanswered[case.pk]),
                case.pk in barred,
            )
            for case in self.cases
        ]
        return Sheet(self.cases, rows, columns)

    def column(self, item: str, criterion: Criterion, sources: Sequence[JudgeVersion]) -> dict[int, Cell]:
        """The first source's reply stands even if it is useless. The others only fill its gaps.

        A case has no cell if no source was ever asked.
        """
        asked = [
            (source, name)
            for source in sources
            for name, other in source.questions.topics.items()
            if _is_same_question(other, criterion)
        ]
        # Under another name, the same question is a renamed item, or a duplicate with answers of its own.
        asked.sort(key=lambda entry: entry[1] != item)
        cells: dict[int, Cell] = {}
        last_resort: dict[int, Cell] = {}
        for source, name in asked:
            if len(cells) == len(self.cases):
                break
            usable, useless = self._replies_to(source, name)
            cells, last_resort = usable | cells, useless | last_resort
            # A version whose every reply is useless must not hide what the earlier ones knew.
            if source is sources[0] and usable:
                cells = {pk: cell for pk, cell in useless.items() if _is_final(cell.result)} | cells
        return last_resort | cells

    def results(self, version: JudgeVersion) -> dict[int, Result]:
        """Their answers hold for every version that shares them. Whether they accept does not."""
        key = (version.answers_digest, version.is_trial)
        if key not in self._results:
            known = {case.pk for case in self.cases}
            record_showing([version], self._labelled)
            found = results_of(version, self._labelled)
            self._results[key] = {pk: result for pk, result in found.items() if pk in known}
        return self._results[key]

    def _replies_to(self, source: JudgeVersion, item: str) -> tuple[dict[int, Cell], dict[int, Cell]]:
        """The usable ones, and the useless."""
        key = (source.number, source.answers_digest, source.is_trial, item)
        if key not in self._replies:
            questions, results = source.questions, self.results(source)
            question = _columns_of(questions, item)[-1]
            usable, useless = self._replies[key] = {}, {}
            answers = _fails(questions, item, results.values())
            for (pk, result), failed in zip(results.items(), answers, strict=True):
                if failed is not None:
                    usable[pk] = Cell(failed, source, question, result)
                elif not result.is_barred:
                    useless[pk] = Cell(None, source, question, result)
        return self._replies[key]

    def _barred(self, checks: Checks) -> set[int]:
        """Any version or trial with the same checks knows what they reject."""
        known: dict[int, Result] = {}
        for source in self.versions if checks.names else ():
            if len(known) < len(self.cases) and source.definition.checks == checks:
                known = self.results(source) | known
        return {pk for pk, result in known.items() if result.is_barred}


def _is_final(result: Result) -> bool:
    """Otherwise another run would make the call again."""
    return result.unscored_cause not in (Fault.ERROR, MISSING)


def _is_same_question(one: Criterion, other: Criterion) -> bool:
    return (
        one.question == other.question
        and one.choices == other.choices
        and one.failing_choices == other.failing_choices
    )


def _columns_of(questions: Rubric, item: str) -> list[str]:
    is_of_sides = questions.is_pairwise and item != PREFERENCE
    return [f"{side}.{item}" for side in SIDES] if is_of_sides else [item]


def _fails(questions: Rubric, item: str, results: Iterable[Result]) -> Iterator[bool | None]:
    """Of a pair, both sides must be answered, and the candidate's answer counts."""
    criterion, columns = questions.topics[item], _columns_of(questions, item)
    fails: dict[str | None, bool] = {one: one in criterion.failing_choices for one in criterion.choices}
    first, counted = columns[0], columns[-1]
    return (
        fails.get(result.answers.get(counted)) if result.answers.get(first) in fails else None
        for result in results
    )
