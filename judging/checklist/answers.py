"""What a judge has answered, item by item, on the labelled dev cases.

An edit makes a version with no verdicts. So that the next edit is not made blind, an item keeps the answers
that earlier versions gave to the same question, until this version has its own.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

import numpy as np
from django.utils.translation import gettext as _

from common.db.raw_reads import raw_rows
from common.errors import Refused
from common.text import fold, listed, quoted
from judging.checklist.sheets import NEVER_ASKED, Column, Labelled, Sheet, Source
from judging.checks import Checks
from judging.judges.definition import ChecklistItem
from judging.models import Fault, JudgeVersion
from judging.verdicts.outlines import Outline, outlines_of
from judging.verdicts.results import MISSING, NO_RESULT, Result
from judging.verdicts.showings import record_showing, unspent_by_showing
from labeling.models import Project
from labeling.rubrics.additions import Addition
from labeling.rubrics.definition import PREFERENCE, SIDES, Criterion, Rubric
from labeling.visibility import tuning_cases
from stats.checklists import Row, Rule
from stats.patterns import Counts, Flags, numbered


def has_items(version: JudgeVersion) -> bool:
    definition = version.definition
    gives_answers = definition.threshold is None and definition.panel is None and version.kind.has_opinion
    return gives_answers and bool(version.questions.criteria)


def own_checklist(version: JudgeVersion) -> Mapping[str, ChecklistItem]:
    if (checklist := version.definition.checklist) is None:
        raise Refused(
            _("%(judge)s answers the rubric's criteria, and has no checklist of its own to edit.")
            % {"judge": version},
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
        self._outlines: dict[tuple[str, bool], Outline] = {}
        self._replies: dict[tuple[int, str, bool, str], tuple[Flags, Flags, Flags]] = {}

    @cached_property
    def cases(self) -> list[Labelled]:
        columns = self._labelled.order_by("pk").values_list("pk", "external_id", "group_key", "label")
        rows = list(raw_rows(columns))
        if self._addition:
            good = self._addition.accepted(self._labelled)
        else:
            accepts = cache(lambda label: bool(self.project.rubric.accepts(json.loads(label))))
            good = {pk: accepts(label) for pk, _id, _group, label in rows}
        examples = {case_id for one in self.versions if not one.is_trial for case_id in one.example_ids}
        return [
            Labelled(pk, case_id, group, good[pk])
            for pk, case_id, group, _label in rows
            if pk in good and case_id not in examples
        ]

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {case.pk: position for position, case in enumerate(self.cases)}

    @cached_property
    def _good(self) -> Flags:
        return np.array([case.good for case in self.cases], dtype=np.bool_)

    @cached_property
    def _groups(self) -> Counts:
        return numbered(case.group for case in self.cases)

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
        barred = self._barred(checks or version.definition.checks)
        return Sheet(self.cases, self._good, self._groups, barred, columns)

    def column(self, item: str, criterion: Criterion, sources: Sequence[JudgeVersion]) -> Column:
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
        numbers, last_resort = np.full((2, len(self.cases)), NEVER_ASKED)
        answered, failed = np.zeros((2, len(self.cases)), dtype=np.bool_)
        taken: list[Source] = []
        for number, (source, name) in enumerate(asked):
            if not (gaps := numbers == NEVER_ASKED).any():
                break
            taken.append(Source(source, _columns_of(source.questions, name)[-1], self.outline(source)))
            usable, useless, fails = self._replies_to(source, name)
            numbers[gaps & usable] = number
            answered |= gaps & usable
            failed |= gaps & fails
            last_resort[useless & (last_resort == NEVER_ASKED)] = number
            # A version whose every reply is useless must not hide what the earlier ones knew.
            if source is sources[0] and usable.any():
                numbers[gaps & useless & self.outline(source).where(_is_final)] = number
        numbers = np.where(numbers == NEVER_ASKED, last_resort, numbers)
        return Column(self._positions, taken, numbers, answered, failed)

    def outline(self, version: JudgeVersion) -> Outline:
        """Its answers hold for every version that shares them. Whether they accept does not."""
        self.read([version])
        return self._outlines[version.answers_digest, version.is_trial]

    def read(self, versions: Iterable[JudgeVersion]) -> None:
        """Reading many at once is quicker than one by one."""
        unread: dict[tuple[str, bool], JudgeVersion] = {}
        for version in versions:
            if (key := (version.answers_digest, version.is_trial)) not in self._outlines:
                unread.setdefault(key, version)
        if wanted := list(unread.values()):
            record_showing(wanted, self._labelled)
            outlines = outlines_of(wanted, self._labelled, list(self._positions))
            self._outlines.update(zip(unread, outlines, strict=True))

    def _replies_to(self, source: JudgeVersion, item: str) -> tuple[Flags, Flags, Flags]:
        """Which cases have a usable one, which a useless one, and which fail."""
        key = (source.number, source.answers_digest, source.is_trial, item)
        if key not in self._replies:
            outline = self.outline(source)
            fails = np.array(list(_fails(source.questions, item, outline.results)), dtype=np.float64)
            fails = fails[outline.numbers]
            was_asked = outline.where(lambda result: result is not NO_RESULT and not result.is_barred)
            self._replies[key] = ~np.isnan(fails), np.isnan(fails) & was_asked, fails == 1
        return self._replies[key]

    def _barred(self, checks: Checks) -> Flags:
        """Any version or trial with the same checks knows what they reject."""
        known, barred = np.zeros_like(self._good), np.zeros_like(self._good)
        for source in self.versions if checks.names else ():
            if not known.all() and source.definition.checks == checks:
                outline = self.outline(source)
                barred |= ~known & outline.where(lambda result: result.is_barred)
                known |= outline.where(lambda result: result is not NO_RESULT)
        return barred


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
