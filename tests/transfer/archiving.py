import hashlib
import json
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from tests.support.needs import ROOT
from transfer.archive.packing import export_project
from transfer.archive.people import Accounts
from transfer.archive.unpacking import import_project

SAME = Accounts(same_names=True)
# A folder for each version, with the database, archive and manifest that it made of `whole_project`.
STORED = sorted((ROOT / "tests" / "fixtures" / "versions").glob("*"))


@contextmanager
def archived(project):
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "project.zip")).open("wb") as stream:
            export_project(project=project, stream=stream)
        yield path


def moved(project, slug="moved", accounts=SAME):
    """In the same database, where every row gets another primary key."""
    with archived(project) as path:
        return import_project(path=path, slug=slug, accounts=accounts)


def tables_in(path):
    with ZipFile(path) as archive:
        return {
            name.removesuffix(".jsonl"): [json.loads(line) for line in archive.read(name).splitlines()]
            for name in archive.namelist()
            if name.endswith(".jsonl")
        }


def rewrite(path, change):
    """`change` gets the tables and the index. The hashes are then made to fit."""
    tables = tables_in(path)
    with ZipFile(path) as archive:
        index = json.loads(archive.read("archive.json"))
    change(tables, index)
    index["tables"] = {}
    with ZipFile(path, "w") as archive:
        for name, rows in tables.items():
            data = "".join(json.dumps(row) + "\n" for row in rows).encode()
            archive.writestr(f"{name}.jsonl", data)
            index["tables"][name] = {"rows": len(rows), "sha256": hashlib.sha256(data).hexdigest()}
        archive.writestr("archive.json", json.dumps(index))


def assert_holds_all_of(later, earlier):
    """The later tables may have more columns, and more events."""
    for name, rows in earlier.items():
        found = later[name][: len(rows)] if name == "events" else later[name]
        assert [{key: row[key] for key in old} for row, old in zip(found, rows, strict=True)] == rows, name
