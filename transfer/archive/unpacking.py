"""An archive to a project, all or nothing: short batches under a hidden project, then one step to show it."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from django.db import DataError, IntegrityError, transaction
from django.db.models import Model
from django.utils import timezone

from accounts.users import hold_accounts
from common.errors import Conflict, Refused
from common.language.english import in_english
from common.text import listed, quoted
from judging.models import Connection, Exchange, Run, Verdict
from judging.runs.answering_models import note_watch_models
from labeling.cases.groups import join_spellings
from labeling.labels.refresh_status import settle_after_upgrade
from labeling.models import Case, Project, Role, Tombstone, User
from labeling.projects.event_log import record_event
from labeling.projects.setup import check_slug
from reports.models import Improvement
from transfer.archive.container import Archive, Row, open_archive
from transfer.archive.people import Accounts, LinksByName, seat_members
from transfer.archive.rows import missing_steps, read_rows
from transfer.archive.tables import CONSULTATIONS, PARTICIPANTS, PROJECT, RUNS, TABLES, Table
from transfer.erasure.delete_project import abandoned_projects, hidden_slug, remove_rows
from transfer.project_rows import references

# The tables that a file can fill, and the column for the person whom it named.
AUTHORS = {"votes": "voter", "rulings": "adjudicator"}


@dataclass
class Arrival:
    project: Project
    members: list[User] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@in_english()
def import_project(*, path: Path, slug: str = "", accounts: Accounts | None = None) -> Arrival:
    with open_archive(path) as archive:
        unpacking = _Unpacking(archive, slug, accounts or Accounts())
        for abandoned in abandoned_projects():
            remove_rows(abandoned.pk)
        try:
            return unpacking.run()
        except BaseException as error:
            if unpacking.project.pk:
                remove_rows(unpacking.project.pk)
            if isinstance(error, DataError | IntegrityError | OverflowError):
                raise archive.damaged(f"the rows of {unpacking.table} do not fit together") from None
            raise


class _Keys:
    """The primary key that each row has been given."""

    def __init__(self) -> None:
        self.given: dict[type[Model], array[int]] = defaultdict(lambda: array("q"))

    def of(self, model: type[Model], value: int) -> int:
        if value < 0:
            raise IndexError(value)
        return value and self.given[model][value - 1]

    def up_to(self, model: type[Model], value: int) -> int:
        # Runs are read before verdicts. Their marks wait as they are, for `_mark_runs`.
        return self.of(model, value) if model in self.given else value


class _Unpacking:
    def __init__(self, archive: Archive, slug: str, accounts: Accounts) -> None:
        """Refuses what it can before anything is written."""
        self.archive, self.accounts, self.keys, self.table = archive, accounts, _Keys(), PROJECT.name
        if not archive.tables.keys() <= {table.name for table in TABLES}:
            raise archive.too_new()
        if len(rows := next(read_rows(archive, PROJECT, self.keys), [])) != 1:
            raise archive.damaged("it does not hold one project")
        self.project = Project(**rows[0])
        self.slug = slug or self.project.slug
        self._check_slug()
        people = [row for batch in read_rows(archive, PARTICIPANTS, self.keys) for row in batch]
        self.had = {row.get("name", ""): row.get("user") for row in people}
        accounts.choose(self.had)
        self.connections = dict(Connection.objects.values_list("name", "pk"))
        self.stopped_runs = self.lost_consultations = 0
        self.steps = missing_steps(archive)

    def run(self) -> Arrival:
        project, created_at = self.project, self.project.created_at or timezone.now()
        project.slug, project.hidden_at = hidden_slug(), timezone.now()
        with transaction.atomic():
            project.save()
        for table in TABLES[1:]:
            self.table = table.name
            self._store(table)
        self._mark_runs()
        note_watch_models(Exchange.objects.filter(project=project))
        if not (project.rubricversions.exists() and project.case_sets.filter(is_calibration=True).exists()):
            raise self.archive.damaged("it has no rubric or no calibration set")
        join_spellings(Case._base_manager.filter(case_set__project=project))
        if self.steps:
            settle_after_upgrade(project)
        notes = list(self._notes())
        with transaction.atomic():
            hold_accounts()
            self._check_slug()
            self._touch(slug=self.slug, created_at=created_at, hidden_at=None)
            project.hold()
            record_event(project, "project.imported")
            return Arrival(project, seat_members(project, self.accounts.choose(self.had)), notes)

    def _store(self, table: Table) -> None:
        own = {"project_id": self.project.pk} if "project" in references(table.model) else {}
        given = self.keys.given[table.model]
        steps = self.steps.get(table.name, {})
        for rows in read_rows(self.archive, table, self.keys):
            for number, row in enumerate(rows, start=len(given) + 1):
                row |= steps.get(number, {})
            staged = [
                table.model(**own, **{table.fields[name].attname: value for name, value in row.items()})
                for row in rows
                if self._settled_in(table, row)
            ]
            with transaction.atomic():
                self._touch()
                table.model._base_manager.bulk_create(staged)
            given.extend(one.pk for one in staged)

    def _settled_in(self, table: Table, row: Row) -> bool:
        """An archive starts no call, and names no endpoint. False for a row that has no place here."""
        if table is PARTICIPANTS and not row.pop("user", None):
            # Nobody could use them, and cases would wait for an expert who cannot sign in.
            row |= {f"is_{role}": False for role in Role.values}
        elif (author := AUTHORS.get(table.name)) and row.get("imported") and row.get(author):
            row[author] = self._links_by_name.voter_for(row[author])
        elif table is RUNS and row.get("state") not in (Run.State.FINISHED, Run.State.STOPPED):
            row |= {
                "state": Run.State.STOPPED,
                "stop_cause": Run.Stop.EXPORTED,
            }
            self.stopped_runs += 1
        elif table.model is Improvement and not row.get("ended_at"):
            row |= {"ended_at": timezone.now(), "trouble": str(Run.Stop.EXPORTED.label)}
        elif table is CONSULTATIONS:
            if row.get("connection") not in self.connections:
                self.lost_consultations += 1
                return False
            row["connection"] = self.connections[row["connection"]]
            row["sent_at"] = row.get("sent_at") or timezone.now()
        return True

    @cached_property
    def _links_by_name(self) -> LinksByName:
        return LinksByName(self.project, self.had)

    def _mark_runs(self) -> None:
        runs = Run.objects.filter(version__project=self.project)
        for row in runs.values("pk", *RUNS.keys_inside):
            pk = row.pop("pk")
            if not all(0 <= mark <= len(self.keys.given[Verdict]) for mark in row.values()):
                raise self.archive.damaged(f"the rows of {RUNS.name} do not fit together")
            marks = {name: self.keys.up_to(Verdict, mark) for name, mark in row.items()}
            Run.objects.filter(pk=pk).update(**marks)

    def _touch(self, **changes: Any) -> None:
        mine = Project.with_hidden.filter(pk=self.project.pk)
        is_there = mine.update(**{"hidden_at": timezone.now()} | changes)
        if not is_there or Tombstone.objects.filter(project_id=self.project.pk).exists():
            raise Conflict(
                "This import stalled, and was cleared away. Nothing was stored; try again.",
                "import_stalled",
            )

    def _check_slug(self) -> None:
        check_slug(self.slug)
        if Project.objects.filter(slug=self.slug).exists():
            raise Refused(
                f"There is already a project {quoted(self.slug)}. Give another with --slug.",
                "slug_taken",
            )

    def _notes(self) -> Iterator[str]:
        named = {version.definition.connection for version in self.project.judgeversions.all()}
        if missing := sorted(name for name in named if name and name not in self.connections):
            yield (
                "Its judges name connections that this server lacks: "
                f"{listed(map(quoted, missing))}. `jurat connection add` adds one."
            )
        if self.stopped_runs:
            yield f"Runs that were under way, and are now stopped: {self.stopped_runs}."
        if self.lost_consultations:
            yield (
                "Pieces of a model's advice on a checklist, left out for want of their "
                f"connection: {self.lost_consultations}."
            )
