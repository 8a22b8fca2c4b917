import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("judging", "0001_initial"),
        ("labeling", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="calls", to="labeling.case"
            ),
        ),
        migrations.AddField(
            model_name="judgeversion",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="%(class)ss", to="labeling.project"
            ),
        ),
        migrations.AddField(
            model_name="judgeversion",
            name="rubric_version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="labeling.rubricversion"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="connection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="runs", to="judging.connection"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="started_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="labeling.participant",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="runs", to="judging.judgeversion"
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="calls",
                to="judging.run",
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="call",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="verdict",
                to="judging.call",
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="verdicts", to="labeling.case"
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="imported",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="labeling.import"
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="%(class)ss", to="labeling.project"
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="verdicts",
                to="judging.judgeversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="judgeversion",
            constraint=models.UniqueConstraint(
                fields=("project", "name", "number"), name="judge_version_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "running")), fields=("version",), name="one_run_at_a_time"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["run", "state", "due_at"], name="call_queue"),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(fields=("run", "case"), name="call_once_per_run"),
        ),
        migrations.AddConstraint(
            model_name="verdict",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("call__isnull", False), ("imported__isnull", True)),
                    models.Q(("call__isnull", True), ("imported__isnull", False)),
                    _connector="OR",
                ),
                name="verdict_is_called_or_imported",
            ),
        ),
    ]
