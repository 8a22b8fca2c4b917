import json
import random

import numpy as np
import pytest

from judging.models import Verdict
from judging.verdicts.outlines import outlines_of
from judging.verdicts.results import NO_RESULT, over_repeats, results_of
from tests.support import build

pytestmark = pytest.mark.django_db

BARRED = [{"check": "length", "field": "answer", "message": "Too long.", "places": []}]
JUDGES = {"plain": "", "banded": ", threshold: 0.6, reject_below: 0.3"}


def decided(result):
    return result.says, result.unscored_cause, result.answers, result.is_barred, result.was_retried


@pytest.fixture
def versions():
    """With gaps, retries, repeats, faults and scores that lie on the cuts."""
    project, draw = build.make_project(cases=60), random.Random(1)
    found = [build.make_judge(project, f"{{name: {name}{keys}}}") for name, keys in JUDGES.items()]
    Verdict.objects.bulk_create(
        Verdict(
            project=project,
            version=version,
            case=case,
            imported=case.imported,
            before_split=False,
            repeat=draw.choice([1, 1, 1, 2]),
            answers={"correct": draw.choice(["pass", "fail", "uncertain"])},
            score=draw.choice([None, 0.1, 0.3, 0.4, 0.6, 0.9]),
            fault=draw.choice([""] * 8 + ["error", "invalid"]),
            deferred=draw.random() < 0.1,
            failed_checks=BARRED if draw.random() < 0.1 else [],
            exchange_ids=draw.choice([[], [1], [2]]),
            cost=draw.choice([None, 0.25, 0.5]),
        )
        for version in found
        for case in project.cases.order_by("pk")
        for _verdict in range(draw.choice([0, 1, 1, 1, 3]))
    )
    panel = {"name": "panel", "panel": {"members": list(JUDGES), "accept": 2, "reject": 1}}
    return [*found, build.make_judge(project, json.dumps(panel))]


def test_results_that_are_worked_out_once_are_those_of_each_case_alone(versions):
    for version in versions[:2]:
        for case, result in results_of(version, version.project.cases).items():
            alone = over_repeats(version, version.verdicts.filter(case=case).order_by("pk"), ())
            assert result == alone
            assert result.verdicts[0].created_at == alone.verdicts[0].created_at


def test_an_outline_tells_the_same_as_the_whole_results(versions):
    cases = versions[0].project.cases
    keys = list(cases.order_by("pk").values_list("pk", flat=True))[5:]

    for version, outline in zip(versions, outlines_of(versions, cases, keys), strict=True):
        results = results_of(version, cases)
        whole = [results.get(key, NO_RESULT) for key in keys]
        paid = [
            [one.cost for one in result.all_verdicts if one.exchange_ids and one.cost] for result in whole
        ]
        assert [decided(outline.results[number]) for number in outline.numbers] == list(map(decided, whole))
        np.testing.assert_array_equal(outline.costs, [sum(costs) or np.nan for costs in paid])
        np.testing.assert_array_equal(outline.scores, [result.score or np.nan for result in whole])


def test_many_versions_take_as_many_queries_as_one(versions, django_assert_num_queries):
    cases = versions[0].project.cases
    keys = sorted(case.pk for case in cases)

    for some in (versions[:1], versions[:2]):
        with django_assert_num_queries(2):
            list(outlines_of(some, cases, keys))
