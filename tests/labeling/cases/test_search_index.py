"""The index makes a search quicker, and never changes what it finds."""

import random
from pathlib import Path

import pytest
from django.db import connection

from labeling import tasks
from labeling.cases import browsing, search_index
from labeling.cases.blind_browsing import find_blind_cases
from labeling.cases.browsing import Search, find_cases
from labeling.cases.mending import withdraw_cases
from labeling.cases.words import SEARCHED, has_words, proving_term, values_of
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.models import SearchPage
from tests.support import build
from transfer.erasure.delete_project import delete_project, remove_rows
from transfer.erasure.erase_case import erase_case

ANSWERS = [
    "Возврат ДЕНЕГ",
    "我们可以退款。",
    "Refunds, İstanbul and Straße",
    "Cafe\u0301 100%_ 😀",
    "退 款 refund",
]


@pytest.fixture(autouse=True)
def _few_shards(db, monkeypatch):
    monkeypatch.setattr(search_index, "SHARD_BITS", 3)


def owner_of(answers, slug="support", **columns):
    project = build.make_project(slug)
    rows = [build.case_row(number, answer=text, **columns) for number, text in enumerate(answers, start=1)]
    build.add_cases(project, rows)
    return build.member(project, f"{slug}-owner", "owner")


def found(person, words):
    cases = person.project.every_case.filter(pk__in=find_cases(person, Search(words)))
    return sorted(cases.values_list("external_id", flat=True))


def correct(project, row):
    importer = CaseImporter(project, build.jsonl([row]))
    importer.corrects = True
    import_entries(importer)


def test_it_finds_parts_of_words_in_any_script_and_letter_case():
    owner = owner_of(ANSWERS)
    build.index_cases(owner.project, block=2)
    expected = {
        "денег ВОЗВР": ["c1"],
        "退": ["c2", "c5"],
        "退款": ["c2"],
        "可以退款": ["c2"],
        "款退": [],
        "refund": ["c3", "c5"],
        "ISTANBUL strasse": ["c3"],
        "café %_ 😀": ["c4"],
        "C3": ["c3"],
        "answer": [],
    }

    assert {words: found(owner, words) for words in expected} == expected


@pytest.mark.parametrize("many_keys", [1, 1000])
def test_it_finds_what_reading_every_case_finds(monkeypatch, many_keys):
    monkeypatch.setattr(search_index, "MANY_KEYS", many_keys)
    draw = random.Random(many_keys)

    def text(length):
        return "".join(draw.choices("aaabbbAЖж退款ßİﬁ\u0301-  ", k=length))

    owner = owner_of([f"{text(40)}." for _ in range(40)], topic="bab")
    owner_of([f"{text(40)}." for _ in range(5)], "other")
    project = owner.project
    build.index_cases(project, block=7)
    build.add_cases(project, [build.case_row(number, answer=f"{text(40)}.") for number in range(41, 46)])
    correct(project, dict(project.cases.get(external_id="c9").content, id="c9", topic="ж-ж"))
    withdraw_cases(project=project, case_ids=[project.cases.get(external_id="c2").pk], reason="A slip.")
    cases = list(project.cases.order_by("pk").values("pk", *SEARCHED))

    for _ in range(120):
        whole, start = draw.choice(cases)["content"]["answer"], draw.randrange(35)
        words = draw.choice([text(draw.randint(1, 5)), whole[start : start + draw.randint(1, 9)], whole])
        expected = [case["pk"] for case in cases if has_words(values_of(case), words)]
        assert list(find_cases(owner, Search(words))) == expected, words


def test_only_the_cases_that_the_index_cannot_decide_are_read(monkeypatch):
    owner, read = owner_of([*ANSWERS, *["A common word."] * 30]), []
    build.index_cases(owner.project, block=10)
    build.add_cases(owner.project, [build.case_row(99)])
    monkeypatch.setattr(
        browsing, "values_of", lambda case: read.append(case["external_id"]) or values_of(case)
    )

    assert [len(found(owner, words)) for words in ("common", "退款", "zebra", "refund")] == [30, 1, 0, 2]
    assert read == ["c99", "c99", "c99", "c3", "c99"]


