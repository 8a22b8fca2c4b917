import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import Refused
from judging.connections import save_connection
from judging.judges.definition import JudgeDefinition
from judging.judges.previews import trial_results
from judging.kinds import kind_of
from judging.llm.material import Material
from judging.llm.replies import reply_object
from judging.models import Run, Verdict
from tests.judging.driving import outcomes, run_judge
from tests.support import build
from tests.support.fake_llm import completion

PROMPT = "Question: {{input}} Answer: {{answer}} Grade it [[A]] or [[B]]."
BRACKETS = {"pattern": r"\[\[(\w)\]\]", "means": {"A": "accept", "B": "reject"}}
PAIRS = "kind: pairwise\npreference: {question: Which is better}\n"


def judge_text(**keys):
    return json.dumps({"name": "own", "connection": "local", "model": "m", "prompt": PROMPT} | keys)


def own_judge(server, project=None, **keys):
    save_connection(name="local", provider="openai", base_url=server.url)
    return build.make_judge(project or build.make_project(cases=1), judge_text(**keys))


def test_the_messages_are_sent_as_written_and_a_case_is_no_template(db, fake_llm):
    project = build.make_project()
    build.add_cases(project, [{"input": "{{answer}} {0} %s \\1", "answer": "{{input}} {% now %}"}])
    prompt = [
        {"role": "system", "content": 'Reply like {"a": {"b": 1}} {{other}} {answer}'},
        {"role": "user", "content": PROMPT},
    ]
    fake_llm.respond = lambda request: completion("[[A]]")

    run_judge(own_judge(fake_llm, project, prompt=prompt, reply=BRACKETS))

    filled = "Question: {{answer}} {0} %s \\1 Answer: {{input}} {% now %} Grade it [[A]] or [[B]]."
    [request] = fake_llm.requests
    assert request.body == {"model": "m", "messages": [prompt[0], {"role": "user", "content": filled}]}


@given(st.lists(st.sampled_from(["{{input}}", "{{answer}}", "{", "}}", "\\g<0>", "é", "\n"])).map("".join))
def test_any_text_is_put_in_once(text):
    kind = kind_of(JudgeDefinition.parse(build.file(judge_text(prompt="<{{input}}|{{answer}}>"))))

    [message] = kind.payload(None, Material({"input": text, "answer": text})).messages

    assert message.text == f"<{text}|{text}>"


@pytest.mark.parametrize(
    ("keys", "reply", "outcome"),
    [
        ({"reply": BRACKETS}, "It is right. [[A]]", True),
        ({"reply": BRACKETS}, "[[B]], and again [[b]]", False),
        ({"reply": BRACKETS}, "<think>[[A]]?</think> [[B]]", False),
        ({"reply": BRACKETS}, "Either [[A]] or [[B]].", "invalid"),
        ({"reply": BRACKETS}, "<think>So.</think> [[B]], as it says </think> [[A]]", "invalid"),
        ({"reply": BRACKETS}, '[[B]] It ends with "</think> [[A]]".', "invalid"),
        ({"reply": BRACKETS}, "[[A]]?</think>\n[[B]]", False),
        ({}, '{"verdict": "fail"} It holds </think> {"verdict": "pass"}', "invalid"),
        ({"reply": BRACKETS}, "A", "invalid"),
        ({"reply": BRACKETS}, "[[C]]", "invalid"),
        ({"reply": {"pattern": r"Verdict: (\w+)"}}, "Verdict: PASS", True),
        ({"reply": {"pattern": r"Verdict: (\w+)"}}, "Verdict: uncertain", "uncertain"),
        ({"reply": {"field": "result.ok"}}, 'Here: {"result": {"ok": false}} Done.', False),
        ({"reply": {"field": "result.ok"}}, '{"result": {}}', "invalid"),
        ({"reply": {"field": "ok"}}, '{"ok": true} {"ok": false}', "invalid"),
        ({"reply": {"pattern": r"Rating: (\d+)"}, "threshold": 7}, "Rating: 7", True),
        ({"reply": {"pattern": r"Rating: (\d+)"}, "threshold": 7}, "Rating: 6", False),
        ({"reply": {"pattern": r"Rating: (\d+)"}, "threshold": 7}, "Rating: 8. Rating: 9", "invalid"),
        ({"reply": {"pattern": r"Rating: (\d+)"}}, "Rating: 7", "invalid"),
        ({"reply": {"field": "risk"}, "threshold": 0.2, "lower_is_better": True}, '{"risk": 0}', True),
        ({"reply": {"field": "risk"}, "threshold": 0.2, "lower_is_better": True}, '{"risk": 0.9}', False),
        ({}, "Yes.", True),
        ({}, "No, it is not.", False),
        ({}, '{"correct": "fail"}', False),
    ],
)
def test_how_a_reply_is_read(db, fake_llm, keys, reply, outcome):
    fake_llm.respond = lambda request: completion(reply)
    version = own_judge(fake_llm, **keys)

    run_judge(version)

    assert outcomes(version) == [outcome]


