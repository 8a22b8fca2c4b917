from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("labeling", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="case",
            name="doubted_at",
            field=models.DateTimeField(help_text="When its label was last doubted.", null=True),
        ),
        migrations.AddField(
            model_name="proposal",
            name="bulk_rule",
            field=models.CharField(
                blank=True,
                choices=[
                    ("stricter", "Take the stricter answer"),
                    ("kinder", "Take the more lenient answer"),
                    ("commoner", "Take the commoner answer, and in a tie the stricter"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="remark",
            name="kind",
            field=models.CharField(
                choices=[
                    ("skip", "Skipped"),
                    ("flag", "Flagged as broken"),
                    ("dismissal", "Flag dismissed"),
                    ("comment", "Comment"),
                    ("doubt", "Label doubted"),
                ],
                max_length=16,
            ),
        ),
    ]
