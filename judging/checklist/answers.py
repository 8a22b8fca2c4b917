"""What a judge has answered, item by item, on the labelled dev cases.

An edit makes a version with no verdicts. So that the next edit is not made blind, an item keeps the answers
that earlier versions gave to the same question, until this version has its own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.utils.translation import gettext as _

from judging.models import Fault, JudgeVersion, Verdict
from judging.results import MISSING, Result, results_of
from labeling.errors import Refused
from labeling.models import Project
from labeling.rubric import PREFERENCE, Criterion, Rubric
from labeling.visibility import tuning_cases
from labeling.words import fold, listed, quoted
from stats.checklists import Row, Rule


@dataclass(frozen=True)
class Labelled:
    pk: int
    id: str
    group: str
    good: bool


@dataclass(frozen=True)
class Cell:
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
        versions = {cell.version for column in self.columns.values() for cell in column.values()}
        return max((version.number for version in versions if not version.is_trial), default=None)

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
    return (
        definition.threshold is None and not definition.is_checks_alone and bool(version.questions.criteria)
    )


def find_item(version: JudgeVersion, typed: str) -> str:
    names = version.questions.criteria
    if (name := next((name for name in names if fold(name) == fold(typed)), None)) is None:
        facts = {"judge": version, "item": quoted(typed), "known": listed(names)}
        raise Refused(_("%(judge)s has no item %(item)s. It has: %(known)s.") % facts)
    return name


def rule_of(questions: Rubric) -> Rule:
    """A pair's preference acts as one more critical item, and its other items reject only if critical."""
    items = frozenset(questions.topics)
    critical = frozenset(name for name, criterion in questions.criteria.items() if criterion.critical)
    if questions.is_pairwise:
        return Rule(items, critical | {PREFERENCE}, len(items))
    return Rule(items, critical, questions.accept.max_failures)


def row_of(questions: Rubric, result: Result, *, good: bool, group: str) -> Row:
    answers = {item: _fails(questions, item, result) for item in questions.topics}
    return _row(answers, good=good, group=group, barred=result.is_barred)


class AnswerBook:
    """Every version of one judge. Each is read from the database once, and only if it is needed."""

    def __init__(self, project: Project, name: str) -> None:
        self.project, self.name = project, name
        self._labelled = tuning_cases(project).filter(label__isnull=False)
        self._results: dict[tuple[str, bool], dict[int, Result]] = {}

    @cached_property
    def cases(self) -> list[Labelled]:
        rows = self._labelled.order_by("pk").values_list("pk", "external_id", "group_key", "label")
        accepts = self.project.rubric.accepts
        return [
            Labelled(pk, case_id, group, bool(accepts(label or {}))) for pk, case_id, group, label in rows
        ]

    @cached_property
    def versions(self) -> list[JudgeVersion]:
        """Newest first, with the trials of single items."""
        return list(JudgeVersion.with_trials.filter(project=self.project, name=self.name).order_by("-pk"))

    def sheet(self, version: JudgeVersion) -> Sheet:
        sources = [version, *(other for other in self.versions if other.pk < version.pk)]
        columns = {
            item: self.column(item, criterion, sources)
            for item, criterion in version.questions.topics.items()
        }
        barred = self._barred(sources) if version.definition.checks.names else set()
        rows = [
            _row(
                {
                    item: column[case.pk].failed if case.pk in column else None
                    for item, column in columns.items()
                },
                good=case.good,
                group=case.group,
                barred=case.pk in barred,
            )
            for case in self.cases
        ]
        return Sheet(self.cases, rows, columns)

    def column(self, item: str, criterion: Criterion, sources: Sequence[JudgeVersion]) -> dict[int, Cell]:
        """The first source's reply stands even if it is useless. The others only fill its gaps."""
        asked = [
            (source, name)
            for source in sources
            for name, other in source.questions.topics.items()
            if _wording(other) == _wording(criterion)
        ]
        # Under another name, the same question is a renamed item, or a duplicate with answers of its own.
        asked.sort(key=lambda entry: entry[1] != item)
        cells: dict[int, Cell] = {}
        for source, name in asked:
            if len(cells) == len(self.cases):
                break
            questions = source.questions
            question = f"candidate.{name}" if questions.is_pairwise and name != PREFERENCE else name
            for pk, result in self.results(source).items():
                failed = _fails(questions, name, result)
                is_own = source is sources[0] and result.unscored_cause not in (Fault.ERROR, MISSING)
                if pk not in cells and (failed is not None or is_own):
                    cells[pk] = Cell(failed, source, question, result)
        return cells

    def results(self, version: JudgeVersion) -> dict[int, Result]:
        """Their answers hold for every version that shares them. Whether they accept does not."""
        key = (version.answers_digest, version.is_trial)
        if key not in self._results:
            known = {case.pk for case in self.cases}
            found = results_of(version, self._labelled)
            self._results[key] = {pk: result for pk, result in found.items() if pk in known}
        return self._results[key]

    def _barred(self, sources: Iterable[JudgeVersion]) -> set[int]:
        latest: dict[int, Result] = {}
        for source in sources:
            if len(latest) < len(self.cases):
                latest = self.results(source) | latest
        return {pk for pk, result in latest.items() if result.is_barred}


def _row(answers: Mapping[str, bool | None], *, good: bool, group: str, barred: bool) -> Row:
    failed = frozenset(item for item, fails in answers.items() if fails)
    return Row(
        good, group, failed, frozenset(item for item, fails in answers.items() if fails is None), barred
    )


def _wording(criterion: Criterion) -> tuple[object, ...]:
    return criterion.question, criterion.choices, criterion.failing_choices


def _fails(questions: Rubric, item: str, result: Result) -> bool | None:
    """Of a pair, both sides must be answered, and the candidate's answer counts."""
    criterion, is_of_sides = questions.topics[item], questions.is_pairwise and item != PREFERENCE
    asked = [f"baseline.{item}", f"candidate.{item}"] if is_of_sides else [item]
    if any(result.answers.get(name) not in criterion.choices for name in asked):
        return None
    return result.answers[asked[-1]] in criterion.failing_choices
