"""Traffic that comes as a table of cases."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import IO

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.source_file import TextFile
from common.files.tables import Record, Row
from common.files.tools import recognise_tool
from labeling.imports.cases import CaseReader
from labeling.imports.images import ImageChecker
from labeling.imports.importer import Imported, Rows, Staging
from labeling.imports.staging import check_entries
from labeling.models import TRAFFIC, Case, Import
from releases.models import Arrival, Watch
from releases.watches.inbox import admitted, filled_in, take_in

MAX_TRAFFIC_BYTES = 100 * 1024**2
# A zip's rows may each name the same large image.
MAX_READ_BYTES = 1024**3
_IN_MEMORY_BYTES = 4 * 1024**2


def send_table(*, watch: Watch, file: TextFile, mapping: Mapping[str, str] | None = None) -> Imported:
    """One bad row refuses them all, so the others wait on disk until the last has been read."""
    if file.size > MAX_TRAFFIC_BYTES:
        raise file.error(
            None,
            _("the file is larger than the limit of %(size)s MB") % {"size": MAX_TRAFFIC_BYTES // 1024**2},
        )
    with admitted(watch), tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
        read = check_entries(_TableReader(watch, file, mapping or {}, spool))
        spool.seek(0)
        added = take_in(watch, (Arrival(**pickle.load(spool)) for _row in range(read.added)))
    return Imported(added, read.added - added, read.notes)


class TrafficReader(CaseReader):
    """It reads cases by the rules of any other table, and stores nothing."""

    kind = TRAFFIC

    def __init__(self, watch: Watch, file: TextFile, mapping: Mapping[str, str] | None = None) -> None:
        super().__init__(watch.project, file, mapping)
        self.watch = watch
        self.staging = Staging(Import(project=watch.project), None)

    def arrival_from(self, record: Record) -> Arrival:
        """Raises Refused."""
        row = self.table.row(1, record)
        self.prepare([row])
        return self._as_arrival(self.build(row))

    def build(self, row: Row) -> Case:
        return self._checked_case(row)

    def publish(self) -> None:
        """An inbox has no hidden rows."""

    def _as_arrival(self, case: Case) -> Arrival:
        arrival = Arrival(
            external_id=case.external_id,
            content=self._images.with_data_again(case.content),
            metadata=case.metadata,
            group=case.group,
            text_key=case.text_key,
        )
        return filled_in(self.watch, arrival)

    def _check_id_is_new(self, case: Case, row: Row) -> None:
        """Traffic repeats itself. The inbox keeps the first."""

    @property
    def _id_prefix(self) -> str:
        """The same table gives the same ids, and no other does."""
        return f"{self.file.digest[:16]}-"

    @cached_property
    def _images(self) -> ImageChecker:
        return ImageChecker(self.file, self.record)


class _TableReader(TrafficReader):
    _SPOOLED = ("external_id", "content", "metadata", "group", "text_key", "size")

    def __init__(self, watch: Watch, file: TextFile, mapping: Mapping[str, str], spool: IO[bytes]) -> None:
        super().__init__(watch, file, mapping)
        self._mapped, self._spool = list(mapping.values()), spool

    def entries(self) -> Iterator[Rows]:
        tool = recognise_tool(self.file, pairwise=self.project.rubric.is_pairwise, mapped=self._mapped)
        for row in self.table.rows_of(tool) if tool else self.table:
            yield [(self, row)]
        if tool:
            self.table.notes += [
                _("Read as %(format)s, for its cases alone.") % {"format": tool.name},
                *tool.notes,
            ]

    def build(self, row: Row) -> Case:
        case = super().build(row)
        if self._spool.tell() > MAX_READ_BYTES:
            raise Refused(_("With their images, the cases are larger than 1 GB. Send fewer at a time."))
        arrival = self._as_arrival(case)
        pickle.dump({name: getattr(arrival, name) for name in self._SPOOLED}, self._spool)
        return case
