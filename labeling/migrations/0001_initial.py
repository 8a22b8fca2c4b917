import django.contrib.auth.models
import django.contrib.auth.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined"),
                ),
                ("is_operator", models.BooleanField(default=False)),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("username"), name="username_once_in_any_case"
                    )
                ],
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(max_length=64, unique=True)),
                ("name", models.CharField(max_length=200)),
                ("votes_per_case", models.PositiveSmallIntegerField(default=2)),
                (
                    "shown_fields",
                    models.JSONField(default=list, help_text="Metadata that experts and adjudicators see."),
                ),
                (
                    "by_consensus",
                    models.BooleanField(
                        default=False, help_text="Voters may settle their own disputes together."
                    ),
                ),
                (
                    "piloting",
                    models.BooleanField(default=False, help_text="Only the pilot's cases are handed out."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("votes_per_case__gte", 1)), name="project_asks_for_a_vote"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Participant",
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
                        related_name="participants",
                        to="labeling.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="participations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("is_expert", models.BooleanField(default=False)),
                ("is_adjudicator", models.BooleanField(default=False)),
                ("is_owner", models.BooleanField(default=False)),
                ("is_reviewer", models.BooleanField(default=False)),
                ("is_viewer", models.BooleanField(default=False)),
                (
                    "was_expert",
                    models.BooleanField(default=False, help_text="Stays set once the role is taken away."),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "user"), name="participant_once_per_user"),
                    models.UniqueConstraint(fields=("project", "name"), name="participant_once_per_name"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Invitation",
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
                        related_name="invitations",
                        to="labeling.project",
                    ),
                ),
                ("secret_digest", models.CharField(max_length=64, unique=True)),
                ("roles", models.JSONField()),
                (
                    "invited_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="labeling.participant",
                    ),
                ),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Import",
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
                        related_name="imports",
                        to="labeling.project",
                    ),
                ),
                ("kind", models.CharField(max_length=16)),
                ("file_name", models.TextField()),
                ("file_digest", models.CharField(max_length=64)),
                ("published", models.BooleanField(default=False)),
                ("abandoned", models.BooleanField(default=False)),
                ("touched_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("published", False)), fields=["id"], name="import_hidden"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="CaseSet",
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
                        related_name="case_sets",
                        to="labeling.project",
                    ),
                ),
                ("is_calibration", models.BooleanField(default=False)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_calibration", True)),
                        fields=("project",),
                        name="one_calibration_set",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "case_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cases",
                        to="labeling.caseset",
                    ),
                ),
                (
                    "imported",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="labeling.import"
                    ),
                ),
                ("external_id", models.CharField(max_length=200)),
                (
                    "content",
                    models.JSONField(help_text="The input, context, reference and answers, by column name."),
                ),
                ("metadata", models.JSONField(default=dict)),
                ("group", models.CharField(blank=True, help_text="As the file gave it.", max_length=200)),
                ("group_key", models.CharField(help_text="Equal for the cases of one group.", max_length=32)),
                ("text_key", models.CharField(help_text="Equal for duplicates.", max_length=32)),
                (
                    "split",
                    models.CharField(
                        blank=True,
                        choices=[("dev", "Dev"), ("test", "Test"), ("reserve", "Reserve")],
                        max_length=16,
                    ),
                ),
                (
                    "position",
                    models.BigIntegerField(
                        help_text="Place in the queue. File order could give away the model."
                    ),
                ),
                ("votes_needed", models.PositiveSmallIntegerField()),
                ("in_pilot", models.BooleanField(default=False)),
                (
                    "opened_at",
                    models.DateTimeField(help_text="When it was last opened for adjudication.", null=True),
                ),
                ("doubted_at", models.DateTimeField(help_text="When its label was last doubted.", null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Waiting for votes"),
                            ("disputed", "Waiting for a ruling"),
                            ("settled", "Labelled"),
                            ("excluded", "Excluded"),
                            ("unasked", "Not sent for labeling"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
                (
                    "dispute",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (1, "Critical criterion"),
                            (2, "May change accept or reject"),
                            (3, "Flagged as broken"),
                            (4, "Nobody is left to vote"),
                            (5, "Minor"),
                        ],
                        null=True,
                    ),
                ),
                (
                    "vote_count",
                    models.PositiveIntegerField(default=0, help_text="On the question that has fewest."),
                ),
                (
                    "asking",
                    models.JSONField(
                        help_text="The questions that need votes, unless that is all of them.", null=True
                    ),
                ),
                (
                    "asking_since",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="Whoever voted under this rubric version, or a later one, has answered them.",
                    ),
                ),
                ("label", models.JSONField(null=True)),
                (
                    "settled_by",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unanimous", "Unanimous votes"),
                            ("ruled", "A ruling"),
                            ("imported", "An imported label"),
                        ],
                        max_length=16,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["case_set", "status", "position"], name="case_queue"),
                    models.Index(
                        condition=models.Q(("in_pilot", True)),
                        fields=["case_set", "position"],
                        name="case_pilot",
                    ),
                    models.Index(fields=["case_set", "group_key"], name="case_group"),
                    models.Index(fields=["case_set", "split"], name="case_split"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("case_set", "external_id"), name="case_id_once"),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("label__isnull", False), ("status", "settled")),
                            models.Q(models.Q(("status", "settled"), _negated=True), ("label__isnull", True)),
                            _connector="OR",
                        ),
                        name="case_has_label_when_settled",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("project_id", models.BigIntegerField(unique=True)),
                ("slug", models.CharField(max_length=64)),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Event",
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
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="labeling.participant",
                    ),
                ),
                ("action", models.CharField(max_length=64)),
                ("detail", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="RubricVersion",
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
                ("number", models.PositiveIntegerField()),
                ("source", models.TextField()),
                ("reason", models.TextField(blank=True)),
                (
                    "meanings",
                    models.JSONField(
                        help_text="For each question, the version that gave it its present meaning."
                    ),
                ),
                (
                    "meaning_since",
                    models.PositiveIntegerField(help_text="The last version to change what is accepted."),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "number"), name="rubric_version_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Proposal",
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
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="labeling.case",
                    ),
                ),
                (
                    "rubric_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="labeling.rubricversion",
                    ),
                ),
                ("answers", models.JSONField()),
                ("excluded", models.BooleanField(default=False)),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("slip", "A slip"),
                            ("unclear_rubric", "Unclear rubric"),
                            ("ambiguous_case", "Ambiguous case"),
                            ("broken_case", "Broken case"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "bulk_rule",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("stricter", "Take the stricter answer"),
                            ("kinder", "Take the more lenient answer"),
                            ("commoner", "Take the commoner answer, and in a tie the stricter"),
                        ],
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="proposals",
                        to="labeling.participant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ruling",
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
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="labeling.case",
                    ),
                ),
                (
                    "rubric_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="labeling.rubricversion",
                    ),
                ),
                ("answers", models.JSONField()),
                ("excluded", models.BooleanField(default=False)),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("slip", "A slip"),
                            ("unclear_rubric", "Unclear rubric"),
                            ("ambiguous_case", "Ambiguous case"),
                            ("broken_case", "Broken case"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "bulk_rule",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("stricter", "Take the stricter answer"),
                            ("kinder", "Take the more lenient answer"),
                            ("commoner", "Take the commoner answer, and in a tie the stricter"),
                        ],
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                (
                    "adjudicator",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rulings",
                        to="labeling.participant",
                    ),
                ),
                (
                    "confirms",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="ruling",
                        to="labeling.proposal",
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
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("imported__isnull", False),
                            models.Q(
                                ("adjudicator__isnull", False),
                                models.Q(("reason", ""), _negated=True),
                                models.Q(("bulk_rule", ""), ("cause", ""), _negated=True),
                            ),
                            _connector="OR",
                        ),
                        name="ruling_is_explained",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Split",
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
                ("seed", models.BigIntegerField()),
                ("test_share", models.FloatField()),
                ("reserve_share", models.FloatField()),
                (
                    "balanced_by",
                    models.JSONField(default=list, help_text="Metadata fields, beside the label."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Lock",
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
                ("number", models.PositiveIntegerField()),
                (
                    "rubric_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="labeling.rubricversion",
                    ),
                ),
                (
                    "cases",
                    models.JSONField(help_text="Each case's id, group, label and a hash of its content."),
                ),
                ("left_out", models.JSONField(help_text="The ids of test cases that were not settled.")),
                ("digest", models.CharField(max_length=64)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "number"), name="lock_number_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="labeling.case",
                    ),
                ),
                (
                    "expert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="labeling.participant",
                    ),
                ),
                (
                    "rubric_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="labeling.rubricversion",
                    ),
                ),
                ("questions", models.JSONField()),
                (
                    "candidate_first",
                    models.BooleanField(help_text="In a pair, whether the candidate is A.", null=True),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("voted", "Voted"),
                            ("lost", "Lost"),
                            ("passed", "Passed"),
                        ],
                        default="held",
                        max_length=8,
                    ),
                ),
                ("expires_at", models.DateTimeField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "held")), fields=("expert",), name="one_lease_per_expert"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Vote",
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
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="votes", to="labeling.case"
                    ),
                ),
                (
                    "voter",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="votes",
                        to="labeling.participant",
                    ),
                ),
                (
                    "rubric_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="labeling.rubricversion",
                    ),
                ),
                (
                    "assignment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="votes",
                        to="labeling.assignment",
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
                ("revision", models.PositiveIntegerField(default=1)),
                (
                    "blind",
                    models.BooleanField(default=True, help_text="Its author had not seen others' answers."),
                ),
                ("answers", models.JSONField()),
                ("evidence", models.JSONField(default=list)),
                ("note", models.TextField(blank=True)),
            ],
            options={
                "indexes": [models.Index(fields=["case", "voter"], name="vote_by_case_and_voter")],
                "constraints": [
                    models.UniqueConstraint(fields=("assignment", "revision"), name="vote_revision_once"),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("assignment__isnull", False), ("imported__isnull", True)),
                            models.Q(("assignment__isnull", True), ("imported__isnull", False)),
                            _connector="OR",
                        ),
                        name="vote_is_cast_or_imported",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Remark",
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
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="remarks",
                        to="labeling.case",
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="remarks",
                        to="labeling.participant",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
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
                ("text", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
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
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sightings",
                        to="labeling.case",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sightings",
                        to="labeling.participant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("case", "participant"), name="sighting_once")
                ],
            },
        ),
    ]
