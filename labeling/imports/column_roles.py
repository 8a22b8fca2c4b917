"""A look at a file's first rows, and what its columns seem to hold. No database."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.columns import CASE_ALIASES, Aliases, Columns
from common.files.sheets.entries import Entry
from common.files.sheets.layout import EXPLANATION, LABEL, SCORE, VERDICT, VOTE, Layout
from common.files.sheets.speakers import read_heading
from common.files.source_file import TextFile
from common.files.tables import read_records
from common.files.tools import recognise_tool
from common.text import fold, listed, quoted, read_number
from labeling.cases.fields import FIELDS
from labeling.imports.answer_synonyms import LONGEST_WORD, Vocabulary, opening_word
from labeling.rubrics.definition import Rubric

SAMPLE_ROWS = 200
CASE_FIELDS = ("id", *FIELDS, "group", "split")
_MODELS = ("(?:chat)?gpt", "claude", "gemini")
_JUDGES = rf"judge|grader|llm|{'|'.join(_MODELS)}|pred|predict\w*"
# The first that fits decides: `final verdict` is a label.
_NAMES = (
    (LABEL, r"final|gold|adjudicat\w*|consensus|majority|ruling"),
    (VOTE, r"annotator|rater|reviewer|expert|labell?er|coder|person|vote|human(?! label$)"),
    (LABEL, r"label"),
    (VERDICT, rf"verdict|{_JUDGES}"),
)
# A column about a judgement is none, and in one about a fault, yes is what fails.
_NOT_GUESSED = (
    r"(?:dis)?agree\w*|(?:mis)?match\w*|same|diff\w*|vs|confiden\w*|done|id|name|date|notes?|comments?|"
    r"latency|time|duration|tokens?|cost|length|count|temperature|version|avg|average|mean|sum|total|"
    r"errors?|wrong|incorrect|flag\w*|hallucinat\w*|harmful|toxic\w*|unsafe"
)
_EXPLAINS = r"explanation|reason|reasoning|rationale"
# A few slips must not hide a column. They are then refused by row.
_MOSTLY = 0.8


@dataclass(frozen=True)
class Sample:
    """`tool` names the tool that wrote the file, if one did, and `read_as` says so to the user."""

    entries: list[Entry]
    tool: str = ""
    read_as: str = ""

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
        return Sample([entry for entry in read if isinstance(entry, Entry)], tool.name, str(tool.read_as))
    records = list(islice(read_records(file, Columns([], [*fields, *named], {}, aliases), []), SAMPLE_ROWS))
    entries = [Entry(record) for _line, record in records if not isinstance(record, Refused)]
    if not entries:
        line, cause = records[0] if records else (None, _("the file has no rows"))
        raise file.error(line, str(cause))
    return Sample(entries)


def guess_layout(sample: Sample, rubric: Rubric, given: Layout) -> tuple[Layout, list[str]]:
    """Fills in the roles that the user left out, and says so. Both a column's name and its cells must fit."""
    vocabulary = Vocabulary(given.words)
    guessed: dict[str, list[str]] = {}
    late: dict[str, list[str]] = {}
    for column in _metadata(sample, given):
        role, values = _role_by_name(column, rubric), sample.values(column)
        is_scored = role == VERDICT and _are_scores(values)
        if is_scored and given.threshold is not None and not all(value in ("0", "1") for value in values):
            guessed.setdefault(SCORE, []).append(column)
        elif role and _are_judgements(values, rubric, vocabulary, may_explain=role == VERDICT):
            guessed.setdefault(role, []).append(column)
        elif is_scored:
            guessed.setdefault(SCORE, []).append(column)
        elif _has_word(column, _EXPLAINS):
            guessed.setdefault(EXPLANATION if role == VERDICT else "", []).append(column)
        elif role and not values and len(sample.entries) == SAMPLE_ROWS:
            late.setdefault(role, []).append(column)
    # These may begin further down, as where people shared out the rows.
    for role, columns in late.items():
        if role == VOTE or not guessed.keys() & ({VERDICT, SCORE} if role == VERDICT else {role}):
            guessed.setdefault(role, []).extend(columns)

    # One verdict and one score are taken for one judge's.
    judged = " ".join(column for role in (VERDICT, SCORE) for column in guessed.get(role, ()))
    if len(guessed.get(VERDICT, ())) == 1 and sum(_has_word(judged, model) for model in _MODELS) > 1:
        guessed.pop(SCORE, None)

    labelled = [read_heading(column, rubric.questions).question for column in guessed.get(LABEL, ())]
    open_roles = {
        VOTE: VOTE not in given.said,
        LABEL: LABEL not in given.said and len(set(labelled)) == len(labelled),
        **dict.fromkeys((VERDICT, SCORE), not (given.said.keys() & {VERDICT, SCORE} or sample.tool)),
    }
    said = {role: columns for role, columns in guessed.items() if open_roles.get(role)}
    if (
        EXPLANATION in guessed
        and EXPLANATION not in given.said
        and max(len(said.get(role, ())) for role in (VERDICT, SCORE)) == 1
    ):
        said[EXPLANATION] = guessed[EXPLANATION]
    notes = [_read_as(role, columns) for role, columns in said.items()]
    if len(said.get(VOTE, ())) > 1 and len(rubric.questions) == 1:
        notes.append(_("Each column of votes is taken for one person's, on the same question."))
    layout = replace(given, said=said | given.said)
    return layout, [*notes, *doubts(sample, rubric, layout)]


