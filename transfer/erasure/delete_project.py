"""Deleting a whole project: the one way in which rows of history go.

One short transaction writes the tombstone and hides the project. Its rows then go in batches, and a sweep
finishes what a killed process left.
"""

from datetime import timedelta
from uuid import uuid4

from django.db import IntegrityError, connection, transaction
from django.db.models import FileField, Model, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from common.batches import BATCH_SIZE
from common.clock import within
from common.db.sqlite.erase import empty_write_ahead_log, overwrite_freed_space
from common.db.turns import giving_way
from common.errors import Refused
from common.free_text import check_reason
from common.text import quoted
from judging.models import Run
from labeling.models import Participant, Project, Role, Tombstone
from labeling.projects.members import require_role
from transfer.project_rows import project_models, references, rows_of

# A hidden project that nobody has worked on for this long was left by a process that died.
SILENCE = timedelta(minutes=2)
PASSES = 5


@transaction.atomic
def delete_project(*, project: Project, confirm: str, reason: str, owner: Participant | None = None) -> None:
    """At once, nobody can reach it and its slug is free. `remove_rows` does the rest."""
    # Holding it would do them all first. A refusal brings them back.
    project.chores.all().delete()
    project.hold()
    if owner:
        owner.hold()
        require_role(owner, Role.OWNER)
    if confirm.strip() != project.slug:
        raise Refused(
            _("Nothing was deleted. To confirm, give the project's slug: %(slug)s.")
            % {"slug": quoted(project.slug)},
            "not_confirmed",
        )
    check_reason(reason)
    Tombstone.objects.create(
        project_id=project.pk,
        slug=project.slug,
        reason=reason.strip(),
        deleted_by=owner.user if owner else None,
    )
    project.invitations.all().delete()
    project.participants.update(user=None, **{f"is_{role}": False for role in Role.values})
    # No further call is paid for.
    rows_of(Run, project.pk).filter(state=Run.State.RUNNING).update(state=Run.State.STOPPED)
    Project.objects.filter(pk=project.pk).update(slug=hidden_slug(), hidden_at=timezone.now())


def hidden_slug() -> str:
    """No address or command can name it."""
    return f"~{uuid4().hex}"


def abandoned_projects() -> QuerySet[Project]:
    return Project.with_hidden.exclude(hidden_at=None).exclude(within("hidden_at", SILENCE))


def remove_rows(project_id: int) -> None:
    """Of a project that was deleted, or whose archive was never read to its end."""
    hidden = Project.with_hidden.filter(pk=project_id, hidden_at__isnull=False)
    with transaction.atomic():
        if not hidden.update(hidden_at=timezone.now()):
            return
        unfinished = {"slug": "", "reason": "The import of an archive did not finish."}
        Tombstone.objects.get_or_create(project_id=project_id, defaults=unfinished)
    overwrite_freed_space()
    for passes_left in reversed(range(PASSES)):
        try:
            for model in reversed(project_models()):
                while _remove_batch(model, project_id):
                    hidden.update(hidden_at=timezone.now())
            empty_write_ahead_log()
            return
        except IntegrityError:
            # Work that was under way, such as a judge's call, has added a row behind this pass.
            if not passes_left:
                raise


def _remove_batch(model: type[Model], project_id: int) -> bool:
    rows = rows_of(model, project_id)
    if model in references(model).values():
        # A row goes before the earlier one that it points to.
        rows = rows.order_by("-pk")
    if not (keys := list(rows.values_list("pk", flat=True)[:BATCH_SIZE])):
        return False
    for field in model._meta.concrete_fields:
        if isinstance(field, FileField):
            for name in filter(
                None, model._base_manager.filter(pk__in=keys).values_list(field.name, flat=True)
            ):
                field.storage.delete(name)
    # Django's own delete would load every row, to look for references that are already gone.
    with giving_way(keys), connection.cursor() as cursor:
        table, key = map(connection.ops.quote_name, (model._meta.db_table, str(model._meta.pk.column)))
        cursor.execute(f"DELETE FROM {table} WHERE {key} IN ({', '.join(['%s'] * len(keys))})", keys)
    return True
