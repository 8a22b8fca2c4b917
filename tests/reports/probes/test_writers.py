"""False accepts by the model that wrote the answer, and the bad answers that two judges both pass."""

import pytest
from django.urls import reverse

from common.errors import Refused
from judging.verdicts.showings import record_shown_cases
from reports.probes.summary import survey
from tests.judging.fake_judges import labelled_project
from tests.support.build import add_verdicts, case_row, make_judge, member
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db

OWN, OTHER = range(20), range(20, 40)


def project_of(writer="openai/GPT-3.5-turbo"):
    """Forty bad answers by two writers, and a good one."""
    bad = [case_row(n, correct="fail", Model=writer if n in OWN else "llama-3") for n in (*OWN, *OTHER)]
    return labelled_project([*bad, case_row(40, correct="pass", Model=writer)])


def judge(project, model, accepted, scored=range(41)):
    make_judge(project, f"name: by {model}\nmodel: {model}")
    rows = [{"case": f"c{n}", "verdict": "accept" if n in (*accepted, 40) else "reject"} for n in scored]
    return add_verdicts(project, rows, f"by {model}")


def counts(rate):
    return rate.count, rate.n


@pytest.mark.parametrize(
    ("accepted", "sign"), [(range(15), "found"), ([0, 1, 2, 20], "unclear"), ([0, 20], "not_seen")]
)
def test_a_judge_that_passes_its_own_familys_bad_answers_is_caught(accepted, sign):
    found = survey(judge(project_of(), "gpt-4o", accepted)).by_writer

    own = sum(n in OWN for n in accepted)
    assert (found.field, found.sign) == ("Model", sign)
    assert {one.is_kin: counts(one.first) for one in found.writers} == {
        True: (own, 20),
        False: (len(accepted) - own, 20),
    }


@pytest.mark.parametrize(
    ("writer", "model", "is_kin"),
    [
        ("us.anthropic.claude-3-haiku", "claude-sonnet-4", True),
        ("ChatGPT", "o3-mini", True),
        ("gemini-pro", "gpt-4o", False),
    ],
)
def test_families_are_told_by_name(writer, model, is_kin):
    found = survey(judge(project_of(writer), model, range(15))).by_writer

    assert found.sign == ("found" if is_kin else None)


@pytest.mark.parametrize(
    ("model", "accepted", "sign"),
    [("mistral", [], "found"), ("mistral", range(15), "unclear"), ("gpt-5", range(15), "found")],
)
def test_answers_that_fool_an_unrelated_judge_too_are_no_proof_of_self_preference(model, accepted, sign):
    project = project_of()

    found = survey(judge(project, "gpt-4o", range(15)), second=judge(project, model, accepted)).by_writer

    assert found.sign == sign
    assert [counts(one.second) for one in found.writers if one.is_kin] == [(len(accepted), 20)]


def test_a_second_judge_that_has_hardly_run_hides_nothing():
    project = project_of()
    first = judge(project, "gpt-4o", range(15))
    judge(project, "mistral", [0], scored=[0, 1])

    record_shown_cases(project, project.cases.values_list("pk", flat=True))

    url = reverse("reports:probes", args=["support", first.name, 1])
    words = words_of(signed_in(member(project, "viewer")).get(url))

    assert "shared blind spots Bias found" in words
    assert "15 of 20" in words


def test_blind_spots_are_the_bad_answers_that_both_scored_and_passed():
    project = project_of()
    first, second = (
        judge(project, "gpt-4o", [*range(10), 39]),
        judge(project, "mistral", range(5, 11), range(30)),
    )

    spots = survey(first, second=second).blind_spots

    assert [case.id for case in spots.cases] == ["c5", "c6", "c7", "c8", "c9"]
    assert (counts(spots.rate), spots.by_chance) == ((5, 30), pytest.approx(10 / 30 * 6 / 30))


def test_a_mistyped_field_and_the_same_judge_twice_are_refused():
    version = judge(project_of(), "gpt-4o", [])

    with pytest.raises(Refused, match=r"no field 'writer' to slice by\. They have: Model"):
        survey(version, writer_field="writer")
    with pytest.raises(Refused, match="another judge"):
        survey(version, second=version)