def test_corrected_metadata_is_found_at_once_and_is_indexed_again():
    owner = owner_of(ANSWERS, topic="billing")
    build.index_cases(owner.project, block=2)

    correct(owner.project, build.case_row(3, answer=ANSWERS[2], topic="shipping"))

    for blocks in (2, 3):
        assert SearchPage.objects.filter(shard=0).count() == blocks
        assert (found(owner, "shipping"), found(owner, "billing")) == (["c3"], ["c1", "c2", "c4", "c5"])
        build.index_cases(owner.project, block=2)


def test_a_block_is_not_stored_if_a_text_was_erased_while_it_was_made(monkeypatch):
    owner, make = owner_of(ANSWERS), search_index._pages_of
    monkeypatch.setattr(search_index, "SMALLEST_BLOCK", 1)

    def make_and_erase(*arguments):
        erase_case(case=owner.project.cases.get(external_id="c1"), confirm="c1", reason="Private.")
        return make(*arguments)

    monkeypatch.setattr(search_index, "_pages_of", make_and_erase)
    search_index.index_next_block(owner.project)

    assert not SearchPage.objects.exists()


def test_someone_who_labels_finds_nothing_by_what_is_hidden():
    project = owner_of(ANSWERS, model="zebra").project
    both = build.member(project, "both", "owner", "expert")
    build.index_cases(project)

    assert [found(both, words) for words in ("zebra", "refund")] == [[], []]
    assert [len(find_blind_cases(both, Search(words))) for words in ("zebra", "c3", "refund")] == [0, 0, 2]


def test_a_worker_indexes_large_projects_and_waits_for_an_import(monkeypatch):
    monkeypatch.setattr(search_index, "SMALLEST_BLOCK", 3)
    monkeypatch.setattr(tasks, "PAUSE", tasks.PAUSE * 0)
    large, small = owner_of(ANSWERS).project, owner_of(ANSWERS[:2], "small").project
    under_way = small.imports.create(kind="cases")

    tasks.index_cases()
    assert list(search_index.projects_to_index()) == [large]

    under_way.delete()
    tasks.index_cases()
    assert list(search_index.projects_to_index()) == []
    assert set(SearchPage.objects.values_list("case_set__project", flat=True)) == {large.pk}


@pytest.mark.parametrize("how", ["erased", "deleted"])
def test_no_term_of_a_text_that_is_gone_stays_in_the_database(committed_db, how):
    project, term = owner_of(["Of Quetzalcoatl.", "Another."]).project, proving_term("quetzalcoatl")

    def is_stored():
        stored = [bytes(terms) for terms in SearchPage.objects.values_list("terms", flat=True)]
        if connection.vendor == "sqlite":
            file = Path(connection.settings_dict["NAME"])
            stored += [one.read_bytes() for one in file.parent.glob(f"{file.name}*")]
        return any(term.to_bytes(8, "little") in one for one in stored)

    build.index_cases(project)
    assert is_stored()

    if how == "erased":
        erase_case(case=project.cases.get(external_id="c1"), confirm="c1", reason="Private.")
        build.index_cases(project)
    else:
        delete_project(project=project, confirm=project.slug, reason="It is over.")
        remove_rows(project.pk)

    assert not is_stored()


def test_a_slice_leaves_every_block_when_its_last_case_is_erased():
    project = owner_of(ANSWERS[:2], customer="Zebulon").project
    for name in ("c1", "c2"):
        build.index_cases(project, block=1)
        assert len(search_index.leads_to(project, "zebulon").certain) == 2
        erase_case(case=project.cases.get(external_id=name), confirm=name, reason="Private.")

    assert len(search_index.leads_to(project, "zebulon").certain) == 0
