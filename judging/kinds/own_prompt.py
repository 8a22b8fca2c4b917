"""A model under the team's own prompt, which is sent as written."""

import json
from collections.abc import Iterator
from dataclasses import replace

import regex
from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import fold, listed, quoted
from judging.judges.definition import JudgeDefinition
from judging.judges.own_prompt import PLACEHOLDER, placeholders_in
from judging.kinds.base import JudgeKind
from judging.kinds.said import MAX_EXPLANATION, read_said
from judging.llm.material import Material
from judging.llm.prompt import Message, Payload, Prompt, value_as_text
from judging.llm.replies import Reading, Unreadable, after_thinking, reply_object, steps_among
from labeling.cases.fields import ANSWER, CONVERSATION
from labeling.imports.answer_synonyms import ACCEPT, REJECT
from labeling.rubrics.definition import Rubric
from labeling.voting.ballots import Ballot

# A pattern can be written so that it would search for years.
PATTERN_SECONDS = 1


class OwnPrompt(JudgeKind):
    @staticmethod
    def fits(definition: JudgeDefinition) -> bool:
        return bool(definition.connection and definition.prompt)

    def describe(self) -> str:
        names = {"model": self.definition.model, "connection": self.definition.connection}
        return _("Its own prompt, to %(model)s through %(connection)s") % names

    def prompts(self, questions: Rubric, examples: str) -> list[Prompt]:
        messages = self.definition.prompt or ()
        sides = {"answer_a", "answer_b"}
        used = {*placeholders_in(messages)}
        if questions.is_pairwise:
            if used & {ANSWER, CONVERSATION} or not sides <= used:
                cause = _("This project has pairs, so the prompt takes {{answer_a}} and {{answer_b}}.")
                raise Refused(cause, "bad_prompt")
            if {ACCEPT, REJECT} & {*map(fold, self.definition.reply.means.values())}:
                cause = _(
                    "The judge is not told which answer is the candidate, so a reply means A, B or tie."
                )
                raise Refused(cause, "bad_prompt")
        elif used & sides:
            raise Refused(_("This project has single answers, so the prompt takes {{answer}}."), "bad_prompt")
        return [Prompt(list(questions.questions), "\n\n".join(one.content for one in messages), schema="")]

    def payload(self, prompt: Prompt, material: Material) -> Payload:
        """In one pass, so that a placeholder in a case's own text stays text."""
        values = material.placeholders

        def filled(content: str) -> str:
            return PLACEHOLDER.sub(lambda found: value_as_text(values.get(found[1], "")), content)

        messages = [Message(one.role, filled(one.content)) for one in self.definition.prompt or ()]
        sent = "".join(message.text for message in messages) if material.images else ""
        if images := {name: address for name, address in material.images.items() if name in sent}:
            # Providers take images only from the user.
            if "user" not in (message.role for message in messages):
                messages.append(Message("user", " ".join(images)))
            last = max(place for place, message in enumerate(messages) if message.role == "user")
            messages[last] = replace(messages[last], images=images)
        return Payload(messages)

    def read(self, text: str, ballot: Ballot) -> Reading:
        reply, readings = after_thinking(text).strip(), []
        for matched, said in self._found_in(text, reply):
            readings.append(replace(read_said(said, self.definition, ballot), matched=matched))
        if len({(*sorted(one.answers.items()), one.score, one.stated, one.deferred) for one in readings}) > 1:
            found = dict.fromkeys(quoted(one.matched) for one in readings)
            raise Unreadable(
                _("The reply matches in conflicting ways: %(matches)s.") % {"matches": listed([*found][:5])}
            )
        first = readings[0]
        steps = first.steps or steps_among(reply_object(text), ballot.step_keys)
        return replace(first, explanation=first.explanation or reply[:MAX_EXPLANATION], steps=steps)

    def _found_in(self, text: str, reply: str) -> Iterator[tuple[str, object]]:
        """At least one part of the reply, with what it says."""
        rule = self.definition.reply
        if rule.pattern is not None:
            yield from _matches(rule.pattern, reply)
        elif rule.field:
            value = _at_path(reply_object(text), rule.field)
            yield json.dumps(value, ensure_ascii=False), value
        else:
            yield reply[:200], reply_object(text) or reply


def _matches(pattern: str, reply: str) -> list[tuple[str, object]]:
    try:
        found = list(regex.finditer(pattern, reply, timeout=PATTERN_SECONDS))
    except TimeoutError:
        raise Unreadable(_("The pattern took too long on this reply.")) from None
    if not found:
        raise Unreadable(_("The pattern matches nothing in the reply."))
    if not found[0].re.groupindex:
        return [(one[0], next((part for part in one.groups() if part is not None), one[0])) for one in found]
    # Each criterion may have a match of its own.
    columns: dict[str, str] = {}
    for one in found:
        for name, value in one.groupdict().items():
            if value is not None and fold(columns.setdefault(name, value)) != fold(value):
                both = [quoted(columns[name]), quoted(value)]
                raise Unreadable(
                    _("The reply matches in conflicting ways: %(matches)s.") % {"matches": listed(both)}
                )
    return [(" ".join(one[0] for one in found), columns)]


def _at_path(reply: object, path: str) -> object:
    """The keys of a reply's object are folded."""
    for step in path.split("."):
        if isinstance(reply, list) and step.isdecimal() and int(step) < len(reply):
            reply = reply[int(step)]
        elif isinstance(reply, dict) and fold(step) in reply:
            reply = reply[fold(step)]
        else:
            raise Unreadable(
                _("The reply is not one JSON object with the field %(field)s.") % {"field": quoted(path)}
            )
    return reply
