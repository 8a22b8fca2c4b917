from playwright.sync_api import expect

from jurat.demo.samples import load_answers
from labeling.models import Participant
from tests.browser.projects import CHAT, MARKDOWN, PAIRWISE, PASSAGES, disputed, expert_with, first_dispute
from tests.browser.steps import answer_shown, keys, send
from tests.releases.releasing import Team
from tests.reports.examining import locked_project, new_version
from tests.support import build
from tests.support.build import case_row, member

TABLETS = [{"width": 820, "height": 1180}, {"width": 1024, "height": 768}]
UNBROKEN = "w" * 300
WIDE = f"{MARKDOWN}\n\n{UNBROKEN}\n\n```\n{UNBROKEN}\n```\n\n{'| column ' * 14}|\n{'|-' * 14}|"


def scrolling(page, side):
    """The page, and each pane in it, that holds more than its `Height` or `Width` shows."""
    return page.evaluate(
        """side => [...document.querySelectorAll("html, main *")]
          .filter(pane => pane.tagName === "HTML" || getComputedStyle(pane).overflow === "auto")
          .filter(pane => pane["scroll" + side] > pane["client" + side])
          .map(pane => [pane.tagName, pane.className, pane["scroll" + side]])""",
        side,
    )


def test_short_case_of_the_demo_needs_no_scrolling_on_a_laptop_and_loads_under_150_kb(visit, settings):
    settings.JURAT_DEMO = True
    load_answers()
    page = visit(Participant.objects.get(project__slug="support", name="expert"), "labeling:label")

    case, rubric = (page.locator(part).bounding_box() for part in (".case", ".side"))
    assert case["x"] + case["width"] < rubric["x"]
    assert scrolling(page, "Height") == scrolling(page, "Width") == []
    loaded = page.evaluate(
        "performance.getEntries().filter(e => 'decodedBodySize' in e).map(e => e.decodedBodySize)"
    )
    assert min(loaded) > 0
    assert 50_000 < sum(loaded) < 150_000

    bench = first_dispute(visit, Participant.objects.get(project__slug="support", name="adjudicator"))
    expect(bench.get_by_role("button", name="Record ruling")).to_be_in_viewport(ratio=1)


def test_nothing_scrolls_sideways_on_a_tablet(visit):
    columns = {"input": CHAT, "answer": WIDE, "context": [*PASSAGES, UNBROKEN]}
    pair = {"input": UNBROKEN, "baseline": WIDE, "candidate": MARKDOWN}
    pages = [
        visit(expert_with(case_row(1, **columns)), "labeling:label", has_touch=True),
        visit(expert_with(pair, rubric=PAIRWISE, slug="pairs"), "labeling:label", has_touch=True),
        first_dispute(visit, member(disputed(slug="disputes", **columns), "adjudicator"), has_touch=True),
    ]

    for page in pages:
        for size in TABLETS:
            page.set_viewport_size(size)
            for _view in ("raw", "rendered"):
                keys(page, "r")
                panes = {name for _tag, name, _width in scrolling(page, "Width")}
                # Only the table of 14 columns may, within its own answer.
                assert panes <= {"prose rendered"}, (page.url, size)

    for answer in ("fail", "2"):
        pages[0].locator(f"input[value='{answer}']").tap()
    pages[0].get_by_role("button", name="Submit vote").tap()
    expect(pages[0].get_by_text("You have cast 1 vote.")).to_be_visible()


def test_markup_in_a_case_stays_text_and_fetches_nothing(visit, live_server):
    text = "A List<String> when x < 5 && y > 2. <img src=/tag.png> <script>document.title = 'ran'</script>"
    answer = f"{text}\n\n![chart](https://pictures.invalid/chart.png) ![plan]({live_server.url}/plan.png)"
    rows = [case_row(number, input=answer, answer=answer, context=[answer]) for number in (1, 2)]
    page, requested = visit(expert_with(*rows), "labeling:label"), []
    page.on("request", lambda request: requested.append(request.url))

    page.reload()
    assert answer_shown(page).splitlines()[0] == text
    send(page, "1 1 Enter")
    assert answer_shown(page).splitlines()[0] == text
    keys(page, "r")

    assert page.locator(".case .text").all_inner_texts() == [answer] * 3
    expect(page.locator(".case :is(img, script)")).to_have_count(0)
    ours = (f"{live_server.url}/static/", f"{live_server.url}/projects/support/label/")
    assert {url.startswith(ours) for url in requested} == {True}


def test_right_to_left_text_runs_from_the_right_in_every_kind_of_block(visit):
    markdown = "@\n\n- @\n- @\n\n1. @\n\n2. @\n\n> @\n\n| @ |\n|-|\n\n```\n@\n```\n\n* One"
    page = visit(expert_with(case_row(1, answer=markdown.replace("@", "שלום"))), "labeling:label")

    directions = page.locator(".answer .rendered > *").evaluate_all(
        "blocks => blocks.map(block => [block.tagName, getComputedStyle(block).direction])"
    )

    right_to_left = [[tag, "rtl"] for tag in ("P", "UL", "OL", "BLOCKQUOTE", "TABLE")]
    assert directions == [*right_to_left, ["PRE", "ltr"], ["UL", "ltr"]]
    expect(page.locator(".answer ol li").last).to_have_css("direction", "rtl")
    assert (
        page.locator(".answer table").bounding_box()["x"]
        > page.locator(".answer").bounding_box()["width"] / 2
    )


def test_a_budgets_outcome_and_its_reason_are_in_sight_on_a_phone(visit):
    project = locked_project(bad=1, good=1)
    new_version(project, "dev-bad1")
    page = visit(
        build.member(project, "owner"), "reports:report", "judge", 1, viewport={"width": 390, "height": 800}
    )

    page.locator("summary", has_text="Budgets").click()

    reason = page.locator(".budgets td").get_by_text("Over budget").bounding_box()
    assert reason["width"] > 250
    assert reason["x"] + reason["width"] <= 390


def test_a_gates_reason_has_the_width_of_a_phone(visit):
    team = Team()
    team.evaluate(["fine", "A promise."])

    page = visit(team.olga, "releases:decision", 1, viewport={"width": 390, "height": 800})

    reason = page.locator("table.gates td:last-child").first.bounding_box()
    assert reason["width"] > 250
    assert reason["x"] + reason["width"] <= 390
