import random

import pytest

from common.errors import Refused
from common.files.sheets.layout import Layout
from labeling.cases.mending import cases_named, restore_cases, withdraw_cases, withdrawn_cases
from labeling.imports.typed_correction import correct_case
from labeling.models import Vote
from labeling.rubrics.renames import Renames
from labeling.voting.queue import next_assignment, submit_vote
from reports.calibration.build import build_report
from tests.labeling.disputing import voted
from tests.labeling.rubrics.test_renames import go_back, rename
from tests.labeling.voting.helpers import ask_for, experts, fresh, rule_on
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in
from tests.transfer.archiving import moved
from tests.transfer.exporting import exported
from transfer.imports.sheet import import_file
from transfer.imports.undo import find_import, imports_of, undo_import

pytestmark = pytest.mark.django_db


def labelled(count=3, **columns):
    project = build.make_project(votes_per_case=1)
    build.add_cases(project, [case_row(number, **columns) for number in range(1, count + 1)])
    build.add_votes(project, [{"case": f"c{n}", "annotator": "a", **PASS} for n in range(1, count + 1)])
    return project


def withdraw(project, *ids, mend=withdraw_cases):
    return mend(project=project, case_ids=cases_named(project.every_case, ids), reason="A slip.")


def bring(project, rows, *, corrects=True):
    file = build.jsonl(rows) if isinstance(rows, list) else build.file(rows, "sheet.csv")
    return import_file(project=project, file=file, layout=Layout(corrects=corrects))


def labels(project):
    return dict(project.cases.values_list("external_id", "label"))


def test_a_withdrawn_case_leaves_figures_and_exports_and_comes_back_with_its_votes():
    project = labelled()
    version = build.add_verdicts(project, [{"case": f"c{n}", **FAIL} for n in (1, 2, 3)])
    assert (withdraw(project, "c2"), withdraw(project, "c2")) == (1, 0)

    for one in (project, moved(project).project):
        counts = build_report(one.judgeversions.get(), one.cases, scope="all").cases
        assert (counts.total, counts.scored, counts.withdrawn) == (2, 2, 1)
        assert [row["case"] for row in exported(one, "votes")] == ["c1", "c3"]
    withdraw(project, "c2", mend=restore_cases)
    assert build_report(version, project.cases, scope="all").cases.scored == 3
    assert list(project.mends.values_list("kind", flat=True)) == ["withdrawal", "restoration"]


def test_a_case_that_is_withdrawn_while_an_expert_holds_it_takes_no_vote():
    project = build.make_project(cases=1)
    expert = build.member(project, "expert")
    held = next_assignment(expert)
    withdraw(project, "c1")

    with pytest.raises(Refused, match="withdrawn"):
        submit_vote(assignment=held, answers=PASS)
    assert next_assignment(expert) is None


def test_an_adjudicator_is_told_that_the_dispute_on_their_screen_was_withdrawn():
    project = voted([PASS, FAIL])
    client = signed_in(build.member(project, "adjudicator"))
    address = f"/projects/support/disputes/{project.cases.get().pk}/"
    client.get(address)
    withdraw(project, "c1")

    for action in ("", "comment/", "dismiss/"):
        assert "has been withdrawn or corrected" in client.post(address + action, follow=True).text
    assert signed_in(build.member(project, "expert")).get(address).status_code == 404


def test_the_same_files_again_leave_a_withdrawn_case_withdrawn():
    project = labelled()
    withdraw(project, "c2")
    done = bring(project, [case_row(number) for number in (1, 2, 3)], corrects=False)
    build.add_votes(project, [{"case": "c2", "annotator": "b", **PASS}])

    assert "Rows of cases that were withdrawn or erased, which stay so: 1." in done.notes
    assert set(labels(project)) == {"c1", "c3"}


def test_a_new_text_needs_new_votes_and_new_metadata_does_not():
    project = labelled(topic="old", split="dev")
    build.add_verdicts(project, [{"case": "c1", **PASS}])
    rows = [case_row(1, answer="Better.", topic="old"), case_row(2, topic="new"), case_row(3, topic="old")]
    with pytest.raises(Refused, match="--correct"):
        bring(project, rows, corrects=False)
    bring(project, rows)

    for one in (project, moved(project).project):
        first = one.cases.get(external_id="c1")
        assert (first.content["answer"], first.split, first.verdicts.count()) == ("Better.", "dev", 0)
        assert labels(one) == {"c1": None, "c2": PASS, "c3": PASS}
        assert one.cases.get(external_id="c2").metadata == {"topic": "new"}
        assert (one.votes.count(), withdrawn_cases(one).count()) == (3, 0)
    assert bring(project, rows).unchanged == 3


