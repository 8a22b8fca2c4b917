"""A run splits first, and test cases are spent only by a choice to see their verdicts."""

import json
from collections import Counter

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from common.errors import Refused
from judging.models import Run, Showing, Verdict
from judging.runs.plans import Plan
from judging.runs.split_first import Placed, draw_split, forecast_run, launch_run
from judging.verdicts.showings import seen_before_split
from jurat.cli import app
from labeling.splits.draw import draw
from labeling.splits.locks import lock_test_split
from labeling.splits.placing import split_sizes
from reports.exams.spent_cases import use_of
from tests.api.calling import Caller
from tests.judging.driving import connected_judge, finish, run_judge
from tests.judging.fake_judges import answers, is_right, labelled_project, passing
from tests.support import build
from tests.support.clients import signed_in, words_of

SITE = "/projects/support/"
REPORT = f"{SITE}reports/judge/1/"
OFFER = "Set test cases aside before you see the verdicts"


@pytest.fixture
def judge(db, fake_llm):
    fake_llm.respond = passing(is_right)
    return connected_judge(fake_llm, project=labelled_project(answers(20)))


@pytest.fixture
def imported(db):
    project = labelled_project(answers(20))
    return build.add_verdicts(project, [{"case": f"c{n}", **build.PASS} for n in range(1, 21)])


def owner_of(version):
    return build.member(version.project, "owner")


def wear(project):
    return use_of(lock_test_split(project=project)).wear


def ids(cases):
    return set(cases.values_list("external_id", flat=True))


