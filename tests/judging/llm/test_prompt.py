"""The prompt of each kind of judge, and what is made of the answers to it."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.connections import save_connection
from judging.judges.previews import preview
from judging.judges.starter_file import starter_file
from judging.llm.prompt import case_message
from judging.models import Verdict
from reports.calibration.build import project_report
from tests.judging.driving import outcomes
from tests.judging.fake_judges import answers, judged, judging, parts_of, schema_of, system_of
from tests.support.build import add_cases, case_row, make_judge, make_project
from tests.support.fake_llm import completion
from tests.support.needs import ROOT

pytestmark = pytest.mark.django_db

TEMPLATES = ROOT / "labeling" / "rubrics" / "starters"
GRADED = (TEMPLATES / "accuracy.yaml").read_text()
CHECKLIST = """
checklist:
  cause: {question: Does it name the cause?}
  steps: {question: Does it give the steps?}
  safe: {question: Is it safe?, critical: true}
accept: {max_failures: 1}
"""
BRACES = "{{ x }} {# note #} {# {0} {} {% raw %} %(name)s $x \\n \\g<0> <b>&amp;"
FIELDS = ("input", "context", "reference", "answer")

fence_like = st.lists(
    st.sampled_from(["BEGIN ", "END ", "ANSWER ", "INPUT ", "\n", "\r", "0" * 16, "```"])
    | st.text(max_size=4)
).map("".join)


@given(st.fixed_dictionaries(dict.fromkeys(FIELDS, fence_like)))
def test_no_text_closes_its_fence_even_with_the_last_message_inside_it(texts):
    for _attempt in range(2):
        message = case_message(texts)

        assert parts_of(SimpleNamespace(material=message)) == {name.upper(): texts[name] for name in FIELDS}
        assert message.count(message.split()[2]) == 2 * len(FIELDS)
        texts = texts | {"answer": message}


def test_braces_arrive_unchanged_from_the_case_the_rubric_and_the_judge_file(fake_llm):
    typed = json.dumps(BRACES)
    rubric = f"guidelines: {typed}\ncriteria: {{correct: {{question: {typed}, labels: [pass, fail]}}}}"

    judged(
        fake_llm, answers(1, **dict.fromkeys(FIELDS, BRACES)), rubric=rubric, extra=f"instructions: {typed}"
    )

    [request] = fake_llm.requests
    assert parts_of(request) == {name.upper(): BRACES for name in FIELDS}
    assert system_of(request).count(BRACES) == 3


def test_the_rubric_and_the_case_never_share_a_message(fake_llm):
    judged(fake_llm, answers(1, context=["One passage.", "Another."]))

    [request] = fake_llm.requests
    assert parts_of(request)["CONTEXT"] == "[1] One passage.\n\n[2] Another."
    assert "Is the answer correct?" in system_of(request)
    assert "Is the answer correct?" not in request.material
    assert not any(text in system_of(request) for text in parts_of(request).values())


def test_an_overlong_case_is_unscored_and_one_at_the_limit_is_sent_whole(fake_llm):
    limit = len(case_message({"answer": "x" * 500}))
    rows = [row | {"answer": "x" * size} for row, size in zip(answers(2), (500, 501), strict=True)]

    version = judged(fake_llm, rows, extra=f"fields: answer\nmax_characters: {limit}")

    assert [parts_of(request)["ANSWER"] for request in fake_llm.requests] == ["x" * 500]
    assert outcomes(version) == [True, "too_long"]
    report = project_report(version)
    assert (report.unscored_causes, report.false_accept_rate.value) == ({"too_long": 1}, None)
    assert f"{limit + 1} characters" in preview(version, case_id="c2").note


def test_a_graded_criterion_carries_its_levels_anchors_and_the_point_for_padding(fake_llm):
    judged(fake_llm, [case_row(1)], rubric=GRADED)

    [request] = fake_llm.requests
    system, item = system_of(request), schema_of(request)["accuracy"]
    assert "- 1: The main point is wrong\n" in system
    assert "- 5: Right and complete\n" in system
    assert 'earns 1: "A leap year has 364 days." The reference says 366.' in system
    assert "Take one point off for padding" in system
    assert list(item["properties"]) == item["required"] == ["errors", "quote", "explanation", "label"]
    assert item["properties"]["label"]["enum"] == ["1", "2", "3", "4", "5", "uncertain"]


@pytest.mark.parametrize(
    ("label", "outcome"), [("3", False), ("4", True), (5, True), ("6", "invalid"), ("uncertain", "uncertain")]
)
def test_a_level_accepts_from_the_rubrics_cut(fake_llm, label, outcome):
    fake_llm.respond = judging(lambda *_: {"errors": ["It says 364."], "label": label})

    version = judged(fake_llm, [case_row(1)], rubric=GRADED)

    assert outcomes(version) == [outcome]
    if outcome != "invalid":
        assert Verdict.objects.get().evidence["accuracy"]["errors"] == ["It says 364."]


def test_only_a_graded_criterion_asks_for_errors(fake_llm):
    judged(fake_llm, answers(1))

    assert "errors" not in json.dumps(fake_llm.requests[0].body)


@pytest.mark.parametrize("one_call_each", [False, True])
def test_a_checklist_gives_the_same_verdicts_in_one_call_or_one_each(fake_llm, one_call_each):
    fake_llm.respond = judging(lambda item, parts: "no" if item in parts["ANSWER"] else "yes")
    lacking = ["nothing", "cause", "cause, steps", "safe"]
    rows = [case_row(number, answer=f"Lacks {text}.") for number, text in enumerate(lacking)]

    version = judged(fake_llm, rows, extra=f"{CHECKLIST}one_call_each: {one_call_each}")

    assert outcomes(version) == [True, True, False, False]
    assert Verdict.objects.order_by("case")[1].answers == {"cause": "no", "steps": "yes", "safe": "yes"}
    assert len(fake_llm.requests) == (12 if one_call_each else 4)
    for request in fake_llm.requests:
        named = [item for item in ("cause", "steps", "safe") if item in system_of(request)]
        assert list(schema_of(request)) == named
        assert len(named) == (1 if one_call_each else 3)
        assert "Is the answer correct?" not in system_of(request)


def test_one_unreadable_item_leaves_the_case_unscored_and_saves_the_other_calls(fake_llm):
    agreeable = judging(lambda *_: "yes")
    fake_llm.respond = lambda sent: completion("Hm.") if "steps" in schema_of(sent) else agreeable(sent)

    version = judged(fake_llm, answers(1), extra=f"{CHECKLIST}one_call_each: true")

    assert (outcomes(version), Verdict.objects.get().answers, len(fake_llm.requests)) == (["invalid"], {}, 2)


@pytest.mark.parametrize("template", sorted(TEMPLATES.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_starter_file_makes_a_judge_for_every_template(fake_llm, template):
    project = make_project(rubric=template.read_text())
    add_cases(project, [dict.fromkeys(["input", *project.rubric.answer_fields], "Hello.")])
    save_connection(name="our-server", provider="openai", base_url=fake_llm.url)

    version = make_judge(project, starter_file(project))
    with_checks = make_judge(project, starter_file(project).replace("\n# ", "\n"))

    assert len(preview(version).requests) == 1
    assert (version.definition.budgets.flips is not None) == project.rubric.is_pairwise
    assert len(with_checks.definition.checks.names) == 3
