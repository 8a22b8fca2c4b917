from collections.abc import Sequence
from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class LabelingConfig(AppConfig):
    name = "labeling"

    def ready(self) -> None:
        from labeling.db import tallies, triggers

        pre_migrate.connect(triggers.drop_triggers, sender=self)
        pre_migrate.connect(tallies.drop_tallies, sender=self)
        post_migrate.connect(triggers.install_triggers, sender=self)
        post_migrate.connect(tallies.install_tallies, sender=self)
        post_migrate.connect(_settle_upgraded_projects, sender=self)


def _settle_upgraded_projects(*, plan: Sequence[tuple[Any, bool]] = (), **_signal: object) -> None:
    """No migration can do this: the rule of standing needs today's models."""
    if any(migration.name.endswith("_steps_from_the_log") and not backwards for migration, backwards in plan):
        from labeling.labels.refresh_status import settle_after_upgrade
        from labeling.models import Project

        for project in Project.objects.all():
            settle_after_upgrade(project)
