import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("labeling", "0007_draw_key"),
    ]

    operations = [
        migrations.AddField(
            model_name="invitation",
            name="voter",
            field=models.ForeignKey(
                help_text="Whoever accepts is linked to them.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="labeling.participant",
            ),
        ),
        migrations.CreateModel(
            name="VoterLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "by_name",
                    models.BooleanField(
                        default=False, help_text="Version 0.1.0 made it, as the names matched."
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="voter_links",
                        to="labeling.participant",
                    ),
                ),
                (
                    "voter",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="link",
                        to="labeling.participant",
                    ),
                ),
            ],
        ),
    ]
