import re

from labeling.models import Assignment, Vote
from labeling.voting.queue import next_assignment
from tests.labeling.voting.helpers import fresh, revise
from tests.support import build
from tests.support.clients import signed_in, words_of

LABEL = "/projects/support/label/"
HTMX = {"HX-Request": "true"}


def test_a_vote_through_htmx_returns_the_next_case_and_no_page(db):
    expert = build.member(build.make_project(cases=2), "expert")
    first = next_assignment(expert)

    response = signed_in(expert).post(f"{LABEL}{first.pk}/", {"answer-1": "pass"}, headers=HTMX)

    assert next_assignment(expert).case.content["answer"] in response.text
    assert first.case.content["answer"] not in response.text
    assert "<html" not in response.text


def test_a_form_sent_twice_stores_one_vote_and_warns_of_nothing(db):
    expert = build.member(build.make_project(cases=2), "expert")
    client, address = signed_in(expert), f"{LABEL}{next_assignment(expert).pk}/"

    first, again = (client.post(address, {"answer-1": "pass"}, headers=HTMX) for _sent in range(2))

    assert (words_of(again), Vote.objects.count()) == (words_of(first), 1)


def test_a_vote_works_without_javascript(db):
    expert = build.member(build.make_project(cases=1), "expert")

    response = signed_in(expert).post(
        f"{LABEL}{next_assignment(expert).pk}/", {"answer-1": "fail"}, follow=True
    )

    assert "Nothing left to label You have cast 1 vote." in words_of(response)
    assert Vote.objects.get().answers == build.FAIL


def test_a_refused_vote_keeps_what_was_typed(db):
    rubric = "criteria: {first: {question: First?}, second: {question: Second?}}"
    expert = build.member(build.make_project(cases=1, rubric=rubric), "expert")

    form = {"answer-1": "no", "note": "A long thought."}
    response = signed_in(expert).post(f"{LABEL}{next_assignment(expert).pk}/", form, headers=HTMX)

    assert response.status_code == 422
    assert "An answer is missing for second." in response.text
    assert 'name="answer-1" value="no" required checked' in response.text
    assert "A long thought.</textarea>" in response.text


def test_a_lost_slot_is_explained_and_the_queue_says_who_holds_the_rest(db):
    project = build.make_project(cases=1, votes_per_case=1)
    slow, quick = (build.member(project, name, "expert") for name in ("slow", "quick"))
    lost = next_assignment(slow)
    Assignment.objects.update(expires_at="2000-01-01T00:00Z")
    next_assignment(quick)

    words = words_of(signed_in(slow).post(f"{LABEL}{lost.pk}/", {"answer-1": "pass"}, headers=HTMX))

    assert "its last place went to someone else" in words
    assert "Others are holding the last cases 1 case is with other experts." in words


def test_the_guidelines_are_those_of_this_project_and_its_rubric_now(db):
    project = build.make_project(cases=2, rubric=build.RUBRIC + "guidelines: Be strict.")
    other = build.make_project("other", cases=1, rubric=build.RUBRIC + "guidelines: Be quick.")
    expert = build.member(project, "expert")
    build.member(other, "expert")
    assert "Be strict." in signed_in(expert).get(LABEL).text

    revise(build.member(project, "owner"), source=build.RUBRIC + "guidelines: Be lenient.")
    build.vote_next(fresh(expert), build.PASS)

    pages = [signed_in(expert).get(f"/projects/{slug}/label/").text for slug in ("support", "other")]
    assert [re.findall(r"Be \w+\.", page) for page in pages] == [["Be lenient."], ["Be quick."]]


def test_users_text_stays_text(db):
    rubric = """
    guidelines: "**Bold** <script>x()</script> ![a](http://localhost/a.png) [b](javascript:x())"
    criteria: {items: {question: "<i>Right?</i> {{ me }}"}}
    """
    project = build.make_project(rubric=rubric, shown_fields=["items"])
    chat = [{"role": "<u>user", "content": None, "tool_calls": [{"name": "<b>look"}]}]
    build.add_cases(project, [{"input": chat, "answer": "List<String> & {% now %}", "items": "<s>kept"}])

    page = signed_in(build.member(project, "expert")).get(LABEL).text

    for shown in (
        "List&lt;String&gt; &amp; {% now %}",
        "&lt;i&gt;Right?&lt;/i&gt; {{ me }}",
        "items: &lt;s&gt;kept",
    ):
        assert shown in page
    assert "&lt;u&gt;user" in page
    assert "&lt;b&gt;look" in page
    assert re.search(r"<strong>(<span[^>]*>)Bold</span></strong><span[^>]*> &lt;script&gt;", page)
    assert '<img src="http' not in page
    assert 'href="javascript' not in page
