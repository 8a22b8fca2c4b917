from array import array
from collections.abc import Iterator

from pydantic_core import from_json

from common.batches import batches
from common.text import distinct, fold, listed, quoted
from labeling.cases.blind_browsing import find_blind_cases, seen_blind
from labeling.cases.browsing import Search
from labeling.cases.fields import CONVERSATION, SOURCE_FIELDS
from labeling.cases.images import with_image_data
from labeling.models import Case, Participant, has_conversations
from transfer.exports.scope import Scope, as_text, cases_in_batches
from transfer.exports.table import Row, Table, make_way

_CAME_LATE = "A correction added fields of metadata during this export. Export again to get them."


def cases_table(scope: Scope) -> Table:
    """A file imported with `--map` can leave metadata that is called `id` or `answer`."""
    content_fields = [*SOURCE_FIELDS, *scope.project.rubric.answer_fields]
    if has_conversations(scope.cases):
        content_fields.append(CONVERSATION)
    has_images = scope.project.images.exists()
    own = ["id", *content_fields, "group", "split"]
    # The header comes first, so the metadata is read twice. Cases that arrive meanwhile are left out.
    spellings: dict[str, None] = {}
    keys = array("q")
    for batch in cases_in_batches(scope.project, scope.cases, as_text("metadata")):
        spellings.update((name, None) for _pk, text in batch for name in sorted(from_json(text)))
        keys.extend(pk for pk, _text in batch)
    columns = make_way(distinct(spellings), taken=own, prefix="metadata.")
    moved = {fold(name): column for name, column in columns.items() if name != column}

    known = set(map(fold, spellings))

    def rows() -> Iterator[Row]:
        stored = ("external_id", "group", "split", as_text("content"), as_text("metadata"))
        for batch in cases_in_batches(scope.project, scope.cases, *stored, keys=keys):
            for _pk, case_id, group, split, *texts in batch:
                content, metadata = map(from_json, texts)
                if late := [name for name in metadata if name not in spellings and fold(name) not in known]:
                    metadata = {name: value for name, value in metadata.items() if name not in late}
                    if _CAME_LATE not in notes:
                        notes.append(_CAME_LATE)
                if has_images:
                    content = with_image_data(scope.project.pk, content)
                yield {
                    "id": case_id,
                    **{name: content.get(name) for name in content_fields},
                    "group": group,
                    "split": split,
                    **{moved.get(fold(name), name): metadata[name] for name in sorted(metadata)},
                }

    note = (
        "Metadata that has the name of one of a case's own columns is written as: "
        f"{listed(map(quoted, moved.values()))}."
    )
    notes = [note] if moved else []
    return Table([*own, *columns.values()], rows(), notes)


def open_cases_table(reader: Participant) -> Table:
    """Those that the table of cases withholds from a reader who labels, as the labeling screen shows them."""
    project, keys = reader.project, find_blind_cases(reader, Search())

    def views() -> Iterator[tuple[Row, Row]]:
        for batch in batches(keys):
            for case in Case.objects.filter(pk__in=batch).order_by("position"):
                content = seen_blind(project, case)
                yield content, content.pop("metadata", {})

    fields: dict[str, None] = {}
    spellings: dict[str, None] = {}
    for content, metadata in views():
        fields |= dict.fromkeys(content)
        spellings |= dict.fromkeys(metadata)
    own = [*(name for name in SOURCE_FIELDS if name in fields), *sorted(fields.keys() - {*SOURCE_FIELDS})]
    columns = make_way(distinct(spellings), taken=own, prefix="metadata.")
    by_fold = {fold(name): column for name, column in columns.items()}
    rows = (
        with_image_data(project.pk, content) | {by_fold[fold(name)]: one for name, one in metadata.items()}
        for content, metadata in views()
    )
    return Table([*own, *columns.values()], rows)
