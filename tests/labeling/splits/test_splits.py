from collections import defaultdict

import pytest

from common.errors import Refused
from labeling.splits.locks import lock_test_split
from labeling.splits.placing import split_sizes
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.splitting import split_cases


def placement(project):
    return dict(project.cases.values_list("external_id", "split"))


def test_groups_stay_together_whether_named_or_sharing_an_input(db):
    project = build.make_project()
    named = [case_row(n, group=f"g{n % 10}") for n in range(30)]
    same_input = [case_row(n, input=f"Shared {n % 10}?") for n in range(30, 60)]
    build.add_cases(project, named + same_input)

    split_cases(project=project, test=0.4, reserve=0.2, seed=7)

    splits_of = defaultdict(set)
    for case in project.cases:
        splits_of[case.group or case.content["input"]].add(case.split)
    assert [len(splits) for splits in splits_of.values()] == [1] * 20
    assert split_sizes(project) == {"test": 24, "reserve": 12, "dev": 24}


def test_duplicate_texts_stay_together_whatever_their_group_case_or_spacing(db):
    project = build.make_project()
    copies = [case_row(n, id=f"copy{n}", group=f"g{n}", answer=f" ANSWER  {n}.") for n in range(12)]
    build.add_cases(project, [*map(case_row, range(12)), *copies])

    split_cases(project=project, test=0.5, seed=1)

    placed = placement(project)
    assert [placed[f"copy{n}"] for n in range(12)] == [placed[f"c{n}"] for n in range(12)]
    assert split_sizes(project) == {"test": 12, "dev": 12}


def test_a_later_case_follows_its_group_or_duplicate_and_takes_its_own_group_along(db):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test", group="a"), case_row(2, split="dev")])

    build.add_cases(
        project,
        [case_row(3, group="a"), case_row(2, id="copy", group="b"), case_row(4, group="b"), case_row(5)],
    )

    assert placement(project) == {
        "c1": "test",
        "c2": "dev",
        "c3": "test",
        "copy": "dev",
        "c4": "dev",
        "c5": "",
    }


@pytest.mark.parametrize("columns", [{"group": "a"}, {"group": "b", "split": "test"}])
def test_a_later_case_that_would_join_two_splits_is_refused(db, columns):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test", group="a"), case_row(2, split="dev")])

    with pytest.raises(Refused, match="must be in one split"):
        build.add_cases(project, [case_row(2, id="copy", **columns)])

    assert placement(project) == {"c1": "test", "c2": "dev"}


def test_the_seed_alone_decides_the_split(db):
    rows = [case_row(number) for number in range(20)]
    placements = []
    for slug, ordered, seed in (("a", rows, 1), ("b", rows[::-1], 1), ("c", rows, 2)):
        project = build.make_project(slug)
        build.add_cases(project, ordered)
        split_cases(project=project, test=0.5, seed=seed)
        placements.append(placement(project))

    assert placements[0] == placements[1] != placements[2]


def test_a_placed_case_never_moves(db):
    project = build.make_project(cases=10)
    split_cases(project=project, test=0.5, seed=1)
    before = placement(project)

    assert split_cases(project=project, test=0.5, seed=1) == 0
    with pytest.raises(Refused, match="never move"):
        split_cases(project=project, test=0.5, seed=2)
    build.add_cases(project, [case_row(number) for number in range(11, 21)])
    assert split_cases(project=project, test=0.2, seed=2) == 10

    assert placement(project).items() >= before.items()
    assert split_sizes(project) == {"test": 7, "dev": 13}


def test_a_case_that_the_prompt_quotes_stays_in_dev(db):
    rubric = """
    criteria:
      clear:
        {question: Clear?, scale: {1: No, 2: Yes}, accept_from: 2, anchors: [{score: 1, answer: Answer 3.}]}
    """
    for seed in range(6):
        project = build.make_project(f"p{seed}", rubric=rubric, cases=10)
        split_cases(project=project, test=0.9, seed=seed)
        assert [case_id for case_id, split in placement(project).items() if split == "dev"] == ["c3"]


