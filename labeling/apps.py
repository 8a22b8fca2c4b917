from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class LabelingConfig(AppConfig):
    name = "labeling"

    def ready(self) -> None:
        from labeling import triggers

        pre_migrate.connect(triggers.drop_triggers, sender=self)
        post_migrate.connect(triggers.install_triggers, sender=self)
