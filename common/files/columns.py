"""Which column of a table gives which field."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.paths import heads_of
from common.text import fold, listed, quoted

Aliases = Mapping[str, Sequence[str]]

# What other tools and people's sheets call each field. docs/reference/files.md lists them.
CASE_ALIASES: Aliases = {
    "id": ("case", "case_id"),
    "input": ("question", "user_input", "query", "prompt"),
    "answer": ("response", "actual_output", "output", "completion", "model_answer", "model_response"),
    "context": ("contexts", "retrieved_contexts", "retrieval_context"),
    "reference": ("expected_output", "expected_answer", "reference_answer", "gold_answer", "ground_truth"),
}
# Where a table takes the second field, a row that has it needs no first.
STAND_INS = {"answer": "conversation"}
JUDGEMENT_ALIASES: Aliases = {"case": ("case_id", "id"), "annotator": ("rater", "voter", "labeler")}


class Columns:
    """A field comes from the column that the mapping names, or else from one of its own name or an alias.

    A field that is mapped to "" comes from none.
    """

    def __init__(
        self,
        required: Sequence[str],
        optional: Collection[str],
        mapping: Mapping[str, str],
        aliases: Aliases | None = None,
    ) -> None:
        fields = {fold(name): name for name in (*required, *optional)}
        self.required = required
        chosen: dict[str, str] = {}
        for typed, column in mapping.items():
            name = fields.get(fold(typed))
            if name is None:
                cause = _("cannot map %(name)s; the fields are %(fields)s")
                raise Refused(cause % {"name": quoted(typed), "fields": listed(fields.values())})
            if name in chosen:
                raise Refused(_("%(name)s is mapped twice") % {"name": name})
            if name in required and not column.strip() and not mapping.get(STAND_INS.get(name, "")):
                raise Refused(_("Choose the column that holds %(field)s.") % {"field": name})
            chosen[name] = column
        self.mapped = {name: column for name, column in chosen.items() if column.strip()}
        self.paths = [column for column in self.mapped.values() if "." in column]

        self.notes: list[str] = []
        self._fields_in: dict[str, list[str]] = defaultdict(list)
        for name, column in self.mapped.items():
            self._fields_in[fold(column)].append(name)
        unmapped = {column: name for column, name in fields.items() if name not in chosen}
        taken = {
            name: self._fields_in[column] for column, name in unmapped.items() if column in self._fields_in
        }
        for name, by in taken.items():
            self._note_taken(name, by)
        self._fields_in |= {column: [name] for column, name in unmapped.items() if name not in taken}
        self._alias_of = {
            alias: name
            for name in unmapped.values()
            for alias in (aliases or {}).get(name, ())
            if alias not in self._fields_in and alias not in fields
        }

    def fields_in(self, column: str) -> Sequence[str]:
        """Those that it could give. Beside other columns, an alias may give none: see `assign`."""
        name = fold(column)
        return [self._alias_of[name]] if name in self._alias_of else self._fields_in.get(name, [])

    def assign(self, found: Collection[str]) -> dict[str, Sequence[str]]:
        """The fields that each of these columns gives."""
        given: dict[str, Sequence[str]] = {column: self._fields_in.get(fold(column), ()) for column in found}
        named = {name for names in given.values() for name in names}
        by_alias: dict[str, str] = {}
        for column in found:
            if (name := self._alias_of.get(fold(column))) is None:
                continue
            words = {"column": quoted(column.strip()), "name": name}
            if name in named:
                if name in self.required:
                    self._note(_("The column %(name)s gives %(name)s, so %(column)s does not.") % words)
            elif by_alias.setdefault(name, column) != column:
                cause = _("Both %(first)s and %(column)s could be %(name)s. Map or rename the one that is.")
                raise Refused(cause % (words | {"first": quoted(by_alias[name])}))
            else:
                given[column] = [name]
                # `case` is what the other tables call the id, so that is no guess.
                if name != "id":
                    self._note(_("The column %(column)s was read as %(name)s.") % words)
        return given

    def could_give(self, found: Collection[str]) -> set[str]:
        """The fields that a table with this header may have. A path counts if it starts in a column."""
        names = {name for column in found for name in self.fields_in(column)}
        columns = {*map(fold, found)} if self.paths else set()
        for path in self.paths:
            if not columns.isdisjoint(map(fold, heads_of(path))):
                names.update(self.fields_in(path))
        return _with_stand_ins(names)

    def require(self, names: Iterable[str], found: Collection[str], *, is_header: bool = False) -> None:
        present = _with_stand_ins({name for column in found for name in self.fields_in(column)})
        if is_header:
            present = self.could_give(found)
        if missing := [quoted(self.mapped.get(name, name)) for name in names if name not in present]:
            cause = _("No column is named %(missing)s; found %(found)s. Map or rename the one that holds it.")
            shown = listed(quoted(column, 30) for column in list(found)[:12])
            raise Refused(cause % {"missing": listed(dict.fromkeys(missing)), "found": shown})

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _note_taken(self, name: str, by: Sequence[str]) -> None:
        cause = _(
            "The column %(name)s is mapped to %(by)s, so nothing gives %(name)s unless it is mapped too."
        )
        note = cause % {"name": name, "by": listed(by)}
        if name in self.required and STAND_INS.get(name) not in by:
            raise Refused(note)
        self._note(note)


def _with_stand_ins(names: set[str]) -> set[str]:
    return names | {name for name, stand_in in STAND_INS.items() if stand_in in names}
