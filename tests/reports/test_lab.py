"""The checklist lab, through its pages, its commands and the API."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from common.files.source_file import TextFile
from judging.connections import save_connection
from judging.models import Run
from judging.verdicts.imports import import_verdicts
from jurat.cli import app
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter
from reports.calibration.build import project_report
from reports.lab.figures import Lab
from tests.judging.checklisting import Bench, checklist, read_the_marks
from tests.judging.driving import finish
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import api_client, signed_in, words_of
from tests.support.fake_llm import error
from tests.support.needs import public_data

LAB = "/projects/support/reports/judge/1/lab/"
GATE = "/projects/support/judges/gate/"
API = "/api/v1/projects/support/judges/"
CASES = {"good": ["", "", "fuss"], "bad": ["lie twin", "leak", "gap"]}
FIRST = checklist("lie", "twin", "leak", "fuss")


def test_the_lab_gives_the_expected_figures_on_real_verdicts_under_both_rules(db):
    folder = public_data("llm-rubric")
    expected = json.loads((folder / "expected.json").read_text())
    project = build.make_project(rubric=(folder / "rubric.yaml").read_text())
    import_entries(CaseImporter(project, TextFile.read(folder / "cases.csv")))
    import_entries(LabelImporter(project, TextFile.read(folder / "labels.csv")))
    version = build.make_judge(project, (folder / "judge-gpt-3.5.yaml").read_text())
    import_verdicts(project=project, file=TextFile.read(folder / "verdicts-gpt-3.5.csv"), judge="gpt-3.5")

    for failures, passed in ((1, 85), (0, 7)):
        lab = Lab(version)
        lab.try_rule(on=lab.saved.items, critical=[], max_failures=failures)
        assert (lab.figures.good_passed.count, lab.figures.good_passed.n) == (passed, 150)
        for name, figures in expected[f"max_failures={failures}"]["items"].items():
            assert {key: getattr(lab.figures.items[name], key) for key in figures} == pytest.approx(
                figures, abs=1e-6
            )
    q6 = lab.figures.items["q6"]
    assert (round(q6.fails_bad.value, 2), round(q6.fails_good.value, 2)) == (0.70, 0.69)
    assert (q6.advice, lab.figures.items["q5"].advice) == ("not_shown_to_beat_chance", "untested")
    assert project_report(version).checklist == lab.figures


def test_what_if_makes_no_call_and_shows_the_cases_that_change(db, fake_llm):
    bench = Bench(FIRST, llm=fake_llm, **CASES)
    client, calls = signed_in(bench.owner), len(fake_llm.requests)
    saved = words_of(client.get(LAB))

    tried = client.get(LAB, {"on": ["lie", "twin"], "max_failures": 0}, headers={"HX-Target": "figures"})

    assert "passes 66.7% of good answers, and catches 66.7% of bad" in saved
    assert "not together: lie, twin. 1 bad answer would pass" in saved
    assert "The lab cannot tell yet" in saved
    assert "passes 100.0% of good answers, and catches 33.3% of bad" in words_of(tried)
    assert "Bad answers that would pass: 1 c5 Good answers that would pass: 1 c3" in words_of(tried)
    assert (len(fake_llm.requests), bench.latest.number) == (calls, 1)


def test_a_cell_opens_the_quote_but_never_for_a_test_case_or_one_that_is_still_labelled(db):
    bench = Bench(FIRST, **CASES)
    build.add_cases(
        bench.project, [case_row(n, split=split) for n, split in ((7, "dev"), (8, "test"), (9, "dev"))]
    )
    build.add_labels(bench.project, [{"case": "c7", **FAIL}, {"case": "c8", **FAIL}])
    row = dict.fromkeys(FIRST["checklist"], "no") | {
        "lie.quote": "answer 7",
        "Lie.Explanation": "<b>Untrue</b>",
    }
    build.add_verdicts(bench.project, [row | {"case": f"c{n}", "twin.quote": "Not there"} for n in (7, 8, 9)])
    client = signed_in(build.member(bench.project, "viewer"))

    def cell(case, item):
        pk = bench.project.cases.get(external_id=case).pk
        return client.get(LAB, {"cell": f"{pk}:{item}"}, headers={"HX-Target": "cell"})

    assert "answer 7 &lt;b&gt;Untrue&lt;/b&gt;" in words_of(cell("c7", "lie"))
    assert "This quote is not in the case" in words_of(cell("c7", "twin"))
    assert [cell(*asked).status_code for asked in (("c8", "lie"), ("c9", "lie"), ("c7", "other"))] == [
        404
    ] * 3
    assert not {"c8", "c9"} & {part.split(",")[0] for part in client.get(LAB).text.split('title="')}


def test_a_cell_says_why_it_has_no_answer(db):
    bench = Bench(FIRST, **CASES)
    build.add_cases(bench.project, [case_row(n, split="dev") for n in (7, 8)])
    build.add_labels(bench.project, [{"case": "c7", **FAIL}, {"case": "c8", **FAIL}])
    build.add_verdicts(bench.project, [{"case": "c7", "verdict": "reject"}])
    build.add_verdicts(bench.project, [{"case": "c8"} | dict.fromkeys(FIRST["checklist"], "uncertain")])
    client = signed_in(bench.owner)
    stated, unsure = (bench.project.cases.get(external_id=case).pk for case in ("c7", "c8"))

    assert "no answer for each item" in words_of(client.get(LAB, {"cell": f"{stated}:lie"}))
    assert "The judge said uncertain" in words_of(client.get(LAB, {"cell": f"{unsure}:lie"}))
    assert {client.get(LAB, {"cell": asked}).status_code for asked in ("lie", "9" * 30 + ":lie")} == {404}


def test_the_lab_takes_a_rubrics_criteria_and_agrees_with_the_report(db):
    rubric = (
        build.RUBRIC
        + "    critical: true\n  tone: {question: T, scale: {1: a, 2: b, 3: c}, accept_from: 2}\n"
    )
    project = build.make_project(rubric=rubric, cases=4)
    build.add_labels(
        project, [{"case": f"c{n}", "tone": 3, **(PASS if n < 3 else FAIL)} for n in range(1, 5)]
    )
    said = [PASS | {"tone": 2}, PASS | {"tone": 1}, FAIL | {"tone": 1}, FAIL | {"tone": "uncertain"}]
    version = build.add_verdicts(project, [{"case": f"c{n}", **one} for n, one in enumerate(said, start=1)])

    lab, report = Lab(version), project_report(version)

    assert [(item.figures.catch_credit, item.figures.false_fails) for item in lab.items] == [
        (0.5, 0),
        (0.5, 1),
    ]
    assert (lab.figures.unscored, lab.figures.bad_caught.count) == (
        report.cases.unscored,
        report.confusion.tn,
    )
    client = signed_in(build.member(project, "owner"))
    assert "they change only with the rubric" in words_of(client.get(LAB, {"on": "tone", "max_failures": 0}))
    assert "no checklist of its own" in words_of(client.post(LAB + "change/", {"on": "tone"}, follow=True))


def test_the_editor_leads_to_the_gate_which_judges_a_new_item_before_it_saves(db, fake_llm):
    bench = Bench(FIRST, llm=fake_llm, **CASES)
    client, posted = signed_in(bench.owner), {"source": bench.source(checklist(*FIRST["checklist"], "gap"))}

    assert "6 requests" in words_of(client.post("/projects/support/judges/judge/1/edit/", posted))
    assert client.post(GATE, posted | {"step": "save"}).status_code == 422
    assert "Judging each new question alone" in words_of(client.post(GATE, posted | {"step": "judge"}))
    finish(Run.objects.get(purpose="item"))
    assert "Bad answers that would be caught: 1 c6" in words_of(client.post(GATE, posted))
    page = client.post(GATE, posted | {"step": "save", "replaces": 1}, follow=True)

    assert "catches 100.0% of bad" in words_of(page)
    assert [(one.number, rates.bad_caught.count) for one, rates in page.context["lab"].history] == [
        (1, 2),
        (2, 3),
    ]
    assert len(page.context["charts"]) == 2
    stale = client.post(LAB + "change/", {"action": "remove", "item": "fuss"}, follow=True)
    assert "judge@2 was saved meanwhile" in words_of(stale)


def test_the_api_goes_through_the_same_gate(db, fake_llm):
    bench = Bench(FIRST, llm=fake_llm, **CASES)
    client = api_client(bench.owner)

    def post(edit, **consent):
        return client.post(API, {"file": bench.source(edit), **consent}, content_type="application/json")

    refused = post(checklist("lie", "twin", "fuss"))
    assert (refused.status_code, refused.json()["steps"][0]["changed"]) == (
        409,
        [{"case": "c5", "good": False, "before": False, "after": True}],
    )
    longer = checklist(*FIRST["checklist"], "gap", max_failures=1)
    fake_llm.respond = lambda request: error(401, "Wrong key.")
    assert post(longer).status_code == 202
    finish(Run.objects.get(state="running"))
    assert (stopped := post(longer)).status_code == 409
    assert "Wrong key." in stopped.json()["detail"]
    fake_llm.respond = read_the_marks
    finish(Run.objects.get(state="running"))
    assert post(longer, confirm=True).status_code == 409
    critical = checklist(*FIRST["checklist"], "gap", lie={"critical": True})
    assert [post(critical, confirm=flag).status_code for flag in (False, True, True)] == [409, 201, 200]
    assert post(checklist("gap"), override="Starting over.").json()["gate"]["override"] == "Starting over."


def test_the_api_makes_a_trials_failed_calls_again_and_the_page_offers_that_only_then(db, fake_llm):
    bench = Bench(checklist("lie"), llm=fake_llm, good=["", "vague?"], bad=["lie"])
    client, page = api_client(bench.owner), signed_in(bench.owner)

    def post(edit):
        reply = client.post(API, {"file": bench.source(edit)}, content_type="application/json")
        offer = "Judge it" in words_of(page.post(GATE, {"source": bench.source(edit)}, follow=True))
        return reply.status_code, "made again" in reply.text, offer

    bench.try_items(unsure := checklist("lie", "vague"))
    assert post(unsure) == (409, False, False)
    fake_llm.respond = lambda request: (
        error(500, "Oops") if "Answer 2." in request.material else read_the_marks(request)
    )
    bench.try_items(edit := checklist("lie", "gap"))
    assert "Judge it" in words_of(page.post(GATE, {"source": bench.source(edit)}))
    fake_llm.respond = read_the_marks
    assert post(edit)[:2] == (409, True)
    finish(Run.objects.get(state="running"))
    assert post(edit)[0] == 201


SET_UP = """
import sys, types
from jurat.server.boot import boot
boot()
import jurat.celery  # Keeps tasks in memory.
from tests.judging.checklisting import Bench, checklist
llm = types.SimpleNamespace(url=sys.argv[1])
Bench(checklist("lie"), llm=llm, good=["", "fuss"], bad=["lie", "gap"], slug="p")
"""


def test_the_command_judges_each_new_item_itself(install, fake_llm):
    fake_llm.respond = read_the_marks
    # In one process, since each command takes seconds to start.
    subprocess.run(
        [sys.executable, "-c", SET_UP, fake_llm.url],
        env=install.env,
        cwd=Path(__file__).parents[2],
        check=True,
    )
    judge = {"name": "judge", "connection": "local", "model": "fake"} | checklist("lie", "gap", "fuss")

    done = install.run("judge", "add", "p", install.write("j.yaml", json.dumps(judge)), status=1)

    refused = " ".join(done.stdout.split())
    assert "Add gap: Accepted" in refused
    assert "Add fuss: Refused. It fails 1 good answer." in refused
    assert "Good answers that would fail c2" in refused
    assert len(fake_llm.requests) == 12


@pytest.fixture
def command(db, monkeypatch):
    """In this process, whose database is up already."""
    monkeypatch.setattr("jurat.cli.common.boot", lambda: None)

    def run(*arguments, status=0):
        done = CliRunner().invoke(app, ["judge", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.stdout

    return run


def test_the_commands_keep_accepted_changes_confirm_a_rule_and_ask_what_if(command, fake_llm, tmp_path):
    bench = Bench(checklist("lie"), llm=fake_llm, good=["", "fuss"], bad=["lie", "gap"])
    bench.try_items(longer := checklist("lie", "gap", "fuss"))

    def add(edit, *flags, status=0):
        (tmp_path / "j.yaml").write_text(bench.source(edit))
        return command("add", "support", tmp_path / "j.yaml", *flags, status=status)

    assert "Added judge@2" in add(longer, "--accepted-only")
    assert "To confirm" in add(checklist("lie", "gap", lie={"critical": True}), status=3)
    assert "would fall from 100% to 0%" in add(checklist("lie", "gap", max_failures=1), "--confirm", status=1)
    tried = json.loads(command("lab", "support", "judge", "--off", "GAP", "--format", "json"))
    assert (tried["changed"], tried["carried"]) == ([{"case": "c4", "good": False, "accepted": True}], 4)
    assert "What if: every item must pass; off: gap." in command("lab", "support", "judge", "--off", "gap")
    assert len(fake_llm.requests) == 12


def test_the_same_table_of_answers_can_be_given_again_with_a_confirmation(command, tmp_path):
    bench = Bench(checklist("lie"), good=[""], bad=["lie", "gap"])
    (tmp_path / "j.yaml").write_text(bench.source(checklist("lie", "gap", lie={"critical": True})))
    (tmp_path / "v.csv").write_text("Case;Gap\nc1;Yes\nc2;yes\nc3;NO\n")
    arguments = ("add", "support", tmp_path / "j.yaml", "--verdicts", tmp_path / "v.csv")

    assert "Add gap: Accepted" in command(*arguments, status=3)
    assert "Added judge@2" in command(*arguments, "--confirm")


def test_only_a_models_endpoint_is_offered_for_a_second_opinion(db, fake_llm):
    bench = Bench(FIRST, llm=fake_llm, **CASES)
    save_connection(name="service", provider="http", base_url=fake_llm.url)

    page = signed_in(bench.owner).get(LAB).content.decode()

    assert '<option value="local"' in page
    assert '<option value="service"' not in page
