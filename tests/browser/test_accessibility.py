"""axe, with all of its default rules, on every page in light and in dark."""

import os
from urllib.parse import urlencode, urlsplit

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.urls import resolve, reverse

from accounts.passwords import password_link
from accounts.users import make_setup_token
from jurat.demo.samples import load_answers
from labeling.cases.blind_browsing import blind_number
from labeling.models import Participant
from labeling.splits.locks import lock_test_split
from labeling.voting.queue import next_assignment, skip_assignment
from tests.browser.projects import (
    CHAT,
    MARKDOWN,
    PAIRWISE,
    PASSAGES,
    disputed,
    expert_with,
    first_dispute,
    pair_row,
)
from tests.browser.steps import drag_over, keys, press, send
from tests.support import build
from tests.support.build import case_row, member
from tests.support.routes import ROUTES, make_scene, route_names

NOT_PAGES = {
    "health",
    "labeling:next_dispute",
    "schema",
    "reports:manifest",
    "reports:lab_answers",
    "judging:estimate",
    "releases:regression_file",
    *(route.name for route in ROUTES if not route.is_page or route.name.startswith("api:")),
}
DOWNLOADS = {"reports:download", "reports:exam_download", "releases:download", "releases:record_file"}
ONLY_POSTED_TO = {route.name for route in ROUTES} - {route.name for route in ROUTES if route.method == "get"}
LANGUAGE = os.environ.get("TEST_LANGUAGE", "en")
VIOLATIONS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .flatMap(({ id, nodes }) => nodes.map(node => `${id}: ${node.html} ${node.failureSummary}`))"""


class Audit:
    def __init__(self):
        self.violations, self.routes = [], set()

    def __call__(self, page):
        page.wait_for_load_state()
        if page.locator("#reference").count():
            # The API's reference is drawn after the page has loaded.
            page.wait_for_selector(".opblock")
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE_SCRIPT)
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            self.violations += [(page.url, scheme, found) for found in page.evaluate(VIOLATIONS)]

    def open(self, page, path, status=200):
        address = urlsplit(page.url)
        assert page.goto(f"http://{address.netloc}{path}").status == status, path
        self(page)
        if status == 200:
            self.routes.add(resolve(urlsplit(page.url).path).view_name)


@pytest.fixture
def audit():
    return Audit()


def test_the_audit_notices_text_that_is_faint_only_in_the_dark(new_page, audit):
    page = new_page("about:blank")
    style = "color-scheme: light dark; background: light-dark(#fff, #000); color: #222"
    page.set_content(f'<html lang="en"><title>Faint</title><main><h1 style="{style}">Hard to read')

    audit(page)

    assert [(scheme, found.split(":")[0]) for _url, scheme, found in audit.violations] == [
        ("dark", "color-contrast")
    ]


def test_every_page(visit, new_page, live_server, fake_llm, audit):
    scene = make_scene(fake_llm)
    # Unlike a locale, a header also goes with the downloads.
    asking = {"extra_http_headers": {"Accept-Language": LANGUAGE}}
    roles = ("owner", "reviewer", "adjudicator", "expert")
    pages = {role: visit(scene.people[role], "project:overview", **asking) for role in roles}
    owner, stranger = pages["owner"], new_page(f"{live_server.url}/sign-in/", **asking)
    assert owner.locator("html").get_attribute("lang") == LANGUAGE
    audit.open(stranger, reverse("first_account", args=[make_setup_token()]))
    audit.open(stranger, password_link(scene.people["viewer"].user))

    for route in ROUTES:
        if route.method != "get" or route.status != 200 or route.name in NOT_PAGES | audit.routes:
            continue
        path = reverse(route.name, args=[getattr(scene, name) for name in route.arguments])
        page = next(pages[role] for role in roles if role in route.allowed)
        if route.name not in DOWNLOADS:
            audit.open(stranger if "anonymous" in route.allowed else page, f"{path}?{urlencode(route.data)}")
        elif "html" in route.arguments:
            report = new_page("about:blank")
            report.set_content(owner.request.get(live_server.url + path).text())
            audit(report)
            audit.routes.add(route.name)

    assert audit.routes == set(route_names()) - NOT_PAGES - ONLY_POSTED_TO
    assert audit.violations == []


def test_pages_that_only_a_form_a_mistake_or_the_demo_leads_to(visit, live_server, settings, audit):
    load_answers()
    page = visit(
        Participant.objects.get(project__slug="support", name="owner"),
        "accounts:people",
        failing="40[34]|422",
    )

    page.get_by_label("Who is it for?").fill("Ann")
    press(page, "Make a link")
    page.get_by_label("Copy it now").wait_for()
    audit(page)
    page.goto(f"{live_server.url}/projects/support/rubric/edit/")
    press(page, "YAML")
    editor = page.get_by_label("The rubric, in YAML")
    editor.fill(editor.input_value().replace("How easily", "How soon"))
    press(page, "Review the changes")
    page.locator("ins").wait_for()
    audit(page)
    page.goto(f"{live_server.url}/projects/support/import/")
    page.locator("[type=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"a\n1"})
    press(page, "Preview")
    page.get_by_text("cannot be imported yet").wait_for()
    audit(page)
    for path, status in (("/projects/support/label/", 403), ("/nowhere/", 404), ("/join/wrong/", 404)):
        audit.open(page, path, status)
    settings.JURAT_DEMO = True
    for path in ("agreement/", "coverage/", "reports/brief-prompt/1/"):
        audit.open(page, f"/projects/support/{path}")
    audit.open(page, "/sign-in/")

    assert audit.violations == []


def audit_dialogs(audit, page, names):
    for key in names.split():
        keys(page, key)
        page.get_by_role("dialog").wait_for()
        audit(page)
        keys(page, "Escape")


def test_the_workbench_in_use_and_its_dialogs(visit, audit):
    columns = {"input": CHAT, "answer": MARKDOWN, "context": PASSAGES[:2]}
    page = visit(expert_with(case_row(1, **columns)), "labeling:label")
    drag_over(page, ".answer .rendered", "left")
    keys(page, "e 2 h")
    audit(page)
    audit_dialogs(audit, page, "g Shift+Slash s f")
    send(page, "3 Enter")
    audit(page)

    bench = first_dispute(visit, member(disputed(2, slug="disputes", **columns), "adjudicator"))
    send(bench, "2 1 a Enter")
    send(bench, "c a Control+Enter")
    audit(bench)

    expert = expert_with(pair_row(1), pair_row(2), rubric=PAIRWISE, slug="pairs")
    skip_assignment(assignment=next_assignment(expert), reason="Cut off.", broken=True)
    audit(visit(expert, "labeling:label"))
    audit_dialogs(audit, first_dispute(visit, member(expert.project, "adjudicator")), "f")

    assert audit.violations == []


def test_an_open_case_as_an_owner_who_labels_sees_it(visit, audit):
    both = member(build.make_project(cases=1), "both", "owner", "expert")
    page = visit(both, "labeling:cases")
    number = blind_number(both.project, both.project.cases.get().pk)

    for route in ("labeling:open_case", "transfer:change_open_case"):
        audit.open(page, reverse(route, args=[both.project.slug, number]))

    assert audit.violations == []


def test_doubting_a_locked_label(visit, audit):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test")])
    build.add_labels(project, [{"case": "c1", **build.PASS}])
    lock_test_split(project=project)
    page = visit(member(project, "reviewer"), "labeling:cases")
    audit.open(page, reverse("labeling:case", args=[project.slug, project.cases.get().pk]))

    page.get_by_text("Doubt this label").click()
    audit(page)
    page.get_by_label("Why do you doubt it?").fill("The answer is wrong.")
    press(page, "Ask for fresh votes")
    page.get_by_text("gone back to the experts").wait_for()

    assert project.cases.get().in_doubt
    assert audit.violations == []
