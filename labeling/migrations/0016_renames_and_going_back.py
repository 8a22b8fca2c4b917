from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("labeling", "0015_tags"),
    ]

    operations = [
        migrations.AddField(
            model_name="case",
            name="asking_except",
            field=models.TextField(
                db_default="",
                default="",
                help_text="But for these versions, such as `,2,3,`, which asked otherwise and were taken back.",
            ),
        ),
        migrations.AddField(
            model_name="rubricversion",
            name="first_names",
            field=models.JSONField(
                default=dict,
                help_text="For each renamed question, its `name` and `labels` when it got its meaning.",
            ),
        ),
        migrations.AddField(
            model_name="rubricversion",
            name="restores",
            field=models.PositiveIntegerField(
                help_text="The earlier version that it goes back to.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="rubricversion",
            name="meaning_since",
            field=models.PositiveIntegerField(
                help_text="The version that gave the whole its meaning. Versions that share it accept alike."
            ),
        ),
    ]