def test_named_groups_answer_the_criteria(db, fake_llm):
    project = build.make_project(
        rubric="criteria: {right: {question: Right}, kind: {question: Kind}}", cases=2
    )
    fake_llm.respond = lambda request: completion(
        "Right: yes\nKind: no" if "Answer 1" in request.material else "Right: yes"
    )
    version = own_judge(fake_llm, project, reply={"pattern": r"Right: (?P<right>\w+)|Kind: (?P<kind>\w+)"})

    run_judge(version)

    assert outcomes(version) == [False, "invalid"]
    first, second = Verdict.objects.order_by("case_id")
    assert first.answers == {"right": "yes", "kind": "no"}
    assert "kind" in second.explanation


def test_a_pair_is_judged_in_both_orders(db, fake_llm):
    project = build.make_project(rubric=PAIRS)
    sides = [("poor", "fine"), ("fine", "poor"), ("same", "alike")]
    build.add_cases(project, [{"input": "Q", "baseline": old, "candidate": new} for old, new in sides])
    fake_llm.respond = lambda request: completion("[[B]]" if "B=fine" in request.material else "[[A]]")
    prompt = "A={{answer_a}} B={{answer_b}}"
    version = own_judge(fake_llm, project, prompt=prompt, reply={"pattern": r"\[\[(\w)\]\]"})

    run_judge(version)

    assert outcomes(version) == [True, False, False]
    assert {"A=same B=alike", "A=alike B=same"} < {request.material for request in fake_llm.requests}


def test_a_trial_shows_how_each_reply_was_read(db, fake_llm):
    project = build.make_project(cases=2)
    build.add_labels(project, [{"case": "c1", **build.PASS}, {"case": "c2", **build.FAIL}])
    fake_llm.respond = lambda request: completion("So: [[A]]" if "Answer 1" in request.material else "Hmm")
    version = own_judge(fake_llm, project, reply=BRACKETS)

    run_judge(version, Run.Purpose.TRIAL, 2)

    replies = {one.case.external_id: one.replies for one in trial_results(version, 2)}
    assert replies == {"c1": [("So: [[A]]", "[[A]]")], "c2": [("Hmm", "")]}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"prompt": "Grade {answer}"}, "must hold {{answer}}"),
        ({"prompt": "{{answer_a}} {{answer_b}}"}, "single answers"),
        ({"reply": {"pattern": "("}}, "not a valid pattern"),
        ({"reply": {"pattern": "a", "field": "b"}}, "not both"),
        ({"instructions": "Be strict."}, "sent as written"),
        ({"lower_is_better": True}, "needs a `threshold`"),
    ],
)
def test_a_file_that_could_not_work_is_refused(db, fake_llm, keys, cause):
    with pytest.raises(Refused) as refusal:
        own_judge(fake_llm, **keys)

    assert cause in str(refusal.value)


_AWKWARD = st.lists(st.sampled_from(["</think>", "<think>", "```", '{"a": 1}', "}", ",]", "\\", '"', "é\n"]))


@given(_AWKWARD.map("".join), st.sampled_from(["", "Sure {so}: ", "<think>{}</think>```json\n"]))
def test_the_one_object_amid_words_is_read_with_its_strings_whole(text, before):
    assert reply_object(f"{before}{json.dumps({'quote': text})}\n``` Hope that helps.") == {"quote": text}


def test_a_conversation_is_the_input_and_the_answer(db, fake_llm):
    run_judge(own_judge(fake_llm, prompt="{{conversation}}"))

    assert json.loads(fake_llm.requests[0].material) == [
        {"role": "user", "content": "Question 1?"},
        {"role": "assistant", "content": "Answer 1."},
    ]
