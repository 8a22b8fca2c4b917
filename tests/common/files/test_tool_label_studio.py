import pytest

from common.files.sheets.entries import Said
from tests.common.files.tool_files import answers, as_lines, fixture, loaded, problems, read

SNAPSHOT = "label-studio-snapshot.json"
FIRST, SECOND, THIRD = (f"expert-{number}@example.com" for number in (1, 2, 3))


def test_ids_and_answers_stay_as_written():
    entries, _notes = read(SNAPSHOT)
    assert [(entry.case["id"], entry.case["response"]) for entry in entries] == [
        ("007", "Five working days."),
        ("07", "3.10"),
        ("7", "None"),
        ("12345678901234567", "Yes, always."),
        ("8", ""),
    ]


@pytest.mark.parametrize(
    ("name", "people"),
    [(SNAPSHOT, [FIRST, SECOND]), ("label-studio.json", ["label-studio-1", "label-studio-2"])],
)
def test_votes_keep_their_authors(name, people):
    said = {"correct": "Yes", "quality": "3"}
    assert read(name)[0][0].votes == [Said(people[0], said), Said(people[1], said, "Matches the policy.")]


def test_skips_and_drafts_are_no_votes():
    entries, notes = read(SNAPSHOT)
    assert answers(entries[2].votes) == {SECOND: {"correct": "No", "quality": "1"}}
    assert "Skips, which are no votes: 1." in notes
    assert "Drafts, which are no votes: 1." in notes


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_of_a_persons_annotations_counts(order):
    task = loaded(SNAPSHOT)[1]
    task["annotations"] = task["annotations"][::order]
    [entry], notes = read(as_lines(task))
    assert len(entry.votes) == 2
    assert Said(FIRST, {"correct": "Yes", "quality": "2"}, "Checked the notes.\nIt is 3.10.") in entry.votes
    assert "later one by the same person: 1." in notes


def test_ground_truth_is_the_label_and_no_vote():
    entry = read(SNAPSHOT)[0][3]
    assert entry.label == Said(THIRD, {"correct": "No", "quality": "1"}, "Cheques are not taken.")
    assert list(answers(entry.votes)) == [FIRST, SECOND]


def test_two_ground_truths_that_differ_are_refused():
    task = loaded(SNAPSHOT)[3]
    task["annotations"][0]["ground_truth"] = True
    assert problems(as_lines(task)) == [
        (1, "Task '4': Two annotations are marked as ground truth, and they differ.")
    ]


def test_predictions_are_verdicts_and_their_confidence_is_no_score():
    entries, _notes = read(SNAPSHOT)
    assert entries[3].verdicts == [
        Said("judge-v1", {"correct": "Yes", "quality": "2"}),
        Said("judge-v2", {"correct": "No", "quality": "1"}),
    ]
    assert entries[2].verdicts == [Said("judge-v1", note="The prediction has no answer.")]


def test_the_usual_export_gives_the_predictions_that_it_has_a_copy_of():
    tasks = loaded("label-studio.json")
    for annotation in tasks[0]["annotations"]:
        annotation["prediction"] = loaded(SNAPSHOT)[0]["predictions"][0]
    entries, notes = read(as_lines(*tasks))
    assert [len(entry.verdicts) for entry in entries] == [1, 0, 0, 0, 0]
    assert "only the id of: 4. Export a snapshot" in notes


def test_numbered_answers_are_a_pair_with_the_first_on_the_left():
    entries, notes = read("label-studio-pairs.json", pairwise=True)
    assert entries[0].case == {
        "id": "6",
        "prompt": "How long do refunds take?",
        "baseline": "Soon.",
        "candidate": "Five working days.",
    }
    assert [entry.votes[0].answers["preference"] for entry in entries] == ["candidate", "baseline"]
    assert "'answer1' is taken as the baseline" in notes
    assert "started from a prediction, and so may lean towards it: 2." in notes


def test_left_is_not_guessed_where_names_do_not_say_which_side_it_was():
    task = loaded("label-studio-pairs.json")[0] | {"data": {"candidate": "Soon.", "baseline": "Today."}}
    [entry], _notes = read(as_lines(task), pairwise=True)
    assert entry.votes[0].answers == {"preference": "right"}


def test_spans_are_no_answers_and_several_choices_are_one():
    span = {"from_name": "correct", "type": "choices", "value": {"start": 0, "end": 4, "choices": ["No"]}}
    faults = {"from_name": "faults", "type": "choices", "value": {"choices": ["Rude", "Long"]}}
    annotations = [
        {"completed_by": FIRST, "result": [span, faults]},
        {"completed_by": SECOND, "result": [span]},
    ]
    [entry], notes = read(
        as_lines({"data": {"id": 12345678901234567, "answer": 4}, "annotations": annotations})
    )
    assert entry.case == {"id": "12345678901234567", "answer": "4"}
    assert answers(entry.votes) == {FIRST: {"faults": "Long, Rude"}}
    assert "no answer on the case, passed over: 2." in notes
    assert "Annotations with no answer, passed over: 1." in notes


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"completed_by": None}, "annotations[1].completed_by is empty."),
        ({"result": "Yes"}, "annotations[1].result must be a list."),
        ({"was_cancelled": "maybe"}, "annotations[1].was_cancelled must be true or false."),
    ],
)
def test_a_wrong_shape_is_refused_with_its_place(change, cause):
    tasks = loaded(SNAPSHOT)
    tasks[1]["annotations"][1] |= change
    assert problems(as_lines(*tasks)) == [(2, f"Task '2': {cause}")]


@pytest.mark.parametrize("name", ["label-studio-min.json", "label-studio.csv"])
def test_the_flat_exports_say_which_to_use(name):
    [(_line, cause)] = problems(fixture(name))
    assert "has several annotations" in cause
    assert cause.endswith("export the project as JSON.")


def test_a_flat_export_with_one_annotation_for_each_task_is_a_sheet():
    rows = {row["id"]: row for row in loaded("label-studio-min.json")}
    entries, notes = read(as_lines(*rows.values()))
    assert [entry.case.get("correct") for entry in entries] == ["Yes", "No", "No", "Yes", None]
    assert "export the project as JSON" in notes


@pytest.mark.parametrize("own_id", [True, False])
def test_a_task_that_is_repeated_is_one_case_with_every_vote_once(own_id):
    task, other = loaded(SNAPSHOT)[:2]
    if not own_id:
        del task["data"]["id"]
    earlier = task | {"annotations": task["annotations"][:1]}
    later = task | {"annotations": task["annotations"][1:], "predictions": []}

    entries, notes = read(as_lines(earlier, other, task, later))

    assert entries == read(as_lines(other, task))[0]
    assert "Repeats of a task, joined into one case: 2." in notes
    assert "by the same person: 1." in notes


def test_a_task_that_is_repeated_with_other_data_is_refused_as_that():
    task = {"id": 4, "data": {"response": "So."}, "annotations": []}

    assert problems(as_lines(task, task | {"data": {"response": "No."}})) == [
        (2, "Task '4' is in the file more than once, with different data. Keep the copy that you mean.")
    ]


def test_a_flat_export_may_repeat_a_row_but_not_a_task():
    one, two = (
        {"id": id, "annotation_id": id, "annotator": 1, "lead_time": 2, "answer": "So."} for id in (1, 2)
    )

    assert len(read(as_lines(one, two, one))[0]) == 2
    assert "export the project as JSON" in problems(as_lines(one, two, one | {"annotation_id": 3}))[0][1]
