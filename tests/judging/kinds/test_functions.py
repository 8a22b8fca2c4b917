import json

import pytest

from common.errors import Refused
from judging.judges.versions import follow_source
from judging.models import Exchange, Run, Verdict
from judging.programs.functions import Function
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.runs.worker import work_through
from reports.calibration.build import project_report
from tests.judging.driving import finish, outcomes, run_judge, step
from tests.judging.programs import function_judge
from tests.support import build

pytestmark = pytest.mark.django_db


def explanations():
    return list(Verdict.objects.order_by("case_id").values_list("explanation", flat=True))


@pytest.mark.parametrize(
    ("returned", "keys", "outcome"),
    [
        ("True", {}, True),
        ("False", {}, False),
        ("'fail'", {}, False),
        ("{'verdict': 'accept'}", {}, True),
        ("{'correct': False, 'reason': 'No.'}", {}, False),
        ("0.7", {"threshold": 0.7}, True),
        ("1e-05", {"threshold": 0.7}, False),
        ("1.125", {"threshold": 2}, False),
        ("__import__('decimal').Decimal('0.8')", {"threshold": 0.7}, True),
        ("{'score': 0}", {"threshold": 0.5, "lower_is_better": True}, True),
        ("0.7", {}, "invalid"),
        ("True", {"threshold": 0.5}, "invalid"),
        ("float('nan')", {"threshold": 0.5}, "invalid"),
        ("None", {}, "invalid"),
        ("object()", {}, "error"),
    ],
)
def test_what_a_function_may_return(tmp_path, returned, keys, outcome):
    version = function_judge(
        tmp_path, f"def check(case): return {returned}", build.make_project(cases=1), **keys
    )

    run_judge(version)

    assert outcomes(version) == [outcome]


def test_it_gets_its_fields_alone_in_one_lasting_process_without_the_servers_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("JURAT_SECRET_KEY", "the server's")
    source = """
        import asyncio, json, os, sys
        print("loading")
        calls = []
        async def check(case):
            await asyncio.sleep(0)
            calls.append(case)
            print('{"returned": false}' * 10_000)
            os.write(1, b"raw\\n")
            sys.stdin.read()
            seen = [case, len(calls), os.environ.get("JURAT_SECRET_KEY"), "django" in sys.modules]
            return {"verdict": True, "explanation": json.dumps(seen)}
    """
    version = function_judge(tmp_path, source, fields=["reference", "answer"])

    run_judge(version)

    assert outcomes(version) == [True] * 3
    assert list(map(json.loads, explanations())) == [
        [{"reference": "", "answer": f"Answer {number}."}, number, None, False] for number in (1, 2, 3)
    ]


def test_an_exception_a_hang_and_a_crash_each_cost_one_case(tmp_path, settings):
    settings.JURAT_CALL_SECONDS = 2
    source = """
        import os, sys, time
        def check(case):
            number = case["answer"][-2]
            if number == "1": raise KeyError("rubric")
            if number == "2": time.sleep(600)
            if number == "3":
                print("out of memory", file=sys.stderr, flush=True)
                os._exit(9)
            if number == "4": sys.exit(0)
            return True
    """
    version = function_judge(tmp_path, source, build.make_project(cases=5))

    assert run_judge(version).state == Run.State.FINISHED

    assert outcomes(version) == ["error"] * 4 + [True]
    assert explanations()[:4] == [
        "KeyError: 'rubric'",
        "It gave no answer in 2 seconds.",
        "Its process ended with status 9. out of memory",
        "SystemExit: 0",
    ]


def test_the_run_goes_on_however_many_cases_fail_in_a_row(tmp_path):
    source = "def check(case): return 1 / (case['answer'] == 'Answer 30.') > 0"
    version = function_judge(tmp_path, source, build.make_project(cases=30))

    run_judge(version)

    assert outcomes(version) == ["error"] * 29 + [True]


def test_a_function_that_cannot_be_loaded_stops_the_run_and_blames_no_case(tmp_path):
    version = function_judge(tmp_path, "import not_installed")

    run = run_judge(version)

    assert (run.state, outcomes(version)) == (Run.State.STOPPED, [])
    assert "No module named 'not_installed'" in run.why_stopped


