"""What a manifest holds, that it is enough to run its judge, and when it goes stale."""

import hashlib
import json
from functools import partial

import pytest

from common.errors import BadFile, Refused
from judging.connections import save_connection
from judging.verdicts.results import results_of
from labeling.labels.doubts import doubt_label
from labeling.projects.setup import create_project
from labeling.splits.locks import lock_test_split
from reports.exams.false_accepts import open_exam
from reports.exams.sittings import start_exam
from reports.manifests.file import Mismatch, as_text, seal
from reports.manifests.freezing import freeze
from reports.manifests.frozen_judge import FrozenJudge
from reports.manifests.staleness import staleness_of
from tests.judging.driving import connected_judge, finish, outcomes, run_judge
from tests.labeling.voting.helpers import revise
from tests.reports.examining import BUDGETS, examined, locked_project, new_version, read_all, vote_again
from tests.support import build
from tests.support.build import PASS
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import completion

pytestmark = pytest.mark.django_db

ANY_RESULT = "budgets: {false_accept: 1, false_reject: 1, unscored: 1, flips: 1}\n"
GRADED = """
guidelines: "Be fair: größer 🙂, {{ no }} template."
criteria:
  tone: {question: Is it kind?, labels: ["yes", "no", "1.0"], critical: true}
  accuracy:
    question: How accurate?
    scale: {1: Wrong, 2: , 10: Right}
    accept_from: 2
    weights: linear
    anchors: [{score: 1, answer: The moon is cheese., why: It is rock.}]
accept: {max_failures: 0}
"""
PAIRWISE = """
kind: pairwise
preference: {question: Which is better?}
criteria:
  safe: {question: Is it safe?, critical: true}
"""
EVERY_KEY = r"""
owner: Quality team
parameters: {temperature: 0.0, top_p: 0.00001, max_tokens: 600, stop: ["3.10"], more: {on: true, off: null}}
fields: [context, input, answer]
instructions: "Quote \"exactly\".\nThen decide."
one_call_each: true
max_characters: 5000
checks:
  personal_data: {kinds: [email], allow: [help@example.org]}
  tools: {search: {type: object, additionalProperties: false}, ping: }
  forbidden: ['\b3\.']
  length: {max: 200}
costs: {false_accept: 10, false_reject: 0.5, bad_share: 7%}
"""
CHECKLIST = """
checklist:
  source: {question: Does it name a source?, frozen: true}
  brief: {question: Is it brief?}
accept: {max_failures: 1}
"""


def by_schema(request, model="fake-model-1"):
    """Answers whatever is asked, with labels that are drawn from the case as it was sent."""
    schema = request.body["response_format"]["json_schema"]["schema"]
    draw = hashlib.sha256(request.material.encode()).digest()
    reply = {}
    for (name, asked), number in zip(schema["properties"].items(), draw, strict=False):
        labels = asked["properties"]["label"]["enum"][:-1]
        reply[name] = {"errors": []} if "errors" in asked["properties"] else {}
        reply[name] |= {"quote": "", "explanation": "So it seems.", "label": labels[number % len(labels)]}
    return completion(json.dumps(reply), model=model)


def freeze_live(version):
    finish(start_exam(version=version).run, lanes=4)
    read_all(examined(version), build.member(version.project, "reviewer"))
    return freeze(version=version)


def answers_of(version):
    return [result.answers for _case, result in sorted(results_of(version, version.project.cases).items())]


def read(text, **options):
    return FrozenJudge.read(build.file(text, "manifest.json"), **options)


@pytest.fixture
def frozen(fake_llm, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "sk-very-secret")
    fake_llm.respond = by_schema
    project = locked_project(bad=5, good=5, tenant=lambda number: f"tenant-{number % 2}")
    extra = (
        f"owner: Quality team\nparameters: {{temperature: 0}}\nchecks: {{length: {{max: 99}}}}\n{ANY_RESULT}"
    )
    return freeze_live(connected_judge(fake_llm, project=project, extra=extra, key_env="JUDGE_KEY"))


