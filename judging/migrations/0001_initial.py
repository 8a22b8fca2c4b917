import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import judging.models.versions


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("labeling", "0001_initial"),
    ]

    operations = [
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
                (
                    "provider",
                    models.CharField(
                        choices=[("openai", "Openai"), ("anthropic", "Anthropic")], max_length=16
                    ),
                ),
                ("base_url", models.CharField(max_length=500)),
                ("key_env", models.CharField(blank=True, max_length=200)),
                (
                    "concurrency",
                    models.PositiveSmallIntegerField(default=64, help_text="Over all runs together."),
                ),
                ("requests_per_minute", models.PositiveIntegerField(null=True)),
                ("tokens_per_minute", models.PositiveIntegerField(null=True)),
                (
                    "prices",
                    models.JSONField(
                        default=dict, help_text="For each model, a million input and output tokens."
                    ),
                ),
                (
                    "paused_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Every worker waits out a back-off."
                    ),
                ),
                (
                    "next_call_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="What the rate limits allow."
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
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="labeling.project",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.CharField(max_length=64)),
                ("number", models.PositiveIntegerField()),
                (
                    "rubric_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="labeling.rubricversion",
                    ),
                ),
                ("source", models.TextField()),
                ("stored_prompts", models.JSONField(help_text="One for each request that a case takes.")),
                (
                    "answers_digest",
                    models.CharField(help_text="Versions that share it share their verdicts.", max_length=64),
                ),
                (
                    "salt",
                    models.CharField(
                        default=judging.models.versions.new_salt,
                        help_text="For the hash of a pair's positions.",
                        max_length=32,
                    ),
                ),
                (
                    "gate",
                    models.JSONField(
                        help_text="How the changes to its checklist fared, and any override.", null=True
                    ),
                ),
                (
                    "is_trial",
                    models.BooleanField(
                        default=False, help_text="Of one item, proposed for the version so numbered."
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_trial", False)),
                        fields=("project", "name", "number"),
                        name="judge_version_once",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Consultation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="consultations",
                        to="judging.judgeversion",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("audit", "Audit"), ("proposals", "Proposed edits")], max_length=16
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="consultations",
                        to="judging.connection",
                    ),
                ),
                ("model", models.TextField()),
                ("request", models.TextField()),
                (
                    "cases",
                    models.JSONField(
                        default=list, help_text="Those that the model was shown, in their order."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(null=True)),
                ("reply", models.TextField(blank=True)),
                ("findings", models.JSONField(null=True)),
                ("trouble", models.TextField(blank=True)),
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
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="judging.judgeversion",
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="judging.connection",
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("dev", "Run"),
                            ("trial", "Trial"),
                            ("retry", "Retry of the unscored"),
                            ("probe", "Probes"),
                            ("exam", "Exam"),
                            ("evaluation", "Evaluation"),
                            ("item", "Trial of a checklist item"),
                        ],
                        default="dev",
                        max_length=16,
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="labeling.participant",
                    ),
                ),
                ("concurrency", models.PositiveSmallIntegerField()),
                ("spending_cap", models.FloatField(null=True)),
                (
                    "last_verdict",
                    models.BigIntegerField(help_text="The newest one that was known when this was planned."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                (
                    "pauses",
                    models.PositiveSmallIntegerField(default=0, help_text="Back-offs since its last answer."),
                ),
                (
                    "failing",
                    models.PositiveIntegerField(default=0, help_text="Calls that began to fail since then."),
                ),
                ("spent", models.FloatField(default=0)),
                ("message", models.TextField(blank=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(
                            ("state", "running"), models.Q(("purpose", "evaluation"), _negated=True)
                        ),
                        fields=("version",),
                        name="one_run_at_a_time",
                    )
                ],
            },
        ),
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
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="calls",
                        to="judging.run",
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="calls", to="labeling.case"
                    ),
                ),
                ("order", models.CharField(blank=True, max_length=16)),
                ("repeat", models.PositiveIntegerField(default=1)),
                ("probe", models.CharField(blank=True, max_length=32)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("claimed", "Claimed"),
                            ("done", "Done"),
                            ("dropped", "Dropped"),
                        ],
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
                (
                    "reserved",
                    models.FloatField(
                        default=0, help_text="The most that the request under way should cost."
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["run", "state", "due_at", "id"], name="call_queue"),
                    models.Index(
                        condition=models.Q(("state", "claimed")), fields=["run"], name="call_under_way"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("run", "case", "order", "repeat", "probe"), name="call_once_per_run"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Exchange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="labeling.project",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "model",
                    models.TextField(blank=True, help_text="The model that answered, by its own account."),
                ),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("cost", models.FloatField(null=True)),
                ("seconds", models.FloatField(null=True)),
                (
                    "looks_cut",
                    models.BooleanField(
                        default=False, help_text="Far fewer tokens were counted than were sent."
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="exchanges",
                        to="judging.call",
                    ),
                ),
                ("key", models.CharField(db_index=True, max_length=64)),
                ("request", models.TextField()),
                ("reply", models.TextField()),
                (
                    "text",
                    models.TextField(blank=True, help_text="What the model said, taken out of the reply."),
                ),
                (
                    "fault",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("error", "The call failed"),
                            ("too_long", "The case is too long"),
                            ("refused", "The model refused"),
                            ("truncated", "The reply was cut off"),
                            ("invalid", "The reply could not be read"),
                        ],
                        max_length=16,
                    ),
                ),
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
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="labeling.project",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "model",
                    models.TextField(blank=True, help_text="The model that answered, by its own account."),
                ),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("cost", models.FloatField(null=True)),
                ("seconds", models.FloatField(null=True)),
                (
                    "looks_cut",
                    models.BooleanField(
                        default=False, help_text="Far fewer tokens were counted than were sent."
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="verdicts",
                        to="judging.judgeversion",
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="verdicts",
                        to="labeling.case",
                    ),
                ),
                (
                    "call",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="verdict",
                        to="judging.call",
                    ),
                ),
                (
                    "imported",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="labeling.import",
                    ),
                ),
                (
                    "order",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("baseline_first", "Baseline shown first"),
                            ("candidate_first", "Candidate shown first"),
                        ],
                        max_length=16,
                    ),
                ),
                ("repeat", models.PositiveIntegerField(default=1)),
                (
                    "probe",
                    models.CharField(
                        blank=True, help_text="How the case was altered to test a bias.", max_length=32
                    ),
                ),
                (
                    "mapping_hash",
                    models.CharField(
                        blank=True, help_text="Of which answer was A and which B.", max_length=64
                    ),
                ),
                (
                    "before_split",
                    models.BooleanField(
                        help_text="An owner could see it, so the case cannot be a fresh test."
                    ),
                ),
                ("failed_checks", models.JSONField(default=list)),
                ("answers", models.JSONField(default=dict)),
                ("score", models.FloatField(null=True)),
                (
                    "stated",
                    models.BooleanField(help_text="Accept or reject, where there are no answers.", null=True),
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
                            ("too_long", "The case is too long"),
                            ("refused", "The model refused"),
                            ("truncated", "The reply was cut off"),
                            ("invalid", "The reply could not be read"),
                        ],
                        max_length=16,
                    ),
                ),
                ("exchange_ids", models.JSONField(default=list)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("call__isnull", False), ("imported__isnull", True)),
                            models.Q(("call__isnull", True), ("imported__isnull", False)),
                            _connector="OR",
                        ),
                        name="verdict_is_called_or_imported",
                    )
                ],
            },
        ),
    ]
