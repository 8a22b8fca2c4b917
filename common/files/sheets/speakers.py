"""Whose a sheet's column is, and which question it answers."""

import re
from collections.abc import Collection
from typing import NamedTuple

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.sheets.layout import VERDICT, VOTE, Layout
from common.text import fold, listed, quoted

_GAP = re.compile(r"[\s._:/,|?()\[\]\uff1a\uff1f\uff08\uff09\u2013\u2014-]+")
_CLOSING = " ?)]\uff1f\uff09"
_NAME_IN_BRACKETS = re.compile(r"([^(\[\uff08]+)[(\[\uff08](.*\w.*)[)\]\uff09]")


class Heading(NamedTuple):
    """The question "" is the answer as a whole."""

    speaker: str
    question: str


def read_heading(column: str, questions: Collection[str], *, question_may_lead: bool = True) -> Heading:
    """`Ann.tone`, `Ann (Tone)` and `Tone? (Ann)` are all Ann's answer on tone."""
    known = {fold(name): name for name in questions}

    def question_in(text: str) -> str:
        return known.get(fold(text)) or known.get(fold(text.rstrip(_CLOSING)), "")

    if fold(column) in known:
        return Heading("", known[fold(column)])
    if len(known) == 1:
        return Heading(column, "")
    if question := question_in(column):
        return Heading("", question)
    gaps = list(_GAP.finditer(column[:200]))
    for gap in gaps:
        if question := question_in(column[gap.end() :]):
            speaker = column[: gap.start()]
            # In `Ann (QA): tone`, the bracket closes her name.
            return Heading(speaker + ")" if gap[0].startswith(")") else speaker, question)
    for gap in reversed(gaps) if question_may_lead else ():
        if question := question_in(column[: gap.start()]):
            speaker = column[gap.end() :].rstrip(_CLOSING)
            return Heading(speaker + ")" * (speaker.count("(") - speaker.count(")")), question)
    return Heading(column, "")


def heading_of(column: str, layout: Layout, questions: Collection[str]) -> Heading:
    """What the layout says of the column, and for the rest what its name does."""
    heading = read_heading(column, questions)
    judged = layout.said.get(VERDICT, ())
    # A lone `correct_gpt4` is that judge's whole verdict, though a criterion is called `correct`.
    if (
        fold(column) in map(fold, judged)
        and len({read_heading(one, questions).question for one in judged}) == 1
    ):
        heading = read_heading(column, questions, question_may_lead=False)
    if len(questions) == 1 and fold(column) in map(fold, layout.said.get(VOTE, ())):
        heading = _voter_after_question(column, *questions) or heading
    question = heading.question
    if typed := layout.questions.get(fold(column)):
        question = next((name for name in questions if fold(name) == fold(typed)), "")
        if not question:
            cause = _("The rubric has no question %(name)s. It asks: %(questions)s.")
            raise Refused(cause % {"name": quoted(typed), "questions": listed(questions)})
    return Heading(layout.speakers.get(fold(column), heading.speaker), question)


def _voter_after_question(column: str, question: str) -> Heading | None:
    """With one question, `Safe? (Anna)` need not use its name. `Anna (QA)` asks nothing, and stays whole."""
    if not (found := _NAME_IN_BRACKETS.fullmatch(column.strip())):
        return None
    asked, voter = found[1].strip(), found[2].strip()
    return Heading(voter, "") if asked.endswith(("?", "\uff1f")) or fold(asked) == fold(question) else None
