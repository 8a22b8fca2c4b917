"""Verdicts that a judge gave elsewhere."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from common.db.raw_writes import like
from common.errors import Refused
from common.files.source_file import TextFile
from common.files.tables import Row
from common.text import fold, listed, quoted, read_whole_number
from judging.checklist.trials import store_trial, trials_for
from judging.judges.versions import add_judge, bare_judge_file, find_version, versions_named
from judging.llm.call_requests import run_checks, steps_failing
from judging.models import JudgeVersion, Order, Verdict
from judging.verdicts.quotes import Quotable
from judging.verdicts.results import accepts, combine, verdicts_of
from labeling.imports.answer_synonyms import ACCEPT, DEFER, REJECT, read_score
from labeling.imports.case_tables import CaseTableImporter
from labeling.imports.importer import Imported
from labeling.imports.staging import Pace, check_entries, import_entries
from labeling.models import Case, Participant, Project
from labeling.rubrics.definition import Rubric

_STATED = {ACCEPT: True, REJECT: False}
MAX_REPEAT = 999_999


def import_verdicts(
    *,
    project: Project,
    file: TextFile,
    judge: str,
    mapping: Mapping[str, str] | None = None,
    words: Mapping[str, str] | None = None,
    threshold: float | None = None,
    lower_is_better: bool = False,
    actor: Participant | None = None,
    pace: Pace | None = None,
) -> Imported:
    """A judge that the project lacks is added with its verdicts, and an outdated one gets a new version."""
    version, source = version_for_import(project, judge, threshold=threshold, lower_is_better=lower_is_better)
    if source:
        # A version can never be removed, so the file is first tried against one that is not stored yet.
        check_entries(
            VerdictImporter(version, file, mapping, words), pace=pace and pace.waiting(), actor=actor
        )
        version = add_judge(project=project, file=source, actor=actor)[0]
    return import_entries(VerdictImporter(version, file, mapping, words), actor=actor, pace=pace)


def version_for_import(
    project: Project, judge: str, *, threshold: float | None = None, lower_is_better: bool = False
) -> tuple[JudgeVersion, TextFile | None]:
    """The version that takes this judge's verdicts or, where one must be added, a draft and its file."""
    judge, number = judge.strip(), 1
    if "@" in judge or versions_named(project, judge):
        version = find_version(project, judge)
        if version.members:
            raise Refused(
                _("%(judge)s is a panel, so its verdicts are those of its members.") % {"judge": version},
                "is_panel",
            )
        if version.kind.is_called:
            cause = _(
                "%(judge)s calls a model, and imported verdicts would pass as that model's. Use another name."
            )
            raise Refused(cause % {"judge": version})
        if not version.kind.has_opinion:
            cause = _(
                "%(judge)s consists of checks alone. To add verdicts to them, name their `model` in its file."
            )
            raise Refused(cause % {"judge": version})
        if threshold not in (None, version.definition.threshold):
            raise Refused(
                _("%(judge)s has another threshold. Edit the judge to change it.") % {"judge": version}
            )
        if lower_is_better and not version.definition.lower_is_better:
            raise Refused(
                _("For %(judge)s a higher score is better. Edit the judge to change that.")
                % {"judge": version}
            )
        if "@" in judge or not version.is_outdated:
            return version, None
        source, number = TextFile(judge, version.source.encode()), version.number + 1
    else:
        source = bare_judge_file(judge, threshold=threshold, lower_is_better=lower_is_better)
    draft = JudgeVersion(project=project, name=judge, number=number, source=source.open().read())
    draft.rubric_version = project.rubric_version
    return draft, source


def import_item_verdicts(*, draft: JudgeVersion, file: TextFile) -> list[Imported]:
    """For the review: the answers that a file has for the draft's new and reworded items."""
    if draft.kind.is_called:
        raise Refused(
            _("%(judge)s calls a model, which answers its new items itself.") % {"judge": draft.name}
        )
    if not (trials := trials_for(draft)):
        raise Refused(
            _("No checklist item is new or reworded. Import other verdicts once the judge is added.")
        )
    for trial in trials:
        check_entries(VerdictImporter(trial, file))
    return [import_entries(VerdictImporter(store_trial(trial), file)) for trial in trials]


