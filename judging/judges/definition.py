"""The judge file, and what a judge's stored answers amount to. No database."""

import json
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from common.errors import Refused
from common.files.yaml_documents import Document, Mistake, Section
from common.text import digest, fold, listed, quoted, read_number
from judging.checks import Checks
from judging.judges.own_prompt import Messages, ReplyRule, placeholders_in
from labeling.cases.fields import (
    ANSWER,
    CANDIDATE,
    CONVERSATION,
    FIELDS,
    INPUT,
    SOURCE_FIELDS,
    sources_among,
)
from labeling.rubrics.definition import (
    PREFERENCE,
    SIDES,
    UNCERTAIN,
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

NAME_PATTERN = r"\w[\w.+ -]{0,63}"

# Jurat writes these itself, and could not read the reply if they were changed.
RESERVED_PARAMETERS = ("model", "messages", "system", "stream", "n")
# Parameters are stored, and printed in a manifest.
SECRET_PARAMETERS = ("api_key", "authorization", "headers", "extra_headers", "base_url", "api_base")
# An endpoint refuses these as text, which is what "0.2" and 0,2 are to YAML.
NUMERIC_PARAMETERS = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "seed")
# The rest of a judge only says how its answers are counted.
ASKING_KEYS = {
    *("connection", "model", "parameters", "fields", "instructions"),
    *("one_call_each", "both_orders", "seed", "max_characters", "checks"),
    *("prompt", "reply", "examples"),
}
# Version 0.1.0 knows no others. It would pass over the rest in a manifest, and run another judge.
FIRST_KEYS = {
    *("name", "owner", "connection", "model", "parameters", "fields", "instructions", "checklist"),
    *("one_call_each", "both_orders", "seed", "max_characters", "checks", "accept", "threshold"),
    *("budgets", "costs"),
}
# For a server with no `json_schema`. With `none`, the parameter is not sent.
PLAINER_FORMATS = ("json_object", "text", "none")
# How a score is counted.
SCORE_KEYS = ("threshold", "lower_is_better", "reject_below", "reject_above")
MAX_MEMBERS = 9
MAX_EXAMPLES = 20


def check_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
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
        raise Mistake(_("expected a number, such as 0.5, not %(value)s") % {"value": quoted(value)})
    # Dividing the float would make 0.7% a hair less than 0.007.
    return float(Decimal(str(number)) / 100) if "%" in value else number


def _all_or_none(value: object) -> object:
    word = fold(value) if isinstance(value, str) else ""
    if word in ("true", "yes", "all"):
        return 1
    if word in ("false", "no", "none"):
        return 0
    return value


def _numeric_parameter(name: str, typed: str) -> float:
    number = read_number(typed)
    if number is None:
        raise Mistake(_("expected a number, such as 0.5, not %(value)s") % {"value": quoted(typed)}, name)
    return int(Decimal(typed)) if typed.isdecimal() else number


def _plainer_format(name: str, value: object) -> dict[str, str]:
    kind = value.get("type") if isinstance(value, dict) and len(value) == 1 else value
    if name != "response_format" or not (isinstance(kind, str) and fold(kind) in PLAINER_FORMATS):
        raise Mistake(
            _("Jurat writes the schema itself. In its place, use one of: %(choices)s")
            % {"choices": listed(PLAINER_FORMATS)},
            name,
        )
    return {"type": fold(kind)}


def _check_share(value: float) -> float:
    if not 0 < value <= 1:
        raise Mistake(_("a budget is a share above 0 and up to 1, such as 0.05 or 5%"))
    return value


def _check_field(name: str) -> str:
    if name not in FIELDS:
        raise Mistake(_("expected one of: %(choices)s") % {"choices": listed(FIELDS)})
    return name


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_plain_number)]
Share = Annotated[Number, AfterValidator(_check_share)]
CaseField = Annotated[str, Keyword, AfterValidator(_check_field)]


class SliceBudget(Section):
    where: dict[Text, str] = Field(min_length=1)
    false_accept: Share


class Budgets(Section):
    false_accept: Share | None = None
    false_reject: Share | None = None
    unscored: Share | None = None
    flips: Share | None = None
    deferred: Share | None = None
    slices: tuple[SliceBudget, ...] = ()


class ErrorCosts(Section):
    """What each kind of error costs, in any unit, and the share of bad answers that the judge will meet."""

    false_accept: Annotated[Number, Field(gt=0)]
    false_reject: Annotated[Number, Field(gt=0)]
    bad_share: Annotated[Number, Field(gt=0, lt=1)]


class ChecklistItem(Section):
    question: Text
    critical: bool = False
    frozen: bool = False


