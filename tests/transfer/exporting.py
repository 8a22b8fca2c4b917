import json

from common.files.writing import TableFormat
from labeling.models import Project
from tests.support import build
from transfer.exports.export import export_table
from transfer.exports.kinds import Kind


def start_export(project, kind, file_format="jsonl", **options):
    project = Project.objects.get(pk=project.pk)
    return export_table(project=project, kind=Kind(kind), file_format=TableFormat(file_format), **options)


def exported_file(project, kind, file_format="jsonl", **options):
    export = start_export(project, kind, file_format, **options)
    return build.file(b"".join(export), export.file_name)


def exported(project, kind, **options):
    return [json.loads(line) for line in exported_file(project, kind, **options).source.decode().splitlines()]


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]
