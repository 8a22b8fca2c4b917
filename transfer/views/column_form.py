"""The form that says what each column of an upload holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from common.errors import Refused
from common.files.columns import Columns
from common.files.sheets.layout import EXPLANATION, LABEL, ROLES, SCORE, VERDICT, VOTE, Layout
from common.files.sheets.speakers import Heading, heading_of, read_heading
from common.files.tools.openai_chat import OpenAIChat
from common.text import digest, fold, is_storable, storable
from judging.models import Upload
from labeling.cases.attachments import with_placeholders
from labeling.cases.content import inline_text
from labeling.cases.fields import ANSWER, CONVERSATION, is_chat, is_question
from labeling.display.names import answer_name
from labeling.imports.answer_synonyms import ACCEPT, REJECT
from labeling.imports.column_roles import doubts
from labeling.rubrics.definition import UNCERTAIN
from transfer.imports.uploads import plain_importer, sample_for, takes_messages_whole
from transfer.views.field_names import field_name

EXAMPLES = 3
EXAMPLE_CHARACTERS = 90


@dataclass(frozen=True)
class ColumnRow:
    name: str
    examples: list[str]
    use: str
    # As the owner gave them. Where they gave none, `by_name` holds.
    speaker: str
    question: str
    by_name: Heading


class LayoutForm:
    def __init__(self, upload: Upload) -> None:
        importer = plain_importer(upload)
        self.upload, self.sample = upload, sample_for(upload, importer, Layout(**upload.layout))
        self.has_roles = upload.kind == Upload.Kind.CASES
        self.required, optional = importer.columns()
        self.fields = [*self.required, *optional]
        self._unmapped = Columns([], self.fields, {}, importer.aliases)

    def read(self, posted: QueryDict) -> Layout:
        if not all(is_storable(value) for _name, values in posted.lists() for value in values):
            raise Refused(_("The form holds a character that cannot be stored."), "bad_character")
        uses = [
            (posted.get(f"use-{number}", ""), column) for number, column in enumerate(self.sample.columns)
        ]
        pairs = [(use, column) for use, column in uses if use]
        # A column whose name would make it a field stays out, if that is not what was chosen for it.
        by_name = {name for column in self.sample.columns for name in self._unmapped.fields_in(column)}
        # Unless it is mapped, each row says whether that one is its conversation.
        by_name.discard(CONVERSATION)
        pairs += [(name, "") for name in sorted(by_name - {use for use, _column in pairs})]
        asked = enumerate(self.upload.project.rubric.questions)
        pairs += [(name, theirs) for number, name in asked if (theirs := posted.get(f"question-{number}"))]
        words = zip(posted.getlist("word"), posted.getlist("meaning"), strict=False)
        layout = Layout.of(
            pairs,
            words=[(word, meaning.strip()) for word, meaning in words if meaning],
            judge=posted.get("judge", ""),
            threshold=posted.get("threshold", ""),
            lower_is_better="lower_is_better" in posted,
            is_sheet=self.has_roles,
        )
        layout.corrects = "corrects" in posted
        questions = self.upload.project.rubric.questions
        for number, (use, column) in enumerate(uses if self.has_roles else ()):
            if use in (VOTE, VERDICT) and (speaker := posted.get(f"speaker-{number}", "").strip()):
                layout.speakers[fold(column)] = speaker
            if use in (VOTE, LABEL, VERDICT) and posted.get(f"asks-{number}") in questions:
                layout.questions[fold(column)] = str(posted[f"asks-{number}"])
        return layout

    def context(self, unknown_words: list[str], posted: QueryDict | None) -> dict[str, Any]:
        """With `posted`, the columns are shown as they were sent, though that is no layout."""
        layout, rubric = Layout(**self.upload.layout), self.upload.project.rubric
        uses = self._uses(layout)
        rows = [
            ColumnRow(
                storable(column),
                [
                    storable(_example(value)[: EXAMPLE_CHARACTERS + 1])
                    for value in self.sample.values(column)[:EXAMPLES]
                ],
                posted.get(f"use-{number}", "") if posted else uses.get(fold(column), ""),
                posted.get(f"speaker-{number}", "") if posted else layout.speakers.get(fold(column), ""),
                posted.get(f"asks-{number}", "") if posted else layout.questions.get(fold(column), ""),
                heading_of(storable(column), Layout(said=layout.said), rubric.questions),
            )
            for number, column in enumerate(self.sample.columns)
        ]
        roles = {
            VOTE: _("A person's vote"),
            LABEL: _("The final label"),
            VERDICT: _("A judge's verdict"),
            SCORE: _("A judge's score"),
            EXPLANATION: _("The judge's explanation"),
        }
        choices = (choice for criterion in rubric.questions.values() for choice in criterion.choices)
        meanings = {choice: answer_name(choice) for choice in choices} | {
            ACCEPT: pgettext("what a word in a file means", "accept"),
            REJECT: pgettext("what a word in a file means", "reject"),
            UNCERTAIN: answer_name(UNCERTAIN),
        }
        words = {fold(word): storable(word) for word in (*layout.words, *unknown_words)}
        theirs = [name for name in self.sample.questions if is_storable(name)]
        return {
            "columns": rows,
            "headings": [
                (number, row)
                for number, row in enumerate(rows if self.has_roles else ())
                if row.use in (VOTE, VERDICT) or (row.use == LABEL and len(rubric.questions) > 1)
            ],
            "doubts": [storable(note) for note in doubts(self.sample, rubric, layout)]
            if self.has_roles
            else [],
            "unplaced": self._unplaced(layout),
            "asked": list(rubric.questions) if len(rubric.questions) > 1 else [],
            "read_as": self.sample.read_as,
            "is_whole": takes_messages_whole(layout),
            "has_messages": self.sample.tool == OpenAIChat.name or takes_messages_whole(layout),
            "fields": [
                (name, name if name in rubric.questions else field_name(name)) for name in self.fields
            ],
            "roles": roles if self.has_roles else {},
            "layout": layout,
            "may_correct": self.has_roles and self.upload.project.every_case.exists(),
            # A word's control keeps its id and place, so that a choice survives the page's being refreshed.
            "words": [(digest(key)[:12], word, layout.words.get(key)) for key, word in sorted(words.items())],
            "meanings": list(meanings.items()),
            "their_questions": theirs,
            "questions": [(name, layout.fields.get(name, "")) for name in rubric.questions]
            if len(theirs) > 1
            else [],
            "has_scores": bool(layout.said.get(SCORE))
            or (self.upload.kind == Upload.Kind.VERDICTS and SCORE in uses.values())
            or any(said.score for entry in self.sample.entries for said in entry.verdicts),
        }

    def _unplaced(self, layout: Layout) -> list[str]:
        """People's columns that answer no one question, where the rubric asks several."""
        questions = self.upload.project.rubric.questions
        if len(questions) == 1:
            return []
        return [
            storable(column)
            for role in (VOTE, LABEL)
            for column in layout.said.get(role, ())
            if self.sample.values(column)
            and not (fold(column) in layout.questions or read_heading(column, questions).question)
        ]

    def _uses(self, layout: Layout) -> dict[str, str]:
        uses = {fold(column): role for role in ROLES for column in layout.said.get(role, ())}
        uses |= {fold(column): name for name, column in layout.fields.items() if name in self.fields}
        free = [column for column in self.sample.columns if fold(column) not in uses]
        try:
            given = self._unmapped.assign(free)
        except Refused:
            # Two columns could be one field, which the check reports and the user decides.
            given = {column: self._unmapped.fields_in(column) for column in free}
        return uses | {
            fold(column): name
            for column, names in given.items()
            for name in names
            if name not in layout.fields
            and (name != CONVERSATION or self._holds_conversations(column, given))
        }

    def _holds_conversations(self, column: str, given: Mapping[str, Sequence[str]]) -> bool:
        """Beside answers, a column of that name may be an id or the history."""
        answers = [other for other, names in given.items() if ANSWER in names]
        return bool(self.sample.values(column)) and not any(map(self.sample.values, answers))


def _example(value: Any) -> str:
    if isinstance(value, list) and is_chat(value):
        value = [message for message in value if is_question(message)] or value
    return inline_text(with_placeholders(value))
