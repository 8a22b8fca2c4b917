from functools import cached_property
from typing import TYPE_CHECKING

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from labeling.rubric import Rubric

if TYPE_CHECKING:
    from labeling.models.cases import Case, CaseSet
    from labeling.models.history import RubricVersion


class User(AbstractUser):
    """An account on this server. It grants nothing in a project: roles belong to participants."""

    is_operator = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="username_once_in_any_case")]


class Project(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    votes_per_case = models.PositiveSmallIntegerField(default=2)
    shown_fields = models.JSONField(default=list, help_text="Metadata that experts and adjudicators see.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(votes_per_case__gte=1), name="project_asks_for_a_vote")
        ]

    @cached_property
    def rubric_version(self) -> "RubricVersion":
        return self.rubricversions.latest("number")

    @property
    def rubric(self) -> Rubric:
        return self.rubric_version.rubric

    @cached_property
    def calibration_set(self) -> "CaseSet":
        return self.case_sets.get(is_calibration=True)

    @property
    def cases(self) -> "models.QuerySet[Case]":
        return self.calibration_set.cases.all()

    def hold(self) -> None:
        """Wait for other project-wide changes, and keep them out until this transaction ends.

        SQLite ignores row locks; there, IMMEDIATE transactions do this job.
        """
        Project.objects.select_for_update(no_key=True).get(pk=self.pk)


class Role(models.TextChoices):
    EXPERT = "expert", _("Expert")
    ADJUDICATOR = "adjudicator", _("Adjudicator")
    OWNER = "owner", _("Owner")
    REVIEWER = "reviewer", _("Reviewer")
    VIEWER = "viewer", _("Viewer")


class Participant(models.Model):
    """A person in one project. History points here, so imported voters need no account."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="participants")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="participations")
    name = models.CharField(max_length=200)
    is_expert = models.BooleanField(default=False)
    is_adjudicator = models.BooleanField(default=False)
    is_owner = models.BooleanField(default=False)
    is_reviewer = models.BooleanField(default=False)
    is_viewer = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "user"], name="participant_once_per_user"),
            models.UniqueConstraint(fields=["project", "name"], name="participant_once_per_name"),
        ]

    @property
    def roles(self) -> list[Role]:
        return [role for role in Role if getattr(self, f"is_{role.value}")]

    @property
    def reads_reports(self) -> bool:
        return self.has_any(*REPORT_READERS)

    def has_any(self, *roles: Role) -> bool:
        return not set(roles).isdisjoint(self.roles)


REPORT_READERS = (Role.OWNER, Role.REVIEWER, Role.VIEWER)
