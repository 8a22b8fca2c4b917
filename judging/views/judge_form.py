"""A judge file as a form. It changes only the keys that it shows, so the rest and the comments stay."""

from collections.abc import Iterator, Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from common.errors import Refused
from common.language.punctuation import captioned
from common.text import read_number
from judging.judges.definition import JudgeDefinition
from judging.judges.rewriting import Change, as_block, with_values
from judging.judges.versions import judge_file
from judging.models import Connection
from labeling.cases.fields import ANSWER, SOURCE_FIELDS, sources_among
from labeling.models import Project

BUDGETS = ("false_accept", "false_reject", "unscored", "deferred", "flips")


def _text(label: Any, rows: int = 0, **attributes: str) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, **attributes}) if rows else forms.TextInput(attributes)
    return forms.CharField(label=label, required=False, strip=not rows, widget=widget)


class JudgeForm(forms.Form):
    """What is typed is checked as the file that it makes, so a mistake reads the same in both."""

    name = _text(_("Name"))
    connection = forms.CharField(label=_("Endpoint"), required=False)
    model = _text(_("Model"), list="models", autocomplete="off")
    is_own = forms.BooleanField(label=_("Send my own prompt, as written"), required=False)
    instructions = _text(_("Instructions, added to the prompt that Jurat writes from the rubric"), 5)
    system = _text(_("System message, if any"), 2)
    prompt = _text(_("Prompt"), 8)
    pattern = _text(_("A pattern that finds the verdict in the reply"), placeholder=r"\[\[(\w)\]\]")
    field = _text(_("Or the field of a JSON reply that holds it"), placeholder="result.grade")
    means = _text(_("What its words mean"), placeholder="A=accept, B=reject")
    sources = forms.MultipleChoiceField(
        label=_("Beside the answer, it sees"),
        required=False,
        choices=list(zip(SOURCE_FIELDS, [_("The input"), _("The context"), _("The reference")], strict=True)),
    )
    threshold = _text(_("If it gives a score, accept from"), inputmode="decimal")
    lower_is_better = forms.BooleanField(label=_("Lower is better: accept up to that"), required=False)
    band_end = _text(
        _("Ask a person about the scores between that and this one, if any"), inputmode="decimal"
    )
    token_cap = _text(_("Most tokens in a reply"), inputmode="numeric")
    temperature = _text(_("Temperature"), inputmode="decimal")
    has_no_schema = forms.BooleanField(
        label=_("This server takes no JSON schema, as DeepSeek"), required=False
    )
    false_accept = _text(_("Bad answers let through"), placeholder="5%")
    false_reject = _text(_("Good answers rejected"), placeholder="25%")
    unscored = _text(_("Cases with no verdict"), placeholder="5%")
    deferred = _text(_("Left to people, if it defers"), placeholder="20%")
    flips = _text(_("Pairs that flip with the order"), placeholder="10%")

    def __init__(self, project: Project, source: str, posted: QueryDict | None = None) -> None:
        """Refuses a source that is no judge file."""
        self._source, self.definition = source, JudgeDefinition.parse(judge_file(source))
        super().__init__(posted, initial=_initial(self.definition), label_suffix="")
        self.connections = list(Connection.objects.order_by("name"))
        if not project.rubric.is_pairwise:
            del self.fields["flips"]

    @property
    def chosen(self) -> Connection | None:
        return next((one for one in self.connections if one.name == self["connection"].value()), None)

    @property
    def is_program(self) -> bool:
        return bool(self.chosen and self.chosen.is_program)

    @property
    def has_longer_prompt(self) -> bool:
        """Such as one with worked examples as turns, which only the YAML can show."""
        roles = [message.role for message in self.definition.prompt or ()]
        return roles not in ([], ["user"], ["system", "user"])

    def as_source(self) -> str:
        if not self.is_valid():
            raise Refused(
                " ".join(captioned(self[name].label, errors[0]) for name, errors in self.errors.items()),
                "bad_form",
            )
        typed = {name: _with_plain_breaks(value) for name, value in self.cleaned_data.items()}
        before = dict(self._changes(self.initial))
        changes = [
            (place, new) for place, new in self._changes(typed) if new is None or new != before.get(place)
        ]
        return with_values(self._source, changes)

    def _changes(self, typed: Mapping[str, Any]) -> Iterator[Change]:
        connection = next((one for one in self.connections if one.name == typed["connection"]), None)
        is_program = bool(connection and connection.is_program)
        is_own = typed["is_own"] and not is_program
        is_built = bool(typed["connection"]) and not (is_own or is_program)
        yield ("name",), typed["name"]
        yield ("connection",), typed["connection"] or None
        yield ("model",), None if is_program else typed["model"] or None
        yield ("instructions",), None if is_own or is_program else as_block(typed["instructions"])
        yield ("fields",), None if is_own else [*typed["sources"], ANSWER]
        if not (is_own and self.has_longer_prompt):
            yield ("prompt",), _messages(typed) if is_own else None
        for name in ("pattern", "field"):
            yield ("reply", name), typed[name] or None if is_own else None
        yield ("reply", "means"), None if is_built else _pairs(typed["means"])
        yield ("threshold",), None if is_built else _number(typed["threshold"])
        yield ("lower_is_better",), None if is_built else typed["lower_is_better"] or None
        band_end = None if is_built else _number(typed["band_end"])
        yield ("reject_below",), None if typed["lower_is_better"] else band_end
        yield ("reject_above",), band_end if typed["lower_is_better"] else None
        if not is_built:
            yield ("examples",), None
        for name in BUDGETS:
            if name in self.fields:
                yield ("budgets", name), _number(typed[name])
        if is_program:
            yield ("parameters",), None
            return
        caps = ["max_tokens", "max_completion_tokens"]
        if caps[1] in self.definition.parameters or (connection and connection.token_cap_key == caps[1]):
            caps.reverse()
        yield ("parameters", caps[0]), _number(typed["token_cap"])
        yield ("parameters", caps[1]), None
        yield ("parameters", "temperature"), _number(typed["temperature"])
        if is_built:
            yield ("parameters", "response_format"), "json_object" if typed["has_no_schema"] else None


