"""Reading what a team's own judge said: a truth, a word, a score, or the columns of a verdicts table."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace

from django.utils.translation import gettext as _

from common.files.cells import plain_word
from common.text import fold, listed, quoted, read_number, storable
from judging.judges.definition import JudgeDefinition
from judging.llm.replies import Reading, Unreadable, steps_among
from labeling.imports.answer_synonyms import ACCEPT, DEFER, REJECT, Vocabulary, opening_word
from labeling.rubrics.definition import PREFERENCE, UNCERTAIN
from labeling.voting.ballots import Ballot

MAX_EXPLANATION = 10_000
# A function is also handed A as `baseline` and B as `candidate`, whichever is truly which.
_SIDES = {"a": "A", "answer_a": "A", "baseline": "A", "b": "B", "answer_b": "B", "candidate": "B"}
_PREFERENCES = _SIDES | {"tie": "tie", "false": "A", "true": "B", REJECT: "A", ACCEPT: "B"}
_EXPLANATIONS = ("explanation", "reason", "reasoning", "rationale")


def read_said(said: object, definition: JudgeDefinition, ballot: Ballot) -> Reading:
    if not isinstance(said, dict):
        return _read_value(said, definition, ballot)
    columns = {_shown_name(name, ballot): value for name, value in said.items() if value is not None}
    explanation = next((_text(columns[name]) for name in _EXPLANATIONS if name in columns), "")
    return replace(
        _read_columns(columns, definition, ballot),
        explanation=explanation[:MAX_EXPLANATION],
        steps=steps_among(columns, ballot.step_keys),
    )


def _read_columns(columns: Mapping[str, object], definition: JudgeDefinition, ballot: Ballot) -> Reading:
    if _defers(columns.get("verdict", ""), definition, ballot):
        return Reading(deferred=True)
    if definition.threshold is not None:
        if "score" not in columns:
            raise Unreadable(_("The judge has a threshold, and the reply has no `score`."))
        return _read_value(columns["score"], definition, ballot)
    asked = [name for name in ballot.questions if fold(name) in columns]
    if len(asked) == len(ballot.questions):
        return Reading({name: _answer(name, columns[fold(name)], definition, ballot) for name in asked})
    if asked == [PREFERENCE] and ballot.rubric.is_pairwise:
        return _read_value(columns[PREFERENCE], definition, ballot)
    if asked:
        missing = [name for name in ballot.questions if name not in asked]
        raise Unreadable(_("The reply has no answer to: %(questions)s.") % {"questions": listed(missing)})
    if "verdict" in columns:
        score = read_number(_text(columns.get("score", "")))
        return replace(_read_value(columns["verdict"], definition, ballot), score=score)
    if "score" in columns:
        raise Unreadable(_no_threshold())
    raise Unreadable(
        _("The reply has none of these: %(fields)s.")
        % {"fields": listed(["verdict", "score", *ballot.questions])}
    )


def _read_value(value: object, definition: JudgeDefinition, ballot: Ballot) -> Reading:
    if value is None or isinstance(value, list | dict):
        raise Unreadable(_("%(value)s is no verdict.") % {"value": quoted(_text(value))})
    typed = _text(value)
    meant = _meant(typed, definition)
    if _defers(value, definition, ballot):
        return Reading(deferred=True)
    if fold(meant) == UNCERTAIN:
        return Reading(dict.fromkeys(ballot.questions, UNCERTAIN))
    if ballot.rubric.is_pairwise:
        return Reading({PREFERENCE: _answer(PREFERENCE, value, definition, ballot)})
    if definition.threshold is not None:
        score = read_number(meant)
        if score is None or not math.isfinite(score):
            raise Unreadable(
                _("The judge has a threshold, and %(value)s is no score.") % {"value": quoted(typed)}
            )
        return Reading(score=score)
    if isinstance(value, bool) and meant == typed:
        return Reading(stated=value)
    if isinstance(value, float) and meant == typed:
        raise Unreadable(_no_threshold())
    return _read_word(typed, definition, ballot)


def _read_word(typed: str, definition: JudgeDefinition, ballot: Ballot) -> Reading:
    vocabulary, questions = Vocabulary(definition.reply.means), ballot.questions
    for word in filter(None, [typed, opening_word(typed)]):
        if len(questions) == 1:
            ((name, criterion),) = questions.items()
            if answer := vocabulary.answer(criterion, word):
                return Reading({name: answer})
        decision = vocabulary.decision(ballot.rubric, word)
        if decision == UNCERTAIN:
            return Reading(dict.fromkeys(questions, UNCERTAIN))
        if decision == DEFER:
            return Reading(deferred=True)
        if decision:
            return Reading(stated=decision == ACCEPT)
    if read_number(typed) is not None and not definition.reply.means:
        raise Unreadable(_no_threshold())
    raise Unreadable(
        _("Jurat does not know what %(value)s means. Say so under `reply.means`.") % {"value": quoted(typed)}
    )


def _answer(name: str, value: object, definition: JudgeDefinition, ballot: Ballot) -> str:
    typed, criterion = _text(value), ballot.questions[name]
    if name == PREFERENCE and ballot.rubric.is_pairwise:
        answer = (_PREFERENCES | {UNCERTAIN: UNCERTAIN}).get(plain_word(_meant(typed, definition)[:100]))
    else:
        answer = Vocabulary(definition.reply.means).answer(criterion, typed)
    if not answer:
        names = {"answer": quoted(typed), "name": name, "allowed": listed(criterion.choices)}
        raise Unreadable(_("%(answer)s is not an answer to %(name)s. Use one of: %(allowed)s.") % names)
    return answer


def _defers(value: object, definition: JudgeDefinition, ballot: Ballot) -> bool:
    return (
        isinstance(value, str) and Vocabulary(definition.reply.means).decision(ballot.rubric, value) == DEFER
    )


def _shown_name(name: str, ballot: Ballot) -> str:
    side, dot, rest = fold(name).partition(".")
    if ballot.rubric.is_pairwise and dot and side in _SIDES:
        return f"{_SIDES[side].lower()}.{rest}"
    return fold(name)


def _meant(typed: str, definition: JudgeDefinition) -> str:
    means = {plain_word(word): meaning for word, meaning in definition.reply.means.items()}
    return means.get(plain_word(typed[:100]), typed) if means else typed


def _text(value: object) -> str:
    return storable(value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _no_threshold() -> str:
    return _("It gave a score, so the judge file needs a `threshold`.")
