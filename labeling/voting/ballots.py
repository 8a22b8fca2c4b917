"""What one person is asked about a case. In a pair they meet only A and B, and this translates both ways."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.text import fold, quoted
from labeling.cases.attachments import with_placeholders
from labeling.cases.content import Piece, blocks
from labeling.cases.fields import CONVERSATION
from labeling.cases.steps import WrongSteps, read_step, step_counts
from labeling.models import Assignment
from labeling.rubrics.definition import PREFERENCE, SIDES, Answers, Criterion, Rubric

MAX_EVIDENCE = 100
MAX_QUOTE_CHARACTERS = 5_000
# By `candidate_first`.
CANDIDATE_SHOWN_AS = {True: "A", False: "B", None: None}

Evidence = dict[str, Any]


@dataclass(frozen=True)
class Ballot:
    """With `candidate_first` None, nothing is renamed: the case has one answer, or its reader may know."""

    rubric: Rubric
    asked: Sequence[str] | None = None
    candidate_first: bool | None = None

    @classmethod
    def of(cls, assignment: Assignment) -> Self:
        return cls(assignment.rubric_version.rubric, assignment.questions, assignment.candidate_first)

    @cached_property
    def questions(self) -> dict[str, Criterion]:
        """A's before B's, so that not even their order tells the sides apart."""
        asked = {name: self.rubric.questions[name] for name in self.asked or self.rubric.questions}
        if not self._letters:
            return asked
        shown = {self._shown_name(name): criterion for name, criterion in asked.items()}
        if preference := shown.get(PREFERENCE):
            shown[PREFERENCE] = Criterion(question=preference.question, labels=("A", "B", "tie"), failing=())
        return dict(sorted(shown.items(), key=lambda entry: entry[0].partition(".")[0]))

    @cached_property
    def step_keys(self) -> dict[str, str]:
        """The stored field of each step that a judge may name, by its key in the reply."""
        return dict(
            sorted((self._shown_name(name), field) for field, name in step_columns(self.rubric).items())
        )

    def shown_content(self, content: Mapping[str, Any]) -> dict[str, Any]:
        return dict(sorted((self._shown_field(field), value) for field, value in content.items()))

    def shown_answers(self, stored: Mapping[str, str]) -> Answers:
        shown = {self._shown_name(name): answer for name, answer in stored.items()}
        if self._letters and shown.get(PREFERENCE) in self._letters:
            shown[PREFERENCE] = self._letters[shown[PREFERENCE]].upper()
        return {name: shown[name] for name in self.questions if name in shown}

    def shown_evidence(self, stored: Sequence[Evidence]) -> list[Evidence]:
        return [
            item
            | {"criterion": self._shown_name(item["criterion"]), "field": self._shown_field(item["field"])}
            for item in stored
        ]

    def shown_steps(self, stored: Mapping[str, int]) -> WrongSteps:
        return self.shown_content(stored)

    def read_steps(self, named: object, content: Mapping[str, Any]) -> WrongSteps:
        """A number or, for a pair, one for each side by the name that it is shown under."""
        typed = named if isinstance(named, Mapping) else {CONVERSATION: named}
        if not (typed := {field: step for field, step in typed.items() if step not in (None, "")}):
            return {}
        counts = step_counts(content)
        fields = {self._shown_field(field): field for field in counts}
        if not typed.keys() <= fields.keys():
            cause = _("Give a step for each side by its name, such as %(name)s.") % {
                "name": quoted(min(fields, default=""))
            }
            raise Refused(
                cause if fields else _("This case is no conversation, so it has no steps."), "bad_step"
            )
        steps = {fields[field]: read_step(step, counts[fields[field]]) for field, step in typed.items()}
        return {field: step for field, step in steps.items() if step}

    def read_answers(self, typed: Mapping[str, str], *, allow_uncertain: bool) -> Answers:
        """An answer to a question of the rubric that is not being asked is passed over."""
        unasked = {fold(name) for name in self._stored_names} - {fold(name) for name in self.questions}
        wanted = {name: answer for name, answer in typed.items() if fold(name) not in unasked}
        as_shown = Rubric.model_construct(criteria=self.questions)
        shown = as_shown.read_answers(wanted, allow_uncertain=allow_uncertain)
        return self.stored_answers(shown)

    def stored_name(self, shown: str) -> str:
        return self._stored_names[shown]

    def stored_answers(self, shown: Mapping[str, str]) -> Answers:
        stored = {self.stored_name(name): answer for name, answer in shown.items()}
        if self._letters and PREFERENCE in stored:
            sides = {letter.upper(): side for side, letter in self._letters.items()}
            stored[PREFERENCE] = sides.get(stored[PREFERENCE], stored[PREFERENCE])
        return stored

    def read_evidence(self, marked: object, content: Mapping[str, Any]) -> list[Evidence]:
        """Offsets count code points of the stored text. The quote is taken from there, not the client."""
        if not isinstance(marked, list) or len(marked) > MAX_EVIDENCE:
            raise Refused(
                ngettext(
                    "Evidence is a list of at most %(count)d selection.",
                    "Evidence is a list of at most %(count)d selections.",
                    MAX_EVIDENCE,
                )
                % {"count": MAX_EVIDENCE},
                "bad_evidence",
            )
        fields = {self._shown_field(field): field for field in content}
        evidence = []
        for item in marked:
            match {"part": 0} | item if isinstance(item, dict) else None:
                case {
                    "criterion": str(name),
                    "field": str(field),
                    "part": int(part),
                    "start": int(start),
                    "end": int(end),
                }:
                    if name not in self.questions:
                        raise Refused(
                            _("The evidence is for %(name)s, which is not being asked.")
                            % {"name": quoted(name)},
                            "bad_evidence",
                        )
                    parts = blocks(with_placeholders(content[fields[field]])) if field in fields else []
                    if not (0 <= part < len(parts) and 0 <= start < end <= len(parts[part].text)):
                        raise Refused(_("The evidence lies outside the case's text."), "bad_evidence")
                    if end - start > MAX_QUOTE_CHARACTERS:
                        raise Refused(
                            ngettext(
                                "Select at most %(count)d character as evidence.",
                                "Select at most %(count)d characters as evidence.",
                                MAX_QUOTE_CHARACTERS,
                            )
                            % {"count": MAX_QUOTE_CHARACTERS},
                            "bad_evidence",
                        )
                    place = {"field": fields[field], "part": int(part), "start": int(start), "end": int(end)}
                    quote = Piece(part, parts[part]).quote(start, end)
                    evidence.append({"criterion": self._stored_names[name], **place, "quote": quote})
                case _:
                    raise Refused(
                        _("Each piece of evidence needs a criterion, a field, a start and an end."),
                        "bad_evidence",
                    )
        return evidence

    @cached_property
    def _letters(self) -> dict[str, str]:
        if self.candidate_first is None:
            return {}
        return dict(zip(SIDES, "ba" if self.candidate_first else "ab", strict=True))

    @cached_property
    def _stored_names(self) -> dict[str, str]:
        return {self._shown_name(name): name for name in self.rubric.questions}

    def _shown_name(self, name: str) -> str:
        side, dot, criterion = name.partition(".")
        return self._letters.get(side, side) + dot + criterion

    def _shown_field(self, field: str) -> str:
        return f"answer_{self._letters[field]}" if field in self._letters else field


def step_columns(rubric: Rubric) -> dict[str, str]:
    """The name of each field's first wrong step in a table or a reply. A criterion may be called `step`."""
    name = "jurat.step" if "step" in map(fold, rubric.criteria) else "step"
    return {side: f"{side}.{name}" for side in SIDES} if rubric.is_pairwise else {CONVERSATION: name}
