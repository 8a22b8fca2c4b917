"""The rubric as a form. What it has no field for, such as examples and comments, stays in the file."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Any, Self

from django.http import QueryDict
from django.utils.translation import gettext as _
from pydantic import ValidationError

from common.errors import Refused
from common.files.yaml_documents import plain_cause
from common.language.punctuation import captioned
from common.text import fold, listed, quoted, read_whole_number
from labeling.rubrics.definition import UNCERTAIN, Criterion, Rubric
from labeling.rubrics.renames import Renames

NEW_SCALE = range(1, 6)


@dataclass
class AnswerRow:
    """A label, or a level of a scale. `key` is what the file calls it, if the file has it."""

    key: str = ""
    text: str = ""
    fails: bool = False
    description: str = ""


@dataclass
class CriterionRow:
    key: str = ""
    name: str = ""
    question: str = ""
    critical: bool = False
    is_scale: bool = False
    accept_from: str = ""
    answers: list[AnswerRow] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, criterion: Criterion) -> Self:
        answers = [
            AnswerRow(choice, choice, choice in criterion.failing_choices, criterion.describe(choice))
            for choice in criterion.choices
        ]
        is_scale = criterion.scale is not None
        accept_from = str(criterion.accept_from) if is_scale else ""
        return cls(name, name, criterion.question, criterion.critical, is_scale, accept_from, answers)

    @classmethod
    def posted(cls, form: QueryDict, prefix: str) -> Self:
        answers = [
            AnswerRow(
                key=_text(form, f"{row}-key"),
                text=_text(form, f"{row}-text").strip(),
                fails=f"{row}-fails" in form,
                description=_text(form, f"{row}-description"),
            )
            for row in _rows(form, f"{prefix}-a")
        ]
        return cls(
            key=_text(form, f"{prefix}-key"),
            name=_text(form, f"{prefix}-name").strip(),
            question=_text(form, f"{prefix}-question").strip(),
            critical=f"{prefix}-critical" in form,
            is_scale=f"{prefix}-accept_from" in form,
            accept_from=_text(form, f"{prefix}-accept_from"),
            answers=answers,
        )

    @property
    def filled(self) -> list[AnswerRow]:
        """Emptying an answer removes it."""
        return [answer for answer in self.answers if answer.text]

    def values(self, before: Criterion | None) -> dict[str, Any]:
        """The criterion's keys. Those that say the same as before are left as they were typed."""
        if not (self.name and self.question):
            raise Refused(_("Give every criterion a name and a question."), "incomplete")
        if len(self.filled) < 2 or len({fold(answer.text) for answer in self.filled}) < len(self.filled):
            raise self._mistake(_("%(name)s needs at least two answers, and no two may be alike."))
        kept = before.model_dump(exclude_defaults=True) if before else {}
        values = kept | {"question": self.question, "critical": self.critical}
        return values | (self._levels(before) if self.is_scale else self._labels(before))

    def _levels(self, before: Criterion | None) -> dict[str, Any]:
        typed = (before and before.scale) or {}
        scale: dict[int, str | None] = {}
        for answer in self.filled:
            if (level := read_whole_number(answer.text)) is None or level in scale:
                raise self._mistake(_("The levels of %(name)s must be different whole numbers."))
            is_as_typed = (typed.get(level) or "") == answer.description
            scale[level] = typed.get(level) if is_as_typed else answer.description
        if (accept_from := read_whole_number(self.accept_from)) not in scale:
            raise self._mistake(_("The lowest passing level of %(name)s must be one of its levels."))
        return {"scale": scale, "accept_from": accept_from}

    def _labels(self, before: Criterion | None) -> dict[str, Any]:
        labels = tuple(answer.text for answer in self.filled)
        failing = tuple(answer.text for answer in self.filled if answer.fails)
        if UNCERTAIN in map(fold, labels):
            raise self._mistake(
                _("People can always say that they are uncertain. Take that answer out of %(name)s.")
            )
        if len(failing) == len(labels):
            raise self._mistake(_("Every answer to %(name)s fails, so nothing could pass."))
        if before and (before.choices, before.failing_choices) == (labels, frozenset(failing)):
            return {}
        is_usual = failing and failing == tuple(label for label in labels if fold(label) in ("fail", "no"))
        return {
            "labels": None if labels == ("yes", "no") else labels,
            "failing": None if is_usual else failing,
        }

    def _mistake(self, cause: str) -> Refused:
        return Refused(cause % {"name": quoted(self.name)}, "bad_criterion")


