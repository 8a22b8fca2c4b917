from typing import Any

from django.db import migrations

from labeling.cases.groups import join_spellings


def join(apps: Any, schema_editor: Any) -> None:
    join_spellings(apps.get_model("labeling", "Case")._base_manager.all())


class Migration(migrations.Migration):
    dependencies = [("labeling", "0010_steps_from_the_log")]

    operations = [migrations.RunPython(join, migrations.RunPython.noop)]
