"""The dispute's page, its discussion, and a case's history."""

import pytest

from common.errors import Conflict
from labeling.disputes.adjudication import disputes_for
from labeling.models import Remark, Ruling
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, skip_assignment
from tests.labeling.disputing import GRADED, PAIRWISE, decide, dispute_url, flag_next, graded, voted
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of

QUEUE = "/projects/support/disputes/"
WHY = {"cause": "slip", "reason": "I checked it."}


def chosen(response):
    return [question.chosen for question in response.context["questions"]]


def live_dispute():
    project = build.make_project(cases=1)
    ann, ben = (build.member(project, name, "expert") for name in ("annika", "benedikt"))
    return project, build.vote_next(ann, PASS), build.vote_next(ben, FAIL, note="The date is wrong.")


def test_the_page_shows_unnamed_votes_fills_in_what_is_agreed_and_hides_the_judge(db):
    project = build.make_project(cases=1, rubric=GRADED)
    votes = {"annika": graded(1) | {"note": "It rambles."}, "benedikt": graded(3)}
    build.add_votes(project, [{"case": "c1", "annotator": name, **vote} for name, vote in votes.items()])
    build.add_verdicts(project, [{"case": "c1", "verdict": "reject", "explanation": "As the judge sees it."}])
    client, url = signed_in(build.member(project, "adjudicator")), dispute_url(project)

    page = client.get(url)

    assert chosen(page) == ["pass", ""]
    assert all(words in words_of(page) for words in ("It rambles.", "Voter 1", "Voter 2"))
    assert not any(words in page.text for words in ("annika", "benedikt", "As the judge"))

    refused = client.post(url, WHY | {"answer-1": "fail"})
    assert (refused.status_code, chosen(refused)) == (422, ["fail", ""])
    assert "An answer is missing for clear." in words_of(refused)
    assert WHY["reason"] in refused.text

    form = WHY | {"answer-1": "pass", "answer-2": "2", "seen": page.context["seen"]}
    for _repeat in range(2):
        done = words_of(client.post(url, form, follow=True))
        assert "Ruling recorded." in done
        assert "No dispute waits for you" in done
    assert (project.cases.get().label, Ruling.objects.count()) == (graded(2), 1)


def test_a_stale_form_shows_the_ruling_that_got_in_first_and_starts_from_it(db):
    project = voted([PASS, FAIL])
    client, url = signed_in(build.member(project, "late", "adjudicator")), dispute_url(project)
    seen = client.get(url).context["seen"]
    decide(build.member(project, "early", "adjudicator"), FAIL, reason="The date is wrong.")

    page = client.post(url, WHY | {"answer-1": "pass", "seen": seen})

    assert (page.status_code, chosen(page), project.cases.get().label) == (409, ["fail"], FAIL)
    assert "your ruling was not recorded" in words_of(page)
    assert "The date is wrong." in words_of(page)


def test_each_ruling_leads_to_the_next_dispute_and_round_to_one_passed_over(db):
    project = voted([graded(3), graded(4)], *[[graded(1), graded(4)]] * 2, rubric=GRADED)
    adjudicator = build.member(project, "adjudicator")
    first, second, third = (f"{QUEUE}{case.pk}/" for case in disputes_for(adjudicator))
    client, form = signed_in(adjudicator), WHY | {"answer-1": "pass", "answer-2": "3"}

    assert [client.post(url, form).url for url in (second, third, first)] == [third, first, QUEUE]


