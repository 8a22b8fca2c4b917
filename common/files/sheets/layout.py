"""What the user says of a file: which column holds what, and what its words mean."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import fold, quoted, read_number

VOTE, LABEL, VERDICT, SCORE, EXPLANATION = ROLES = ("vote", "label", "verdict", "score", "explanation")


@dataclass
class Layout:
    # A field of the case with its column, or a criterion with another tool's name for it.
    fields: dict[str, str] = field(default_factory=dict)
    # For each of the ROLES, the columns of a sheet that have it.
    said: dict[str, list[str]] = field(default_factory=dict)
    # By folded column, where its name is not left to tell: whose it is, and which question it answers.
    speakers: dict[str, str] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)
    # For the file's one judge: a name in place of its column's, and the score from which it accepts.
    judge: str = ""
    threshold: float | None = None
    lower_is_better: bool = False
    # A row that differs from the stored case corrects it.
    corrects: bool = False

    @classmethod
    def of(
        cls,
        columns: Iterable[tuple[str, str]],
        *,
        words: Iterable[tuple[str, str]] = (),
        judge: str = "",
        threshold: str = "",
        lower_is_better: bool = False,
        is_sheet: bool = True,
    ) -> Self:
        """From pairs of a field and a column, and of a word and its meaning.

        Only a sheet has roles. In a table of votes, labels or verdicts, `verdict` is a field like any other.
        A role may go on to say whose the column is, and on what: `vote:Anna:safe`, or `label:safe`.
        """
        layout = cls(judge=judge.strip(), threshold=read_number(threshold), lower_is_better=lower_is_better)
        if threshold.strip() and layout.threshold is None:
            raise Refused(_("The threshold must be a number."))
        for name, column in columns:
            role, _colon, about = name.partition(":")
            if not is_sheet or fold(role) not in ROLES:
                if name in layout.fields:
                    raise Refused(_("%(name)s is mapped twice.") % {"name": quoted(name)})
                layout.fields[name] = column
            elif fold(column) in map(fold, layout.said_columns):
                raise Refused(_("The column %(column)s is mapped twice.") % {"column": quoted(column)})
            else:
                layout.said.setdefault(fold(role), []).extend([column.strip()] if column.strip() else [])
                speaker, _colon, question = about.partition(":")
                if fold(role) == LABEL:
                    speaker, question = "", about.removeprefix(":")
                if speaker.strip():
                    layout.speakers[fold(column)] = speaker.strip()
                if question.strip():
                    layout.questions[fold(column)] = question.strip()
        for word, meaning in words:
            if fold(layout.words.setdefault(fold(word), meaning)) != fold(meaning):
                raise Refused(_("The word %(word)s is given two meanings.") % {"word": quoted(word)})
        return layout

    @classmethod
    def typed(
        cls,
        maps: Iterable[str] | None,
        words: Iterable[str] | None,
        *,
        judge: str = "",
        threshold: str = "",
        lower_is_better: bool = False,
        is_sheet: bool = True,
    ) -> Self:
        """As a command's options, or an address, give it."""
        columns, meanings = read_pairs(maps, "FIELD=COLUMN"), read_pairs(words, "WORD=MEANING")
        return cls.of(
            columns,
            words=meanings,
            judge=judge,
            threshold=threshold,
            lower_is_better=lower_is_better,
            is_sheet=is_sheet,
        )

    @property
    def columns(self) -> list[str]:
        return [*filter(None, self.fields.values()), *self.said_columns]

    @property
    def said_columns(self) -> list[str]:
        return [column for columns in self.said.values() for column in columns]


def read_pairs(typed: Iterable[str] | None, form: str) -> list[tuple[str, str]]:
    """Each was typed in this form, such as FIELD=COLUMN."""
    pairs = []
    for text in typed or ():
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise Refused(_("Write %(text)s as %(form)s.") % {"text": quoted(text), "form": form})
        pairs.append((name, value))
    return pairs
