from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from django.db.models import Count
from django.utils.translation import gettext as _

from labeling.batches import batches
from labeling.errors import Refused
from labeling.files.tables import Row
from labeling.imports.base import Importer
from labeling.models import Case
from labeling.splits import anchor_answers, is_anchor
from labeling.words import digest, fold, listed, quoted

CONTENT_FIELDS = ("input", "context", "reference", "answer")


class CaseImporter(Importer[Case]):
    kind = "cases"
    model = Case
    keeps_other_columns = True
    rows_read = 0
    numbered = 0
    empty_answers = 0
    first_empty_line = 0

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        return ["answer"], ["id", "input", "context", "reference", "group", "split"]

    def prepare(self, rows: Sequence[Row]) -> None:
        for number, row in enumerate(rows, start=self.rows_read + 1):
            if "id" not in row.values:
                row.values["id"] = f"{self._id_prefix}{number}"
                self.numbered += 1
        self.rows_read += len(rows)
        ids = [row.values["id"].strip() for row in rows if isinstance(row.values["id"], str)]
        self._stored = {case.external_id: case for case in self.project.cases.filter(external_id__in=ids)}

    def build(self, row: Row) -> Case | None:
        case = self._read(row)
        self.refuse_repeat(case.external_id, row, _("The id %s") % quoted(case.external_id))
        if not case.content["answer"]:
            self.empty_answers += 1
            self.first_empty_line = self.first_empty_line or row.line
        stored = self._stored.get(case.external_id)
        if stored is None:
            return case
        if (stored.content, stored.metadata, stored.group) != (case.content, case.metadata, case.group):
            raise Refused(_("The project has a case %s with other content.") % quoted(case.external_id))
        if case.split not in ("", stored.split):
            raise Refused(
                _("Case %s is stored with another split, and cases never move.") % quoted(case.external_id)
            )
        self.result.unchanged += 1
        return None

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if self.numbered:
            note = _(
                "Rows with no id: %(count)d. Each is named by its row's number, counting from %(first)s."
            )
            yield note % {"count": self.numbered, "first": f"{self._id_prefix}1"}
        if self.table.other_columns and not self.table.has("input"):
            note = _("No column is named input. These are metadata, which no judge is shown: %s.")
            yield note % listed(map(quoted, self.table.other_columns))
        if self.empty_answers:
            note = _("Cases with an empty answer: %(count)d, the first on line %(line)d.")
            yield note % {"count": self.empty_answers, "line": self.first_empty_line}

    def publish(self) -> None:
        """Groups never straddle splits: a case that names none follows its group."""
        cases = self.project.cases
        placed = cases.filter(split__in=Case.Split.values)
        if (
            straddling := placed.values("group_key")
            .annotate(n=Count("split", distinct=True))
            .filter(n__gt=1)[:1]
        ):
            members = placed.filter(group_key=straddling[0]["group_key"]).values_list("split", "external_id")
            examples = listed(
                f"{quoted(case_id)} ({split})" for split, case_id in sorted(dict(members).items())
            )
            cause = _("Cases %s share a group or an input, so they must be in one split.") % examples
            raise self.file.error(None, cause)

        followers = cases.filter(split="", group_key__in=placed.values("group_key"))
        for split in Case.Split:
            ids = followers.filter(group_key__in=cases.filter(split=split).values("group_key"))
            for batch in batches(list(ids.values_list("pk", flat=True))):
                Case.objects.filter(pk__in=batch).update(split=split)

        if anchors := anchor_answers(self.project.rubric):
            for case_id, content in placed.exclude(split=Case.Split.DEV).values_list(
                "external_id", "content"
            ):
                if is_anchor(content, anchors):
                    cause = _(
                        "The answer of case %s is an example in the rubric, so its group must be in dev."
                    )
                    raise self.file.error(None, cause % quoted(case_id))

    @cached_property
    def _id_prefix(self) -> str:
        """Rows with no id are numbered from 1. A later file's numbers get a prefix, so as not to collide."""
        first = self.project.imports.filter(kind=self.kind).earliest("pk")
        return "" if first.file_digest == self.record.file_digest else f"{self.record.file_digest[:6]}-"

    def _read(self, row: Row) -> Case:
        external_id = row.identifier("id")
        group = row.identifier("group", required=False)
        split = fold(row.text("split"))
        if split and split not in Case.Split.values:
            raise Refused(_("The split %s is not dev, test or reserve.") % quoted(row.text("split")))

        # An empty answer is a real case. The other fields are absent when empty, as in any other format.
        content = {name: _checked(name, value) for name in CONTENT_FIELDS if (value := row.values.get(name))}
        content.setdefault("answer", "")
        source = content.get("input", "")
        if group:
            group_key = digest(["group", group])
        elif not isinstance(source, str) or source.strip():
            group_key = digest(["input", source])
        else:
            group_key = digest(["case", external_id])
        return Case(
            case_set=self.project.calibration_set,
            imported=self.record,
            external_id=external_id,
            content=content,
            metadata={name: value for name, value in row.others.items() if value not in (None, "")},
            group=group,
            group_key=group_key[:32],
            split=split,
            position=int(digest([self.project.slug, external_id])[:15], 16),
        )


def _checked(name: str, value: Any) -> Any:
    if isinstance(value, str) or (isinstance(value, list) and name in ("context", "reference")):
        return value
    if name in ("context", "reference"):
        raise Refused(_("%s must be text or a list.") % name)
    messages = value if isinstance(value, list) else [value]
    if not all(isinstance(message, dict) and isinstance(message.get("role"), str) for message in messages):
        raise Refused(_("%s must be text, or chat messages that each have a role.") % name)
    return value