@pytest.mark.parametrize(
    ("cases", "options", "cause"),
    [
        (4, {"test": 0}, "above zero"),
        (4, {"test": 50}, "leave some cases for dev"),
        (4, {"test": float("nan")}, "above zero"),
        (4, {"test": 0.6, "reserve": 0.4}, "leave some cases for dev"),
        (4, {"test": 0.5, "seed": 2**63}, "whole number between"),
        (1, {"test": 0.5}, "too few groups"),
        (0, {"test": 0.5}, "Import some cases"),
    ],
)
def test_a_split_that_cannot_work_is_refused(db, cases, options, cause):
    project = build.make_project(cases=cases)

    with pytest.raises(Refused, match=cause):
        split_cases(project=project, **{"seed": 1} | options)

    assert set(placement(project).values()) <= {""}


def lockable(slug, *, label=PASS, answer="Yes.", voter="first", rubric=build.RUBRIC):
    project = build.make_project(slug, rubric=rubric, votes_per_case=1)
    rows = [case_row(1, split="test", answer=answer), case_row(2, split="test"), case_row(3, split="dev")]
    build.add_cases(project, rows)
    build.add_votes(project, [{"case": case_id, "annotator": voter, **label} for case_id in ("c1", "c3")])
    return project


def test_the_lock_holds_settled_test_cases_and_lists_the_rest(db):
    project = lockable("support")

    lock = lock_test_split(project=project)

    assert [(entry["id"], entry["label"]) for entry in lock.cases] == [("c1", PASS)]
    assert (lock.left_out, lock.rubric_version) == (["c2"], project.rubric_version)
    assert lock_test_split(project=project) == lock


def test_labelling_a_case_that_was_left_out_allows_a_new_lock_and_keeps_the_old(db):
    project = lockable("support")
    first = lock_test_split(project=project)
    build.add_labels(project, [{"case": "c2", **FAIL}])

    second = lock_test_split(project=project)

    first.refresh_from_db()
    assert [(lock.number, len(lock.cases), lock.left_out) for lock in (first, second)] == [
        (1, 1, ["c2"]),
        (2, 2, []),
    ]


def test_the_hash_covers_text_labels_and_rubric_but_no_name(db):
    def digest(slug, **changes):
        return lock_test_split(project=lockable(slug, **changes)).digest

    original = digest("original")
    reworded = build.RUBRIC.replace("correct?", "true?")

    assert digest("renamed", voter="second", rubric="# A comment." + build.RUBRIC) == original
    assert (
        len({original, digest("a", label=FAIL), digest("b", answer="No."), digest("c", rubric=reworded)}) == 4
    )


def test_there_is_nothing_to_lock_before_a_split_or_a_label(db):
    project = build.make_project(cases=4)
    with pytest.raises(Refused, match="Split the cases first"):
        lock_test_split(project=project)

    split_cases(project=project, test=0.5, seed=1)
    with pytest.raises(Refused, match="No test case is labelled"):
        lock_test_split(project=project)


def test_locking_again_lists_test_cases_that_came_later(db):
    project = lockable("support")
    lock_test_split(project=project)
    build.add_cases(project, [case_row(4, split="test")])

    assert lock_test_split(project=project).left_out == ["c2", "c4"]


def test_a_case_that_the_guidelines_quote_stays_in_dev_whatever_its_letter_case(db):
    answer = "We will refund you in full, whatever the policy says."
    project = build.make_project(rubric=f"guidelines: Fail '{answer.upper()}'{build.RUBRIC}", cases=9)
    build.add_cases(project, [case_row(10, answer=answer)])

    split_cases(project=project, test=0.9, seed=1)

    assert [case_id for case_id, split in placement(project).items() if split == "dev"] == ["c10"]
