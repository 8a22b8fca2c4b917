"""Each tool's own file, all the way into a project."""

import pytest

from judging.combined import import_file
from judging.results import results_of
from judging.versions import find_version
from labeling.files.layout import Layout
from labeling.models import Vote
from tests.labeling.tool_files import as_lines, fixture, loaded
from tests.support import build
from tests.support.build import FAIL, PASS

pytestmark = pytest.mark.django_db


def imported(name, project=None):
    """Twice, as the second time must add nothing."""
    project = project or build.make_project()
    import_file(project=project, file=fixture(name))
    again = import_file(project=project, file=fixture(name))
    assert not any(part.added for part in (again, *again.beside.values()))
    return project


def judged(project, name, by="answer"):
    results = results_of(find_version(project, name), project.cases)
    return {case.content[by]: results[case.pk].accepted for case in project.cases if case.pk in results}


def test_label_studio():
    project = imported("label-studio-snapshot.json")

    labels = dict(project.cases.values_list("external_id", "label"))
    assert labels == {"007": PASS, "07": PASS, "7": None, "12345678901234567": FAIL, "8": None}
    assert set(Vote.objects.values_list("voter__name", "imported__file_name")) == {
        ("expert-1@example.com", "label-studio-snapshot.json"),
        ("expert-2@example.com", "label-studio-snapshot.json"),
    }
    assert judged(project, "judge-v1") == {
        "Five working days.": True,
        "3.10": False,
        "None": None,
        "Yes, always.": True,
    }


def test_promptfoo():
    project = imported("promptfoo.json")

    verdicts = judged(project, "promptfoo")
    assert [verdicts[answer] for answer in ("Soon.", "3.10", "3.11")] == [False, True, None]
    assert len({case.group_key for case in project.cases}) == 4
    assert import_file(project=project, file=fixture("promptfoo.jsonl")).unchanged == 8


def test_promptfoo_as_pairs():
    project = imported(
        "promptfoo.jsonl", build.make_project(rubric="kind: pairwise\npreference: {question: Which}")
    )

    assert judged(project, "promptfoo", by="candidate") == {
        "Five working days.": True,
        "3.11": None,
        "It is on its way.": True,
        "": None,
    }


def test_ragas():
    project = imported("ragas-scores.csv")

    assert judged(project, "faithfulness") == {"Five working days.": True, "3.10": False, "None": None}
    assert project.cases.get(external_id="2").content == {
        "input": "Which version fixes the crash?",
        "context": ["Fixed in 3.11."],
        "reference": "3.11",
        "answer": "3.10",
    }


def test_ragas_with_a_column_of_labels_added():
    project = build.make_project()
    rows = [row | {"expert": "No"} for row in loaded("ragas-scores.jsonl")]

    layout = Layout.of([("label", "expert"), ("score", "faithfulness")], threshold="0.3")
    assert import_file(project=project, file=as_lines(*rows), layout=layout).judges == ["faithfulness"]

    assert [case.label for case in project.cases] == [FAIL] * 3
    assert judged(project, "faithfulness")["3.10"] is True


def test_deepeval():
    project = imported("deepeval-run.json")

    assert judged(project, "Exact-Match") == {"Five working days.": True, "3.10": False, "None": False}
    for judge in ("DeepEval", "Rudeness"):
        assert judged(project, judge) == {"Five working days.": True, "3.10": False, "None": None}


def test_openai_chat():
    answers = {case.external_id: case.content["answer"] for case in imported("openai-chat.jsonl").cases}

    assert (answers["1"], answers["5"]) == ("3.10", "")
    assert answers["2"][0]["tool_calls"][0]["function"]["arguments"] == '{"order": 42'
