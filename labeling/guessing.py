"""A look at a file's first rows, and what its columns seem to hold. No database."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from django.utils.translation import gettext as _

from labeling.errors import Refused
from labeling.files.columns import CASE_ALIASES, Aliases, Columns
from labeling.files.entries import Entry
from labeling.files.layout import EXPLANATION, LABEL, SCORE, VERDICT, VOTE, Layout
from labeling.files.sheets import speaker_and_question
from labeling.files.tables import read_records
from labeling.files.text import TextFile
from labeling.files.tools import recognise_tool
from labeling.rubric import SIDES, Rubric
from labeling.vocabulary import Vocabulary, opening_word
from labeling.words import fold, listed, quoted, read_number

SAMPLE_ROWS = 200
CASE_FIELDS = ("id", "input", "context", "reference", "answer", *SIDES, "group", "split")
# The first that fits decides: `final verdict` is a label, and `judge label` a verdict.
_NAMES = (
    (LABEL, r"final|gold|adjudicat\w*|consensus|ruling"),
    (VOTE, r"annotator|rater|reviewer|expert|labell?er|coder|person|vote|human(?! label$)"),
    (VERDICT, r"judge|llm|gpt|claude|gemini|grader|prediction"),
    (LABEL, r"label"),
    (VERDICT, r"verdict"),
)
_EXPLAINS = r"explanation|reason|reasoning|rationale"
# A few slips must not hide a column. They are then refused by row.
_MOSTLY = 0.8


@dataclass(frozen=True)
class Sample:
    """`tool` names the tool that wrote the file, if one did."""

    entries: list[Entry]
    tool: str = ""

    @property
    def columns(self) -> list[str]:
        found = {fold(column): column.strip() for entry in reversed(self.entries) for column in entry.case}
        order = dict.fromkeys(fold(column) for entry in self.entries for column in entry.case)
        return [found[column] for column in order]

    @property
    def questions(self) -> list[str]:
        """Those that people answered, as the file names them."""
        people = (said for entry in self.entries for said in (*entry.votes, entry.label) if said)
        return list({fold(name): name for said in people for name in said.answers if name}.values())

    def values(self, column: str) -> list[object]:
        found = (
            value
            for entry in self.entries
            for name, value in entry.case.items()
            if fold(name) == fold(column)
        )
        return [value for value in found if (value.strip() if isinstance(value, str) else value)]


def sample_of(
    file: TextFile,
    *,
    fields: Collection[str] = CASE_FIELDS,
    aliases: Aliases = CASE_ALIASES,
    pairwise: bool | None = False,
    named: Sequence[str] = (),
) -> Sample:
    """`fields` and the columns `named` help to find the header. With `pairwise` None, no tool is tried."""
    if pairwise is not None and (tool := recognise_tool(file, pairwise=pairwise, mapped=named)):
        read = [entry for _line, entry in islice(tool, SAMPLE_ROWS)]
        return Sample([entry for entry in read if isinstance(entry, Entry)], tool.name)
    records = list(islice(read_records(file, Columns([], [*fields, *named], {}, aliases), []), SAMPLE_ROWS))
    entries = [Entry(record) for _line, record in records if not isinstance(record, Refused)]
    if not entries:
        line, cause = records[0] if records else (None, _("the file has no rows"))
        raise file.error(line, str(cause))
    return Sample(entries)


def guess_layout(sample: Sample, rubric: Rubric, given: Layout) -> tuple[Layout, list[str]]:
    """Fills in the roles that the user left out, and says so. Both a column's name and its cells must fit."""
    taken = {*map(fold, given.columns), *CASE_FIELDS}
    taken.update(alias for names in CASE_ALIASES.values() for alias in names)
    vocabulary = Vocabulary(given.words)
    guessed: dict[str, list[str]] = {}
    unnamed: list[str] = []
    for column in (column for column in sample.columns if fold(column) not in taken):
        role, values = _role_by_name(column, rubric), sample.values(column)
        if _are_judgements(values, rubric, vocabulary, may_explain=role == VERDICT):
            (guessed.setdefault(role, []) if role else unnamed).append(column)
        elif role == VERDICT and _are_scores(values):
            guessed.setdefault(SCORE, []).append(column)
        elif role == VERDICT and _has_word(column, _EXPLAINS):
            guessed.setdefault(EXPLANATION, []).append(column)

    labelled = [speaker_and_question(column, rubric.questions)[1] for column in guessed.get(LABEL, ())]
    open_roles = {
        VOTE: VOTE not in given.said,
        LABEL: LABEL not in given.said and len(set(labelled)) == len(labelled),
        **dict.fromkeys((VERDICT, SCORE), not (given.said.keys() & {VERDICT, SCORE} or sample.tool)),
    }
    if not (open_roles[LABEL] or LABEL in given.said):
        unnamed += guessed[LABEL]
    said = {role: columns for role, columns in guessed.items() if open_roles.get(role)}
    if (
        EXPLANATION in guessed
        and EXPLANATION not in given.said
        and max(len(said.get(role, ())) for role in (VERDICT, SCORE)) == 1
    ):
        said[EXPLANATION] = guessed[EXPLANATION]
    notes = [
        _("Read as %(role)s: %(columns)s.") % {"role": role, "columns": listed(map(quoted, columns))}
        for role, columns in said.items()
    ]
    if unnamed:
        note = _(
            "These look like judgements too, but are metadata unless mapped to vote, label or verdict: %s."
        )
        notes.append(note % listed(map(quoted, unnamed)))
    return replace(given, said=said | given.said), notes


def _role_by_name(column: str, rubric: Rubric) -> str:
    speaker, question = speaker_and_question(column, rubric.questions)
    if question and not speaker:
        return LABEL
    return next((role for role, names in _NAMES if _has_word(speaker, names)), "")


def _has_word(column: str, names: str) -> bool:
    return bool(re.search(rf"\b(?:{names})\b", " ".join(re.findall(r"[^\W\d_]+", column.casefold()))))


def _are_scores(values: Sequence[object]) -> bool:
    """A judge's errors may be many."""
    return 2 * sum(read_number(str(value)[:50]) is not None for value in values) >= len(values) > 0


def _are_judgements(
    values: Sequence[object], rubric: Rubric, vocabulary: Vocabulary, *, may_explain: bool
) -> bool:
    texts = [value for value in values if isinstance(value, str)]
    words = [(may_explain and opening_word(text)) or text for text in texts]
    numbers = [read_number(text[:50]) for text in texts]
    if any(number is not None and not number.is_integer() for number in numbers):
        return False
    return bool(values) and sum(vocabulary.knows(rubric, word) for word in words) >= _MOSTLY * len(values)
