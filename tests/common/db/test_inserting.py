import pytest
from django.db import IntegrityError, transaction
from django.forms import model_to_dict
from django.utils import timezone

from common.db.raw_writes import insert_row, update_rows
from labeling.models import Case, Event
from tests.support import build

DETAIL = {"text": "It's 100%s größer 🙂", "nothing": None, "numbers": [1, 2.5]}


def test_a_row_is_stored_as_django_would_store_it(db):
    project = build.make_project()
    values = {"project": project, "action": "vote.cast", "detail": DETAIL, "created_at": timezone.now()}

    ours, theirs = insert_row(Event(**values)), Event.objects.create(**values)

    stored = Event.objects.get(pk=ours.pk)
    assert model_to_dict(stored) == model_to_dict(ours) == model_to_dict(theirs) | {"id": ours.pk}


def test_a_broken_rule_raises_djangos_error(db):
    case = build.make_project(cases=1).cases.get()

    with pytest.raises(IntegrityError), transaction.atomic():
        insert_row(case)


def test_only_the_rows_named_are_changed_and_none_is_null_to_the_database(db):
    project = build.make_project(cases=3)
    first, second, third = project.cases.order_by("pk").values_list("pk", flat=True)
    now = timezone.now()

    update_rows(Case, [first, third], asking=["100%s"], opened_at=now)
    update_rows(Case, [third], asking=None)

    assert list(project.cases.order_by("pk").values_list("asking", "opened_at")) == [
        (["100%s"], now),
        (None, None),
        (None, now),
    ]
    assert set(project.cases.filter(asking__isnull=True).values_list("pk", flat=True)) == {second, third}
