"""A judge's quotes are marked in the case."""

from playwright.sync_api import expect

from judging.models import Run
from tests.browser.steps import highlighted
from tests.judging.driving import connected_judge, run_judge
from tests.judging.fake_judges import answers, judging, labelled_project
from tests.support.build import member

ANSWER = "🙂 Parcels are **never** late, we promise."


def test_a_trial_leads_to_the_case_with_its_quote_marked(visit, fake_llm):
    fake_llm.respond = judging(lambda *_: {"quote": "parcels are never late", "label": "fail"})
    version = connected_judge(fake_llm, project=labelled_project(answers(1, answer=ANSWER)))
    run_judge(version, Run.Purpose.TRIAL)
    page = visit(member(version.project, "owner"), "judging:trial", "judge", 1)

    page.get_by_role("link", name="c1").click()

    expect(page.get_by_role("heading", level=1)).to_contain_text("the judge rejected")
    page.wait_for_function("() => CSS.highlights.get('quoted')?.size")
    assert "".join(highlighted(page, "quoted")) == "Parcels are never late"
