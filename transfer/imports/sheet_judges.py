"""A judge that is known from a sheet's column, or from another tool's results."""

import pickle
import tempfile
import weakref
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import IO

from django.utils.translation import gettext as _

from common.db.raw_writes import like
from common.errors import Refused
from common.files.sheets.entries import Said
from common.files.sheets.layout import Layout
from common.files.source_file import TextFile
from common.files.tables import Row
from common.language.formats import numeral
from common.text import quoted
from judging.judges.versions import add_judge, bare_judge_file, judge_name_from
from judging.models import Verdict
from judging.verdicts.imports import VerdictImporter, version_for_import
from labeling.imports.answer_synonyms import ACCEPT, REJECT, WHOLE, Vocabulary, is_failure, read_score
from labeling.imports.importer import Staging
from labeling.models import Case, Participant, Project
from labeling.rubrics.definition import PREFERENCE, UNCERTAIN

USUAL_THRESHOLD = 0.5
# A cosine of 32-bit numbers can come out as 1.0000001.
ROUNDING = 1e-6


class WaitingVerdicts(VerdictImporter):
    """For a judge that is not stored yet. It checks the rows, and keeps them in a temporary file."""

    def take(self, rows: Sequence[Row], staging: Staging) -> list[Verdict]:
        super().take(rows, staging)
        self._rows = [(row.line, row.values) for row in rows]
        return []

    def save(self, staged: list[Verdict]) -> None:
        has_checks = bool(self.version.definition.checks.names)
        cases = [
            (one.pk, one.external_id, one.content if has_checks else {}) for one in self.staging.new_cases
        ]
        pickle.dump((self._rows, cases), self._kept)

    def batches(self) -> Iterator[tuple[list[Row], list[Case]]]:
        """The rows again, each batch with the new cases that it speaks of."""
        template, end = Case(), self._kept.tell()
        self._kept.seek(0)
        while self._kept.tell() < end:
            rows, cases = pickle.load(self._kept)
            yield (
                [Row(line, values, about=Row(line, {"id": values["case"]})) for line, values in rows],
                [like(template, id=pk, external_id=name, content=content) for pk, name, content in cases],
            )

    @cached_property
    def _kept(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


class FileJudge:
    def __init__(
        self, project: Project, file: TextFile, said_by: str, layout: Layout, taken: Collection[str]
    ) -> None:
        self.project, self.said_by = project, said_by
        self.name = layout.judge or judge_name_from(said_by, taken)
        self._given_threshold, self._lower_is_better = layout.threshold, layout.lower_is_better
        try:
            self.version, self._source = version_for_import(project, self.name)
        except Refused as refusal:
            raise file.error(None, str(refusal)) from None
        self.importer = (WaitingVerdicts if self._source else VerdictImporter)(self.version, file)
        self._thresholds: dict[float, None] = {}
        self._has_answers = self._has_scores = self._is_off_scale = False
        self._unreadable = self._partial = 0

    def record_of(self, said: Said, vocabulary: Vocabulary) -> dict[str, str]:
        """As a row of a table of verdicts. With neither answers nor a score, it is unscored."""
        answers, note = dict(said.answers), said.note
        if (whole := answers.pop(WHOLE, None)) is not None and not answers:
            record, prose = self._read_whole(whole, vocabulary)
            note = "\n".join(filter(None, [prose, note]))
        else:
            record = vocabulary.answers(self.version.questions, answers, speaker=self.name)
            record = self._completed(record)
        self._has_answers |= bool(record)
        if is_failure(said.score):
            note = "\n".join(filter(None, [said.score, note]))
        elif (score := read_score(said.score)) is not None:
            self._has_scores = True
            self._is_off_scale |= not -ROUNDING <= score <= 1 + ROUNDING
            record["score"] = said.score
        if said.threshold is not None and len(self._thresholds) < 2:
            self._thresholds[said.threshold] = None
        return record | {"explanation": note}

    def check(self) -> None:
        """Once the whole file has been read: its verdicts must be of the kind that the judge counts."""
        stored = self.version.definition.threshold
        if self._is_new:
            if self._goes_by_score and self._is_off_scale and self._stated_threshold is None:
                raise Refused(
                    _("%(judge)s gives scores outside 0 to 1. Say from which threshold it accepts.")
                    % {"judge": quoted(self.said_by)}
                )
        elif stored is None and self._goes_by_score:
            raise Refused(
                _("%(judge)s has no threshold, so it cannot count scores. Use another name.")
                % {"judge": self.version}
            )
        elif stored is not None and self._has_answers and not self._has_scores:
            raise Refused(
                _("%(judge)s has a threshold, so it needs scores. Use another name.")
                % {"judge": self.version}
            )
        elif self._lower_is_better and not self.version.definition.lower_is_better:
            raise Refused(
                _("For %(judge)s a higher score is better. Edit the judge to change that.")
                % {"judge": self.version}
            )
        elif self._has_scores and self._given_threshold not in (None, stored):
            raise Refused(
                _("%(judge)s has another threshold. Edit the judge to change it.") % {"judge": self.version}
            )

    def add(self, actor: Participant | None) -> None:
        """Stores the judge if the project lacks it."""
        source = self._source
        if self._is_new and self._goes_by_score:
            source = bare_judge_file(
                self.name, threshold=self._threshold, lower_is_better=self._lower_is_better
            )
        if source:
            self.version, self._source = add_judge(project=self.project, file=source, actor=actor)[0], None
            self.importer = VerdictImporter(self.version, self.importer.file)

    def assumptions(self) -> Iterator[str]:
        """What `add` will take for granted."""
        if self._is_new and self._goes_by_score and self._given_threshold is None:
            note = _("%(name)s gives only scores, and is taken to accept from %(threshold)s.")
            if self._lower_is_better:
                note = _("%(name)s gives only scores, and is taken to accept up to %(threshold)s.")
            yield note % {"name": self.name, "threshold": numeral(self._threshold, "g")}

    def notes(self) -> Iterator[str]:
        yield from self.assumptions()
        if self._unreadable:
            note = _("Replies of %(name)s that do not open with a verdict, and so are unscored: %(count)s.")
            yield note % {"name": self.name, "count": numeral(self._unreadable)}
        if self._partial:
            note = _("Verdicts of %(name)s that leave out a question, and so are unscored: %(count)s.")
            yield note % {"name": self.name, "count": numeral(self._partial)}
        if self._given_threshold is not None and not self._has_scores:
            yield _("%(judge)s gives no scores, so the threshold is not used for it.") % {"judge": self.name}
        if len(self._thresholds) > 1 and self._goes_by_score:
            yield _("The file has several thresholds for %(judge)s, and a judge has one.") % {
                "judge": self.name
            }

    @property
    def _is_new(self) -> bool:
        return self._source is not None and self.version.number == 1

    @property
    def _goes_by_score(self) -> bool:
        return self._has_scores and (not self._has_answers or self._given_threshold is not None)

    @property
    def _stated_threshold(self) -> float | None:
        return next(iter(self._thresholds), None) if self._given_threshold is None else self._given_threshold

    @property
    def _threshold(self) -> float:
        return USUAL_THRESHOLD if self._stated_threshold is None else self._stated_threshold

    def _completed(self, answers: dict[str, str]) -> dict[str, str]:
        """Where no criterion is critical, a pair's preference decides without them."""
        rubric = self.version.questions
        if not answers or answers.keys() == rubric.questions.keys():
            return answers
        is_decided = rubric.is_pairwise and not any(one.critical for one in rubric.criteria.values())
        if is_decided and answers.get(PREFERENCE, UNCERTAIN) != UNCERTAIN:
            return {"verdict": REJECT if PREFERENCE in rubric.failed(answers) else ACCEPT}
        self._partial += 1
        return answers

    def _read_whole(self, typed: str, vocabulary: Vocabulary) -> tuple[dict[str, str], str]:
        """The cell as answers or a verdict, and what else it said."""
        questions = self.version.questions
        word = vocabulary.verdict_in(questions, typed)
        if word is None:
            self._unreadable += 1
            return {}, typed
        prose = "" if word == typed else typed
        if len(questions.questions) == 1:
            ((name, criterion),) = questions.questions.items()
            if answer := vocabulary.answer(criterion, word):
                return {name: answer}, prose
        decision = vocabulary.decision(questions, word)
        return ({"verdict": decision} if decision else {}), prose
