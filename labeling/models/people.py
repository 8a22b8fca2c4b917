from functools import cached_property
from secrets import token_hex
from typing import TYPE_CHECKING, Any, ClassVar

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce, Lower
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from common.db.prepared import Given, prepared
from common.errors import Conflict
from common.text import digest
from labeling.rubrics.definition import Rubric

if TYPE_CHECKING:
    from labeling.models.cases import Case, CaseSet
    from labeling.models.history import RubricVersion


class User(AbstractUser):
    """An account on this server. It grants nothing in a project: roles belong to participants."""

    is_operator = models.BooleanField(default=False)
    language = models.CharField(
        max_length=16, blank=True, db_default="", help_text="Empty for the browser's."
    )

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="username_once_in_any_case")]

    @property
    def chosen_language(self) -> str | None:
        """None also for one that this server no longer has."""
        return self.language if self.language in dict(settings.LANGUAGES) else None


class TokenName(models.Model):
    """What its holder calls an API token, so that they can tell which one to revoke."""

    token = models.OneToOneField("knox.AuthToken", models.CASCADE, related_name="named")
    name = models.CharField(max_length=100)


class Present(models.Manager["Project"]):
    def get_queryset(self) -> "models.QuerySet[Project]":
        return super().get_queryset().filter(hidden_at=None)


class Project(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    votes_per_case = models.PositiveSmallIntegerField(default=2)
    shown_fields = models.JSONField(default=list, help_text="Metadata that experts and adjudicators see.")
    by_consensus = models.BooleanField(
        default=False, help_text="Voters may settle their own disputes together."
    )
    piloting = models.BooleanField(default=False, help_text="Only the pilot's cases are handed out.")
    draw_key = models.CharField(max_length=64, default=token_hex, help_text="Never shown. See `draw`.")
    created_at = models.DateTimeField(auto_now_add=True)
    hidden_at = models.DateTimeField(
        null=True, help_text="Set while it is read from an archive or deleted, and renewed with each batch."
    )

    objects: ClassVar[Present] = Present()
    with_hidden: ClassVar[models.Manager["Project"]] = models.Manager()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(votes_per_case__gte=1), name="project_asks_for_a_vote")
        ]

    @cached_property
    def rubric_version(self) -> "RubricVersion":
        (latest,) = _latest_rubric_version(project=self.pk)
        latest.project = self
        return latest

    @property
    def rubric(self) -> Rubric:
        return self.rubric_version.rubric

    @cached_property
    def calibration_set(self) -> "CaseSet":
        (found,) = _calibration_set(project=self.pk)
        found.project = self
        return found

    @property
    def cases(self) -> "models.QuerySet[Case]":
        return self.calibration_set.cases.filter(is_withdrawn=False)

    @property
    def every_case(self) -> "models.QuerySet[Case]":
        """With those that were withdrawn or erased, and the earlier texts of those that were corrected."""
        return self.calibration_set.cases.all()

    @property
    def asked_cases(self) -> "models.QuerySet[Case]":
        """All that people label: the calibration set, and the audits of evaluations."""
        cases = self.calibration_set.cases.model
        return cases.objects.filter(case_set__in=self.case_sets.all()).exclude(status=cases.Status.UNASKED)

    def draw(self, case: "Case", *purpose: object) -> int:
        """A number that no member can work out, and that is the same after a restore or a move.

        People write of "answer A" and "Voter 2", so it rests on no primary key, nor on the server's secret.
        """
        return int(digest([self.draw_key, case.external_id, case.text_key, *purpose]), 16)

    def hold(self) -> None:
        """Wait for other project-wide changes, and keep them out until this transaction ends.

        SQLite ignores row locks; there, IMMEDIATE transactions do this job.
        """
        from labeling.projects.backlog import finish_others_chores  # It imports this module.

        self.reread(held=True)
        finish_others_chores(self)

    def reread(self, *, held: bool = False) -> None:
        projects = Project.objects.select_for_update(no_key=True) if held else Project.objects.all()
        try:
            self.refresh_from_db(from_queryset=projects)
        except Project.DoesNotExist:
            raise Conflict(gettext("This project has been deleted."), "project_deleted") from None
        self.reread_rubric()

    def reread_rubric(self) -> None:
        self.__dict__.pop("rubric_version", None)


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
    was_expert = models.BooleanField(default=False, help_text="Stays set once the role is taken away.")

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

    @property
    def settles_disputes(self) -> bool:
        if self.is_adjudicator:
            return True
        return self.is_expert and (
            self.project.by_consensus or (self.is_owner and not self.colleagues.exists())
        )

    @property
    def colleagues(self) -> "models.QuerySet[Participant]":
        """The others who vote or rule."""
        return self.project.participants.exclude(pk=self.pk).exclude(is_expert=False, is_adjudicator=False)

    def hold(self) -> None:
        """Read the roles afresh, and keep this person's other requests out until this transaction ends."""
        if not (found := _held_participant(pk=self.pk)):
            raise Participant.DoesNotExist
        for field in self._meta.concrete_fields:
            setattr(self, field.attname, getattr(found[0], field.attname))

    @property
    def counted_as(self) -> "Participant":
        """The member whom this imported voter is linked to, or else themself."""
        return self.link.person if hasattr(self, "link") else self

    def has_any(self, *roles: Role) -> bool:
        return not set(roles).isdisjoint(self.roles)


class VoterLink(models.Model):
    """An owner's word that an imported voter is this member. No vote is changed, so it can be undone."""

    voter = models.OneToOneField(Participant, models.PROTECT, related_name="link")
    person = models.ForeignKey(Participant, models.PROTECT, related_name="voter_links")
    by_name = models.BooleanField(default=False, help_text="Version 0.1.0 made it, as the names matched.")


def cast_by(person_id: Any) -> Q:
    """The votes of this person, and of the imported voters who are linked to them.

    The id is a number, or the `Given` of a prepared query.
    """
    return Q(voter=person_id) | Q(voter__in=VoterLink.objects.filter(person=person_id).values("voter"))


def person_behind(relation: str, column: str = "id") -> Coalesce:
    """`Participant.counted_as`, in a query."""
    return Coalesce(f"{relation}__link__person__{column}", f"{relation}__{column}")


class Invitation(models.Model):
    """A link that gives its roles to one person. Only the hash of its secret is stored."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="invitations")
    secret_digest = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=100, db_default="", help_text="Whom it is for. Only owners see it.")
    roles = models.JSONField()
    invited_by = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    voter = models.ForeignKey(
        Participant,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="Whoever accepts is linked to them.",
    )
    expires_at = models.DateTimeField()


REPORT_READERS = (Role.OWNER, Role.REVIEWER, Role.VIEWER)


@prepared
def _held_participant(pk: Given) -> "models.QuerySet[Participant]":
    return Participant.objects.select_for_update(no_key=True).filter(pk=pk)


@prepared
def _latest_rubric_version(project: Given) -> "models.QuerySet[RubricVersion]":
    from labeling.models.history import RubricVersion  # It imports this module.

    return RubricVersion.objects.filter(project=project).order_by("-number")[:1]


@prepared
def _calibration_set(project: Given) -> "models.QuerySet[CaseSet]":
    from labeling.models.cases import CaseSet  # It imports this module.

    return CaseSet.objects.filter(project=project, is_calibration=True)
