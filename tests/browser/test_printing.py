from reports.calibration.build import project_report
from reports.render.formats import render_report
from tests.reports.examining import BUDGETS
from tests.support import build
from tests.support.build import FAIL, PASS, case_row

# An A4 page within its margins, in CSS pixels.
PAPER = {"width": 687, "height": 1016}
PAST_THEIR_CARDS = """[...document.querySelectorAll(".card, .card *")].filter(element => {
    const edge = Math.min(element.closest(".card").getBoundingClientRect().right, innerWidth);
    return element.checkVisibility() && element.getBoundingClientRect().right > edge + 1;
}).map(element => element.outerHTML.slice(0, 80))"""


def test_the_standalone_report_prints_whole_and_light_from_a_dark_screen(db, tmp_path, new_page):
    project, numbers = build.make_project(), range(60)
    labels = [FAIL if number % 10 == 0 else PASS for number in numbers]
    build.add_cases(project, [case_row(n, language=["en", "de"][n % 2]) for n in numbers])
    votes = [
        {"case": f"c{n}", "annotator": f"rater{(n + k) % 5}", **labels[n]} for n in numbers for k in (0, 1)
    ]
    build.add_votes(project, votes)
    build.make_judge(project, f"name: judge\nthreshold: 0.5\n{BUDGETS}")
    version = build.add_verdicts(project, [{"case": f"c{n}", "score": n / 60} for n in numbers])
    file = tmp_path / "report.html"
    file.write_text(render_report(project_report(version), "html"), encoding="utf-8")
    page = new_page(file.as_uri(), viewport=PAPER, color_scheme="dark")

    page.emulate_media(media="print")

    assert page.evaluate(PAST_THEIR_CARDS) == []
    assert (
        page.locator(".card").first.evaluate("card => getComputedStyle(card).backgroundColor")
        == "rgb(255, 255, 255)"
    )
    assert page.pdf().startswith(b"%PDF")
