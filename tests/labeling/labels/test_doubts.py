"""A doubted test label is voted on again, blind, and makes a new lock."""

from functools import partial

import pytest
from django.urls import reverse

from common.errors import Conflict, Refused
from labeling.disputes.adjudication import dismiss_flag
from labeling.labels.doubts import doubt_label, doubted_cases
from labeling.models import Case, Remark
from labeling.splits.locks import lock_test_split
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, skip_assignment
from reports.calibration.scored_cases import gather
from tests.labeling.disputing import afresh, at_once, configure, decide, dispute_url, flag_next, ids
from tests.labeling.voting.helpers import LABEL, NEXT, revise, rule_on
from tests.support import build
from tests.support.build import FAIL, PASS, case_row, vote_next
from tests.support.clients import signed_in, words_of

REASON = "The judge rejected it"


class Locked:
    """ann and ben passed c1, which is locked. c2 has an imported label, and c3 is in dev."""

    def __init__(self, second=PASS):
        self.project = project = build.make_project()
        splits = {1: "test", 2: "test", 3: "dev"}
        build.add_cases(project, [case_row(number, split=split) for number, split in splits.items()])
        build.add_labels(project, [{"case": "c2", **PASS}, {"case": "c3", **PASS}])
        self.ann, self.ben = (build.member(project, name, "expert") for name in ("ann", "ben"))
        self.owner = build.member(project, "olga", "owner", "adjudicator")
        self.first_vote = vote_next(self.ann, PASS, note="Old note.")
        vote_next(self.ben, second)
        if second != PASS:
            decide(self.owner, PASS, reason="Old ruling.")
        self.lock = lock_test_split(project=project)

    def case(self, name="c1"):
        return self.project.cases.get(external_id=name)

    def doubt(self, name="c1", actor=None, reason=REASON):
        doubt_label(case=self.case(name), actor=afresh(actor or self.owner), reason=reason)

    def url(self, route="labeling:case", name="c1"):
        return reverse(route, args=[self.project.slug, self.case(name).pk])


@pytest.mark.parametrize(("name", "second"), [("c1", PASS), ("c1", FAIL), ("c2", PASS)])
def test_however_it_was_settled_it_takes_all_its_votes_again_and_makes_a_new_lock(db, name, second):
    world = Locked(second)

    world.doubt(name)
    for expert in (world.ann, world.ben):
        assert (ids(doubted_cases(world.project)), world.case(name).label) == ([name], None)
        with pytest.raises(Refused, match="Doubted test cases must be settled again"):
            lock_test_split(project=world.project)
        assert vote_next(expert, FAIL).blind
        assert next_assignment(expert) is None

    assert (world.case(name).label, world.case(name).settled_by) == (FAIL, "unanimous")
    assert not doubted_cases(world.project).exists()
    locks = [world.project.locks.get(), lock_test_split(project=world.project)]
    assert [{row["id"]: row["label"] for row in lock.cases}[name] for lock in locks] == [PASS, FAIL]


def test_fresh_votes_that_differ_are_ruled_on_and_the_label_is_then_protected(db):
    world = Locked()
    world.doubt()
    vote_next(world.ann, FAIL)
    vote_next(world.ben, PASS)
    with pytest.raises(Refused, match="Still waiting: 1"):
        lock_test_split(project=world.project)

    decide(world.owner, FAIL)

    with pytest.raises(Refused, match="locked test split"):
        decide(world.owner, PASS, reason="On second thoughts.")
    assert world.case().label == FAIL
    world.doubt()
    assert (world.case().status, world.case().vote_count) == ("open", 0)


def test_a_team_of_two_manages_and_agreement_keeps_each_last_blind_vote(db):
    world = Locked()
    configure(world.owner, by_consensus=True)
    ann = build.member(world.project, "ann", "reviewer")
    world.doubt(actor=ann)

    assert [vote_next(ann, FAIL).blind, vote_next(world.ben, {"correct": "uncertain"}).blind] == [False, True]
    decide(ann, FAIL)
    decide(world.ben, FAIL)

    [evidence] = gather(world.project, world.project.cases.filter(external_id="c1"))
    assert (evidence.label, evidence.votes) == (FAIL, {"ann": PASS, "ben": {"correct": "uncertain"}})


def test_only_a_fresh_vote_can_be_amended_and_only_until_the_case_is_settled(db):
    world = Locked()
    world.doubt()

    with pytest.raises(Conflict, match="no longer be amended"):
        amend_vote(assignment=world.first_vote.assignment, answers=FAIL)
    assignment = vote_next(world.ann, PASS).assignment
    amend_vote(assignment=assignment, answers=FAIL)
    vote_next(world.ben, FAIL)
    with pytest.raises(Conflict, match="locked"):
        amend_vote(assignment=assignment, answers=PASS)


