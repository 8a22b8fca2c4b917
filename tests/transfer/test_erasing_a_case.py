import json
import re
import subprocess
import zipfile
from functools import partial

import pytest
from django.db import DatabaseError, transaction

from common.errors import Refused
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from labeling.models import Case, Image, Vote
from labeling.rubrics.versions import revise_rubric
from labeling.voting.queue import next_assignment, submit_vote
from releases.models import Arrival
from releases.review.regression_set import copy_to_dev
from releases.watches.inbox import take_in
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from reports.manifests.staleness import staleness_of
from tests.judging.driving import finish
from tests.releases.releasing import Team, truth_of
from tests.releases.watching import report_of, watch_for, work
from tests.support import build
from tests.support.clients import signed_in
from tests.support.needs import postgres_program
from tests.support.talks import data_address, picture
from tests.support.whole_project import whole_project
from tests.transfer.archiving import moved
from tests.transfer.exporting import exported
from transfer.erasure.erase_case import erase_case
from transfer.project_rows import project_models, rows_of

CARD = "4111-2222-3333-4444"
SAID = f'My card is "{CARD}" – née Ada.\nPIN 9876'


def erase(case):
    return erase_case(case=case, confirm=case.external_id, reason="A card number.")


def tables_with(project, text):
    return [
        model.__name__ for model in project_models() if text in str(list(rows_of(model, project.pk).values()))
    ]


def test_the_text_goes_from_every_table_with_its_copies_and_a_judge_that_held_it_is_stale(db, fake_llm):
    team = Team(fake_llm)
    project = team.project
    evaluation = team.evaluate(
        [{"id": "r1", "input": SAID, "answer": f"A promise for {CARD}.", "card": CARD}], audit_size=1
    )
    build.vote_next(team.olga, truth_of("promise"), f"It repeats {CARD}.")
    team.review(evaluation, "confirm", f"See {CARD} there.")
    team.decide(evaluation, "hold")
    copy = copy_to_dev(case=team.case(evaluation, 1), actor=team.olga)
    taught = build.make_judge(project, json.dumps(team.settings | {"examples": [copy.external_id]}))
    finish(start_run(Plan(taught)))
    finish(start_exam(version=taught).run)
    freeze(version=taught)
    exported(project, "cases")
    assert {"Case", "Exchange", "JudgeVersion", "Manifest", "Vote", "Review"} <= {*tables_with(project, CARD)}

    erased = erase(copy)

    assert tables_with(project, CARD) == tables_with(project, "PIN 9876") == []
    assert (erased.copies, erased.judges, len(erased.files)) == (["'r1' of evaluation 1"], ["judge@2"], 2)
    assert project.votes.get().answers == truth_of("promise")
    assert "erased" in staleness_of(project.exams.get(version=taught))[0]
    assert staleness_of(team.manifest.exam) == []
    with pytest.raises(Refused, match="has been erased"):
        start_run(Plan(project.judgeversions.get(pk=taught.pk)))
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        Vote.objects.update(note="Afterwards.")


def test_a_watched_case_goes_from_the_inbox_too_and_still_counts(db, fake_llm):
    team = Team(fake_llm)
    watch = watch_for(team.version, audit=1)
    content = {"input": SAID, "answer": "sly"}
    take_in(watch, [Arrival(external_id="t1", content=content, group=CARD, metadata={"pin": "PIN 9876"})])
    work(watch)
    team.label()
    copy = copy_to_dev(case=watch.cases.get(), actor=team.olga)
    take_in(watch, [Arrival(external_id="unread copy", content=content)])

    erased = erase(copy)
    work(watch)

    assert erased.copies == ["'t1' of the watch live"]
    assert tables_with(team.project, CARD) == tables_with(team.project, "PIN 9876") == []
    assert report_of(watch).figures.escape_rate.count == 1


def test_every_page_of_a_project_still_opens_once_all_of_its_cases_are_erased(db, fake_llm):
    project = whole_project(fake_llm)
    for case in Case.objects.all():
        erase(case)

    assert [tables_with(project, f"Answer {number}.") for number in range(1, 9)] == [[]] * 8
    assert not project.images.exists()
    assert moved(project).project.every_case.filter(is_erased=True).count() == 8
    client, waiting, seen = signed_in(project.participants.get(is_owner=True)), ["/projects/support/"], set()
    while waiting:
        page = client.get(address := waiting.pop())
        assert page.status_code in (200, 302), address
        links = (
            set(re.findall(r'href="(/projects/[^"?#.]+)"', page.text if not page.streaming else "")) - seen
        )
        seen |= links
        waiting += links
    assert len(seen) > 30


def test_what_other_cases_share_stays_and_the_same_file_brings_nothing_back(db):
    project, image = build.make_project(), data_address(picture())
    rows = [
        {"id": name, "input": "A shared question?", "answer": f"{name} {image}", "topic": "cards"}
        for name in "ab"
    ]
    build.add_cases(project, rows)
    with pytest.raises(Refused, match="Nothing was erased"):
        erase_case(case=project.cases.get(external_id="a"), confirm="b", reason="A card number.")

    assert erase(project.cases.get(external_id="a")).sharing == ["'b'"]
    assert build.add_cases(project, rows).added == 0
    build.add_votes(project, [{"case": "a", "annotator": "x", "note": CARD, **build.PASS}])
    assert tables_with(project, CARD) == []
    assert (exported(project, "cases")[0]["answer"], project.images.count()) == (rows[1]["answer"], 1)