class VerdictImporter(CaseTableImporter[Verdict]):
    kind = "verdicts"
    model = Verdict

    def __init__(
        self,
        version: JudgeVersion,
        file: TextFile,
        mapping: Mapping[str, str] | None = None,
        words: Mapping[str, str] | None = None,
    ) -> None:
        self.version = version
        self.columns_seen: set[str] = set()
        self.overruled = self.unreadable = 0
        super().__init__(version.project, file, mapping, words)

    @property
    def rubric(self) -> Rubric:
        return self.version.questions

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        order = ["order"] if self.version.questions.is_pairwise else []
        return ["case"], [
            "verdict",
            "score",
            "explanation",
            "repeat",
            *order,
            *self._questions,
            *self._evidence,
            *self.step_columns.values(),
        ]

    def prepare(self, rows: Sequence[Row]) -> None:
        super().prepare(rows)
        stored = verdicts_of(self.version).filter(case__in=self.older_cases).order_by("pk")
        has_quotes = any(not self._evidence.keys().isdisjoint(row.values) for row in rows)
        reads_cases = self.version.definition.checks.names or has_quotes
        checked = self.older_cases if reads_cases else ()
        self._contents = dict(self.cases.filter(pk__in=checked).values_list("pk", "content"))
        self._contents |= {case.pk: case.content for case in self.staging.new_cases if reads_cases}
        held_back = self.cases.filter(
            pk__in=self.older_cases, split__in=[Case.Split.TEST, Case.Split.RESERVE]
        )
        self._hidden = set(held_back.values_list("pk", flat=True)) if self.staging.actor else set()
        self._stored: dict[tuple[int, int], list[Verdict]] = defaultdict(list)
        self._counted_repeat: dict[int, int] = {}
        # It spends nothing until someone is shown it.
        self._template = Verdict(
            project=self.project, version_id=self.version.pk, imported_id=self.record.pk, before_split=False
        )
        for verdict in stored:
            first = self._counted_repeat.get(verdict.case_id, verdict.repeat)
            self._counted_repeat[verdict.case_id] = min(first, verdict.repeat)
            self._stored[verdict.case_id, verdict.repeat].append(verdict)

    def build(self, row: Row) -> Verdict | None:
        self.columns_seen.update(row.values)
        verdict = self._read(row)
        key, named = (verdict.case_id, verdict.repeat), {"case": quoted(row.text("case"))}
        if first := self.seen_before(row, (*key, verdict.order), row.line):
            cause = _("A verdict on case %(case)s is given twice.") % named
            raise Refused(self.repeat_of(cause, first))
        earlier = [bool(one.order) for one in self._stored[key]]
        if (not verdict.order) in (*earlier, self.seen_before(row, key, bool(verdict.order))):
            raise Refused(
                _("A verdict on case %(case)s is given both with an `order` and without one.") % named
            )
        stored = [one for one in self._stored[key] if one.order == verdict.order]
        counted = stored and any(
            not combine(version, stored[-1:]).unscored_cause for version in self._siblings
        )
        if counted and verdict.case_id in self._hidden:
            # Comparing would confirm a guess at a test verdict.
            self.uncompared += 1
            self.result.unchanged += 1
            return None
        if stored and _substance(verdict) in map(_substance, stored):
            self.result.unchanged += 1
            return None
        # An unscored case may be filled in later. A verdict that any version counts is never replaced.
        if counted or verdict.repeat < self._counted_repeat.get(verdict.case_id, 0):
            cause = _(
                "A verdict on case %(case)s is already stored for %(judge)s. "
                "For other verdicts, use a new version or name."
            )
            raise Refused(cause % (named | {"judge": self.version}))
        return verdict

    def check_whole_file(self) -> None:
        """A misnamed column must not pass as a judge that scored nothing."""
        questions = self.version.questions.questions
        missing = [name for name in questions if name not in self.columns_seen]
        if self.version.definition.threshold is not None:
            cause = (
                None
                if "score" in self.columns_seen
                else _("The judge has a threshold, so it needs a `score` column.")
            )
        elif not missing or (len(missing) == len(questions) and "verdict" in self.columns_seen):
            cause = None
        elif len(missing) == len(questions) and "score" in self.columns_seen:
            cause = _(
                "A `score` needs a threshold from which it accepts. Give one, for a judge of a new name."
            )
        else:
            cause = _("Give a column for each of %(questions)s, or only a `verdict` column.") % {
                "questions": listed(questions)
            }
        if cause:
            found = listed(map(quoted, [*sorted(self.columns_seen), *self.table.other_columns][:12]))
            self.table.complain(None, cause + " " + _("Found %(columns)s.") % {"columns": found})

    def outcome(self) -> Imported:
        self.result.judges = [self.version.name]
        return super().outcome()

    def publish(self) -> None:
        """Verdicts settle nothing."""

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if self.overruled:
            note = _(
                "Rows whose `verdict` differs from the one computed from the row, which counts: %(count)d."
            )
            yield note % {"count": self.overruled}
        if self.unreadable:
            yield _("Replies that do not open with a verdict, and so are unscored: %(count)d.") % {
                "count": self.unreadable
            }

    @cached_property
    def _siblings(self) -> list[JudgeVersion]:
        return list(self.version.siblings)

    @cached_property
    def _questions(self) -> list[str]:
        """A criterion called `score` or `verdict` has that column, unless a threshold needs it."""
        needed = ("score",) if self.version.definition.threshold is not None else ()
        return [name for name in self.version.questions.questions if fold(name) not in needed]

    @cached_property
    def _evidence(self) -> dict[str, tuple[str, str]]:
        """Each column of evidence, with its question and its key."""
        columns = {
            f"{name}.{key}": (name, key) for name in self._questions for key in ("quote", "explanation")
        }
        return {column: meaning for column, meaning in columns.items() if column not in self._questions}

    def _read_evidence(self, row: Row, content: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        evidence: dict[str, dict[str, Any]] = {}
        for column, (name, key) in self._evidence.items():
            if name in row.values and row.text(column).strip():
                evidence.setdefault(name, {"quote": "", "explanation": ""})[key] = row.text(column)
        quotable = Quotable(content)
        for name, item in evidence.items():
            places = quotable.find(item["quote"], first=name.partition(".")[0])
            item |= {"places": places or [], "invented": places is None}
        return evidence

    def _read(self, row: Row) -> Verdict:
        questions = self.version.questions
        asked = {fold(name) for name in self._questions}
        typed = {name: row.text(name) for name in self._questions if name in row.values}
        cell = "" if "verdict" in asked else row.text("verdict")
        # Beside answers, it is only compared with what they amount to.
        word, prose = (cell, "") if typed else self._read_verdict(cell)
        decision = (word and self.vocabulary.decision(questions, word)) or ""
        stated, score = _STATED.get(decision), None if "score" in asked else read_score(row.text("score"))
        # A score that the judge counts decides by itself, so that its band can be moved.
        goes_by_score = score is not None and self.version.definition.threshold is not None
        verdict = like(
            self._template,
            case_id=self.case_of(row),
            repeat=_repeat(row.text("repeat")),
            order=_order(row.text("order")) if questions.is_pairwise else "",
            # A blank stays as a blank answer, so that a `verdict` beside it cannot stand in for it.
            answers={
                name: self.vocabulary.in_column(name, questions.questions[name], text)
                for name, text in typed.items()
            },
            score=score,
            deferred=decision == DEFER and not goes_by_score,
            stated=None if typed else stated,
            explanation="\n".join(filter(None, [prose, row.text("explanation")])),
        )
        if verdict.case_id in self._contents:
            verdict.failed_checks = run_checks(self.version, self._contents[verdict.case_id])
            verdict.evidence = self._read_evidence(row, self._contents[verdict.case_id])
        verdict.wrong_steps = self.steps_in(row, verdict.case_id) | steps_failing(verdict.failed_checks)
        self.overruled += stated is not None and stated != accepts(self.version, verdict)
        return verdict

    def _read_verdict(self, cell: str) -> tuple[str, str]:
        """Its word, and the cell again if it says more than that."""
        word = self.vocabulary.verdict_in(self.version.questions, cell)
        self.unreadable += word is None
        return word or "", "" if word == cell else cell


def _substance(verdict: Verdict) -> tuple[object, ...]:
    return (
        verdict.answers,
        verdict.score,
        verdict.stated,
        verdict.deferred,
        verdict.explanation,
        verdict.wrong_steps,
    )


def _order(text: str) -> str:
    if fold(text) not in ("", *Order.values):
        raise Refused(
            _("The order %(order)s is not one of: %(known)s.")
            % {"order": quoted(text), "known": listed(Order.values)}
        )
    return fold(text)


def _repeat(text: str) -> int:
    number = read_whole_number(text) if text.strip() else 1
    if number is None or not 0 <= number <= MAX_REPEAT:
        cause = _("The repeat %(repeat)s is not a whole number from 0 to %(limit)d.")
        raise Refused(cause % {"repeat": quoted(text), "limit": MAX_REPEAT})
    return number