@dataclass
class RubricForm:
    guidelines: str
    preference: str
    max_failures: str
    criteria: list[CriterionRow]

    @classmethod
    def of(cls, rubric: Rubric) -> Self:
        criteria = [CriterionRow.of(name, criterion) for name, criterion in rubric.criteria.items()]
        preference = rubric.preference.question if rubric.preference else ""
        return cls(rubric.guidelines, preference, str(rubric.accept.max_failures), criteria)

    @classmethod
    def posted(cls, form: QueryDict) -> Self:
        criteria = [CriterionRow.posted(form, prefix) for prefix in _rows(form, "c")]
        return cls(
            _text(form, "guidelines"), _text(form, "preference"), _text(form, "max_failures"), criteria
        )

    @property
    def size(self) -> int:
        """At least the number of fields that a browser would send."""
        return 20 + sum(5 + 3 * len(row.answers) for row in self.criteria)

    def press(self, form: QueryDict) -> None:
        """Does what the button that sent the form asks for."""
        if form.get("add") == "labels":
            self.criteria.append(
                CriterionRow(answers=[AnswerRow(text="yes"), AnswerRow(text="no", fails=True)])
            )
        elif form.get("add") == "scale":
            levels = [AnswerRow(text=str(level)) for level in NEW_SCALE]
            self.criteria.append(CriterionRow(is_scale=True, accept_from="3", answers=levels))
        for index, row in enumerate(list(self.criteria)):
            if form.get("add_answer") == str(index):
                row.answers.append(AnswerRow())
            if form.get("remove") == str(index):
                del self.criteria[index]

    def applied_to(self, rubric: Rubric) -> tuple[Rubric, Renames]:
        """A criterion that was added and left empty is passed over."""
        rows = [row for row in self.criteria if row.key or row.name or row.question]
        for name, times in Counter(fold(row.name) for row in rows).items():
            if name and times > 1:
                raise Refused(_("Two criteria are called %(name)s.") % {"name": quoted(name)}, "name_taken")
        if not (rows or rubric.is_pairwise):
            raise Refused(_("A rubric needs at least one criterion."), "incomplete")
        values = rubric.model_dump(exclude_defaults=True) | {
            "guidelines": self.guidelines,
            "criteria": {row.name: row.values(rubric.criteria.get(row.key)) for row in rows},
        }
        if rubric.is_pairwise:
            values["preference"] = {"question": self.preference}
        else:
            values["accept"] = {"max_failures": self.max_failures.strip() or "0"}
        try:
            wanted = Rubric.model_validate(values)
        except ValidationError as invalid:
            raise Refused("\n".join(map(_in_words, invalid.errors())), "bad_rubric") from None
        known = [row for row in rows if row.key in rubric.criteria]
        labels = {
            row.name: {one.key: one.text for one in row.filled if one.key not in ("", one.text)}
            for row in known
            # A level is a number, and another number says something else.
            if not row.is_scale
        }
        return wanted, Renames({row.key: row.name for row in known if row.key != row.name}, labels)


def _in_words(error: Any) -> str:
    mistake = error.get("ctx", {}).get("error")
    place = [key for key in (*error["loc"], *getattr(mistake, "at", ())) if key not in ("criteria", "[key]")]
    return captioned(listed(place), mistake or plain_cause(error))


def _rows(form: QueryDict, prefix: str) -> list[str]:
    return list(takewhile(lambda row: f"{row}-key" in form, (f"{prefix}{index}" for index in count())))


def _text(form: QueryDict, name: str) -> str:
    # A browser sends every line break of a text area as CR LF.
    return form.get(name, "").replace("\r\n", "\n")
