"""Notes and tags: writing them, who reads which, and what an owner makes of them."""

import json

import pytest
from django.urls import reverse

from common.errors import Refused
from labeling.models import Vote
from labeling.notes.gathering import suggested_tags, tags_for
from labeling.notes.sorting import make_criterion, rename_tag
from labeling.notes.tags import read_tags
from labeling.splits.locks import lock_test_split
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment
from tests.labeling.voting.helpers import api_vote, fresh
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in, words_of

SITE = "/projects/support/"
API = "/api/v1/projects/support/"


def counts(reader):
    return {tag.name: tag.cases for tag in tags_for(fresh(reader))}


def texts(reader, **asked):
    return sorted(note.text for note, *_rest in signed_in(reader).get(f"{SITE}notes/", asked).context["rows"])


@pytest.fixture
def alone(db):
    person = build.member(build.make_project(cases=4, votes_per_case=1), "alone", "owner", "expert")
    build.vote_next(person, FAIL, "It snaps at her.", "rude, too long")
    build.vote_next(person, FAIL, "Грубый <b>ответ</b>", "curt, Too-Long")
    build.vote_next(person, FAIL, "", "rude, curt")
    return person


def test_tags_are_read_as_people_type_them():
    assert read_tags(" too  long,, Too_Long；太长、rude\n") == ["too long", "太长", "rude"]
    for bad in ("x" * 65, "a\0", ",".join(map(str, range(21)))):
        with pytest.raises(Refused):
            read_tags(bad)


def test_a_refused_tag_keeps_the_form_and_a_good_one_is_stored(alone):
    client, address = signed_in(alone), f"{SITE}label/{next_assignment(alone).pk}/"
    form = {"answer-1": "fail", "note": "Kept.", "tags": "x" * 65}

    refused = client.post(address, form)
    client.post(address, form | {"tags": "vague, rude"})

    assert (refused.status_code, refused.context["note"], refused.context["tags"]) == (422, "Kept.", "x" * 65)
    assert Vote.objects.latest("pk").tags == ["vague", "rude"]


def test_the_page_counts_and_searches_the_latest_notes(alone):
    last = Vote.objects.latest("pk")
    assert counts(alone) == {"curt": 2, "rude": 2, "too long": 2}
    assert texts(alone, q="ГРУБЫЙ") == texts(alone, q="long", tag="curt") == ["Грубый <b>ответ</b>"]
    assert "<b>ответ" not in signed_in(alone).get(f"{SITE}notes/").text

    amend_vote(assignment=last.assignment, answers=FAIL, tags="vague")

    assert counts(alone) == {"too long": 2, "curt": 1, "rude": 1, "vague": 1}


def test_a_merge_changes_no_vote_and_can_be_undone(alone):
    typed = list(Vote.objects.order_by("pk").values_list("tags", flat=True))

    signed_in(alone).post(f"{SITE}notes/rename/", {"tag": "curt", "name": "rude"})
    assert counts(alone) == {"rude": 3, "too long": 2}
    rename_tag(owner=alone, old="rude", new="Impolite")
    assert (counts(alone), suggested_tags(alone)) == (
        {"Impolite": 3, "too long": 2},
        ["Impolite", "too long"],
    )
    rename_tag(owner=alone, old="Impolite", new="rude")
    rename_tag(owner=alone, old="curt", new="curt")

    assert counts(alone) == {"curt": 2, "rude": 2, "too long": 2}
    assert list(Vote.objects.order_by("pk").values_list("tags", flat=True)) == typed
    assert [rename.author for rename in alone.project.tagrenames.all()] == [alone] * 4


def test_the_log_has_the_reason_for_a_merge_if_one_was_given(alone):
    client = signed_in(alone)

    client.post(f"{SITE}notes/rename/", {"tag": "curt", "name": "rude", "reason": " One fault, 100%. "})
    client.post(f"{SITE}notes/rename/", {"tag": "curt", "name": "curt"})

    log = client.get(reverse("labeling:log", args=[alone.project.slug])).text
    assert (log.count("merged a tag"), log.count("merged a tag:"), "tag: One fault, 100%." in log) == (
        2,
        1,
        True,
    )


