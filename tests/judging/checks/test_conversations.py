import json

import pytest

from common.errors import Refused
from common.files.source_file import TextFile
from judging.judges.definition import JudgeDefinition
from judging.llm.call_requests import run_checks
from judging.models import JudgeVersion
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from tests.judging.driving import outcomes, run_judge
from tests.support import build
from tests.support.needs import public_data
from tests.support.talks import refund


def failures(checks, messages=None):
    definition = JudgeDefinition.parse(build.file(f"name: j\nchecks: {checks}"))
    return [
        (one.check, one.step) for one in definition.checks.run(messages or refund(), is_conversation=True)
    ]


@pytest.mark.parametrize(
    ("checks", "found"),
    [
        ("{tools: [get_order, refund]}", []),
        ("{tools: [get_order]}", [("tools", 4)]),
        ("{calls: {required: get_order, forbidden: [send_voucher], order: [get_order, refund, close]}}", []),
        ("{calls: {required: [close]}}", [("calls", None)]),
        ("{calls: {forbidden: get_order}}", [("calls", 3)]),
        ("{calls: {order: [refund, get_order]}}", [("calls", 3)]),
        ("{calls: {order: [[get_order, refund], [confirm, refund]]}}", [("calls", 4)]),
        ("{steps: {min: 6, max: 6}}", []),
        ("{steps: {max: 5}}", [("steps", None)]),
        ("{steps: {min: 7}}", [("steps", None)]),
        ("{personal_data: true, forbidden: [expired, lie], length: {min: 30, max: 30}}", []),
        ("{forbidden: One moment, required: Thanks}", [("required", None), ("forbidden", None)]),
    ],
)
def test_checks_read_all_that_the_agent_did_and_nothing_that_others_wrote(checks, found):
    assert failures(checks) == found


@pytest.mark.parametrize("calls", ["{}", "{order: [a]}", "{required: a, forbidden: a}", "[a, b]"])
def test_a_check_of_calls_that_could_never_pass_or_fail_is_a_mistake(calls):
    with pytest.raises(Refused, match="calls"):
        failures(f"{{calls: {calls}}}")


@pytest.mark.parametrize(("message_format", "failed"), [(1, ["candidate"]), (2, [])])
def test_an_earlier_version_checks_a_pair_as_it_did(message_format, failed):
    version = JudgeVersion(source="name: j\nchecks: {personal_data: true}", message_format=message_format)
    assert [one["field"] for one in run_checks(version, {"baseline": "No.", "candidate": refund()})] == failed


@pytest.mark.slow
@pytest.mark.django_db
def test_on_real_runs_a_check_that_allows_every_tool_but_one_rejects_the_runs_that_call_it():
    folder = public_data("tau-airline")
    expected = json.loads((folder / "expected.json").read_text())
    project = build.make_project()
    import_entries(CaseImporter(project, TextFile.read(folder / "cases.jsonl")))
    messages = [message for case in project.cases.order_by("pk") for message in case.content["conversation"]]
    written = [
        message for line in (folder / "cases.jsonl").open() for message in json.loads(line)["conversation"]
    ]

    assert messages == written
    assert (len(messages), sum(len(one.get("tool_calls", [])) for one in messages)) == (
        expected["messages"],
        expected["tool_calls"],
    )
    rejected = {}
    for tool in expected["runs_that_call"]:
        version = build.make_judge(
            project,
            json.dumps({"name": tool, "checks": {"tools": sorted({*expected["runs_that_call"]} - {tool})}}),
        )
        run_judge(version, concurrency=50)
        rejected[tool] = outcomes(version).count(False)
    assert rejected == expected["runs_that_call"]
