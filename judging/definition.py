"""The judge file, and what a judge's stored answers amount to. No database."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from labeling.errors import Refused
from labeling.files.documents import Document, Mistake, Section
from labeling.rubric import (
    AcceptRule,
    Criterion,
    Keyword,
    Name,
    OneOrMany,
    Rubric,
    Text,
    check_names,
    check_rule,
)
from labeling.words import digest, quoted, read_number

NAME_PATTERN = r"\w[\w.+ -]{0,63}"

# Jurat writes these itself, and could not read the reply if they were changed.
RESERVED_PARAMETERS = ("model", "messages", "response_format", "stream", "n")
# An endpoint refuses these as text, which is what "0.2" and 0,2 are to YAML.
NUMERIC_PARAMETERS = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "seed")


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise Mistake(_("a name is up to 64 letters, digits, spaces and . + - _"))
    return name


def _plain_number(value: object) -> object:
    """Takes 0,05 and 5% as well as 0.05."""
    if not isinstance(value, str):
        return value
    digits = value.strip().removesuffix("%")
    number = read_number(digits)
    if number is None:
        raise Mistake(_("expected a number, such as 0.5, not %s") % quoted(value))
    # Dividing the float would make 0.7% a hair less than 0.007.
    return float(Decimal(str(number)) / 100) if "%" in value else number


def _numeric_parameter(name: str, typed: str) -> float:
    number = read_number(typed)
    if number is None:
        raise Mistake(_("expected a number, such as 0.5, not %s") % quoted(typed), name)
    return int(Decimal(typed)) if typed.isdecimal() else number


def _check_share(value: float) -> float:
    if not 0 < value <= 1:
        raise Mistake(_("a budget is a share above 0 and up to 1, such as 0.05 or 5%"))
    return value


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_plain_number)]
Share = Annotated[Number, AfterValidator(_check_share)]
CaseField = Annotated[Literal["input", "context", "reference", "answer"], Keyword]


class SliceBudget(Section):
    where: dict[Text, str] = Field(min_length=1)
    false_accept: Share


class Budgets(Section):
    false_accept: Share | None = None
    false_reject: Share | None = None
    unscored: Share | None = None
    flips: Share | None = None
    slices: tuple[SliceBudget, ...] = ()


class ChecklistItem(Section):
    question: Text
    critical: bool = False
    frozen: bool = False


class JudgeDefinition(Document):
    typed_keys = ("parameters",)

    name: Annotated[Text, AfterValidator(check_name)]
    owner: str = ""
    connection: Name | None = None
    model: Text | None = None
    parameters: dict[str, Any] = {}
    fields: Annotated[tuple[CaseField, ...], OneOrMany] = ("input", "context", "reference", "answer")
    instructions: str = ""
    checklist: dict[Name, ChecklistItem] | None = None
    accept: AcceptRule = AcceptRule()
    threshold: Number | None = None
    budgets: Budgets = Budgets()

    def questions(self, rubric: Rubric) -> Rubric:
        """What the judge answers, with the rule over those answers: its checklist, or else the rubric."""
        if rubric.is_pairwise:
            raise Refused(
                _("Pairwise cases can be labelled, but this version of Jurat has no judge for them.")
            )
        if self.checklist is None:
            return rubric
        return Rubric(guidelines=rubric.guidelines, criteria=self._checklist_criteria(), accept=self.accept)

    def accepts(
        self, questions: Rubric, *, answers: Mapping[str, str], score: float | None, stated: bool | None
    ) -> bool | None:
        """None is unscored. A stated verdict counts only where there is nothing to compute one from."""
        if self.threshold is not None:
            return None if score is None else score >= self.threshold
        return questions.accepts(answers) if answers else stated

    @property
    def answers_digest(self) -> str:
        """Equal for versions that would be asked the same thing, and so can share their stored answers."""
        asked = self.model_dump(
            mode="json", include={"connection", "model", "parameters", "fields", "instructions"}
        )
        return digest([asked, [(name, item.question) for name, item in (self.checklist or {}).items()]])

    def _checklist_criteria(self) -> dict[str, Criterion]:
        items = (self.checklist or {}).items()
        return {name: Criterion(question=item.question, critical=item.critical) for name, item in items}

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        for name, value in parameters.items():
            if name in RESERVED_PARAMETERS:
                raise Mistake(_("Jurat sets this itself"), name)
            try:
                json.dumps(value, allow_nan=False)
            except ValueError:
                raise Mistake(_("expected a finite number"), name) from None
            if name in NUMERIC_PARAMETERS and isinstance(value, str):
                parameters[name] = _numeric_parameter(name, value)
        return parameters

    @field_validator("checklist")
    @classmethod
    def _check_checklist(cls, checklist: dict[str, ChecklistItem]) -> dict[str, ChecklistItem]:
        check_names(checklist)
        return checklist

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.connection and not self.model:
            raise Mistake(_("a judge with a connection also needs a `model`"), "connection")
        if self.connection and self.threshold is not None:
            raise Mistake(
                _("only imported verdicts have a score; a judge with a connection gives none"), "threshold"
            )
        if "answer" not in self.fields:
            raise Mistake(_("the judge must be shown the `answer`"), "fields")
        if self.checklist is not None:
            check_rule(self._checklist_criteria(), self.accept)
        elif self.accept != AcceptRule():
            raise Mistake(_("this rule is for a `checklist`; the rubric has its own"), "accept")
        return self
