"""The count of changed locked labels is kept between requests, and is never stale."""

import random

import pytest
from django.db import transaction

from labeling.cases.mending import record_mends, restore_cases, withdraw_cases
from labeling.models import Mend
from labeling.splits.locks import count_changed_labels, lock_test_split
from tests.support import build
from tests.support.build import PASS, case_row

pytestmark = pytest.mark.django_db


@pytest.fixture
def lock():
    project = build.make_project()
    build.add_cases(project, [case_row(n, split="test") for n in range(4)])
    build.add_labels(project, [{"case": f"c{n}", **PASS} for n in range(4)])
    return lock_test_split(project=project)


def test_it_follows_every_write_of_a_label(lock):
    cases, locked, draw = lock.project.cases, lock.cases[0]["label"], random.Random(1)
    for _turn in range(40):
        label = draw.choice([locked, {"other": "label"}, None])
        some = cases.filter(external_id__in=draw.sample(["c0", "c1", "c2", "c3"], 2))
        with transaction.atomic():
            some.update(label=label, status="settled" if label else "open")
            count_changed_labels(lock)
            transaction.set_rollback(draw.random() < 0.3)

        assert count_changed_labels(lock) == sum(case.label != locked for case in cases.all())


def test_it_follows_withdrawals_and_corrections(lock):
    project, counts = lock.project, [count_changed_labels(lock)]
    keys = [project.cases.get(external_id="c0").pk]
    for mend in (withdraw_cases, restore_cases):
        mend(project=project, case_ids=keys, reason="A reason.")
        counts.append(count_changed_labels(lock))
    project.cases.filter(pk__in=keys).update(metadata={"topic": "another"})
    record_mends(project, keys, Mend.Kind.METADATA, "A reason.", None)

    assert [*counts, count_changed_labels(lock)] == [0, 1, 0, 1]
