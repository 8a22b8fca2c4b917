"""Telling people of something. This only stores it, and a worker's sweep sends it."""

from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.webhooks.events import KINDS
from common.language.english import in_english
from labeling.models import Announcement, Delivery, Project, Webhook

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@in_english()
def announce(
    project: Project, kind: str, *, key: str, path: "StrOrPromise", **facts: str | float | None
) -> None:
    """Call it in the transaction that stores what it tells of. `path` is the page to open. Make it
    with `reverse_lazy`, so that a command loads the site's routes only if someone listens.

    A project tells of each kind and key once. `events.py` has the facts that each kind takes.
    """
    sentence = KINDS[kind].sentence(**facts)
    in_reach = Webhook.objects.filter(Q(project=None) | Q(project=project), is_off=False)
    if not (listeners := [webhook for webhook in in_reach if webhook.wants(kind)]):
        return
    told = {"project": project, "kind": kind, "facts": facts, "sentence": sentence, "path": str(path)}
    with transaction.atomic():
        _announcement, is_new = Announcement.objects.get_or_create(project=project, kind=kind, key=key)
        if is_new:
            Delivery.objects.bulk_create(Delivery(webhook=webhook, **told) for webhook in listeners)


def projects_listened_to(kind: str) -> QuerySet[Project]:
    keys = {webhook.project_id for webhook in Webhook.objects.filter(is_off=False) if webhook.wants(kind)}
    if None in keys:
        return Project.objects.all()
    return Project.objects.filter(pk__in=keys)


def keys_announced(project: Project, kind: str) -> set[str]:
    return set(Announcement.objects.filter(project=project, kind=kind).values_list("key", flat=True))
