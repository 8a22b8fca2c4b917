"""The split into dev, test and reserve, and the locks on its test cases."""

from typing import Any

from rest_framework import serializers

from judging.runs.split_first import draw_split
from judging.runs.split_undo import undo_split
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from labeling.models import Case, Lock, Role
from labeling.splits.locks import is_outdated, lock_test_split
from labeling.splits.placing import MAX_SEED, split_sizes, standing_splits


class DrawSerializer(serializers.Serializer[Any]):
    test = serializers.FloatField(help_text="A share, such as 0.5")
    reserve = serializers.FloatField(default=0)
    seed = serializers.IntegerField(min_value=0, max_value=MAX_SEED)
    by = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Metadata to balance by"
    )


class NewDrawSerializer(DrawSerializer):
    allow_uneven = serializers.BooleanField(
        default=True, help_text="If false, a split that lands far from the shares is refused"
    )


class UndoSerializer(serializers.Serializer[Any]):
    draw = serializers.IntegerField(min_value=1, help_text="The `last_draw` that you read")
    reason = serializers.CharField()


class SplitSerializer(serializers.Serializer[Any]):
    dev = serializers.IntegerField()
    test = serializers.IntegerField()
    reserve = serializers.IntegerField()
    unplaced = serializers.IntegerField()
    draws = DrawSerializer(many=True, help_text="Those that were not undone")
    last_draw = serializers.IntegerField(allow_null=True, help_text="The number of the last of them")


class LockSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    hash = serializers.CharField(source="digest")
    cases = serializers.SerializerMethodField(help_text="How many it holds")
    left_out = serializers.SerializerMethodField(help_text="How many test cases had no label")
    rubric_version = serializers.IntegerField(source="rubric_version.number")
    outdated = serializers.SerializerMethodField(help_text="The rubric has changed its meaning since")
    created_at = serializers.DateTimeField()

    def get_cases(self, lock: Lock) -> int:
        return len(lock.cases)

    def get_left_out(self, lock: Lock) -> int:
        return len(lock.left_out)

    def get_outdated(self, lock: Lock) -> bool:
        return is_outdated(lock)


@operation("Count the cases in each split", roles=[Role.OWNER], reply=SplitSerializer)
def read_split(call: ApiRequest) -> dict[str, Any]:
    return sizes_and_draws(call)


@operation("List the locks", roles=[Role.OWNER], query=Paging, reply=paged(LockSerializer))
def list_locks(call: ApiRequest) -> Page[Lock]:
    """The latest first."""
    return call.page(call.project.locks.select_related("rubric_version").order_by("-number"))


@operation("Lock the test split", roles=[Role.OWNER], reply=LockSerializer)
def take_lock(call: ApiRequest) -> Lock:
    """This gives the same lock again, unless the test cases or the rubric have changed."""
    return lock_test_split(project=call.project, actor=call.me)


def sizes_and_draws(call: ApiRequest) -> dict[str, Any]:
    sizes = split_sizes(call.project)
    standing = list(standing_splits(call.project))
    draws = [
        {"test": one.test_share, "reserve": one.reserve_share, "seed": one.seed, "by": one.balanced_by}
        for one in standing
    ]
    counts = {name or "unplaced": sizes.get(name, 0) for name in (*Case.Split.values, "")}
    return {**counts, "draws": draws, "last_draw": standing[-1].number if standing else None}


@operation("Split the cases", roles=[Role.OWNER], body=NewDrawSerializer, reply=SplitSerializer)
def place_cases(call: ApiRequest) -> dict[str, Any]:
    """Places the cases that have no split, by group. Sending the same again changes nothing."""
    draw_split(project=call.project, actor=call.me, **call.sent)
    return sizes_and_draws(call)


@operation("Undo the latest split", roles=[Role.OWNER], body=UndoSerializer, reply=SplitSerializer)
def undo_draw(call: ApiRequest) -> dict[str, Any]:
    """Unless it is locked and exams have begun. Dev cases that a judge has met stay in dev."""
    undo_split(project=call.project, number=call.sent["draw"], reason=call.sent["reason"], actor=call.me)
    return sizes_and_draws(call)


urlpatterns = [
    route(f"{PROJECT}/split/undo/", "undo_split", post=undo_draw),
    route(f"{PROJECT}/split/", "split", get=read_split, post=place_cases),
    route(f"{PROJECT}/locks/", "locks", get=list_locks, post=take_lock),
]
