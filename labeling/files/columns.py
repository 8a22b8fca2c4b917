"""Which column of a table gives which field."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from django.utils.translation import gettext as _

from labeling.errors import Refused
from labeling.words import fold, listed, quoted


class Columns:
    """A field comes from the column of its own name, unless the mapping names another."""

    def __init__(
        self, required: Sequence[str], optional: Collection[str], mapping: Mapping[str, str]
    ) -> None:
        fields = {fold(name): name for name in (*required, *optional)}
        self.required = required
        self.mapped: dict[str, str] = {}
        for typed, column in mapping.items():
            name = fields.get(fold(typed))
            if name is None:
                cause = _("cannot map %(name)s; the fields are %(fields)s")
                raise Refused(cause % {"name": quoted(typed), "fields": listed(fields.values())})
            if name in self.mapped:
                raise Refused(_("%s is mapped twice") % name)
            self.mapped[name] = column

        self.notes: list[str] = []
        self._fields_in: dict[str, list[str]] = defaultdict(list)
        for name, column in self.mapped.items():
            self._fields_in[fold(column)].append(name)
        for column, name in fields.items():
            if name in self.mapped:
                continue
            if column in self._fields_in:
                self._note_taken(name, by=self._fields_in[column])
            else:
                self._fields_in[column].append(name)

    def fields_in(self, column: str) -> Sequence[str]:
        return self._fields_in.get(fold(column), ())

    def require(self, names: Iterable[str], found: Collection[str]) -> None:
        present = {name for column in found for name in self.fields_in(column)}
        if missing := [quoted(self.mapped.get(name, name)) for name in names if name not in present]:
            cause = _("No column is named %(missing)s; found %(found)s. Rename the one that holds it.")
            shown = listed(quoted(column, 30) for column in list(found)[:12])
            raise Refused(cause % {"missing": listed(dict.fromkeys(missing)), "found": shown})

    def _note_taken(self, name: str, by: Sequence[str]) -> None:
        cause = _(
            "The column %(name)s is mapped to %(by)s, so nothing gives %(name)s unless it is mapped too."
        )
        note = cause % {"name": name, "by": listed(by)}
        if name in self.required:
            raise Refused(note)
        self.notes.append(note)