def sha256(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def test_it_holds_the_judge_as_it_was_sent_and_what_it_was_examined_on(frozen, fake_llm):
    manifest, sent = json.loads(frozen.text), fake_llm.requests[0].body
    judge, (prompt,) = manifest["judge"], manifest["judge"]["prompts"]

    assert (judge["provider"], judge["model"], judge["answered_by"]) == (
        "openai",
        "some-model",
        ["fake-model-1"],
    )
    assert prompt["system"] == sent["messages"][0]["content"]
    assert json.loads(prompt["schema"]) == sent["response_format"]["json_schema"]["schema"]
    assert judge["prompt_hash"] == sha256(judge["prompts"])
    assert (judge["owner"], judge["parameters"], judge["threshold"]) == (
        "Quality team",
        {"temperature": 0},
        None,
    )
    assert (judge["checks"]["length"]["max"], judge["budgets"]["false_accept"]) == (99, 1)
    assert judge["fields"] == ["input", "context", "reference", "answer"]
    assert manifest["rubric"]["version"] == 1
    assert manifest["rubric"]["content"]["criteria"]["correct"]["labels"] == ["pass", "fail"]
    assert manifest["lock"]["hash"] == frozen.exam.lock.digest
    assert (manifest["calibration"]["false_accept_rate"]["n"], manifest["calibration"]["outcome"]) == (
        5,
        "pass",
    )
    assert manifest["exam"]["false_accept_causes"]["judge_wrong"] == len(frozen.exam.false_accepts) > 0


def test_its_hash_is_that_of_its_canonical_json_and_the_download_is_the_file(frozen):
    manifest = json.loads(frozen.text)
    viewer = signed_in(build.member(frozen.project, "viewer"))

    assert manifest.pop("hash") == sha256(manifest) == frozen.digest
    assert viewer.get("/projects/support/exams/1/manifest.json").text == frozen.text


def test_it_holds_no_secret_address_note_or_test_case(frozen, fake_llm):
    assert fake_llm.requests[0].headers["authorization"] == "Bearer sk-very-secret"
    private = ["sk-very-secret", "JUDGE_KEY", "127.0.0.1", '"local"', frozen.exam.version.salt, "reviewer"]
    of_cases = ["test-bad", "test-good", "tenant-", "So it seems", "It missed the error"]

    assert [text for text in private + of_cases if text in frozen.text] == []


@pytest.mark.parametrize(
    ("rubric", "label", "extra"),
    [
        (GRADED, {"tone": "no", "accuracy": "1"}, EVERY_KEY),
        (build.RUBRIC, {"correct": "fail"}, CHECKLIST),
        (
            PAIRWISE,
            {"preference": "baseline", "baseline.safe": "yes", "candidate.safe": "no"},
            "both_orders: 0.5\nseed: 7\n",
        ),
    ],
    ids=["graded", "checklist", "pairwise"],
)
def test_the_file_alone_gives_the_same_requests_and_verdicts(fake_llm, monkeypatch, rubric, label, extra):
    fake_llm.respond = by_schema
    project = build.make_project(rubric=rubric)
    answers = project.rubric.answer_fields
    cases = [
        {"id": f"c{n}", "input": f"Why {n}?", "context": ["Ä passage."]}
        | {field: f"{field} {n}." for field in answers}
        for n in range(10)
    ]
    build.add_cases(project, [case | {"split": "test"} for case in cases])
    good = {
        name: next(iter({*one.choices} - one.failing_choices))
        for name, one in project.rubric.questions.items()
    }
    build.add_labels(project, [{"case": f"c{n}", **(label if n % 2 else good)} for n in range(10)])
    lock_test_split(project=project)
    version = connected_judge(fake_llm, project=project, extra=extra + ANY_RESULT)
    judge = read(freeze_live(version).text)
    in_the_exam, fake_llm.requests = fake_llm.requests, []
    monkeypatch.setattr("judging.llm.prompt._REPLY", "A later Jurat has other words.")

    elsewhere = create_project(slug="elsewhere", rubric=judge.rubric_file)
    build.add_cases(elsewhere, cases)
    copy = judge.as_version(
        elsewhere.rubric_version, save_connection(name="local", provider="openai", base_url=fake_llm.url)
    )
    copy.save()
    run_judge(copy, concurrency=4)

    def bodies(requests):
        return sorted((request.body for request in requests), key=lambda body: json.dumps(body["messages"]))

    assert (copy.definition, elsewhere.rubric) == (version.definition, project.rubric)
    assert bodies(fake_llm.requests) == bodies(in_the_exam)
    assert (outcomes(copy), answers_of(copy)) == (outcomes(version), answers_of(version))
    assert len({json.dumps(given, sort_keys=True) for given in answers_of(copy)}) > 1


def test_a_judge_with_imported_scores_keeps_its_threshold():
    project = locked_project()
    build.make_judge(project, f"name: judge\nthreshold: 0.00001\n{BUDGETS}")
    ids = project.cases.values_list("external_id", flat=True)
    version = build.add_verdicts(project, [{"case": one, "score": int("good" in one)} for one in ids])
    examined(version)

    judge = read(freeze(version=version).text)

    assert (judge.provider, judge.definition) == (None, version.definition)
    assert judge.manifest["calibration"]["score"]["auc"] == 1
    assert judge.as_version(project.rubric_version).definition == version.definition


def test_it_runs_through_no_other_provider(frozen, fake_llm):
    other = save_connection(name="other", provider="anthropic", base_url=fake_llm.url)

    with pytest.raises(Refused, match="examined through openai"):
        read(frozen.text).as_version(frozen.project.rubric_version, other)


def test_any_changed_value_is_found_and_a_changed_layout_is_none(frozen):
    manifest = json.loads(frozen.text)

    def edits(value):
        if isinstance(value, dict):
            yield value | {"added": None}
            for key, item in value.items():
                yield from (value | {key: edited} for edited in edits(item))
        elif isinstance(value, list):
            yield [*value, None]
            for index, item in enumerate(value):
                yield from ([*value[:index], edited, *value[index + 1 :]] for edited in edits(item))
        else:
            yield f"{value} " if value != "jurat-manifest" else None

    changed = [edited for edited in edits(manifest) if edited["format"]]
    assert len(changed) > 100
    for edited in changed:
        with pytest.raises(Mismatch):
            read(json.dumps(edited))
    for text in (
        json.dumps(dict(reversed(manifest.items()))),
        frozen.text.replace("\n", "\r\n").encode("utf-8-sig"),
        frozen.text.encode("utf-16"),
        frozen.text.replace('"temperature": 0', '"temperature": 0.0'),
    ):
        assert read(text, expected_hash=f" SHA256:{frozen.digest.upper()}\n").hash == frozen.digest


def test_an_edit_with_a_new_hash_is_found_by_the_pinned_one(frozen):
    manifest = json.loads(frozen.text)
    manifest["judge"]["model"] = "cheaper-model"
    forged = as_text(seal(manifest))

    assert read(forged).definition.model == "cheaper-model"
    for pinned in (frozen.digest, ""):
        with pytest.raises(Mismatch, match="not the one that was pinned"):
            read(forged, expected_hash=pinned)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid JSON"),
        ("[]", "not a manifest"),
        ("```json\n{}\n```", "remove the ``` lines"),
        ('{"format": "jurat-manifest", "a": 1, "a": 2}', "a key is given twice"),
        ("[" * 100_000, "not a manifest"),
        (as_text(seal({"judge": 1})), "does not describe a whole judge"),
        (as_text(seal({"format_version": 99})), "a later version of Jurat"),
    ],
    ids=["empty", "list", "fenced", "twice", "deep", "hollow", "later"],
)
def test_another_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadFile, match=cause):
        read(text)


