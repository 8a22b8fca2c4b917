"""The sheet that most teams have: a row for each answer, and a column for each person, label and judge."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache

from django.utils.translation import gettext as _

from common.errors import BadFile, Refused
from common.files.paths import with_paths
from common.files.sheets.entries import Entry, Said
from common.files.sheets.layout import EXPLANATION, LABEL, SCORE, VERDICT, VOTE, Layout
from common.files.sheets.speakers import heading_of
from common.files.source_file import TextFile
from common.text import fold, listed, quoted


class Sheet:
    """Moves the columns that the layout names out of each case, and into what was said of it.

    Another tool's file comes with its judges, and there `verdict` may name the ones to keep.
    """

    def __init__(self, file: TextFile, layout: Layout, questions: Collection[str]) -> None:
        self.file, self.layout, self.questions = file, layout, questions
        self._roles = {fold(column): role for role, columns in layout.said.items() for column in columns}
        self._also_fields = {*map(fold, layout.fields.values())}
        judges = {heading_of(column, layout, questions).speaker for column in layout.said.get(VERDICT, ())}
        scores = layout.said.get(SCORE, ())
        self._one_judge = len(judges) <= 1 and len(scores) <= 1 and bool(judges or scores)
        if layout.said.get(EXPLANATION) and not self._one_judge:
            raise file.error(None, _("an explanation needs one judge's verdict or score beside it"))
        self._found: dict[str, str] = {}
        self._heading = cache(lambda column: heading_of(column, layout, questions))
        # Most rows have the same columns.
        self._remembered_columns = lru_cache(64)(self._said_columns)
        self._paths = [column for column in layout.columns if "." in column]

    def entries(self, cases: Iterable[tuple[int, Entry | Refused]]) -> Iterator[tuple[int, Entry | Refused]]:
        is_sound = True
        for line, entry in cases:
            try:
                read = entry if isinstance(entry, Refused) else self._read(entry)
            except BadFile:
                raise
            except Refused as refusal:
                read = refusal
            is_sound &= isinstance(read, Entry)
            yield line, read
        missing = [quoted(column) for column in self.layout.said_columns if fold(column) not in self._found]
        if missing and self._found and is_sound:
            found = listed(quoted(name, 30) for name in list(self._found.values())[:20])
            cause = _("No column or judge is named %(missing)s; found %(found)s.")
            raise self.file.error(None, cause % {"missing": listed(missing), "found": found})

    def _read(self, entry: Entry) -> Entry:
        if self._paths:
            entry.case = with_paths(entry.case, self._paths)
        columns = self._remembered_columns(tuple(entry.case))
        if entry.verdicts:
            self._sort_out_verdicts(entry)
            columns = self._remembered_columns(tuple(entry.case))

        speakers: dict[tuple[str, str], Said] = {}
        for column, role, spelling, is_also_field in columns:
            value = entry.case[column] if is_also_field else entry.case.pop(column)
            if value is not None and not isinstance(value, str):
                raise Refused(_("%(name)s must be text, not a list or an object.") % {"name": quoted(column)})
            self._note(speakers, role, spelling, value or "")
        for (kind, _name), said in speakers.items():
            if kind == LABEL:
                entry.label = said
            else:
                (entry.votes if kind == VOTE else entry.verdicts).append(said)
        return entry

    def _said_columns(self, columns: tuple[str, ...]) -> list[tuple[str, str, str, bool]]:
        """Each with its role, its first spelling, and whether it also gives a field of the case."""
        for column in columns:
            self._found.setdefault(fold(column), column.strip())
        said = [
            (column, role, self._found[fold(column)], fold(column) in self._also_fields)
            for column in columns
            if (role := self._roles.get(fold(column)))
        ]
        # Verdicts come first, so that a judge is named after that column and not its score's.
        return sorted(said, key=lambda one: one[1] != VERDICT)

    def _sort_out_verdicts(self, entry: Entry) -> None:
        """Those that another tool's file came with."""
        for said in entry.verdicts:
            self._found.setdefault(fold(said.by), said.by.strip())
        # A column that is named like one of Ragas's metrics may hold what a person said.
        for said in [one for one in entry.verdicts if self._roles.get(fold(one.by)) in (VOTE, LABEL)]:
            entry.verdicts.remove(said)
            entry.case[said.by] = said.answers.get("", said.score)
        if VERDICT in self.layout.said or SCORE in self.layout.said:
            entry.verdicts = [
                said for said in entry.verdicts if self._roles.get(fold(said.by)) in (VERDICT, SCORE)
            ]
        else:
            entry.verdicts = [said for said in entry.verdicts if not said.only_if_named]

    def _note(self, speakers: dict[tuple[str, str], Said], role: str, column: str, value: str) -> None:
        by, question = self._heading(column)
        if role in (VOTE, LABEL) and value.strip() and not question and len(self.questions) > 1:
            raise self._unplaced(role, column)
        kind = role if role in (VOTE, LABEL) else VERDICT
        is_only = kind == LABEL or (kind == VERDICT and self._one_judge)
        if (key := (kind, "" if is_only else fold(by))) not in speakers:
            speakers[key] = Said("" if kind == LABEL else by or column)
        said = speakers[key]
        if role == SCORE:
            said.score = value
        elif role == EXPLANATION:
            said.note = "\n".join(filter(None, [said.note, value]))
        elif question in said.answers:
            causes = {
                VOTE: _("%(column)s and another column give the same vote"),
                LABEL: _("%(column)s and another column give the same label"),
                VERDICT: _("%(column)s and another column give the same verdict"),
            }
            raise self.file.error(None, causes[kind] % {"column": quoted(column)})
        else:
            said.answers[question] = value

    def _unplaced(self, role: str, column: str) -> BadFile:
        cause = _(
            "The name of the column %(column)s does not say which question it answers: %(questions)s. "
            "Choose its question, or map it like %(example)s."
        )
        first = next(iter(self.questions))
        example = f"vote:NAME:{first}=COLUMN" if role == VOTE else f"label:{first}=COLUMN"
        names = {"column": quoted(column), "questions": listed(self.questions), "example": quoted(example)}
        return self.file.error(None, cause % names)
