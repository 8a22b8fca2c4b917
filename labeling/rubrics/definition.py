"""The rubric file and the accept rule. No database."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from common.errors import Refused
from common.files.yaml_documents import Document, Mistake, Section
from common.text import digest, fold, listed, quoted, read_whole_number

UNCERTAIN = "uncertain"
PREFERENCE = "preference"
SIDES = ("baseline", "candidate")
MAX_CRITERIA = 100
MAX_CHOICES = 101

# A criterion is a column in tables of votes, labels and verdicts, beside these.
RESERVED_NAMES = ("case", "annotator", "note", "adjudicator", "reason", "explanation", "repeat")

Answers = dict[str, str]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[Text, StringConstraints(max_length=64)]
Keyword = BeforeValidator(lambda value: fold(value) if isinstance(value, str) else value)
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Anchor(Section):
    score: int
    answer: str
    why: str = ""


class Criterion(Section):
    """With neither `labels` nor `scale`, the question is answered yes or no."""

    question: Text
    labels: tuple[Name, ...] | None = None
    failing: Annotated[tuple[Name, ...], OneOrMany] | None = None
    scale: dict[int, str | None] | None = None
    accept_from: int | None = None
    anchors: tuple[Anchor, ...] = ()
    weights: Annotated[Literal["linear", "quadratic"], Keyword] | None = None
    critical: bool = False

    @cached_property
    def choices(self) -> tuple[str, ...]:
        """The answers that decide something. `uncertain` is always allowed beside them."""
        if self.scale is not None:
            return tuple(str(level) for level in sorted(self.scale))
        labels = ("yes", "no") if self.labels is None else self.labels
        return tuple(label for label in labels if fold(label) != UNCERTAIN)

    @cached_property
    def failing_choices(self) -> frozenset[str]:
        if self.accept_from is not None:
            return frozenset(choice for choice in self.choices if int(choice) < self.accept_from)
        failing = ("fail", "no") if self.failing is None else [fold(label) for label in self.failing]
        return frozenset(choice for choice in self.choices if fold(choice) in failing)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        spellings = {fold(choice): choice for choice in self.choices}
        if spellings.keys() == {"yes", "no"}:
            spellings |= {"true": spellings["yes"], "false": spellings["no"]}
        return spellings | {UNCERTAIN: UNCERTAIN}

    @property
    def is_ordered(self) -> bool:
        return self.scale is not None or self.weights is not None

    def describe(self, choice: str) -> str:
        return (self.scale.get(int(choice)) or "") if self.scale else ""

    def strictness(self, choice: str) -> tuple[bool, int]:
        """Higher for a failing answer, and then for a lower level or a label further down the list."""
        position = self.choices.index(choice)
        return choice in self.failing_choices, -position if self.scale else position

    def recognise(self, typed: str) -> str | None:
        """The rubric's own spelling of an answer, or None if it has no such answer."""
        if choice := self._spellings.get(fold(typed)) or self._spellings.get(fold(typed).removesuffix(".")):
            return choice
        number = read_whole_number(typed)
        return None if number is None else self._spellings.get(str(number))

    @field_validator("scale", mode="before")
    @classmethod
    def _each_level_once(cls, scale: Any) -> Any:
        """1 and 1.0 are two keys to YAML, and the second would replace the first."""
        levels = set()
        for key in scale if isinstance(scale, dict) else ():
            level = read_whole_number(str(key))
            if level is not None and level in levels:
                raise Mistake(_("this level is given twice"), key)
            levels.add(level)
        return scale

    @model_validator(mode="after")
    def _check(self) -> Self:
        kind = "labels" if self.scale is None else "scale"
        if not 2 <= len(self.choices) <= MAX_CHOICES:
            raise Mistake(
                ngettext(
                    "give between 2 and %(count)d answer to choose from",
                    "give between 2 and %(count)d answers to choose from",
                    MAX_CHOICES,
                )
                % {"count": MAX_CHOICES},
                kind,
            )
        if self.scale is None:
            self._check_labels()
        else:
            self._check_scale(self.scale)
        if self.critical and not self.failing_choices:
            raise Mistake(_("no answer fails this criterion, so it could never reject"), "critical")
        return self

    def _check_labels(self) -> None:
        for key in ("accept_from", "anchors"):
            if key in self.model_fields_set:
                raise Mistake(_("only a criterion with a `scale` takes this key"), key)
        known = {fold(choice) for choice in self.choices}
        if len(known) < len(self.choices):
            raise Mistake(_("a label is given twice"), "labels")
        for label in self.failing or ():
            if fold(label) not in known:
                raise Mistake(_("%(label)s is not one of the labels") % {"label": quoted(label)}, "failing")
        if self.failing is None and not self.failing_choices:
            raise Mistake(_("no label is `fail` or `no`, so say which ones fail with `failing`"), "labels")
        if len(self.failing_choices) == len(self.choices):
            raise Mistake(_("every label fails, so no answer could pass"), "failing")

    def _check_scale(self, scale: Mapping[int, object]) -> None:
        for key in ("labels", "failing"):
            if key in self.model_fields_set:
                raise Mistake(_("a criterion with a `scale` takes `accept_from`, not this key"), key)
        if self.accept_from is None:
            raise Mistake(_("say from which level an answer passes, with `accept_from`"), "scale")
        if self.accept_from not in scale:
            raise Mistake(
                _("must be one of the levels %(levels)s") % {"levels": listed(self.choices)}, "accept_from"
            )
        for index, anchor in enumerate(self.anchors):
            if anchor.score not in scale:
                cause = _("must be one of the levels %(levels)s") % {"levels": listed(self.choices)}
                raise Mistake(cause, "anchors", index, "score")


