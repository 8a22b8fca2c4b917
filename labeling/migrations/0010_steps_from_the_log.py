from collections import defaultdict
from functools import partial
from typing import Any

from django.db import migrations

from common.batches import batches
from labeling.labels.steps_from_log import steps_from_log


def rows_of(apps: Any, project: int, table: str) -> Any:
    rows = apps.get_model("labeling", table.removesuffix("s"))._base_manager
    if table == "cases":
        return rows.filter(case_set__project=project)
    return rows.filter(project=project)


def read(apps: Any, project: int, table: str, *columns: str) -> Any:
    return rows_of(apps, project, table).order_by("pk").values("id", *columns).iterator()


def number_steps(apps: Any, schema_editor: Any) -> None:
    for project in list(apps.get_model("labeling", "Project")._base_manager.values_list("pk", flat=True)):
        for table, rows in steps_from_log(partial(read, apps, project)).items():
            alike = defaultdict(list)
            for pk, values in rows.items():
                alike[tuple(values.items())].append(pk)
            for changes, keys in alike.items():
                for batch in batches(keys):
                    rows_of(apps, project, table).filter(pk__in=batch).update(**dict(changes))


class Migration(migrations.Migration):
    dependencies = [("labeling", "0009_steps")]

    operations = [migrations.RunPython(number_steps, migrations.RunPython.noop)]
