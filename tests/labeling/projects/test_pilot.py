"""A pilot round stops the queue after its cases, until the owner ends it."""

import pytest

from common.errors import Refused
from labeling.projects.pilot import end_pilot, pilot_progress, start_pilot
from labeling.voting.queue import next_assignment
from tests.labeling.voting.helpers import LABEL, experts, fresh, revise
from tests.support import build
from tests.support.build import PASS
from tests.support.clients import signed_in, words_of


def team(cases=5):
    project = build.make_project(cases=cases)
    return project, build.member(project, "owner"), *experts(project, 2)


def label_all(expert):
    done = set()
    while next_assignment(fresh(expert)):
        done.add(build.vote_next(fresh(expert), PASS).case.external_id)
    return done


def test_everyone_labels_the_pilots_cases_and_the_rest_only_after_it(db):
    _project, owner, first, second = team()
    start_pilot(owner=owner, size=2)

    piloted = label_all(first)
    assert (len(piloted), pilot_progress(owner.project)) == (2, {"size": 2, "done": 0, "left": 2})
    assert label_all(second) == piloted
    assert pilot_progress(owner.project) == {"size": 2, "done": 2, "left": 0}
    assert "Your part of the pilot round is done" in words_of(signed_in(first).get(LABEL))

    end_pilot(owner=owner)
    assert (len(label_all(first) - piloted), pilot_progress(owner.project)) == (3, None)


def test_a_pilot_takes_the_cases_that_have_a_vote_first(db):
    project, owner, first, _second = team()
    build.add_votes(project, [{"case": case, "annotator": "outsider", **PASS} for case in ("c2", "c4")])

    start_pilot(owner=owner, size=2)

    assert label_all(first) == {"c2", "c4"}


def test_a_mended_question_is_tried_on_the_same_cases_and_a_second_pilot_on_others(db):
    _project, owner, first, second = team()
    start_pilot(owner=owner, size=2)
    piloted = label_all(first) | label_all(second)

    revise(owner, "correct")
    assert label_all(first) == label_all(second) == piloted

    end_pilot(owner=owner)
    start_pilot(owner=owner, size=1)
    assert len(label_all(first) - piloted) == pilot_progress(owner.project)["size"] == 1


@pytest.mark.parametrize(
    ("cases", "size", "cause"),
    [(5, 0, "and the 5 that"), (5, 6, "and the 5 that"), (0, 1, "nothing to pilot")],
)
def test_a_pilot_needs_that_many_open_cases(db, cases, size, cause):
    _project, owner, _first, _second = team(cases)
    with pytest.raises(Refused, match=cause):
        start_pilot(owner=owner, size=size)


def test_only_an_owner_runs_a_pilot_and_one_at_a_time(db):
    _project, owner, expert, _second = team()
    start_pilot(owner=owner, size=1)

    with pytest.raises(Refused, match="already under way"):
        start_pilot(owner=owner, size=1)
    with pytest.raises(Refused, match="owner role"):
        end_pilot(owner=expert)