def jurat(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_the_run_button_splits_first_and_says_so(judge):
    client = signed_in(owner_of(judge))
    before = words_of(client.get(f"{SITE}judges/judge/1/"))
    assert (
        "will be split first: 10 for tuning (dev), 10 held back for the exam. 10 cases. 10 requests" in before
    )
    assert split_sizes(judge.project) == {"": 20}

    page = client.post(f"{SITE}judges/judge/1/run/", follow=True)
    finish(Run.objects.get(), lanes=4)

    assert "were split first: 10 for tuning (dev), 10 held back for the exam." in words_of(page)
    assert set(Verdict.objects.values_list("case__split", flat=True)) == {"dev"}
    assert wear(judge.project) == []


def test_the_api_estimates_and_runs_the_same_half(judge):
    owner, half = Caller(owner_of(judge)), {"dev": 10, "test": 10, "reserve": 0}

    estimate, of_all = (owner.get("runs/estimate/", judge="judge", all=choice) for choice in (False, True))
    assert (estimate["cases"], estimate["split"], of_all["cases"], of_all["split"]) == (10, half, 20, None)
    assert split_sizes(judge.project) == {"": 20}

    started = owner.post("runs/", {"judge": "judge"}, 202)
    assert (started["split"], started["progress"]["total"]) == (half, 10)


def test_the_command_splits_first_and_a_split_after_it_is_no_error(install, fake_llm):
    fake_llm.respond = passing(is_right)
    install.run("project", "create", "p", "--rubric", install.write("rubric.yaml", build.RUBRIC))
    install.run("import", "cases", "p", install.write("cases.json", json.dumps(answers(8))))
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", fake_llm.url)
    install.run("judge", "add", "p", install.write("j.yaml", "{name: j, connection: local, model: m}"))

    done = install.run("judge", "run", "p", "j")

    assert "4 for tuning (dev), 4 held back for the exam" in done.stderr
    assert len(fake_llm.requests) == 4
    assert "Cases placed: 0. The project has 4 dev, 4 test." in install.run("split", "p", "--seed", 7).stdout


def test_other_shares_after_a_run_are_refused_not_ignored(judge):
    launch_run(Plan(judge))

    with pytest.raises(Refused, match="must be chosen before"):
        draw_split(project=judge.project, test=0.5, reserve=0.2, seed=1)


def test_judging_all_spends_the_cases_and_a_later_run_has_nothing_to_split(judge):
    run = Caller(owner_of(judge)).post("runs/", {"judge": "judge", "all": True}, 202)
    finish(Run.objects.get(), lanes=4)

    assert (run["split"], run["progress"]["total"]) == (None, 20)
    assert launch_run(Plan(judge, size=2)).placed is None
    draw_split(project=judge.project, test=0.5, seed=1)
    assert wear(judge.project) == ["seen_before_split"]


@pytest.mark.parametrize("mistake", [{"concurrency": 0}, {"spending_cap": 5}])
def test_a_refused_run_splits_nothing(judge, mistake):
    with pytest.raises(Refused):
        launch_run(Plan(judge), **mistake)

    assert (split_sizes(judge.project), judge.project.splits.count()) == ({"": 20}, 0)


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("size", [3, 9])
def test_a_trials_cases_go_to_dev_with_their_groups(db, fake_llm, by_hand, size):
    fake_llm.respond = passing(is_right)
    project = labelled_project([row | {"group": f"g{n % 10}"} for n, row in enumerate(answers(20))])
    version = connected_judge(fake_llm, project=project)
    trial = launch_run(Plan(version, Run.Purpose.TRIAL, size))
    finish(trial.run)
    tried = {*Verdict.objects.values_list("case__group", flat=True)}
    assert trial.placed is None

    if by_hand:
        draw_split(project=project, test=0.5, seed=3)
    else:
        launch_run(Plan(version))

    assert {*project.cases.filter(group__in=tried).values_list("split", flat=True)} == {"dev"}
    assert wear(project) == []


def test_cases_imported_later_are_split_as_the_earlier_ones_were(judge):
    draw_split(project=judge.project, test=0.4, reserve=0.2, seed=5)
    run_judge(judge, concurrency=4)
    build.add_cases(judge.project, [build.case_row(n) for n in range(21, 31)])

    forecast, launch = forecast_run(Plan(judge)), launch_run(Plan(judge))

    assert forecast.placed == launch.placed == Placed(dev=4, test=4, reserve=2)
    assert forecast.estimate.cases == launch.run.calls.count() == 4


def test_probes_split_first_and_are_estimated_on_dev(judge):
    plan = Plan(judge, Run.Purpose.PROBE)

    forecast, launch = forecast_run(plan), launch_run(plan)

    assert forecast.estimate.verdicts == launch.run.calls.count()
    assert set(launch.run.calls.values_list("case__split", flat=True)) == {"dev"}


def test_a_new_checklist_item_is_not_judged_on_unsplit_cases(db, fake_llm):
    fake_llm.respond = passing(is_right)
    items = "checklist: {a: {question: Is it right?}%s}\n"
    version = connected_judge(fake_llm, project=labelled_project(answers(20)), extra=items % "")
    source = version.source.replace(items % "", items % ", b: {question: Is it kind?}")

    page = signed_in(owner_of(version)).post(f"{SITE}judges/gate/", {"source": source, "step": "judge"})

    assert "were split first" in words_of(page)
    assert set(Run.objects.get().calls.values_list("case__split", flat=True)) == {"dev"}


def test_a_case_that_a_judges_prompt_quotes_goes_to_dev(db, fake_llm):
    rows = [row | {"answer": f"{row['answer']} And a good deal more besides."} for row in answers(12)]
    quotes = " ".join(row["answer"] for row in rows[:5])
    version = connected_judge(fake_llm, project=labelled_project(rows), extra=f"instructions: {quotes}\n")

    launch_run(Plan(version))

    assert ids(version.project.cases.filter(split="dev")) >= {row["id"] for row in rows[:5]}


def test_cases_that_cannot_be_split_are_judged_all_the_same(db, fake_llm):
    version = connected_judge(fake_llm, project=labelled_project(answers(4, group="one")))

    launch = launch_run(Plan(version))

    assert (launch.placed, launch.run.calls.count()) == (None, 4)


def test_imported_verdicts_spend_nothing_while_nobody_is_shown_them(imported):
    build.add_verdicts(imported.project, [{"case": "c1", **build.FAIL}], judge="other")
    client = signed_in(owner_of(imported))
    pages = ["", "cases/", "case/?id=c2", "probes/", "compare/", "lab/", "report.json", "report.html"]
    others = ["reports/", "judges/judge/1/trial/"]
    export = reverse("transfer:table", args=["support", "verdicts", "csv"]) + "?judge=judge"

    for path in [*(REPORT + page for page in pages), *(SITE + page for page in others), export]:
        assert OFFER in words_of(client.get(path)), path
    for path in ("", "judges/", "judges/judge/1/", "split/", "reports/judge/1/exam/"):
        assert client.get(SITE + path).status_code == 200

    draw_split(project=imported.project, test=0.5, seed=1)
    assert wear(imported.project) == []


@pytest.mark.parametrize(
    ("choice", "scope", "seen"), [("split", "10 dev cases", 0), ("show", "20 cases", 20)]
)
def test_either_answer_to_the_offer_leads_to_the_page(imported, choice, scope, seen):
    answer = {"choice": choice, "judge": imported.pk, "next": REPORT}
    client = signed_in(owner_of(imported))

    for _click in range(2):
        page = client.post(f"{SITE}judges/offer/", answer, follow=True)

    assert f"version 1 · {scope}" in words_of(page).replace(" ,", ",")
    assert seen_before_split(imported.project).count() == seen


def test_the_offer_leads_to_no_other_site(imported):
    page = signed_in(owner_of(imported)).post(f"{SITE}judges/offer/", {"next": "//elsewhere.invalid/"})

    assert page.url == f"{SITE}judges/"


def test_an_edit_of_an_imported_checklist_waits_for_the_offer_and_is_not_lost(db):
    project, text = labelled_project(answers(8)), "name: judge\nchecklist: {a: {question: A?}%s}\n"
    build.make_judge(project, text % ", b: {question: B?}")
    version = build.add_verdicts(project, [{"case": f"c{n}", "a": "yes", "b": "yes"} for n in range(1, 9)])
    client, edit = signed_in(owner_of(version)), {"source": text % ""}

    assert OFFER in words_of(client.post(f"{SITE}judges/new/", edit))
    assert not Showing.objects.exists()
    page = client.post(f"{SITE}judges/offer/", edit | {"next": f"{SITE}judges/new/"}, follow=True)

    assert "Added judge@2." in words_of(page)
    assert wear(project) == []


@pytest.mark.parametrize(
    "command",
    [
        "report support judge",
        "compare support judge judge",
        "judge lab support judge",
        "judge probe support judge",
        "export verdicts support --judge judge --output {folder}/verdicts.csv",
    ],
)
def test_a_command_that_shows_them_spends_the_cases(imported, tmp_path, command):
    done = jurat(*command.format(folder=tmp_path).split())

    assert done.exit_code == 0, (done.output, done.exception)
    draw_split(project=imported.project, test=0.5, seed=1)
    assert wear(imported.project) == ["seen_before_split"]


def test_the_api_spends_the_very_cases_that_it_shows(imported):
    owner, project = Caller(owner_of(imported)), imported.project
    build.add_cases(project, [build.case_row(21)])
    build.add_verdicts(project, [{"case": "c21", **build.PASS}])

    listed = owner.rows("verdicts/", "case", judge="judge", page_size=3)
    assert ids(seen_before_split(project)) == {*listed}

    owner.get("judges/judge/1/report/")
    assert ids(project.cases) - ids(seen_before_split(project)) == {"c21"}


def test_a_preview_that_shows_a_failed_check_keeps_that_case_for_dev(db, fake_llm):
    version = connected_judge(fake_llm, cases=4, extra="checks: {length: {max: 3}}\n")

    assert "Nothing is sent" in jurat("judge", "prompt", "support", "judge", "--case", "c3").output
    assert ids(seen_before_split(version.project)) == {"c3"}


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 99))
def test_a_seen_case_is_in_test_only_if_the_unseen_cannot_fill_half_of_it(fresh, seen, seed):
    strata = {
        f"{kind}{n}": Counter(all=1) for kind, count in (("f", fresh), ("s", seen)) for n in range(count)
    }
    used = {cluster for cluster in strata if cluster.startswith("s")}

    placed = draw(strata, shares={"test": 0.5}, seed=seed, seen=used)

    in_test = {cluster for cluster, split in placed.items() if split == "test"}
    assert placed.keys() == strata.keys()
    if 4 * fresh >= fresh + seen:
        assert not in_test & used
        assert abs(len(in_test) - min(fresh, len(strata) / 2)) < 1
    else:
        assert in_test >= strata.keys() - used
        assert abs(len(in_test) - len(strata) / 2) < 1