class PanelRule(Section):
    """So many members must accept, or reject. By default, all of them."""

    members: Annotated[tuple[Text, ...], OneOrMany, Field(min_length=1, max_length=MAX_MEMBERS)]
    accept: int | None = None
    reject: int | None = None

    @property
    def to_accept(self) -> int:
        return len(self.members) if self.accept is None else self.accept

    @property
    def to_reject(self) -> int:
        return len(self.members) if self.reject is None else self.reject

    @model_validator(mode="after")
    def _check(self) -> Self:
        size = len(self.members)
        for key, needed in (("accept", self.to_accept), ("reject", self.to_reject)):
            if not 1 <= needed <= size:
                raise Mistake(_("expected a number of members, from 1 to %(count)d") % {"count": size}, key)
        if self.to_accept + self.to_reject <= size:
            cause = ngettext(
                "`accept` and `reject` must add up to more than the %(count)d member, or both could hold",
                "`accept` and `reject` must add up to more than the %(count)d members, or both could hold",
                size,
            )
            raise Mistake(cause % {"count": size}, "reject")
        return self


class JudgeDefinition(Document):
    typed_keys = ("parameters", "checks.json", "checks.tools")

    name: Annotated[Text, AfterValidator(check_name)]
    owner: str = ""
    connection: Name | None = None
    model: Text | None = None
    parameters: dict[str, Any] = {}
    fields: Annotated[tuple[CaseField, ...], OneOrMany] = (*SOURCE_FIELDS, ANSWER)
    instructions: str = ""
    examples: Annotated[tuple[Text, ...], OneOrMany, Field(max_length=MAX_EXAMPLES)] = ()
    prompt: Messages | None = None
    reply: ReplyRule = ReplyRule()
    checklist: dict[Name, ChecklistItem] | None = None
    one_call_each: bool = False
    both_orders: Annotated[Number, Field(ge=0, le=1), BeforeValidator(_all_or_none)] = 1.0
    seed: int = 0
    max_characters: int = Field(default=400_000, gt=0)
    checks: Checks = Checks()
    accept: AcceptRule = AcceptRule()
    threshold: Number | None = None
    lower_is_better: bool = False
    reject_below: Number | None = None
    reject_above: Number | None = None
    panel: PanelRule | None = None
    budgets: Budgets = Budgets()
    costs: ErrorCosts | None = None

    @property
    def brings_own_verdicts(self) -> bool:
        """Its prompt or its program is the team's, so it need not answer every question."""
        return self.prompt is not None or bool(self.connection and not self.model)

    @property
    def token_cap(self) -> int | None:
        cap = self.parameters.get("max_completion_tokens", self.parameters.get("max_tokens"))
        return cap if isinstance(cap, int) and cap > 0 else None

    def questions(self, rubric: Rubric) -> Rubric:
        """What the judge answers, with the rule over those answers: its checklist, or else the rubric."""
        if self.checklist is None:
            return rubric
        if rubric.is_pairwise and (self.accept != AcceptRule() or PREFERENCE in map(fold, self.checklist)):
            raise Refused(
                _(
                    "A pair is accepted by its preference and critical items alone, so its checklist takes "
                    "no `accept` rule and no item called `preference`."
                ),
                "bad_pair_checklist",
            )
        return Rubric(
            kind=rubric.kind,
            guidelines=rubric.guidelines,
            preference=rubric.preference,
            criteria=self._checklist_criteria(),
            accept=self.accept,
        )

    def accepts(
        self, questions: Rubric, *, answers: Mapping[str, str], score: float | None, stated: bool | None
    ) -> bool | None:
        """None is undecided. A stated verdict counts only where there is nothing to compute one from."""
        if self.threshold is not None:
            if score is None or self.is_in_band(score):
                return None
            return score <= self.threshold if self.lower_is_better else score >= self.threshold
        if self.brings_own_verdicts and answers.keys() == {PREFERENCE} and questions.is_pairwise:
            return None if answers[PREFERENCE] == UNCERTAIN else answers[PREFERENCE] == CANDIDATE
        return questions.accepts(answers) if answers else stated

    def is_in_band(self, score: float | None) -> bool:
        """Between accept and reject, where a person is asked."""
        if score is None or self.threshold is None:
            return False
        if self.reject_above is not None:
            return self.threshold < score <= self.reject_above
        return self.reject_below is not None and self.reject_below <= score < self.threshold

    @property
    def answers_digest(self) -> str:
        """Equal for versions that would be asked the same thing, and so can share their stored answers."""
        # Defaults are left out, so that a key added to the file later changes no stored digest.
        asked = self.model_dump(mode="json", include=ASKING_KEYS, exclude_defaults=True)
        if self.brings_own_verdicts:
            # A reply is read as a score only then.
            asked["gives_scores"] = self.threshold is not None
        return digest([asked, [(name, item.question) for name, item in (self.checklist or {}).items()]])

    def _checklist_criteria(self) -> dict[str, Criterion]:
        items = (self.checklist or {}).items()
        return {name: Criterion(question=item.question, critical=item.critical) for name, item in items}

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        for name, value in parameters.items():
            if fold(name) in RESERVED_PARAMETERS:
                raise Mistake(_("Jurat sets this itself"), name)
            if fold(name) in SECRET_PARAMETERS:
                raise Mistake(_("keys and addresses belong to the operator's connection, not here"), name)
            try:
                json.dumps(value, allow_nan=False)
            except ValueError:
                raise Mistake(_("expected a finite number"), name) from None
            if name == "output_config" and (not isinstance(value, dict) or "format" in value):
                raise Mistake(_("expected keys and values, without `format`, which Jurat sets itself"), name)
            if fold(name) == "response_format":
                parameters[name] = _plainer_format(name, value)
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
        self._check_band()
        if self.examples and (self.prompt is not None or not (self.connection and self.model)):
            raise Mistake(_("these go into the prompt that Jurat writes for a model"), "examples")
        if self.panel:
            self._check_panel(self.panel)
        elif self.prompt is not None:
            self._check_own_prompt(self.prompt)
        elif self.connection and self.model:
            if self.threshold is not None:
                raise Mistake(
                    _("the prompt that Jurat writes gives no score; this is for your own"), "threshold"
                )
            if self.reply != ReplyRule():
                raise Mistake(_("this is for the replies to your own `prompt`"), "reply")
        elif self.connection:
            self._refuse_keys(
                _("this is for a model, and the judge names no `model`"),
                "parameters",
                "instructions",
                "one_call_each",
            )
        if self.lower_is_better and self.threshold is None:
            raise Mistake(_("this needs a `threshold`, up to which a score is accepted"), "lower_is_better")
        if {ANSWER, CONVERSATION}.isdisjoint(self.fields) and not set(SIDES) <= set(self.fields):
            raise Mistake(_("the judge must be shown the `answer`"), "fields")
        if self.checklist is not None:
            check_rule(self._checklist_criteria(), self.accept)
        elif self.accept != AcceptRule():
            raise Mistake(_("this rule is for a `checklist`; the rubric has its own"), "accept")
        return self

    def _check_band(self) -> None:
        own, other = "reject_below", "reject_above"
        if self.lower_is_better:
            own, other = other, own
        if getattr(self, other) is not None:
            raise Mistake(_("for scores that run this way, use `%(key)s`") % {"key": own}, other)
        if (end := getattr(self, own)) is None:
            return
        if self.threshold is None:
            raise Mistake(_("this needs a `threshold`, which is the band's other end"), own)
        if end != self.threshold and (end > self.threshold) != self.lower_is_better:
            raise Mistake(_("it lies on the side of the `threshold` that is accepted"), own)

    def _check_panel(self, panel: PanelRule) -> None:
        cause = _("a panel only combines other judges, so put this in one of those")
        own = {"name", "owner", "panel", "budgets", "costs", *(SCORE_KEYS if len(panel.members) == 1 else ())}
        if others := self.model_dump(exclude=own, exclude_defaults=True):
            raise Mistake(cause, next(iter(others)))

    def _check_own_prompt(self, messages: Messages) -> None:
        if not self.model:
            raise Mistake(_("a prompt also needs a `model`"), "prompt")
        self._refuse_keys(
            _("your own `prompt` is sent as written, so this is not used"), "instructions", "one_call_each"
        )
        used = placeholders_in(messages)
        if not ({ANSWER, CONVERSATION} & {*used} or {"answer_a", "answer_b"} <= {*used}):
            raise Mistake(_("it must hold {{answer}} or, for pairs, {{answer_a}} and {{answer_b}}"), "prompt")
        if CONVERSATION in used:
            used.append(INPUT)
        if "fields" not in self.model_fields_set:
            # The model is frozen, but nobody has been given it yet.
            self.__dict__["fields"] = (*dict.fromkeys(sources_among(used)), ANSWER)
        elif {*sources_among(self.fields)} != {*sources_among(used)}:
            raise Mistake(_("the prompt's placeholders say what the judge sees; leave this out"), "fields")

    def _refuse_keys(self, cause: str, *keys: str) -> None:
        for key in keys:
            if getattr(self, key):
                raise Mistake(cause, key)
