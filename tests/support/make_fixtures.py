"""`python -m tests.support.make_fixtures FOLDER` stores what this version writes, for later ones to open."""

import gzip
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from jurat.server.boot import boot
from tests.support.fake_llm import FakeLLM


def main(folder):
    folder.mkdir(parents=True)
    os.environ.pop("DATABASE_URL", None)
    with TemporaryDirectory() as home, FakeLLM() as llm:
        os.environ["JURAT_HOME"] = home
        boot()
        from jurat.server.backups import back_up, database_file
        from tests.support.whole_project import whole_project
        from transfer.archive.packing import export_project

        project = whole_project(llm)
        back_up(database_file(), backup := Path(home, "backup"))
        (folder / "database.sqlite3.gz").write_bytes(gzip.compress(backup.read_bytes()))
        (folder / "manifest.json").write_text(project.manifests.get().text)
        with (folder / "archive.zip").open("wb") as stream:
            export_project(project=project, stream=stream)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