@pytest.mark.parametrize("edited", ["Q1?,A1.\nQ2?,Better.", "Q1?,A1.\nBetter?,A2.", "Q2?,Better.\nQ1?,A1."])
def test_a_sheet_with_no_ids_gains_no_second_case(edited):
    project = build.make_project()
    bring(project, "input,answer\nQ1?,A1.\nQ2?,A2.")
    bring(project, f"input,answer\n{edited}")

    assert dict(project.cases.values_list("external_id", "revision")) == {"1": 1, "2": 2}


def test_an_import_points_out_duplicates_and_rows_that_look_reworded():
    project = build.make_project()
    first = bring(project, "input,answer\nQ1?,A1.\nQ2?,A2.\nq2?,a2.", corrects=False)
    second = bring(project, "input,answer\nQ1?,Better.", corrects=False)
    third = bring(project, [{"id": "again", "input": "Q1?", "answer": "A1."}], corrects=False)

    assert any("Duplicates" in note and ": 1," in note for note in first.notes)
    assert any("reworded: 1." in note for note in second.notes)
    assert any("Duplicates" in note and "again" in note for note in third.notes)


def test_an_undone_import_of_labels_stops_counting_and_can_be_made_again():
    project = labelled(1)
    rows = [{"case": "c1", **FAIL}]
    build.add_labels(project, rows)
    undo_import(record=find_import(project, 3), reason="The wrong file.")

    assert labels(project) == labels(moved(project).project) == {"c1": PASS}
    assert build.add_labels(project, rows).added == 1
    assert labels(project) == {"c1": FAIL}


def test_after_an_undone_import_the_right_file_can_take_its_ids():
    project = labelled(2, split="test")
    undo_import(record=find_import(project, 1), reason="The wrong columns.")
    assert not project.cases.exists()
    bring(project, [case_row(1), case_row(2, answer="Right.", split="dev")], corrects=False)

    assert labels(project) == {"c1": PASS, "c2": None}
    assert project.cases.get(external_id="c2").split == "dev"


def test_a_case_is_corrected_on_its_page_which_keeps_the_old_votes_in_view():
    project = labelled(1, question="Metadata.", input="Line one.\nLine two.")
    client, old = signed_in(build.member(project, "owner")), project.cases.get()
    boxes = {"box-0": "Line one.\r\nLine two.", "box-1": "Better."}
    address = f"/projects/support/cases/{old.pk}/change/"

    assert "Give a reason" in client.post(address, boxes | {"do": "correct"}).text
    client.post(address, boxes | {"do": "correct", "reason": "A typo."})
    new = project.cases.get()
    assert (new.content, new.metadata) == (old.content | {"answer": "Better."}, old.metadata)
    assert "Answer 1." not in client.get(address, follow=True).text
    build.add_labels(project, [{"case": "c1", **FAIL}])
    page = client.get(address, follow=True).text
    assert all(words in page for words in ("Answer 1.", "A typo.", "voted"))


def test_the_cases_that_filters_find_are_withdrawn_only_if_they_are_those_that_were_seen():
    project = labelled()
    client, address = signed_in(build.member(project, "owner")), "/projects/support/cases/withdraw/?q=c2"
    client.post(address, {"count": 2, "reason": "Off topic."})
    assert len(labels(project)) == 3
    client.post(address, {"count": 1, "reason": "Off topic."})
    assert set(labels(project)) == {"c1", "c3"}
    client.post("/projects/support/cases/withdrawn/", {"all": "", "reason": "On topic after all."})
    assert len(labels(project)) == 3


