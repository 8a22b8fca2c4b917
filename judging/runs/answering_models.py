"""Which models have answered a judge, and when, at a cost that does not grow with a watch's traffic."""

from collections.abc import Collection

from django.db.models import Exists, Max, Min, OuterRef, QuerySet
from django.db.models.functions import Greatest

from judging.models import Exchange, Run, Verdict, WatchModel

_OTHER_PURPOSES = [purpose for purpose in Run.Purpose if purpose != Run.Purpose.WATCH]


def note_watch_models(exchanges: QuerySet[Exchange]) -> None:
    """Whatever stores a watch's exchanges calls this. Two at once may add two rows, which does no harm."""
    in_watches = exchanges.filter(call__run__purpose=Run.Purpose.WATCH)
    each = in_watches.values_list("call__run__version", "call__run__connection", "model")
    for version, connection, model, last, after in each.annotate(Max("pk"), Min("call__run__last_verdict")):
        key = {"version_id": version, "connection_id": connection, "model": model}
        if not WatchModel.objects.filter(**key).update(last_exchange=Greatest("last_exchange", last)):
            WatchModel.objects.create(**key, last_exchange=last, after_verdict=after)


def exchanges_outside_watches(versions: Collection[int]) -> QuerySet[Exchange]:
    return Exchange.objects.filter(call__run__version__in=versions, call__run__purpose__in=_OTHER_PURPOSES)


def first_verdict_of(watched: WatchModel, *, after_exchange: int, after_verdict: int) -> int | None:
    """The first that it gave by a later exchange. The search starts at `after_verdict`, which is earlier."""
    verdicts = _verdicts_by(watched, after_verdict).filter(
        Exists(_exchanges_by(watched).filter(pk__gt=after_exchange))
    )
    return verdicts.order_by("pk").values_list("pk", flat=True).first()


def last_exchange_of(watched: WatchModel, *, up_to_verdict: int) -> int:
    """0 if it had not answered by then."""
    verdicts = _verdicts_by(watched, 0).filter(Exists(_exchanges_by(watched)), pk__lte=up_to_verdict)
    call = verdicts.order_by("-pk").values_list("call", flat=True).first()
    last: int = Exchange.objects.filter(call=call, model=watched.model).aggregate(last=Max("pk", default=0))[
        "last"
    ]
    return last


def _verdicts_by(watched: WatchModel, after: int) -> QuerySet[Verdict]:
    return Verdict.objects.filter(version=watched.version_id, pk__gt=max(watched.after_verdict, after))


def _exchanges_by(watched: WatchModel) -> QuerySet[Exchange]:
    """Those of the outer query's verdict."""
    return Exchange.objects.filter(
        call=OuterRef("call"),
        model=watched.model,
        call__run__purpose=Run.Purpose.WATCH,
        call__run__connection=watched.connection_id,
    )