class AcceptRule(Section):
    max_failures: int = Field(default=0, ge=0)


class Preference(Section):
    question: Text


class Rubric(Document):
    kind: Annotated[Literal["pointwise", "pairwise"], Keyword] = "pointwise"
    guidelines: str = ""
    preference: Preference | None = None
    criteria: dict[Name, Criterion] = {}
    accept: AcceptRule = AcceptRule()
    # Rubrics written for other tools describe the reply here. Jurat derives its own from the criteria.
    output: Any = Field(default=None, exclude=True)

    @property
    def is_pairwise(self) -> bool:
        return self.kind == "pairwise"

    @property
    def answer_fields(self) -> tuple[str, ...]:
        return SIDES if self.is_pairwise else ("answer",)

    @cached_property
    def fingerprint(self) -> str:
        """Differs with any word of it, and with the order of its criteria."""
        return digest(self.model_dump_json())

    @cached_property
    def topics(self) -> dict[str, Criterion]:
        """The criteria and, in a pairwise rubric, the preference."""
        if self.preference is None:
            return self.criteria
        labels = ("candidate", "tie", "baseline")
        return self.criteria | {
            PREFERENCE: Criterion(question=self.preference.question, labels=labels, failing=labels[1:])
        }

    @cached_property
    def questions(self) -> dict[str, Criterion]:
        """All that a vote answers, by column name. Of a pair, each criterion is asked of both sides."""
        if not self.is_pairwise:
            return self.criteria
        sides = {f"{side}.{name}": criterion for side in SIDES for name, criterion in self.criteria.items()}
        return sides | {PREFERENCE: self.topics[PREFERENCE]}

    def topic_of(self, question: str) -> str:
        return question.partition(".")[2] or question if self.is_pairwise else question

    def failed(self, answers: Mapping[str, str]) -> list[str]:
        return [
            name
            for name, criterion in self.questions.items()
            if answers.get(name) in criterion.failing_choices
        ]

    def accepts(self, answers: Mapping[str, str]) -> bool | None:
        """The accept rule. With an answer missing or `uncertain` it is None: neither accept nor reject."""
        if any(answers.get(name) not in criterion.choices for name, criterion in self.questions.items()):
            return None
        failed = self.failed(answers)
        critical = [name for name in failed if self.questions[name].critical]
        if self.is_pairwise:
            return PREFERENCE not in failed and not any(name.startswith("candidate.") for name in critical)
        return not critical and len(failed) <= self.accept.max_failures

    def read_answers(self, typed: Mapping[str, str], *, allow_uncertain: bool) -> Answers:
        """One answer to every question, in the rubric's spelling."""
        given = {fold(name): answer for name, answer in typed.items()}
        known = {fold(name) for name in self.questions}
        if unknown := [quoted(name) for name in typed if fold(name) not in known]:
            raise Refused(
                _("The rubric has no criterion %(name)s.") % {"name": listed(unknown)}, "no_such_criterion"
            )
        if len(given) < len(typed):
            raise Refused(_("A criterion is answered twice."), "answered_twice")
        if missing := [name for name in self.questions if not given.get(fold(name), "").strip()]:
            raise Refused(
                _("An answer is missing for %(names)s.") % {"names": listed(missing)}, "answer_missing"
            )
        return {name: self.read_answer(name, given[fold(name)], allow_uncertain) for name in self.questions}

    def read_answer(self, name: str, typed: str, allow_uncertain: bool) -> str:
        criterion = self.questions[name]
        allowed = (*criterion.choices, UNCERTAIN) if allow_uncertain else criterion.choices
        answer = criterion.recognise(typed)
        if answer is None or answer not in allowed:
            raise Refused(
                _("%(answer)s is not an answer to %(name)s. Use one of: %(allowed)s.")
                % {"answer": quoted(typed), "name": name, "allowed": listed(allowed)},
                "bad_answer",
            )
        return answer

    @field_validator("criteria")
    @classmethod
    def _check_criteria(cls, criteria: dict[str, Criterion], info: ValidationInfo) -> dict[str, Criterion]:
        if criteria or info.data.get("kind") != "pairwise":
            check_names(criteria)
        return criteria

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.is_pairwise:
            if self.preference is None:
                raise Mistake(_("a pairwise rubric needs `preference`, with the question to ask"), "kind")
            if self.accept != AcceptRule():
                raise Mistake(_("a pair is accepted by its preference and critical criteria alone"), "accept")
            for name in self.criteria:
                if fold(name) == PREFERENCE:
                    raise Mistake(
                        _("a pairwise rubric uses this name itself; choose another"), "criteria", name
                    )
        elif self.preference is not None:
            raise Mistake(_("only a rubric with `kind: pairwise` takes this key"), "preference")
        elif not self.criteria:
            raise Mistake(_("this key is required"), "criteria")
        else:
            check_rule(self.criteria, self.accept)
        return self


def check_names(criteria: Mapping[str, object]) -> None:
    if not 1 <= len(criteria) <= MAX_CRITERIA:
        raise Mistake(
            ngettext(
                "give between 1 and %(count)d question",
                "give between 1 and %(count)d questions",
                MAX_CRITERIA,
            )
            % {"count": MAX_CRITERIA}
        )
    for name in criteria:
        if fold(name) in RESERVED_NAMES:
            raise Mistake(_("tables use a column of this name for something else; choose another"), name)


def check_rule(criteria: Mapping[str, Criterion], rule: AcceptRule) -> None:
    can_fail = [criterion for criterion in criteria.values() if criterion.failing_choices]
    if len(can_fail) <= rule.max_failures and not any(criterion.critical for criterion in can_fail):
        raise Mistake(_("under this rule no answer could ever be rejected"), "accept", "max_failures")
