from typing import ClassVar, Self

from django.db import models

from labeling.models.cases import Import, Published
from labeling.models.people import Project


class Image(models.Model):
    """In the database, so that every backup has it. See `labeling.cases.attachments`."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="images", db_index=False)
    imported = models.ForeignKey(Import, models.PROTECT, related_name="+")
    digest = models.CharField(max_length=64)
    media_type = models.CharField(max_length=16)
    is_animated = models.BooleanField(default=False)
    data = models.BinaryField()

    objects: ClassVar[Published[Self]] = Published()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="image_once")]
