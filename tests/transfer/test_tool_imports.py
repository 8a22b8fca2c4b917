"""Each tool's own file, all the way into a project."""

import pytest

from common.errors import BadFile
from common.files.sheets.layout import Layout
from judging.judges.versions import find_version
from judging.verdicts.results import results_of
from labeling.models import Vote
from tests.common.files.tool_files import as_lines, fixture, loaded
from tests.support import build
from tests.support.build import FAIL, PASS
from transfer.imports.sheet import import_file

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


RAGAS_0_1 = """question,answer,contexts,ground_truths,faithfulness,context_relevancy
Why?,So.,"['One passage.'
 'Another.']",['Thus.'],1.0,0.2
How?,No.,['A third.'],['Thus.'],0.0,
"""


def test_ragas_0_1_has_other_names_for_its_columns():
    project = build.make_project()

    import_file(project=project, file=build.file(RAGAS_0_1, "scores.csv"))

    first = project.cases.get(external_id="1")
    assert (first.content["context"], first.content["reference"]) == (["One passage.", "Another."], ["Thus."])
    assert first.metadata == {}
    assert judged(project, "faithfulness") == {"So.": True, "No.": False}
    assert judged(project, "context_relevancy") == {"So.": False, "No.": None}


@pytest.mark.parametrize("text", [RAGAS_0_1, "answer,ground_truth,faithfulness\nSo.,A,yes\nNo.,B,no\n"])
def test_a_column_named_like_a_metric_may_hold_peoples_labels(text):
    project = build.make_project()

    result = import_file(
        project=project, file=build.file(text, "s.csv"), layout=Layout.of([("label", "faithfulness")])
    )

    assert dict(project.cases.values_list("content__answer", "label")) == {"So.": PASS, "No.": FAIL}
    assert "faithfulness" not in result.judges


def similarities(*scores):
    return as_lines(*({"user_input": "Why?", "response": one, "semantic_similarity": one} for one in scores))


def test_rounding_past_either_end_of_a_scale_is_on_it():
    project, scores = build.make_project(), ["1.0000000000000002", "1.0000001192092896", "-2.2e-16"]

    import_file(project=project, file=similarities(*scores))

    assert judged(project, "semantic_similarity") == dict(zip(scores, [True, True, False], strict=True))
    with pytest.raises(BadFile, match="outside 0 to 1"):
        import_file(project=build.make_project("other"), file=similarities("1.01"))
