"""Real DeepEval and Ragas metrics, in an environment that has no Jurat, against the fake endpoint."""

import json

import pytest

from tests.jurat.test_own_judges import from_a_run_to_a_manifest, make_project, rows, write_rows
from tests.support.environments import environment_with
from tests.support.fake_llm import Response, completion, with_usage
from tests.support.needs import ROOT

pytestmark = pytest.mark.packaging


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    # This Ragas cannot be imported beside a later langchain-community.
    packages = ["deepeval==4.3.1", "ragas==0.4.3", "langchain-community<0.4.2"]
    return environment_with(tmp_path_factory.mktemp("libraries"), *packages)


def respond(request):
    """Both libraries ask for an answer's statements, and then for a verdict on each."""
    prompt = json.dumps(request.body["messages"])
    is_good = "really good" in prompt
    statement = "really good" if is_good else "really bad"
    reply = {
        "statements": [statement],
        "verdicts": [{"verdict": "yes" if is_good else "no", "reason": "It is so."}],
        "reason": "It is so.",
    }
    if "NLIStatementOutput" in prompt:
        reply = {"statements": [{"statement": statement, "reason": "It is so.", "verdict": int(is_good)}]}
    return Response(with_usage(completion(json.dumps(reply)), 1, 1).body | {"id": "1", "created": 1})


@pytest.mark.parametrize("library", ["deepeval", "ragas"])
def test_a_metric_goes_from_a_run_to_a_gate_and_an_edit_is_caught(install, fake_llm, python, library):
    fake_llm.respond = respond
    # Both would otherwise report their use to their makers.
    install.env |= {
        "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
        "RAGAS_DO_NOT_TRACK": "true",
        "JUDGE_URL": fake_llm.url,
    }
    source = (ROOT / "examples" / "judges" / f"{library}_judge.py").read_text()
    install.write("wrapper.py", source)
    where = ["--function", "wrapper.py:score", "--python", python]
    make_project(install)
    install.run("connection", "add", "ours", "--provider", "python", *where)
    install.run("connection", "limit", "ours", "--concurrency", 1)

    from_a_run_to_a_manifest(install, threshold=0.5)

    answers = write_rows(install, "answers.jsonl", rows("n", 4, pairs=False))
    gate = ["gate", "--manifest", "judge.json", "--cases", answers, *where, "--concurrency", 1]
    report = json.loads(install.run(*gate, "--format=json", status=3).stdout)
    assert [case["candidate"]["stage"] for case in report["cases"]] == ["rejected", "accepted"] * 2
    assert {request.body["model"] for request in fake_llm.requests} == {"your-model"}

    install.write("wrapper.py", source.replace("your-model", "a-cheaper-one"))
    assert "has been edited" in install.run(*gate, status=1).stderr