def test_an_earlier_skip_no_longer_counts(db):
    world = Locked()
    world.doubt()
    skip_assignment(assignment=next_assignment(world.ann), reason="Not my field.")
    vote_next(world.ben, FAIL)
    decide(world.owner, FAIL)

    world.doubt()

    assert next_assignment(world.ann).case == world.case()


@pytest.mark.parametrize("outdated", [False, True])
def test_a_file_cannot_settle_it(db, outdated):
    world = Locked()
    world.doubt()
    if outdated:
        revise(world.owner, source=build.RUBRIC + "    critical: true\n")

    for add, columns in ((build.add_labels, {}), (build.add_votes, {"annotator": "cyd"})):
        with pytest.raises(Refused, match="has been doubted"):
            add(world.project, [{"case": "c1", **FAIL, **columns}])
    build.add_labels(world.project, [{"case": "c2", **PASS}])

    assert (world.case().status, world.case().vote_count) == ("open", 0)


def test_whoever_has_seen_the_label_is_handed_it_last(db):
    world = Locked()
    build.add_cases(world.project, [case_row(4)])
    Case.objects.filter(external_id="c1").update(position=-1)
    cyd, dee = (build.member(world.project, name, "expert", "reviewer") for name in ("cyd", "dee"))
    world.doubt(actor=cyd)

    assert ids(vote_next(person, FAIL).case for person in (cyd, dee, cyd)) == ["c4", "c1", "c1"]


@pytest.mark.parametrize(
    ("role", "name", "reason", "cause"),
    [
        ("expert", "c1", REASON, "Only an owner"),
        ("viewer", "c1", REASON, "Only an owner"),
        ("reviewer", "c1", " ", "Give a reason"),
        ("reviewer", "c4", REASON, "settled case"),
    ],
)
def test_it_takes_a_role_a_reason_and_a_settled_case(db, role, name, reason, cause):
    world = Locked()
    build.add_cases(world.project, [case_row(4, split="test")])

    with pytest.raises(Refused, match=cause):
        world.doubt(name, build.member(world.project, role), reason)

    assert not Remark.objects.exists()


def test_another_projects_owner_cannot_doubt_it(db):
    with pytest.raises(Refused):
        Locked().doubt(actor=build.member(build.make_project("other"), "owner"))


def test_repeating_it_even_at_once_stores_one_doubt_and_loses_no_fresh_vote(committed_db):
    world = Locked()

    assert (
        at_once(world.doubt, partial(world.doubt, actor=build.member(world.project, "reviewer")))
        == [None] * 2
    )
    vote_next(world.ann, FAIL)
    world.doubt()

    assert world.project.events.get(action="label.doubted").detail == {"case": world.case().pk}
    assert (Remark.objects.count(), world.case().vote_count) == (1, 1)


def test_the_reason_and_the_past_are_withheld_until_it_is_settled_again(db):
    world = Locked(second=FAIL)
    configure(world.owner, by_consensus=True)
    cyd = build.member(world.project, "cyd", "expert", "viewer")
    owner, expert = signed_in(world.owner), signed_in(cyd)
    dispute = dispute_url(world.project)
    assert "Doubt this label" not in expert.get(world.url(name="c2")).text
    assert "Doubt this label" not in owner.get(world.url(name="c3")).text
    assert all("Doubt this label" in owner.get(url).text for url in (world.url(), dispute))

    sent = owner.post(world.url("labeling:doubt"), {"reason": REASON}, follow=True)
    flag_next(world.ben)
    unmarked = [expert.get(dispute)]
    dismiss_flag(case=world.case(), adjudicator=afresh(world.owner), reason="Sound.")
    unmarked += [expert.get(LABEL), expert.post(NEXT)]
    assert vote_next(cyd, FAIL).blind
    vote_next(world.ann, PASS)
    disputed = [client.get(url) for client in (owner, expert) for url in (dispute, world.url())]
    decide(world.owner, FAIL)

    assert "gone back to the experts" in sent.text
    for page in [sent, *unmarked, *disputed]:
        assert "Answer 1." in page.text
        assert not any(secret in page.text for secret in (REASON, "Old ruling.", "Old note."))
    assert not any("doubt" in page.text.lower() for page in unmarked)
    settled = owner.get(world.url())
    assert all(told in words_of(settled) for told in ("olga doubted the label", REASON, "Old ruling."))
    assert {one.who: one.answers for one in settled.context["stances"]} == {"ann": PASS, "cyd": FAIL}


def test_a_broken_locked_case_is_excluded_after_a_doubt_and_left_out_of_the_next_lock(db):
    world = Locked()
    exclude = partial(rule_on, adjudicator=world.owner, answers={}, excluded=True)
    with pytest.raises(Refused, match="unless it is doubted"):
        exclude(world.case())

    world.doubt()
    flag_next(world.ann)
    exclude(world.case())

    assert lock_test_split(project=world.project).left_out == ["c1"]