def test_it_prints_an_override_and_corrected_labels():
    project = locked_project()
    owner = build.member(project, "owner")
    open_exam(exam=examined(new_version(project, "test-bad1")), reader=owner)
    doubt_label(case=project.cases.get(external_id="test-bad1"), actor=owner, reason="It is right.")
    vote_again(project, PASS)
    lock_test_split(project=project)
    version = new_version(project)
    examined(version, override_reason="The release is today.")
    doubt_label(case=project.cases.get(external_id="test-good1"), actor=owner, reason="It is wrong.")

    manifest = json.loads(freeze(version=version).text)

    assert manifest["exam"]["override"] == {"reason": "The release is today.", "of": ["opened"]}
    assert manifest["exam"]["attempt"] == 2
    changes = [
        [(one["accepted_before"], one["accepted_after"]) for one in manifest["lock"][key]]
        for key in ("corrections", "corrections_since")
    ]
    assert changes == [[(False, True)], [(True, None)]]
    assert "test-" not in json.dumps(manifest)


def reloaded(frozen):
    return type(frozen).objects.get(pk=frozen.pk)


def test_a_clarification_leaves_it_current_and_a_change_of_meaning_makes_it_stale(frozen):
    owner = build.member(frozen.project, "owner")

    revise(owner, source=build.RUBRIC.replace("correct?", "right?"))
    assert staleness_of(reloaded(frozen).exam) == []
    revise(owner, "correct", source=build.RUBRIC.replace("correct?", "complete?"))

    reason = "Version 3 of the rubric changed its meaning: correct."
    assert staleness_of(reloaded(frozen).exam) == [reason]
    assert f"Do not rely on it: its exam is stale. {reason}" in words_of(
        signed_in(owner).get("/projects/support/exams/1/")
    )


def test_another_model_answering_makes_it_stale(frozen, fake_llm):
    run_judge(frozen.exam.version, concurrency=8)
    assert staleness_of(frozen.exam) == []

    fake_llm.respond = partial(by_schema, model="fake-model-2")
    run_judge(frozen.exam.version, size=2, concurrency=8)

    (reason,) = staleness_of(frozen.exam)
    assert "fake-model-2" in reason.partition("where it was")[0]
    assert "fake-model-1" in reason.partition("where it was")[2]