def test_a_hidden_vote_is_in_no_count_search_suggestion_or_refusal(db):
    project = build.make_project(cases=1)
    owner, peer = build.member(project, "both", "owner", "expert"), build.member(project, "expert")
    build.vote_next(peer, FAIL, "Secret.", "secret")

    assert (counts(owner), texts(owner, q="secret"), suggested_tags(owner)) == ({}, [], [])
    with pytest.raises(Refused, match="No note that you can read"):
        rename_tag(owner=owner, old="secret", new="known")

    build.vote_next(owner, FAIL, "Mine.", "mine")
    assert (suggested_tags(owner), owner.sightings.count()) == (["mine"], 0)
    assert (counts(owner), owner.sightings.count()) == ({"mine": 1, "secret": 1}, 1)
    assert (counts(peer), suggested_tags(peer)) == ({"secret": 1}, ["secret"])


def test_test_cases_are_left_out_but_not_so_as_to_tell_an_expert_the_split(db):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test")])
    owner, expert = build.member(project, "both", "owner", "expert"), build.member(project, "expert")
    build.vote_next(owner, FAIL, "On a test case.", "tested")
    assert counts(owner) == {"tested": 1}

    build.vote_next(expert, FAIL, "Likewise.", "tested")
    lock_test_split(project=project)

    assert (counts(owner), texts(owner), suggested_tags(fresh(owner))) == ({}, [], [])
    assert counts(expert) == {"tested": 1}

    make_criterion(owner=fresh(owner), tag="rude", question="Is it rude?")

    assert (counts(owner), texts(owner)) == ({}, [])


@pytest.mark.parametrize("tag", ["too long", "no", "1.10", "a: b #c", "太长"])
def test_a_tag_becomes_a_criterion_and_only_that_is_asked(alone, tag):
    build.vote_next(alone, PASS)

    page = signed_in(alone).post(
        f"{SITE}notes/criterion/", {"tag": tag, "question": "Brief: yes?"}, follow=True
    )

    assert "is now a criterion" in words_of(page)
    questions = {name: one.question for name, one in fresh(alone).project.rubric.criteria.items()}
    assert questions == {"correct": "Is the answer correct?", tag: "Brief: yes?"}
    assert [fresh(alone).project.rubric.accepts(PASS | {tag: said}) for said in ("yes", "no")] == [
        False,
        True,
    ]
    assert next_assignment(fresh(alone)).questions == [tag]
    assert counts(alone) == {"curt": 2, "rude": 2, "too long": 2}
    with pytest.raises(Refused, match="already has"):
        make_criterion(owner=fresh(alone), tag=tag, question="Again?")


def test_tags_go_through_the_api_an_export_and_an_import(alone):
    api = signed_in(alone)
    assert api_vote(api, next_assignment(alone).pk, answers=FAIL, tags=["vague"]).json()["tags"] == ["vague"]
    api.post(f"{API}tags/renames/", {"old": "curt", "new": "rude"}, content_type="application/json")

    assert api.get(f"{API}tags/").json()["results"][0] == {
        "name": "rude",
        "cases": 3,
        "earlier_names": ["curt"],
    }
    assert api.get(f"{API}notes/?tag=vague").json()["results"] == [
        {"annotator": "alone", "note": "", "tags": ["vague"]}
    ]
    assert api.get(f"{API}votes/").json()["results"][2]["tags"] == ["rude", "curt"]
    rows = [json.loads(line) for line in api.get(f"{API}exports/votes.jsonl").getvalue().splitlines()]
    copy = build.make_project("copy", cases=4, votes_per_case=1)
    build.add_votes(copy, rows)
    assert {
        tag.name.lower().replace("-", " "): tag.cases for tag in tags_for(build.member(copy, "viewer"))
    } == {
        "rude": 3,
        "too long": 2,
        "vague": 1,
    }
