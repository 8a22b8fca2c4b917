"""How even and how fair a split is."""

import json
import random
from collections import Counter
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import Refused
from common.files.source_file import TextFile
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.splits.draw import clusters, draw
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in
from tests.support.needs import public_data
from tests.support.splitting import split_cases


def random_split(groups, share, seed):
    """Whole groups, in shuffled order, until test has its share of the cases."""
    order = sorted(groups)
    random.Random(seed).shuffle(order)
    wanted, chosen = share * sum(groups.values()), set()
    for group in order:
        if groups[group] / 2 < wanted:
            chosen.add(group)
            wanted -= groups[group]
    return chosen


def imbalance(cases, in_test, share):
    """By how many cases test misses its share of a stratum, on average. A case is (group, *strata)."""
    everywhere = Counter(stratum for _group, *strata in cases for stratum in strata)
    drawn = Counter(stratum for group, *strata in cases if group in in_test for stratum in strata)
    return mean(abs(drawn[stratum] - share * count) for stratum, count in everywhere.items())


def against_random(project, field, share, seeds):
    cases = []
    for case in project.cases:
        accepted = case.label and project.rubric.accepts(case.label)
        cases.append((case.group_key, accepted, case.metadata[field], (case.metadata[field], accepted)))
    groups, ours = Counter(group for group, *_strata in cases), []
    for seed in range(seeds):
        project.cases.update(split="")
        split_cases(project=project, test=share, seed=seed, by=[field])
        in_test = set(project.cases.filter(split="test").values_list("group_key", flat=True))
        ours.append(imbalance(cases, in_test, share))
    return mean(ours), mean(imbalance(cases, random_split(groups, share, seed), share) for seed in range(50))


@given(
    sizes=st.lists(st.integers(1, 12), min_size=1, max_size=80),
    test=st.floats(0.05, 0.6),
    reserve=st.floats(0, 0.3),
    seed=st.integers(0, 2**32),
)
def test_a_draw_comes_within_half_a_group_of_the_test_share_in_any_order(sizes, test, reserve, seed):
    groups = {f"g{number}": Counter({"all": size, number % 3: 1}) for number, size in enumerate(sizes)}
    shares = {"test": test, "reserve": reserve}

    placed = draw(groups, shares=shares, seed=seed)

    assert placed == draw(dict(reversed(groups.items())), shares=shares, seed=seed)
    filled = sum(counts["all"] for group, counts in groups.items() if placed[group] == "test")
    assert abs(filled - test * sum(sizes)) <= max(sizes) / 2 + 1e-6


@pytest.mark.parametrize("share", [0.2, 0.3, 0.5])
def test_every_group_is_about_as_likely_to_be_drawn_be_it_large_or_rare(share):
    groups = {f"g{number}": Counter({"all": 1, "common": 1}) for number in range(50)}
    groups |= {"large": Counter({"all": 6, "common": 6}), "rare": Counter({"all": 1, "rare": 1})}
    draws = [draw(groups, shares={"test": share}, seed=seed) for seed in range(600)]

    chosen = Counter(group for placed in draws for group, split in placed.items() if split == "test")

    assert [group for group in groups if abs(chosen[group] / 600 - share) > 0.07] == []


@given(st.permutations([("a", "1"), ("b", "1"), ("b", "2"), ("c", "2"), ("d", "3"), ("d", "4")]))
def test_a_chain_of_duplicates_makes_one_cluster_in_any_order(keys):
    assert clusters(keys) == {"a": "a", "b": "a", "c": "a", "d": "d"}


@pytest.mark.parametrize("share", [0.3, 0.5])
def test_labels_and_slices_are_far_more_even_than_by_chance(db, share):
    project, chance = build.make_project(), random.Random(1)
    languages = chance.choices(["en", "ru", "cy"], [8, 3, 1], k=240)
    build.add_cases(
        project,
        [case_row(n, group=f"g{chance.randrange(150)}", language=one) for n, one in enumerate(languages)],
    )
    build.add_labels(project, [{"case": f"c{n}", **chance.choice([PASS, PASS, FAIL])} for n in range(220)])

    ours, by_chance = against_random(project, "language", share, seeds=5)

    assert ours < min(1, by_chance / 2)


def test_nq301_is_far_more_even_than_by_chance(db):
    folder = public_data("nq301")
    project = build.make_project(rubric=(folder / "rubric.yaml").read_text())
    for importer, name in (
        (CaseImporter, "cases.jsonl"),
        (VoteImporter, "votes.csv"),
        (LabelImporter, "labels.csv"),
    ):
        import_entries(importer(project, TextFile.read(folder / name)))

    ours, by_chance = against_random(project, "question_type", 0.5, seeds=5)

    assert ours < by_chance / 3


def test_the_page_balances_the_fields_that_are_ticked(db):
    project = build.make_project()
    build.add_cases(project, [case_row(n, Language=f"l{n % 10}") for n in range(20)])
    client = signed_in(build.member(project, "owner"))

    client.post("/projects/support/split/", {"test": 50, "reserve": 0, "seed": 1, "by": ["Language"]})

    assert len({(case.metadata["Language"], case.split) for case in project.cases}) == 20
    assert split_cases(project=project, test=0.5, seed=1, by=["language"]) == 0
    with pytest.raises(Refused, match="never move"):
        split_cases(project=project, test=0.5, seed=1)


def test_the_command_balances_by_a_field_and_refuses_an_unknown_one(install):
    rows = [case_row(n, Language=f"l{n % 10}") for n in range(20)]
    install.run("project", "create", "support", "--rubric", install.write("rubric.yaml", build.RUBRIC))
    install.run("import", "cases", "support", install.write("cases.jsonl", "\n".join(map(json.dumps, rows))))

    refused = install.run("split", "support", "--seed", "1", "--by", "LANGUAGE", "--by", "tongue", status=2)
    done = install.run("split", "support", "--seed", "1", "--by", "language")

    assert "no metadata field 'tongue'." in refused.stderr
    assert "10 dev, 10 test" in done.stdout
