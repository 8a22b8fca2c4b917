"""A split can be taken back, but that makes no used case a fresh test. A lopsided one is announced."""

import pytest

from common.errors import Refused
from judging.runs.plans import Plan
from judging.runs.split_first import Placed, draw_split, forecast_run, launch_run
from judging.runs.split_undo import undo_split
from judging.wording import forecast_in_words
from labeling.cases.mending import restore_cases, withdraw_cases
from labeling.imports.typed_correction import correct_case
from labeling.models import Split
from labeling.splits.locks import latest_lock, lock_test_split, locked_ids
from labeling.splits.placing import Draw, split_sizes
from tests.judging.checklisting import Bench, checklist
from tests.reports.examining import examined, new_version
from tests.support import build
from tests.support.build import PASS, case_row
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db

PAGE = "/projects/support/split/"
API = "/api/v1/projects/support/split/"
ONE_LARGE_GROUP = [case_row(number, group="large" if number <= 16 else "") for number in range(1, 21)]


def labelled(project, numbers, **columns):
    build.add_cases(project, [case_row(number, **columns) for number in numbers])
    build.add_labels(project, [{"case": f"c{number}", **PASS} for number in numbers])


@pytest.fixture
def project():
    project = build.make_project()
    labelled(project, range(1, 21))
    draw_split(project=project, test=0.5, seed=1)
    return project


def ids_in(project, split):
    return set(project.cases.filter(split=split).values_list("external_id", flat=True))


def test_undoing_adds_a_row_and_lets_other_shares_be_drawn(project):
    follower = case_row(21, input=project.cases.filter(split="test")[0].content["input"])
    build.add_cases(project, [follower, case_row(22, split="test")])

    undone = undo_split(project=project, reason="We need a reserve.")

    assert (undone.freed, undone.kept, undone.reason) == (21, 0, "We need a reserve.")
    assert split_sizes(project) == {"": 21, "test": 1}
    draw_split(project=project, test=0.4, reserve=0.2, seed=1)
    assert ids_in(project, "reserve")
    assert project.splits.count() == 2
    with pytest.raises(Refused, match="already has a split"):
        draw_split(project=project, test=0.5, seed=1)


def test_a_dev_case_with_a_verdict_never_reaches_test_and_nor_does_its_group(project):
    judged = project.cases.filter(split="dev")[0]
    build.add_cases(project, [case_row(21, input=judged.content["input"])])
    hidden = min(ids_in(project, "test"))
    build.add_verdicts(project, [{"case": case, **PASS} for case in (judged.external_id, hidden)])

    undo_split(project=project, reason="Again.")
    assert ids_in(project, "dev") == {judged.external_id, "c21"}
    for seed in range(5):
        draw_split(project=project, test=0.9, seed=seed)
        assert {judged.external_id, "c21"} <= ids_in(project, "dev")
        undo_split(project=project, reason="Again.")


def test_correcting_or_withdrawing_a_judged_case_does_not_free_it(project):
    corrected, withdrawn = project.cases.filter(split="dev")[:2]
    build.add_verdicts(project, [{"case": case.external_id, **PASS} for case in (corrected, withdrawn)])
    changes = {"input": "Another question?", "answer": "Another answer."}
    correct_case(case=corrected, changes=changes, reason="A typo.", actor=build.member(project, "owner"))
    withdraw_cases(project=project, case_ids=[withdrawn.pk], reason="For now.")

    undo_split(project=project, reason="Again.")
    restore_cases(project=project, case_ids=[withdrawn.pk], reason="Back.")

    assert ids_in(project, "dev") == {corrected.external_id, withdrawn.external_id}


def test_examples_and_cases_that_a_run_is_asking_about_stay_in_dev(fake_llm):
    bench = Bench(checklist("lie"), llm=fake_llm, good=[""], bad=["lie"])
    project, earlier = bench.project, ids_in(bench.project, "dev")
    labelled(project, range(11, 21))
    draw_split(project=project, test=0.5, seed=1)
    dev = ids_in(project, "dev")
    example = min(dev - earlier)
    build.make_judge(project, bench.source(checklist("lie") | {"examples": [example]}))

    undo_split(project=project, reason="Again.")
    assert ids_in(project, "dev") == earlier | {example}

    launch_run(Plan(bench.latest))
    dev = ids_in(project, "dev")
    assert undo_split(project=project, reason="Again.").kept > 0
    assert (ids_in(project, "dev"), ids_in(project, "test")) == (dev, set())


def test_a_lock_that_no_exam_used_goes_with_its_split(project):
    first = lock_test_split(project=project)
    client = signed_in(build.member(project, "owner"))
    assert "The lock is lifted too" in words_of(client.get(PAGE))

    assert undo_split(project=project, reason="We need a reserve.").freed == 20

    assert (latest_lock(project), locked_ids(project)) == (None, set())
    assert "are locked" not in words_of(client.get(PAGE))
    draw_split(project=project, test=0.5, seed=1)
    second = lock_test_split(project=project)
    assert (second.number, second.digest, latest_lock(project)) == (2, first.digest, second)


