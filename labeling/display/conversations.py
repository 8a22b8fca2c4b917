"""A conversation's steps and outline as HTML. A template would take longer than all the rest of the page."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from labeling.cases.attachments import IMAGE_NAME
from labeling.cases.content import Piece
from labeling.cases.steps import Step, ToolUse
from labeling.display.names import speaker_name
from labeling.display.pieces import FieldView

# A longer result is folded. An error is worth more room.
MAX_OPEN_RESULT = 240
MAX_OPEN_ERROR = 1500
CHARACTERS_PER_LINE = 40
GIST_CHARACTERS = 120

_JSON_MARKS = re.compile(r'[][{}"]')


class StepsView:
    def __init__(self, field: FieldView, steps: Sequence[Step]) -> None:
        self._field, self._steps = field, steps
        result, error = _("Result"), _("error")
        self._result, self._error = (
            f"<b>{escape(result)}</b>",
            f' <span class="tag bad">{escape(error)}</span>',
        )

    def outline(self) -> SafeString:
        links = (
            f'<a href="#{self._field.name}-{step.number}" tabindex="-1" class="{_classes(step)}">'
            f"<b>{step.number}</b> {escape(step.gist[: GIST_CHARACTERS // 2])}</a>"
            for step in self._steps
        )
        return SafeString("".join(links))

    def steps(self) -> SafeString:
        return SafeString("".join(map(self._step, self._steps)))

    def _step(self, step: Step) -> str:
        name = step.turn.name and f" <bdi>{escape(step.turn.name)}</bdi>"
        speaker = escape(speaker_name(step.turn.speaker))
        heading = f"<b>{step.number}</b> {speaker}{name}{self._error if step.is_error else ''}"
        if step.is_prompt:
            said = self._folded("prompt", escape(step.gist[:GIST_CHARACTERS]), step.said)
        else:
            said = "".join(map(self._piece, step.said))
        return (
            f'<li class="step {_classes(step)}" id="{self._field.name}-{step.number}" value="{step.number}">'
            f'<p class="speaker">{heading}</p>{said}{"".join(map(self._use, step.uses))}</li>'
        )

    def _piece(self, piece: Piece) -> str:
        return (
            self._folded("thought", escape(_("Its reasoning")), [piece])
            if piece.is_thought
            else self._field.html(piece)
        )

    def _use(self, use: ToolUse) -> str:
        call = f"<code>{escape(use.call.block.tool)}</code>{self._field.html(use.call)}"
        kind = "use failed" if use.is_error else "use"
        return f'<div class="{kind}">{call}<div class="result">{self._result_of(use)}</div></div>'

    def _result_of(self, use: ToolUse) -> str:
        if use.result is None:
            return format_html('<p class="muted">{}</p>', _("No result was recorded."))
        text = "\n".join(piece.text for piece in use.result.pieces)
        size = len(text) + CHARACTERS_PER_LINE * text.count("\n")
        if size <= (MAX_OPEN_ERROR if use.is_error else MAX_OPEN_RESULT) or IMAGE_NAME.search(text):
            return self._result + "".join(map(self._field.html, use.result.pieces))
        gist = " ".join(_JSON_MARKS.sub("", text[: 2 * GIST_CHARACTERS]).split())
        return self._folded("result", f"{self._result} {escape(gist[:GIST_CHARACTERS])}", use.result.pieces)

    def _folded(self, kind: str, summary: str, pieces: Iterable[Piece]) -> str:
        inner = "".join(map(self._field.html, pieces))
        return f'<details data-fold="{kind}"><summary>{summary}</summary>{inner}</details>'


def _classes(step: Step) -> str:
    kind = "asks" if step.turn.is_question else "says"
    return ("acts" if step.uses else kind) + (" failed" if step.is_error else "")
