"""Starting, following and stopping a judge's pass over the cases."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext as _

from judging.models import Call, Connection, JudgeVersion, Run, Verdict
from judging.provider import has_key
from judging.tasks import wake_workers
from judging.versions import replies_of
from labeling.audit import record_event
from labeling.errors import Refused
from labeling.models import Case, Participant
from labeling.visibility import tuning_cases
from labeling.words import quoted

DEFAULT_CONCURRENCY = 4
MAX_CONCURRENCY = 64


@dataclass(frozen=True)
class Progress:
    """Counts of calls only. What the judge said stays hidden while cases may still be labelled."""

    total: int
    done: int
    faults: dict[str, int]


def cases_to_judge(version: JudgeVersion) -> QuerySet[Case]:
    return tuning_cases(version.project).filter(~Exists(replies_of(version).filter(case=OuterRef("pk"))))


@transaction.atomic
def start_run(
    *, version: JudgeVersion, concurrency: int | None = None, actor: Participant | None = None
) -> Run | None:
    """Joins the run under way, if there is one. None when every case has its verdict."""
    if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
        raise Refused(_("Concurrency must be between 1 and %d.") % MAX_CONCURRENCY)
    connection = _connection_of(version)
    version.project.hold()
    if version.is_outdated:
        raise Refused(
            _("The rubric has changed its meaning since %s. Add the judge again, and run that.") % version
        )
    run = active_run(version)
    if run is None:
        case_ids = _in_order_of_calling(version)
        if not case_ids:
            if not tuning_cases(version.project).exists():
                raise Refused(_("There are no dev cases to judge. Import some cases first."))
            return None
        run = Run.objects.create(
            version=version,
            connection=connection,
            started_by=actor,
            concurrency=concurrency or DEFAULT_CONCURRENCY,
        )
        Call.objects.bulk_create((Call(run=run, case_id=case_id) for case_id in case_ids), batch_size=1000)
        record_event(version.project, "run.started", actor=actor, run=run.pk, cases=len(case_ids))
    elif concurrency:
        run.concurrency = concurrency
        run.save(update_fields=["concurrency"])
    transaction.on_commit(lambda: wake_workers(run))
    return run


def active_run(version: JudgeVersion) -> Run | None:
    return Run.objects.filter(version__in=version.siblings, state=Run.State.RUNNING).first()


@transaction.atomic
def stop_run(*, run: Run, actor: Participant | None = None) -> None:
    """Calls under way still store their verdicts. The next run takes the cases that are left."""
    if Run.objects.filter(pk=run.pk, state=Run.State.RUNNING).update(state=Run.State.STOPPED):
        record_event(run.version.project, "run.stopped", actor=actor, run=run.pk)


def progress_of(run: Run) -> Progress:
    counts = run.calls.aggregate(total=Count("pk"), done=Count("pk", filter=Q(state=Call.State.DONE)))
    faults = (
        Verdict.objects.filter(call__run=run).exclude(fault="").values_list("fault").annotate(Count("pk"))
    )
    return Progress(
        **counts, faults={str(Verdict.Fault(fault).label): count for fault, count in sorted(faults)}
    )


def _in_order_of_calling(version: JudgeVersion) -> list[int]:
    """Cases tried before go last, so that one which stops a run cannot stop every run at its first call."""
    tries = Call.objects.filter(case=OuterRef("pk"), run__version__in=version.siblings, claims__gt=0)
    cases = cases_to_judge(version).annotate(last_try=Subquery(tries.order_by("-pk").values("pk")[:1]))
    return list(cases.order_by(F("last_try").asc(nulls_first=True), "pk").values_list("pk", flat=True))


def _connection_of(version: JudgeVersion) -> Connection:
    name = version.definition.connection
    if name is None:
        raise Refused(_("%s has no connection, so its verdicts can only be imported.") % version)
    connection = Connection.objects.filter(name=name).first()
    if connection is None:
        raise Refused(
            _("There is no connection %s. The operator adds it with `jurat connection add`.") % quoted(name)
        )
    if not has_key(connection):
        raise Refused(
            _("The environment variable %s, which should hold the key, is not set.") % connection.key_env
        )
    return connection
