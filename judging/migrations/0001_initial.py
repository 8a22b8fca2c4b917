import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Call",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("claimed", "Claimed"), ("done", "Done")],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                (
                    "claims",
                    models.PositiveIntegerField(
                        default=0, help_text="Only the latest claim may store a verdict."
                    ),
                ),
                ("failures", models.PositiveSmallIntegerField(default=0)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When to try it, or when its lease ends."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("provider", models.CharField(choices=[("openai", "Openai")], max_length=16)),
                ("base_url", models.CharField(max_length=500)),
                ("key_env", models.CharField(blank=True, max_length=200)),
                (
                    "paused_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Every worker waits out a rate limit."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JudgeVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.CharField(max_length=64)),
                ("number", models.PositiveIntegerField()),
                ("source", models.TextField()),
                ("prompt", models.TextField()),
                ("reply_schema", models.TextField()),
                (
                    "answers_digest",
                    models.CharField(help_text="Versions that share it share their verdicts.", max_length=64),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("concurrency", models.PositiveSmallIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[("running", "Running"), ("finished", "Finished"), ("stopped", "Stopped")],
                        default="running",
                        max_length=16,
                    ),
                ),
                (
                    "answered",
                    models.BooleanField(
                        default=False, help_text="The endpoint has shown that the settings work."
                    ),
                ),
                ("message", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("repeat", models.PositiveIntegerField(default=1)),
                (
                    "before_split",
                    models.BooleanField(
                        help_text="An owner could see it, so the case cannot be a fresh test."
                    ),
                ),
                ("answers", models.JSONField(default=dict)),
                ("score", models.FloatField(null=True)),
                (
                    "stated",
                    models.BooleanField(
                        help_text="Accept or reject, where a file gave only that.", null=True
                    ),
                ),
                ("explanation", models.TextField(blank=True)),
                (
                    "evidence",
                    models.JSONField(default=dict, help_text="A quote and an explanation for each question."),
                ),
                (
                    "fault",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("error", "The call failed"),
                            ("refused", "The model refused"),
                            ("truncated", "The reply was cut off"),
                            ("invalid", "The reply could not be read"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "model",
                    models.TextField(blank=True, help_text="The model that answered, by its own account."),
                ),
                ("reply", models.TextField(blank=True, help_text="The endpoint's response, unchanged.")),
                ("seconds", models.FloatField(null=True)),
            ],
        ),
    ]