def test_a_pair_has_unnamed_sides_and_its_ruling_is_stored_by_baseline_and_candidate(db):
    project = build.make_project(rubric=PAIRWISE)
    numbers = range(24)
    build.add_cases(
        project, [{"id": f"c{n}", "input": f"Q{n}", "baseline": "Old.", "candidate": "New."} for n in numbers]
    )
    sides = {"baseline.correct": "fail", "candidate.correct": "pass"}
    votes = {"ann": "candidate", "ben": "tie"}
    build.add_votes(
        project,
        [
            {"case": f"c{n}", "annotator": name, "preference": vote, **sides}
            for n in numbers
            for name, vote in votes.items()
        ],
    )
    client, letters = signed_in(build.member(project, "adjudicator")), set()

    for number in numbers:
        url = dispute_url(project, f"c{number}")
        page = client.get(url)
        new = "A" if page.context["case"]["answer_a"] == "New." else "B"
        filled = ["pass", "fail"] if new == "A" else ["fail", "pass"]
        assert not any(side in page.text.lower() for side in ("baseline", "candidate"))
        assert chosen(page) == [*filled, ""]
        assert sorted(stance.answers["preference"] for stance in page.context["stances"]) == [new, "tie"]

        client.post(url, WHY | {"answer-1": filled[0], "answer-2": filled[1], "answer-3": new})

        assert project.cases.get(external_id=f"c{number}").label == sides | {"preference": "candidate"}
        letters.add(new)
        if len(letters) == 2:
            break
    assert letters == {"A", "B"}


def test_voters_join_the_discussion_once_an_adjudicator_opens_it(db):
    project, first, _second = live_dispute()
    url, voter = dispute_url(project), signed_in(first.voter)
    adjudicator, bystander = (signed_in(build.member(project, role)) for role in ("adjudicator", "expert"))
    assert (voter.get(url).status_code, voter.post(url + "comment/", {"text": "Early."}).status_code) == (
        404,
        404,
    )
    assert "Question 1?" not in voter.get(QUEUE).text

    adjudicator.get(url)
    adjudicator.post(url + "comment/", {"text": "Why pass?"})
    for text in ("It is <b>dated</b> so.", "It is <b>dated</b> so.", " "):
        page = voter.post(url + "comment/", {"text": text}, follow=True)

    assert "Question 1?" in voter.get(QUEUE).text
    assert "The comment is empty." in words_of(page)
    assert [remark.text for remark in Remark.objects.order_by("pk")] == [
        "Why pass?",
        "It is <b>dated</b> so.",
    ]
    read = adjudicator.get(url).text
    assert ("It is &lt;b&gt;dated" in read, "annika" in read, "benedikt" in page.text) == (True, False, False)
    assert (bystander.get(url).status_code, bystander.post(url + "comment/", {"text": "Hi"}).status_code) == (
        404,
        404,
    )
    assert voter.post(url, WHY | {"answer-1": "pass"}).status_code == 422
    assert not Ruling.objects.exists()


def test_opening_a_dispute_ends_amendments(db):
    project, first, _second = live_dispute()
    signed_in(build.member(project, "adjudicator")).get(dispute_url(project))

    with pytest.raises(Conflict, match="opened for adjudication"):
        amend_vote(assignment=first.assignment, answers=FAIL)


def dismissed_flag():
    project = build.make_project(cases=1)
    flagger, other = (build.member(project, name, "expert") for name in ("ann", "ben"))
    reader = build.member(project, "cyd", "expert", "adjudicator")
    flag_next(flagger)
    client, url = signed_in(reader), dispute_url(project)
    client.get(QUEUE)
    assert "The answer is cut off." in client.get(url).text
    client.post(url + "dismiss/", {"reason": "It is sound."})
    return project, other, reader


def test_reading_a_flag_on_a_case_with_no_votes_leaves_ones_vote_blind(db):
    _project, _other, reader = dismissed_flag()
    assert build.vote_next(reader, PASS).blind


def flagged_after_a_vote():
    project = build.make_project(cases=1)
    ann, ben = (build.member(project, name, "expert") for name in ("annika", "benedikt"))
    build.vote_next(ann, FAIL, note="The date is wrong.")
    flag_next(ben)
    return project, ann, build.member(project, "cyd", "expert", "adjudicator", "owner")