@pytest.mark.parametrize("is_locked", [False, True])
def test_an_examined_split_stands_but_a_later_one_can_be_undone(project, is_locked):
    lock = lock_test_split(project=project)
    build.add_verdicts(project, [{"case": f"c{number}", **PASS} for number in range(1, 21)])
    examined(new_version(project))
    labelled(project, range(21, 31))
    draw_split(project=project, test=0.5, seed=2)
    if is_locked:
        assert lock_test_split(project=project) != lock
    with pytest.raises(Refused, match="undo the split"):
        draw_split(project=project, test=0.2, seed=2)

    assert undo_split(project=project, reason="Not these.").freed == 10
    with pytest.raises(Refused) as refusal:
        undo_split(project=project, reason="The exam went badly.")

    assert (refusal.value.code, latest_lock(project)) == ("locked", lock)
    assert ids_in(project, "test") == locked_ids(project) == {entry["id"] for entry in lock.cases}
    assert lock_test_split(project=project) == lock


def test_a_draw_of_the_first_release_covers_every_case_that_has_a_split():
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="dev"), case_row(2, split="test")])
    Split.objects.create(project=project, seed=1, test_share=0.5, reserve_share=0)

    assert undo_split(project=project, reason="Again.").freed == 2


def test_the_api_undoes_the_draw_that_it_names_once(project):
    client = signed_in(build.member(project, "owner"))
    labelled(project, range(21, 31))
    draw_split(project=project, test=0.5, seed=2)

    def undo(draw):
        return client.post(API + "undo/", {"draw": draw, "reason": "No."}, content_type="application/json")

    assert client.get(API).json()["last_draw"] == 2
    assert undo(1).status_code == 409
    assert undo(2).json() == undo(2).json()
    assert (client.get(API).json()["last_draw"], split_sizes(project)[""]) == (1, 10)


def test_the_page_says_who_undid_it_and_why(project):
    client = signed_in(build.member(project, "olga", "owner"))
    assert "20 cases will have no split again." in words_of(client.get(PAGE))

    assert "Give a reason" in words_of(client.post(PAGE + "undo/", {"draw": 1, "reason": " "}, follow=True))
    page = client.post(PAGE + "undo/", {"draw": 1, "reason": "<b>Wrong</b> shares."}, follow=True)

    assert "olga undid the split with seed 1" in words_of(page)
    assert "&lt;b&gt;Wrong&lt;/b&gt; shares." in page.text
    assert split_sizes(project) == {"": 20}


@pytest.mark.parametrize(
    ("placed", "is_far"),
    [
        (Placed(dev=55, test=45), False),
        (Placed(dev=65, test=35), True),
        (Placed(dev=2, test=1), False),
        (Placed(dev=97, test=3, asked=Draw(0.1, 1)), True),
    ],
)
def test_what_counts_as_far_from_the_shares(placed, is_far):
    assert bool(placed.warning) == is_far


def test_the_page_asks_before_it_stores_a_lopsided_split():
    project = build.make_project()
    build.add_cases(project, ONE_LARGE_GROUP)
    client, asked = signed_in(build.member(project, "owner")), {"test": 50, "reserve": 0, "seed": 1}

    page = client.post(PAGE, asked)
    assert "far from the shares asked for. Of 20 cases" in words_of(page)
    assert client.post(PAGE, asked | {"seed": 2, "anyway": page.context["choice"]}).status_code == 422
    assert (split_sizes(project), project.splits.count()) == ({"": 20}, 0)

    client.post(PAGE, asked | {"anyway": page.context["choice"]})
    assert "" not in split_sizes(project)


def test_a_first_run_announces_a_lopsided_split(fake_llm):
    bench = Bench(checklist("lie"), llm=fake_llm, good=[""], bad=["lie"])
    build.add_cases(
        bench.project,
        [row | {"id": f"new-{row['id']}", "input": f"New {row['id']}?"} for row in ONE_LARGE_GROUP],
    )

    assert "far from the shares asked for" in forecast_in_words(forecast_run(Plan(bench.latest)))


def test_the_commands_warn_and_undo(install, tmp_path):
    (tmp_path / "rubric.yaml").write_text(build.RUBRIC)
    (tmp_path / "cases.jsonl").write_bytes(build.jsonl(ONE_LARGE_GROUP).source)
    install.run("project", "create", "support", "--rubric", tmp_path / "rubric.yaml")
    install.run("import", "cases", "support", tmp_path / "cases.jsonl")

    assert "far from the shares asked for" in install.run("split", "support", "--seed", "1").stderr
    assert "no split again: 20." in install.run("unsplit", "support", "--reason", "Lopsided.").stdout
