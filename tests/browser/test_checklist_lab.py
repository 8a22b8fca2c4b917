import json

from playwright.sync_api import expect

from judging.checklist.model_advice import consult
from judging.models import Consultation, Run
from jurat.demo.samples import load_answers
from labeling.models import Participant
from tests.browser.steps import expect_heading, follow, press
from tests.browser.test_accessibility import Audit
from tests.judging.checklisting import Bench, checklist, question, read_the_marks
from tests.judging.driving import finish
from tests.support.fake_llm import completion


def test_fixing_the_demos_checklist(visit):
    load_answers()
    audit = Audit()
    page = visit(
        Participant.objects.get(project__slug="support", name="owner"), "reports:report", "checklist", 1
    )
    follow(page, "Checklist lab")
    expect_heading(page, "This checklist passes 66.7% of good answers, and catches 95.8% of bad ones.")
    expect(page.get_by_role("row", name="short")).to_contain_text("Remove it")

    page.set_viewport_size({"width": 768, "height": 1024})
    assert page.get_by_role("form", name="What if").evaluate("form => form.scrollWidth <= form.clientWidth")

    page.get_by_title("s72, apologises: fails").click()
    expect(page.locator("#cell q")).to_have_text("I can't change the address")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#cell h3").first).to_have_text("short")

    page.get_by_role("checkbox", name="short", exact=True).uncheck()
    expect(page.locator("h1")).to_contain_text("What if: This checklist passes 83.3%")
    expect(page.get_by_role("checkbox", name="short", exact=True)).to_be_focused()
    audit(page)
    press(page, "Review this edit")
    press(page, "Save checklist@2")

    expect(page.get_by_role("row", name="apologises").first).to_contain_text("Not shown to beat chance")
    page.get_by_role("checkbox", name="apologises", exact=True).uncheck()
    press(page, "Review this edit")
    expect_heading(page, "The review refuses this change.")
    expect(page.get_by_role("link", name="s56")).to_be_visible()
    audit(page)
    page.get_by_label("give a reason").fill("Its one catch is luck.")
    press(page, "Override the review")

    expect_heading(page, "This checklist passes 96.7% of good answers, and catches 91.7% of bad ones.")
    expect(page.get_by_role("row", name="checklist@3")).to_contain_text("Its one catch is luck.")
    expect(page.locator("svg.chart circle")).to_have_count(6)
    audit(page)
    assert audit.violations == []


def test_a_models_proposal_is_judged_and_gated_before_a_person_accepts_it(visit, fake_llm):
    bench = Bench(checklist("lie"), llm=fake_llm, good=["", ""], bad=["lie", "gap"])
    page = visit(bench.owner, "reports:lab", "judge", 1)
    edit = {
        "explanation": "It misses gaps.",
        "case": "1",
        "action": "add",
        "item": "gap",
        "question": question("gap"),
    }
    fake_llm.respond = lambda request: completion(json.dumps({"edits": [edit]}))

    press(page, "Propose edits")
    expect(page.get_by_text("Waiting for the model")).to_be_visible()
    consult(Consultation.objects.get().pk)
    press(page, "Review this edit")
    fake_llm.respond = read_the_marks
    press(page, "Judge it")
    expect(page.get_by_role("progressbar")).to_be_visible()
    finish(Run.objects.get(purpose="item"))
    expect_heading(page, "The review accepts this change.")
    assert bench.latest.number == 1
    press(page, "Save judge@2")

    expect(page.get_by_role("row", name="gap").first).to_contain_text("frozen")
    assert bench.latest.definition.checklist["gap"].frozen
