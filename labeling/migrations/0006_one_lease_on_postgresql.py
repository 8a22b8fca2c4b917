from django.db import migrations, models


class Migration(migrations.Migration):
    """On PostgreSQL, dropping the plain index on `expert` takes this partial one on the column with it."""

    dependencies = [("labeling", "0005_indexes_for_large_projects")]

    operations = [
        migrations.RemoveConstraint(model_name="assignment", name="one_lease_per_expert"),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "held")), fields=("expert",), name="one_lease_per_expert"
            ),
        ),
    ]