def test_a_flag_shows_nobody_the_votes_so_far_and_whoever_dismisses_it_votes_blind(db):
    project, _voter, reader = flagged_after_a_vote()
    client, url = signed_in(reader), dispute_url(project)
    case_url = url.replace("disputes", "cases")

    dispute, browsed = client.get(url), signed_in(build.member(project, "viewer")).get(case_url)

    for page in (dispute, browsed):
        assert all(words in words_of(page) for words in ("The answer is cut off.", "votes are withheld"))
        assert not any(words in words_of(page) for words in ("The date is wrong.", "Voter 1", "1 vote"))
    assert (chosen(dispute), client.get(case_url).status_code) == ([""], 404)
    assert "1 case still needs votes" in words_of(client.get("/projects/support/cases/"))
    assert "Flagged as broken" in words_of(client.get(QUEUE))
    client.post(url + "dismiss/", {"reason": "It is sound."})
    assert build.vote_next(reader, PASS).blind


def test_reading_a_voters_comment_on_a_flag_counts_as_seeing_their_vote(db):
    project, voter, reader = flagged_after_a_vote()
    client, url = signed_in(reader), dispute_url(project)
    client.get(url)
    signed_in(voter).post(url + "comment/", {"text": "I failed it."})

    page = client.get(url).text
    client.post(url + "dismiss/", {"reason": "It is sound."})

    assert ("I failed it." in page, "annika" in page) == (True, False)
    assert not build.vote_next(reader, PASS).blind


def test_a_case_opened_before_someone_voted_is_not_open_to_them(db):
    project, other, reader = dismissed_flag()
    build.vote_next(reader, PASS)
    build.vote_next(other, FAIL)
    client = signed_in(other)

    assert client.get(dispute_url(project)).status_code == 404
    assert "Question 1?" not in client.get(QUEUE).text


@pytest.mark.parametrize("action", ["", "comment/", "dismiss/"])
def test_a_form_for_a_case_that_has_gone_back_to_the_experts_says_so(db, action):
    project, _other, reader = dismissed_flag()
    form = WHY | {"answer-1": "pass", "text": "Hello."}

    page = signed_in(reader).post(dispute_url(project) + action, form, follow=True)

    assert "gone back to the experts" in words_of(page)
    assert (Ruling.objects.count(), Remark.objects.count()) == (0, 2)


def test_a_link_to_a_case_that_has_gone_back_says_so_to_those_who_could_open_it(db):
    project, other, reader = dismissed_flag()

    page = signed_in(reader).get(dispute_url(project), follow=True)

    assert "That case has gone back to the experts." in words_of(page)
    assert signed_in(other).get(dispute_url(project)).status_code == 404


def test_a_cases_page_has_its_whole_history_and_names_voters_once_it_is_settled(db):
    project = build.make_project(cases=1)
    ann, ben, cyd = (build.member(project, name, "expert") for name in ("annika", "benedikt", "cyrille"))
    adjudicator, client = build.member(project, "adjudicator"), signed_in(build.member(project, "viewer"))
    url = f"/projects/support/cases/{project.cases.get().pk}/"
    skip_assignment(assignment=next_assignment(cyd), reason="Not my field.")
    amend_vote(assignment=build.vote_next(ann, FAIL, note="At first.").assignment, answers=PASS)
    assert not any(words in client.get(url).text for words in ("At first.", "Not my field."))

    build.vote_next(ben, FAIL)
    disputed = client.get(url).text
    assert "At first." in disputed
    assert not any(name in disputed for name in ("annika", "benedikt", "cyrille"))
    signed_in(adjudicator).post(dispute_url(project) + "comment/", {"text": "Hard one."})
    decide(adjudicator, PASS, reason="Right.")
    decide(adjudicator, FAIL, cause="ambiguous_case", reason="Wrong after all.")

    page = client.get(url)
    assert [
        (entry.who, entry.what, entry.answers, entry.text, entry.tags) for entry in page.context["history"]
    ] == [
        ("cyrille", "skipped it", {}, "Not my field.", ()),
        ("annika", "voted", FAIL, "At first.", ()),
        ("annika", "amended their vote", PASS, "", ()),
        ("benedikt", "voted", FAIL, "", ()),
        ("adjudicator", "wrote", {}, "Hard one.", ()),
        ("adjudicator", "ruled", PASS, "Right.", ("A slip", "superseded")),
        ("adjudicator", "ruled", FAIL, "Wrong after all.", ("Ambiguous case",)),
    ]
    assert "annika amended their vote" in words_of(page)