def _initial(definition: JudgeDefinition) -> dict[str, Any]:
    texts = {message.role: message.content for message in definition.prompt or ()}
    budgets = {name: getattr(definition.budgets, name) for name in BUDGETS}
    numbers = {
        "threshold": definition.threshold,
        "band_end": definition.reject_above if definition.lower_is_better else definition.reject_below,
        "token_cap": definition.token_cap,
        "temperature": definition.parameters.get("temperature"),
    }
    return {
        "name": definition.name,
        "connection": definition.connection or "",
        "model": definition.model or "",
        "is_own": definition.prompt is not None,
        "instructions": definition.instructions,
        "system": texts.get("system", ""),
        "prompt": texts.get("user", ""),
        "pattern": definition.reply.pattern or "",
        "field": definition.reply.field or "",
        "means": ", ".join(f"{word}={meaning}" for word, meaning in definition.reply.means.items()),
        "sources": sorted(sources_among(definition.fields), key=SOURCE_FIELDS.index),
        "lower_is_better": definition.lower_is_better,
        "has_no_schema": "response_format" in definition.parameters,
        **{name: "" if number is None else str(number) for name, number in numbers.items()},
        **{name: "" if share is None else f"{share * 100:.10g}%" for name, share in budgets.items()},
    }


def _with_plain_breaks(value: Any) -> Any:
    return value.replace("\r\n", "\n") if isinstance(value, str) else value


def _messages(typed: Mapping[str, Any]) -> list[dict[str, Any]]:
    system = [{"role": "system", "content": as_block(typed["system"])}] if typed["system"].strip() else []
    return [*system, {"role": "user", "content": as_block(typed["prompt"]) or "?"}]


def _pairs(typed: str) -> dict[str, str] | None:
    # A Chinese keyboard types the wide signs.
    parts = typed.translate(str.maketrans("，＝", ",=")).split(",")
    pairs = [part.partition("=") for part in parts if part.strip()]
    if not all(equals for _word, equals, _meaning in pairs):
        raise Refused(str(_("Write what the words mean like A=accept, B=reject.")), "bad_form")
    return {word.strip(): meaning.strip() for word, _equals, meaning in pairs} or None


def _number(typed: str) -> float | str | None:
    """What is no plain number stays as typed: it may be a percentage, or a mistake to report."""
    if typed.isdecimal():
        return int(typed)
    number = read_number(typed)
    return typed or None if number is None else number
