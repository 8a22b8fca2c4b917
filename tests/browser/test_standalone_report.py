from playwright.sync_api import expect

from tests.browser.steps import expect_heading
from tests.support.build import RUBRIC

MARKUP = "<img src=picture.png><script src=script.js></script>"


def test_standalone_report_is_styled_and_asks_for_nothing(install, new_page):
    files = {
        "rubric": install.write("rubric.yaml", RUBRIC),
        "cases": install.write("cases.csv", f"id,answer\n1,{MARKUP}\n2,Wrong.\n"),
        "labels": install.write("labels.csv", "case,correct\n1,fail\n2,fail\n"),
        "verdicts": install.write("verdicts.csv", "case,verdict\n1,accept\n2,reject\n"),
    }
    done = install.run("calibrate", *(f"--{name}={path}" for name, path in files.items()), "--format=html")
    report = install.write("report.html", done.stdout).as_uri()
    page, requests = new_page("about:blank"), []
    page.on("request", lambda request: requests.append(request.url))

    page.goto(report, wait_until="networkidle")

    assert requests == [report]
    expect_heading(page, "This judge lets through 50.0% of bad answers.")
    expect(page.get_by_text(MARKUP)).to_be_visible()
    expect(page.locator(".tiles")).to_have_css("display", "grid")