def test_a_worker_gives_every_case_its_own_verdict_from_a_quick_function(tmp_path):
    source = "def check(case): return int(case['answer'][7:-1]) % 3 == 0"
    version = function_judge(tmp_path, source, build.make_project(cases=250))

    work_through(start_run(Plan(version), concurrency=2))

    assert outcomes(version) == [number % 3 == 0 for number in range(1, 251)]
    assert Verdict.objects.count() == 250


def test_a_pair_comes_in_both_orders_and_its_sides_are_not_told(tmp_path):
    project = build.make_project(rubric="kind: pairwise\npreference: {question: Which is better}\n")
    sides = [("a", "long"), ("long", "b"), ("c", "d")]
    build.add_cases(project, [{"input": "Q", "baseline": old, "candidate": new} for old, new in sides])
    source = "def check(case): return 'A' if len(case['answer_a']) >= len(case['answer_b']) else 'B'"
    version = function_judge(tmp_path, source, project)

    run_judge(version)

    assert outcomes(version) == [True, False, False]
    assert Verdict.objects.count() == 6


@pytest.mark.parametrize("edited", ["mine.py", "prompts/grade.txt"])
def test_an_edit_makes_a_new_version_that_has_no_verdicts(tmp_path, edited):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / "grade.txt").write_text("# strict")
    source = (
        "def check(case): return 'lax' in open('prompts/grade.txt').read() + open(__file__).read()[-4:]\n"
    )
    first = function_judge(tmp_path, source, sources=[tmp_path / "prompts"])
    run_judge(first)
    assert follow_source(first) == first

    (tmp_path / edited).write_text((tmp_path / edited).read_text() + "# lax")

    with pytest.raises(Refused, match="source has changed"):
        start_run(Plan(first, size=2))
    second = follow_source(first)
    assert (second.number, outcomes(second)) == (2, [])
    run_judge(second)
    assert (outcomes(first), outcomes(second)) == ([False] * 3, [True] * 3)


def test_the_hash_is_the_same_in_another_checkout(tmp_path):
    hashes = set()
    for name, ending in (("here", b"\n"), ("there", b"\r\n")):
        (folder := tmp_path / name / "__pycache__").mkdir(parents=True)
        (folder / "judge.pyc").write_text(name)
        (folder.parent / "judge.py").write_bytes(b"def check(case):" + ending + b"    return True")
        hashes.add(Function.typed(f"{folder.parent}/judge.py:check", sources=[folder.parent]).source_hash())

    assert len(hashes) == 1


def test_a_perfect_score_that_is_better_when_lower_reads_as_perfect(tmp_path):
    project = build.make_project(cases=6)
    build.add_labels(
        project, [{"case": f"c{n}", "correct": "pass" if n <= 3 else "fail"} for n in range(1, 7)]
    )
    source = "def check(case): return int(case['answer'][-2]) / 10"
    version = function_judge(tmp_path, source, project, threshold=0.3, lower_is_better=True)

    run_judge(version)

    report = project_report(version)
    assert vars(report.confusion) == {"tp": 3, "fp": 0, "tn": 3, "fn": 0}
    assert (report.score.auc, report.score.current.threshold) == (1, 0.3)
    assert (report.score.current.false_accept, report.score.current.false_reject) == (0, 0)


@pytest.mark.parametrize("key", ["function", "python"])
def test_a_judge_file_cannot_name_code(tmp_path, key):
    with pytest.raises(Refused, match=key):
        function_judge(tmp_path, "def check(case): return True", **{key: "other.py:run"})


def test_a_threshold_that_is_added_later_counts_the_stored_replies(tmp_path):
    first = function_judge(tmp_path, "def check(case): return 0.9")
    run_judge(first)

    second = build.make_judge(first.project, "{name: mine, connection: mine, threshold: 0.5}")
    run_judge(second)

    assert (outcomes(first), outcomes(second), Exchange.objects.count()) == (["invalid"] * 3, [True] * 3, 3)


def test_an_edit_during_a_run_stops_it_and_no_later_reply_is_kept(tmp_path):
    (rule := tmp_path / "rule.txt").write_text("strict")
    source = "def check(case): return open('rule.txt').read() == 'lax'"
    version = function_judge(tmp_path, source, sources=[rule])
    run = step(start_run(Plan(version)))

    rule.write_text("lax")

    assert "source has changed" in finish(run).why_stopped
    assert (outcomes(version), Exchange.objects.count()) == ([False], 1)