def doubts(sample: Sample, rubric: Rubric, layout: Layout) -> Iterator[str]:
    """Of the columns left as metadata, those whose cells or whose name say otherwise."""
    vocabulary = Vocabulary(layout.words)
    by_cells, by_name = [], []
    for column in _metadata(sample, layout):
        values = sample.values(column)
        if _are_judgements(values, rubric, vocabulary, may_explain=False):
            by_cells.append(quoted(column))
        elif _role_by_name(column, rubric) and not (sample.tool or _has_word(column, _EXPLAINS)):
            has_words = any(len(str(value)) <= LONGEST_WORD for value in values)
            if has_words:
                by_name.append(quoted(column))
    if by_name:
        note = _(
            "These are named like judgements but have unknown words, so are metadata unless "
            "mapped: %(columns)s."
        )
        yield note % {"columns": listed(by_name)}
    if by_cells:
        note = _(
            "These look like judgements too, but are metadata unless mapped to vote, label or "
            "verdict: %(columns)s."
        )
        yield note % {"columns": listed(by_cells)}


def _metadata(sample: Sample, layout: Layout) -> list[str]:
    taken = {*map(fold, layout.columns), *CASE_FIELDS}
    taken.update(alias for names in CASE_ALIASES.values() for alias in names)
    return [column for column in sample.columns if fold(column) not in taken]


def _role_by_name(column: str, rubric: Rubric) -> str:
    speaker, question = read_heading(column, rubric.questions)
    if question and not speaker:
        return LABEL
    asked = {word for name in rubric.questions for word in _words(name)}
    if _has_word(" ".join(word for word in _words(speaker) if word not in asked), _NOT_GUESSED):
        return ""
    role = next((role for role, names in _NAMES if _has_word(speaker, names)), "")
    # `predicted label` and `final judge vote` are no person's.
    is_machine = _has_word(speaker, f"{_JUDGES}|model|ai|auto") and not _has_word(speaker, "human|expert")
    return VERDICT if role and is_machine else role


def _words(column: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).casefold())


def _has_word(column: str, names: str) -> bool:
    return bool(re.search(rf"\b(?:{names})\b", " ".join(_words(column))))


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


def _read_as(role: str, columns: Iterable[str]) -> str:
    notes = {
        VOTE: _("Read as vote: %(columns)s."),
        LABEL: _("Read as label: %(columns)s."),
        VERDICT: _("Read as verdict: %(columns)s."),
        SCORE: _("Read as score: %(columns)s."),
        EXPLANATION: _("Read as explanation: %(columns)s."),
    }
    return notes[role] % {"columns": listed(map(quoted, columns))}