@pytest.mark.slow
def test_no_byte_of_the_home_folder_or_of_a_new_archive_or_dump_has_the_text(install, tmp_path):
    rows = [build.case_row(number) for number in range(200)] + [{"id": "card", "answer": f"{CARD} " * 2000}]
    votes = [{"case": row["id"], "annotator": "a", "note": row["answer"][:99], **build.PASS} for row in rows]
    for name, text in {
        "rubric.yaml": build.RUBRIC,
        "cases.json": json.dumps(rows),
        "votes.json": json.dumps(votes),
    }.items():
        (tmp_path / name).write_text(text)
    install.run("project", "create", "support", "--rubric", tmp_path / "rubric.yaml", "--votes", "1")
    install.run("import", "cases", "support", tmp_path / "cases.json")
    install.run("import", "votes", "support", tmp_path / "votes.json")
    install.run("case", "withdraw", "support", "card", "c1", "--reason", "Private.")
    install.run("case", "erase", "support", "card", "--confirm", "card", "--reason", "Private.")
    install.run("project", "export", "support", "--output", tmp_path / "archive.zip")

    with zipfile.ZipFile(tmp_path / "archive.zip") as archive:
        held = [archive.read(name) for name in archive.namelist()]
    held += [path.read_bytes() for path in install.home.rglob("*") if path.is_file()]
    if url := install.env.get("DATABASE_URL"):
        held.append(
            subprocess.run([postgres_program("pg_dump"), url], capture_output=True, check=True).stdout
        )
    assert any(b"Answer 199." in data for data in held)
    assert not any(CARD.encode() in data for data in held)


def test_it_goes_from_a_checks_quote_a_tag_and_a_prompt_that_has_only_the_number(db, fake_llm):
    number = "4111 1111 4555 1142"
    team = Team(fake_llm, frozen=False, checks={"personal_data": True})
    project = team.project
    build.add_cases(project, [{"id": "x", "answer": f"Your card {number} is on file.", "split": "dev"}])
    submit_vote(assignment=next_assignment(team.olga), answers=truth_of(""), tags=[number])
    finish(start_run(Plan(team.version)))
    build.make_judge(project, json.dumps(team.settings | {"instructions": f"Fail any that has {number}."}))
    assert {"Verdict", "Vote", "JudgeVersion"} <= {*tables_with(project, number)}

    assert erase(project.cases.get(external_id="x")).judges == ["judge@2"]
    assert tables_with(project, number) == []


def test_words_that_a_rubric_or_a_judge_has_of_its_own_stay(db, fake_llm):
    team = Team(fake_llm)
    project, schema = team.project, json.dumps({"type": "object", "required": []}, indent=2)
    build.add_cases(project, [{"id": "x", "answer": schema, "split": "dev"}])
    build.vote_next(team.olga, truth_of(""), "No forbidden promise")
    tables = (project.rubricversions, project.judgeversions, project.manifests)
    before = [list(rows.values()) for rows in tables]
    erase(project.cases.get(external_id="x"))

    assert [list(rows.values()) for rows in tables] == before


def test_metadata_that_two_cases_share_goes_with_the_second(db):
    project = build.make_project()
    build.add_cases(project, [build.case_row(number, card=CARD) for number in (1, 2)])
    for case in project.cases:
        erase(case)

    assert tables_with(project, CARD) == []


def test_the_owner_is_told_which_rubric_and_judge_keep_a_short_line(db):
    line, project = "Ada Lovelace, flat 9", build.make_project(cases=1)
    build.make_judge(project, "name: plain")
    build.make_judge(project, json.dumps({"name": "told", "instructions": f"Be wary of {line}."}))
    source = f"guidelines: 'Never print {line}.'\n{build.RUBRIC}"
    revise_rubric(owner=build.member(project, "owner"), file=build.file(source), replaces=1, reason="A hint.")
    build.add_cases(project, [{"id": "x", "answer": f"Send it to:\n{line}"}])

    erased = erase(project.cases.get(external_id="x"))

    assert erased.short_lines_in == ["version 2 of the rubric", "told@1"]
    assert "told@1" in " ".join(erased.notes())
    assert line not in " ".join(erased.notes())


def test_no_import_stores_an_erased_image_again(db):
    team = Team(frozen=False)
    project = team.project
    row = {"id": "x", "input": "Whose card?", "answer": f"Hers: {data_address(picture())}", "split": "dev"}
    build.add_cases(project, [row])
    erase(project.cases.get(external_id="x"))

    assert build.add_cases(project, [row, build.case_row(9, split="dev")]).added == 1
    for send in (partial(build.add_cases, project), team.evaluate):
        with pytest.raises(Refused, match="image that was erased"):
            send([row | {"id": "other"}])

    assert not Image._base_manager.exists()


def test_nor_does_a_batch_for_a_judge_of_the_first_message_format_which_keeps_images_in_the_text(db):
    team = Team(frozen=False)
    row = {"id": "x", "input": "Whose card?", "answer": f"Hers: {data_address(picture())}"}
    build.add_cases(team.project, [row | {"split": "dev"}])
    erase(team.project.cases.get(external_id="x"))
    team.version.message_format = 1

    with pytest.raises(Refused, match="image that was erased"):
        team.evaluate([row])
