"""A model audits a checklist and proposes edits. It changes nothing itself."""

import json

import pytest
from django.utils import timezone

from common.errors import Refused
from judging.checklist.model_advice import PATIENCE, consult, latest_consultation, prepare_consultation
from judging.connections import save_connection
from judging.models import Consultation
from tests.judging.checklisting import Bench, checklist
from tests.support import build
from tests.support.build import FAIL, case_row
from tests.support.fake_llm import completion, error

pytestmark = pytest.mark.django_db


@pytest.fixture
def bench(fake_llm):
    first = checklist("lie", "fuss", "nit")
    return Bench(first, llm=fake_llm, good=["", "fuss"], bad=["lie", "gap"], parameters={"max_tokens": 50})


def answered(bench, kind, reply, **options):
    bench.llm.requests.clear()
    bench.llm.respond = lambda request: completion(json.dumps(reply)) if isinstance(reply, dict) else reply
    asked = prepare_consultation(version=bench.latest, kind=kind, **options)
    consult(asked.pk)
    consult(asked.pk)
    assert len(bench.llm.requests) == 1
    return latest_consultation(bench.latest, kind)


def edit(action, item, question="", case=""):
    return {"explanation": "Because.", "case": case, "action": action, "item": item, "question": question}


def test_an_item_counts_as_required_only_with_a_quote_that_the_rubric_has(bench):
    reply = {
        "lie": {"quote": "must be backed by a source", "explanation": "Said.", "label": "required"},
        "fuss": {"quote": "Is it free of fuss?", "explanation": "Made up.", "label": "required"},
        "nit": {"quote": "", "explanation": "Nowhere.", "label": "not_required"},
    }

    audit = answered(bench, "audit", reply)

    assert [(one["item"], one["finding"], one["verified"]) for one in audit.findings] == [
        ("lie", "required", True),
        ("fuss", "unverified", False),
        ("nit", "not_required", False),
    ]
    assert bench.llm.requests[0].body["max_tokens"] == 4000


def test_proposals_come_from_dev_disagreements_alone_and_save_nothing(bench):
    build.add_cases(bench.project, [case_row(9, split="test", secret="metadata")])
    build.add_labels(bench.project, [{"case": "c9", **FAIL}])
    edits = [
        edit("add", "gap", "Is it free of gap?", "1"),
        edit("add", "spark", "Does it sparkle?", "77"),
        edit("Remove", "FUSS", case="2"),
        *(
            edit("remove", "unknown"),
            edit("add", "lie", "Again?"),
            edit("reword", "nit"),
            edit("burn", "nit"),
            7,
        ),
    ]

    proposed = answered(bench, "proposals", {"edits": edits})

    material = bench.llm.requests[0].material
    assert [number for number in (1, 2, 3, 4, 9) if f"Answer {number}." in material] == [2, 4]
    assert [(one["action"], one["item"], one["frozen"]) for one in proposed.findings] == [
        ("add", "gap", True),
        ("add", "spark", False),
        ("remove", "fuss", False),
    ]
    assert bench.latest.number == 1


def test_accepting_one_proposal_leaves_the_others_and_the_audit_on_the_next_version(bench):
    said = {"quote": "", "explanation": "Nowhere.", "label": "not_required"}
    answered(bench, "audit", dict.fromkeys(("lie", "fuss", "nit"), said))
    edits = [edit("remove", "fuss"), edit("remove", "nit"), edit("add", "gap", "Is it free of gap?")]
    answered(bench, "proposals", {"edits": edits})

    second = bench.save(checklist("lie", "nit"))

    def items(version, kind):
        return [one["item"] for one in latest_consultation(version, kind).findings]

    assert (items(second, "proposals"), items(second, "audit")) == (["nit", "gap"], ["lie", "nit"])
    assert items(second.previous, "proposals") == ["fuss", "nit", "gap"]
    assert latest_consultation(bench.save(checklist("lie", "gap"), override="Yes."), "proposals") is None


@pytest.mark.parametrize("kind", Consultation.Kind.values)
@pytest.mark.parametrize(
    ("reply", "trouble"),
    [
        (completion("Sure!"), "could not be read"),
        (completion('{"edits": [', finish_reason="length"), "cut off"),
        (error(401, "Wrong key."), "Wrong key."),
    ],
)
def test_a_useless_reply_is_no_finding(bench, kind, reply, trouble):
    consultation = answered(bench, kind, reply)

    assert consultation.findings is None
    assert trouble in consultation.trouble


def test_another_model_gets_none_of_the_judges_parameters(bench, fake_llm):
    save_connection(name="other", provider="anthropic", base_url=fake_llm.url)

    assert answered(bench, "proposals", {"edits": []}, connection="other", model="wiser").findings == []
    assert (fake_llm.requests[0].body["model"], fake_llm.requests[0].path) == ("wiser", "/v1/messages")
    with pytest.raises(Refused, match="no connection 'nowhere'"):
        prepare_consultation(version=bench.latest, kind="audit", connection="nowhere")


def test_a_question_does_not_wait_for_hours_after_the_clock_is_set_back(bench, move_clock):
    prepare_consultation(version=bench.latest, kind="audit")

    move_clock(-219)

    assert not latest_consultation(bench.latest, "audit").is_waiting


def test_a_question_that_was_lost_with_its_server_does_not_wait_for_ever(bench):
    prepare_consultation(version=bench.latest, kind="audit")
    assert latest_consultation(bench.latest, "audit").is_waiting

    Consultation.objects.update(created_at=timezone.now() - PATIENCE)

    assert "No reply came" in latest_consultation(bench.latest, "audit").trouble