@pytest.mark.parametrize("seed", range(5))
def test_no_mix_of_mends_loses_a_vote_or_counts_a_withdrawn_case(seed):
    draw, ids = random.Random(seed), [f"c{number}" for number in range(1, 7)]
    project = build.make_project(votes_per_case=1)
    build.add_cases(project, [case_row(number, split="dev") for number in range(1, 7)])
    owner, expert = build.member(project, "owner", "owner", "adjudicator"), build.member(project, "expert")
    build.add_verdicts(project, [{"case": one, **PASS} for one in ids])
    # The model knows only good from bad. A case's rulings each have their import, or none if made live.
    away, judged, votes, ruled, cast = set(), set(ids), {}, {one: [] for one in ids}, []
    wordings, expected = [("correct", "pass", "fail")], dict.fromkeys(ids)
    steps = ["vote", "vote", "rule", "label", "undo", "withdraw", "restore", "correct", "rename", "back"]

    def said(is_good):
        name, good, bad = wordings[-1]
        return None if is_good is None else {name: good if is_good else bad}

    for turn in range(60):
        one, is_good = draw.choice(ids), draw.choice([True, False])
        imported = [ruling for ruling in ruled[one] if ruling[1]]
        match draw.choice(steps):
            case "vote" if held := next_assignment(fresh(expert)):
                submit_vote(assignment=held, answers=said(is_good))
                votes[held.case.external_id] = is_good
                cast.append(said(is_good))
            case "rule" if expected.get(one) is not None:
                rule_on(project.cases.get(external_id=one), owner, said(is_good))
                ruled[one].append((is_good, None))
            case "label" if not ruled[one]:
                build.add_labels(project, [{"case": one, **said(is_good)}])
                ruled[one].append((is_good, imports_of(project).last()))
            case "undo" if imported:
                undo_import(record=imported[0][1], reason="A slip.")
                ruled[one].remove(imported[0])
            case "withdraw":
                withdraw(project, one)
                away.add(one)
            case "restore":
                withdraw(project, one, mend=restore_cases)
                away.discard(one)
            case "correct" if one not in away:
                case, changes = project.cases.get(external_id=one), {"answer": f"Text {turn}."}
                correct_case(case=case, changes=changes, reason="A typo.", actor=fresh(owner))
                judged.discard(one), votes.pop(one, None), ruled[one].clear()
            case "rename":
                (was, *labels_were), name, good, bad = wordings[-1], f"q{turn}", f"good{turn}", f"bad{turn}"
                renames = Renames({was: name}, {name: dict(zip(labels_were, (good, bad), strict=True))})
                rename(
                    owner,
                    f"criteria: {{{name}: {{question: Q, labels: [{good}, {bad}], failing: {bad}}}}}",
                    renames,
                )
                wordings.append((name, good, bad))
            case "back" if (earlier := draw.choice(wordings)) != wordings[-1]:
                go_back(owner, wordings.index(earlier) + 1)
                wordings.append(earlier)

        project = fresh(owner).project
        expected = {
            one: ruled[one][-1][0] if ruled[one] else votes.get(one) for one in ids if one not in away
        }
        assert labels(project) == {one: said(is_good) for one, is_good in expected.items()}
    report = build_report(project.judgeversions.get(), project.cases, scope="dev")
    assert [vote.answers for vote in Vote._base_manager.order_by("pk")] == cast
    assert (report.cases.total, report.cases.withdrawn) == (len(expected), len(away))
    scored = [is_good for one, is_good in expected.items() if one in judged]
    assert (report.confusion.tp, report.confusion.fp) == (scored.count(True), scored.count(False))


@pytest.mark.parametrize(("before", "after", "label"), [(1, 2, None), (2, 1, PASS)])
def test_a_restored_case_that_is_short_of_votes_needs_as_many_as_are_asked_for_now(before, after, label):
    project = build.make_project(cases=1, votes_per_case=before)
    owner, (first, _second) = build.member(project, "owner"), experts(project, 2)
    withdraw(project, "c1")
    ask_for(owner, after)
    withdraw(project, "c1", mend=restore_cases)

    build.vote_next(fresh(first), PASS)

    assert labels(project) == {"c1": label}


def test_an_open_cases_page_changes_that_case_whatever_has_happened_to_the_others():
    project = build.make_project()
    build.add_cases(project, [case_row(number, split="test") for number in (1, 2, 3)])
    client = signed_in(build.member(project, "both", "owner", "expert"))
    rows = client.get("/projects/support/cases/").context["blind_rows"]
    addresses = [f"/projects/support/cases/open/{number}/change/" for number, _case in rows]

    assert "in an exam" not in client.get(addresses[0]).text
    for address in (addresses[0], addresses[0], addresses[1]):
        client.post(address, {"do": "withdraw", "reason": "Off topic."})

    assert project.cases.get().content["answer"] == rows[2][1]["answer"]


def test_cases_that_came_back_with_a_later_import_are_that_imports():
    project, rows = build.make_project(cases=2), [case_row(1), case_row(2)]
    undo_import(record=find_import(project, 1), reason="A slip.")
    bring(project, rows, corrects=False)
    withdraw(project, "c1")
    bring(project, rows, corrects=False)
    assert set(labels(project)) == {"c2"}

    undo_import(record=find_import(project, 2), reason="A slip.")
    assert labels(project) == {}
