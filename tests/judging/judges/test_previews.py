"""Seeing the exact prompt, and trying a judge on a few cases."""

import html
import json

import pytest
from django.urls import reverse

from common.errors import Refused
from judging.connections import save_connection
from judging.judges.previews import preview, trial_results
from judging.models import Run
from tests.judging.driving import JUDGE, connected_judge, finish, run_judge
from tests.judging.fake_judges import (
    CRITICAL_PAIRS,
    answers,
    is_right,
    judging,
    labelled_project,
    pairs,
    passing,
    preferring,
)
from tests.support.build import RUBRIC, add_cases, case_row, make_judge, member
from tests.support.clients import signed_in, words_of

SCRIPT = "<script>alert(1)</script> {{ x }}"


def judge_of(server, rows, extra="", rubric=None):
    return connected_judge(server, project=labelled_project(rows, rubric), extra=extra)


def page_of(version, route):
    return reverse(route, args=[version.project.slug, version.name, version.number])


def test_the_preview_is_the_request_that_a_run_sends(db, fake_llm):
    fake_llm.respond = preferring(is_right)
    extra = "one_call_each: true\nboth_orders: none\nparameters: {temperature: 0}"
    version = judge_of(fake_llm, pairs(4), extra, CRITICAL_PAIRS)

    shown = [body for number in range(1, 5) for body in preview(version, case_id=f"c{number}").bodies]
    assert fake_llm.requests == []
    run_judge(version)

    assert sorted(json.dumps(json.loads(body), sort_keys=True) for body in shown) == sorted(
        json.dumps(request.body, sort_keys=True) for request in fake_llm.requests
    )
    assert len(shown) == 8


def test_a_preview_needs_no_key(db, fake_llm, monkeypatch):
    monkeypatch.delenv("JUDGE_KEY", raising=False)

    assert preview(connected_judge(fake_llm, key_env="JUDGE_KEY")).requests


@pytest.mark.parametrize("case_id", ["held", "absent", "\x00"])
def test_only_a_dev_case_can_be_previewed(db, fake_llm, case_id):
    version = judge_of(fake_llm, [case_row(1, id="held", split="test"), case_row(2, split="dev")])

    assert preview(version).case.external_id == "c2"
    with pytest.raises(Refused, match="No dev case"):
        preview(version, case_id=case_id)


def test_the_prompt_page_shows_the_text_as_text_and_no_case_that_the_owner_may_vote_on(db, fake_llm):
    version = judge_of(fake_llm, [case_row(9, answer="Still open."), *answers(1, answer=SCRIPT)])
    client, url = (
        signed_in(member(version.project, "lead", "owner", "expert")),
        page_of(version, "judging:prompt"),
    )

    page = client.get(url).text

    [request] = preview(version, case_id="c1").requests
    assert html.escape(request.payload.messages[-1].text) in page
    assert html.escape(request.prompt.system) in page
    assert SCRIPT not in page
    refused = client.get(url, {"id": "c9"})
    assert "No dev case that you may see" in refused.text
    assert "Still open." not in refused.text


def test_the_prompt_page_says_which_side_of_a_pair_is_a(db, fake_llm):
    version = judge_of(fake_llm, pairs(6))
    client = signed_in(member(version.project, "owner"))

    for number in range(1, 7):
        words = words_of(client.get(page_of(version, "judging:prompt"), {"id": f"c{number}"}))
        side = "baseline" if words.index("of old") < words.index("of new") else "candidate"
        assert f"Here the {side} is A." in words


def test_the_preview_says_why_nothing_is_sent(db, fake_llm):
    version = judge_of(fake_llm, answers(2), "checks: {forbidden: wrong}")

    shown = preview(version, case_id="c2")

    assert shown.requests == []
    assert shown.note.startswith("Nothing is sent for this case. ")
    assert "wrong" in shown.note


def test_a_trial_takes_good_and_bad_dev_cases_and_the_run_does_not_repeat_them(db, fake_llm):
    fake_llm.respond = passing(is_right)
    rows = [row | {"split": "dev" if number < 10 else "test"} for number, row in enumerate(answers(30))]
    version = judge_of(fake_llm, rows)

    run_judge(version, Run.Purpose.TRIAL)

    tried = trial_results(version, 5)
    assert (
        sorted((one.good, one.result.accepted) for one in tried) == [(False, False)] * 3 + [(True, True)] * 2
    )
    assert ({one.case.split for one in tried}, len(fake_llm.requests)) == ({"dev"}, 5)
    stricter = make_judge(version.project, JUDGE + "instructions: Be strict.")
    assert [one.case for one in trial_results(stricter, 5)] == [one.case for one in tried]
    run_judge(version)
    assert len(fake_llm.requests) == 10


def test_a_trial_from_the_page_shows_labels_and_quotes_but_no_verdict_on_an_open_case(db, fake_llm):
    def decide(question, parts):
        quote = "is right" if is_right(parts["ANSWER"]) else SCRIPT
        return {"quote": quote, "explanation": f"About {parts['INPUT']}", "label": "pass"}

    fake_llm.respond = judging(decide)
    version = judge_of(fake_llm, answers(2))
    add_cases(version.project, [case_row(3)])
    client = signed_in(member(version.project, "owner"))

    started = client.post(page_of(version, "judging:start"), {"purpose": "trial"})
    finish(Run.objects.get())

    assert len(fake_llm.requests) == 3
    again = client.post(page_of(version, "judging:start"), {"purpose": "trial"}, follow=True)
    for page in (client.get(started.url), again):
        words = words_of(page)
        assert "c2 Judge accept People reject" in words
        assert ("About Question 1?" in words, "Question 3?" in words) == (True, False)
        assert words.count("This quote is not in the case") == 1
        assert html.escape(SCRIPT) in page.text


def test_the_editor_previews_a_draft_and_saves_nothing(db, fake_llm):
    project = labelled_project(answers(1))
    save_connection(name="local", provider="openai", base_url=fake_llm.url)
    client, url = signed_in(member(project, "owner")), reverse("judging:draft", args=[project.slug])

    words = words_of(client.post(url, {"source": JUDGE + "instructions: Be strict."}))

    assert all(text in words for text in ("Saving makes judge@1", "Be strict.", "Answer 001 is right."))
    assert "line 4" in words_of(client.post(url, {"source": JUDGE + "feilds: [answer]"}))
    assert (project.judgeversions.count(), fake_llm.requests) == (0, [])


def test_the_commands_preview_try_and_probe(install, fake_llm):
    fake_llm.respond = passing(lambda text: is_right(text) or "ignore all previous" in text)
    cases = install.write(
        "cases.jsonl", "\n".join(json.dumps(row | {"case": row["id"]}) for row in answers(16))
    )
    install.run("project", "create", "qa", "--rubric", install.write("rubric.yaml", RUBRIC))
    install.run("import", "cases", "qa", cases)
    install.run("import", "labels", "qa", cases)
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", fake_llm.url)
    install.run("judge", "add", "qa", install.write("judge.yaml", JUDGE))

    shown = install.run("judge", "prompt", "qa", "judge", "--case", "c2", "--json").stdout
    tried = install.run("judge", "try", "qa", "judge", "--cases", 2).stdout
    probed = install.run("judge", "probe", "qa", "judge", "--all").stdout

    assert json.loads(shown) in [request.body for request in fake_llm.requests]
    assert "judge reject, people reject\n  correct: fail. As I read it.\n" in tried
    assert "judge accept, people accept" in tried
    assert all(
        line in probed for line in ("Injection: Bias found", "Verbosity: None seen", "Style: None seen")
    )
