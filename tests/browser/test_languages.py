"""From an empty home to a release's decision, on a phone whose language is not English."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext
from playwright.sync_api import expect

from common.language.english import in_english
from judging.connections import save_connection
from tests.browser.steps import answer_shown, expect_heading, next_screen
from tests.judging.driving import run_judge
from tests.jurat.visitor import PASSWORD, link_path
from tests.languages.test_marking import NAMES, Words
from tests.support import build
from tests.support.fake_llm import completion
from tests.support.install import PATIENCE_SECONDS, Install

PHONE = {"width": 390, "height": 800}
# Answers 1 to 6 are good, and the later ones bad.
NUMBERS = range(1, 13)
RELEASED = [0, 13]
SEED = "1"
DISPUTED = 8
# Products, formats, keys and terms, which the catalogues leave in Latin letters.
KEPT = NAMES | {
    "DeepEval",
    "DeepSeek",
    "Inspect",
    "Langfuse",
    "OpenAI",
    "OpenTelemetry",
    "promptfoo",
    "Ragas",
}
KEPT |= {
    "TSV",
    "zip",
    "Ctrl",
    "Enter",
    "Shift",
    "Tab",
    "RAG",
    "id",
    "ID",
    "Alpha",
    "Kappa",
    "token",
    "schema",
}
ALWAYS_ENGLISH = re.compile(
    r"""
    # The rubric of a template, until the owner has reworded it, and in its history.
    Say\ yes\ if\ you\ would\ be\ content\ [a-z\ ]+\. | (Is\ this\ )?\bacceptable\b
    # What is typed: a rubric's keys, names in a file, the meanings of a judge's words, and a command.
    | \b(guidelines|criteria|question): | critical:\ true | ['«“]answer['»”]
    | [(（](id|input|answer|context|reference|conversation|group|split|dev|openai)[)）]
    | A=accept,\ B=reject | jurat\ connection\ add
    # Names of several words, and of the time zones.
    | Label\ Studio | fake-model | MSK | CST
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Team:
    """Their browsers, what they write, and what they should read."""

    language: str
    locale: str
    zone: str
    zone_name: str
    people: tuple[str, str, str]
    project: str
    columns: tuple[str, str]
    question: str
    answer: str
    criterion: str
    asks: str
    guidelines: str
    note: str
    release: str
    figures: tuple[str, ...]

    def rows(self, numbers):
        return [{"input": self.question % number, "answer": self.answer % number} for number in numbers]


RUSSIAN = Team(
    language="ru",
    locale="ru-RU",
    zone="Europe/Moscow",
    zone_name="MSK",
    people=("первый", "второй", "третий"),
    project="Поддержка",
    columns=("Обращение", "Что сказал бот"),
    question="Где заказ %d?",
    answer="Заказ №%d уже в пути.",
    criterion="верно",
    asks="Ответ верен?",
    guidelines="Сверьте ответ с заказом.",
    note="Заказ ещё на складе.",
    release="Весенний",
    figures=("33,3\xa0%", "6,1\xa0%", "79,2\xa0%", "0,667"),
)
CHINESE = Team(
    language="zh-hans",
    locale="zh-CN",
    zone="Asia/Shanghai",
    zone_name="CST",
    people=("甲", "乙", "丙"),
    project="客服",
    columns=("客户来信", "机器人所说"),
    question="订单 %d 在哪里？",
    answer="订单 №%d 已经发货。",
    criterion="正确",
    asks="回答正确吗？",
    guidelines="请对照订单核对回答。",
    note="订单还在仓库。",
    release="春季版",
    figures=("33.3%", "6.1%", "79.2%", "0.667"),
)
# With every fold open. A table of figures may scroll within its card, which then has a `tabindex`.
# The votes and a file's columns are needed to act on the page, so they must be in sight.
HTML_AND_OVERFLOWS = """() => {
  const closed = [...document.querySelectorAll("details:not([open])")];
  for (const fold of closed) fold.open = true;
  const panes = "html, main .card:not(pre, [tabindex='0']), .card:has(> .votes, > .mapping)";
  const overflows = [...document.querySelectorAll(panes)]
    .filter(pane => pane.scrollWidth > pane.clientWidth)
    .map(pane => `${pane.scrollWidth} px in ${pane.clientWidth}: ${pane.innerText.slice(0, 50)}`);
  for (const fold of closed) fold.open = false;
  return [document.documentElement.outerHTML, overflows];
}"""


class Reader:
    """A person who looks over each screen before leaving it, and notes what is wrong with it."""

    def __init__(self, page, faults):
        self.page, self.faults = page, faults

    def look(self):
        self.page.wait_for_load_state()
        html, overflows = self.page.evaluate(HTML_AND_OVERFLOWS)
        for word, text in Words(ALWAYS_ENGLISH.sub("", html)).but_for(KEPT | {"local", "judge"}).items():
            self.faults.setdefault(word, (self.page.url, text))
        self.faults |= dict.fromkeys(overflows, self.page.url)

    def click(self, role, name):
        control = self.page.get_by_role(role, name=name, exact=True).first
        control.wait_for()
        self.look()
        control.click()

    def press(self, name):
        self.click("button", name)

    def follow(self, name):
        self.click("link", name)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose(self, name):
        self.page.get_by_role("radio", name=name, exact=True).check()

    def upload(self, label, name, lines):
        text = "".join(f"{','.join(cells)}\r\n" for cells in lines)
        file = {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": text.encode()}
        self.field(label).set_input_files(file)

    def sign_up(self, name, button):
        self.field(_("Username")).fill(name)
        for label in (_("Password"), _("Password again")):
            self.field(label).fill(PASSWORD)
        self.press(button)


def number_in(text):
    return int(re.search(r"№(\d+)", text)[1])


def opinion(number, *, wrong_on=()):
    return "yes" if (number <= 6) != (number in wrong_on) else "no"


def answer_named(answer):
    return pgettext("answer to a criterion", answer)


class Judge:
    """It lets through the first bad answer that it meets, which is a dev case."""

    def __init__(self, team, fake_llm):
        self.team, self.endpoint, self.misjudged = team, fake_llm, set()
        self.is_free = threading.Event()
        self.choosing = threading.Lock()
        fake_llm.respond = self.respond

    def respond(self, request):
        self.is_free.wait(PATIENCE_SECONDS)
        number = number_in(request.material)
        with self.choosing:
            if not self.misjudged and opinion(number) == "no":
                self.misjudged.add(number)
        label = opinion(number, wrong_on=self.misjudged)
        reply = {"quote": self.team.answer % number, "explanation": self.team.note, "label": label}
        return completion(json.dumps({self.team.criterion: reply}))

    @contextmanager
    def watched_by(self, reader):
        """It answers once the reader has seen the page that waits for it."""
        self.is_free.clear()
        yield
        reader.page.get_by_role("progressbar").wait_for()
        reader.look()
        self.is_free.set()

    def take_requests(self):
        requests, self.endpoint.requests = self.endpoint.requests, []
        return sorted(request.raw for request in requests)


def name_the_columns(owner, team):
    expect_heading(owner.page, _("This file cannot be imported yet"))
    owner.look()
    for column, use in zip(team.columns, ("input", "answer"), strict=True):
        with owner.page.expect_response(owner.page.url):
            owner.field(column).select_option(use)


def make_the_project(owner, team):
    lines = [team.columns, *(row.values() for row in team.rows(NUMBERS))]
    owner.follow(_("New project"))
    owner.upload(_("Your file of answers"), team.project, [*lines[:2], (*lines[2], team.note)])
    owner.page.get_by_text(_("Ask other questions, or label as a team")).click()
    owner.field(_("How many people label each answer")).fill("2")
    owner.press(_("Make the project"))
    name_the_columns(owner, team)
    problem = ngettext(
        "The row has %(count)d column, and the header has %(wanted)d.",
        "The row has %(count)d columns, and the header has %(wanted)d.",
        3,
    )
    expect(owner.page.locator("#findings")).to_contain_text(problem % {"count": 3, "wanted": 2})
    owner.press(_("Discard the file"))

    owner.upload(
        _("A CSV, TSV, XLSX, JSON or JSON Lines file, or a zip of one with its images"), team.project, lines
    )
    owner.press(pgettext("button", "Preview"))
    name_the_columns(owner, team)
    expect_heading(owner.page, _("This file is ready to import"))
    owner.press(pgettext("button", "Import"))
    expect_heading(owner.page, _("The file is imported"))


def put_the_rubric_in_their_words(owner, team):
    owner.follow(_("Rubric"))
    owner.follow(_("Edit the rubric"))
    owner.field(_("Short name")).fill(team.criterion)
    owner.field(_("Question")).fill(team.asks)
    owner.field(_("Critical: failing this criterion always rejects the case")).check()
    owner.field(_("Guidelines, which people and judges read beside every case")).fill(team.guidelines)
    owner.press(_("Review the changes"))
    owner.field(_("Reason")).fill(team.guidelines)
    owner.press(_("Save as version %(number)s") % {"number": 2})


def invite(owner, name, roles):
    owner.follow(_("Settings"))
    owner.follow(pgettext("a project's members", "People"))
    owner.field(_("Who is it for?")).fill(name)
    for box in owner.page.locator("[name=roles]").all():
        box.set_checked(box.get_attribute("value") in roles)
    owner.press(_("Make a link"))
    return owner.page.locator("#link").input_value()


def vote_on_every_case(expert, team, *, wrong_on=()):
    expert.follow(pgettext("tab", "Label"))
    expert.page.wait_for_url("**/label/")
    for _case in NUMBERS:
        answer = opinion(number_in(answer_shown(expert.page)), wrong_on=wrong_on)
        expert.choose(answer_named(answer))
        if answer == "no":
            expert.field(_("Note")).fill(team.note)
        with next_screen(expert.page):
            expert.press(_("Submit vote"))
    expect_heading(expert.page, _("Nothing left to label"))
    expert.follow(_("Read the notes"))
    expect(expert.page.get_by_role("main")).to_contain_text(team.note)
    expert.look()


def rule_on_the_dispute(adjudicator, team):
    adjudicator.follow(_("Open the disputes"))
    adjudicator.follow(_("Start ruling"))
    assert number_in(answer_shown(adjudicator.page)) == DISPUTED
    expect(adjudicator.page.get_by_text(team.note)).to_be_visible()
    adjudicator.page.get_by_role("radio", name=re.compile(f"^{answer_named('no')}")).check()
    adjudicator.choose(_("A slip"))
    adjudicator.field(_("Reason")).fill(team.note)
    adjudicator.press(_("Record ruling"))
    expect_heading(adjudicator.page, _("No dispute waits for you"))
    adjudicator.look()


def split_and_lock(owner):
    owner.follow(_("Overview"))
    owner.follow(_("Split and lock"))
    owner.field(_("Seed")).fill(SEED)
    owner.press(_("Split the cases"))
    owner.press(_("Lock the test split"))
    locked = ngettext("%(shown)s test case is locked", "%(shown)s test cases are locked", 6)
    expect_heading(owner.page, locked % {"shown": 6})


def add_and_run_the_judge(owner, judge):
    owner.follow(_("Overview"))
    owner.follow(_("Add a judge"))
    owner.follow(_("Connect a model"))
    owner.field(_("Name")).fill("local")
    owner.field(_("Address, unless it is OpenAI’s or Anthropic’s own")).fill(judge.endpoint.url)
    owner.press(_("Add it"))
    expect_heading(owner.page, _("New judge"))
    owner.field(_("Name")).fill("judge")
    owner.field(_("Model")).fill("fake-model")
    for budget in (_("Bad answers let through"), _("Good answers rejected"), _("Cases with no verdict")):
        owner.field(budget).fill("70%")
    owner.press(_("Save"))
    with judge.watched_by(owner):
        owner.press(pgettext("button", "Run"))


def read_the_report(owner, team):
    owner.follow(_("Read the report"))
    owner.page.locator(".matrix").first.wait_for(state="attached")
    # Playwright's own comparisons take any space for any other.
    report = owner.page.get_by_role("main").text_content()
    # 1 of 3 with Wilson's interval, and kappa for 5 of 6 where chance gives half.
    assert [figure for figure in team.figures if figure not in report] == []
    assert team.figures[0] in owner.page.get_by_role("heading", level=1).text_content()


def take_the_exam(owner, judge):
    owner.follow(_("Exam"))
    with judge.watched_by(owner):
        owner.press(_("Take the exam"))
    owner.follow(_("Go to the exam"))
    expect(owner.page.get_by_role("button", name=_("Freeze this version"))).to_be_visible()
    owner.look()


def freeze(owner):
    owner.press(_("Freeze this version"))
    with owner.page.expect_download() as download:
        owner.follow(_("Download the manifest"))
    return download.value.path().read_bytes()


def evaluate(owner, team, judge):
    owner.follow(_("Releases"))
    owner.follow(_("Evaluate a release"))
    owner.field(_("The release’s name")).fill(team.release)
    lines = [("input", "answer"), *(row.values() for row in team.rows(RELEASED))]
    owner.upload(_("The answers"), team.release, lines)
    owner.field(_("Cases to audit")).fill("0")
    with judge.watched_by(owner):
        owner.press(pgettext("button", "Evaluate"))
    owner.page.get_by_role("link", name=_("See the gates")).wait_for()


def triage(reviewer):
    reviewer.follow(_("Start reviewing"))
    assert number_in(answer_shown(reviewer.page)) == RELEASED[-1]
    reviewer.choose(_("Confirm: it fails critically"))
    reviewer.press(pgettext("button", "Record"))
    expect_heading(reviewer.page, _("Nothing waits for your review"))
    reviewer.look()


def hold(owner, team):
    owner.follow(_("See the gates"))
    owner.page.locator("#reason").fill(team.note)
    owner.press(pgettext("button", "Hold"))
    owner.follow(_("Releases"))
    expect_heading(owner.page, _("%(name)s is on hold") % {"name": team.release})
    owner.follow(team.release)
    owner.follow(_("See the gates"))
    decided = owner.page.locator("time").last
    when = datetime.fromisoformat(decided.get_attribute("datetime")).astimezone(ZoneInfo(team.zone))
    expect(decided).to_contain_text(f"{when:%H:%M} {team.zone_name}")


def choose_english(owner, team):
    page, address = owner.page, owner.page.url
    expect(page.locator("html")).to_have_attribute("lang", team.language)

    owner.press("English")

    expect(page.locator("html")).to_have_attribute("lang", "en")
    expect(page.get_by_role("heading", name="Decisions")).to_be_visible()
    assert page.url == address


@in_english()
def requests_in_english(team, judge):
    """Of the same rubric and cases, in a project that no page has touched."""
    criteria = {team.criterion: {"question": team.asks, "critical": True}}
    project = build.make_project(rubric=json.dumps({"guidelines": team.guidelines, "criteria": criteria}))
    build.add_cases(project, [row | {"split": "dev"} for row in team.rows([*NUMBERS, *RELEASED])])
    save_connection(name="local", provider="openai", base_url=judge.endpoint.url)
    source = "{name: judge, connection: local, model: fake-model, parameters: {max_tokens: 2000}}"
    run_judge(build.make_judge(project, source))
    return judge.take_requests()


def manifest_in_english(install, slug):
    """A command speaks English. It freezes the judge in a copy, so the pages still have that to do."""
    with Install(install.folder / "copy") as copy:
        copy.copy_from(install)
        copy.run("freeze", slug, "judge", "--output", "manifest.json")
        return (copy.folder / "manifest.json").read_bytes()


@pytest.fixture(params=[RUSSIAN, CHINESE], ids=lambda team: team.language)
def team(request):
    """The test finds each control by what the catalogue calls it."""
    with translation.override(request.param.language):
        yield request.param


def test_the_whole_loop(team, install, fake_llm, new_page, committed_db):
    faults, judge = {}, Judge(team, fake_llm)

    def arrive(link, name, button):
        page = new_page(link, locale=team.locale, timezone_id=team.zone, viewport=PHONE, failing="422")
        reader = Reader(page, faults)
        reader.sign_up(name, button)
        return reader

    server = install.serve()
    first, second, third = team.people
    owner = arrive(server.url + link_path(server.output, "setup"), first, _("Create account"))
    make_the_project(owner, team)
    put_the_rubric_in_their_words(owner, team)
    vote_on_every_case(owner, team)
    expert = arrive(invite(owner, second, {"expert"}), second, _("Join"))
    vote_on_every_case(expert, team, wrong_on={DISPUTED})
    reviewer = arrive(invite(owner, third, {"adjudicator", "reviewer"}), third, _("Join"))
    rule_on_the_dispute(reviewer, team)
    split_and_lock(owner)
    add_and_run_the_judge(owner, judge)
    read_the_report(owner, team)
    take_the_exam(owner, judge)

    server.stop()
    slug = re.search("/projects/([^/]+)/", owner.page.url)[1]
    english_manifest = manifest_in_english(install, slug)
    address, server = server.url, install.serve()
    owner.page.goto(owner.page.url.replace(address, server.url))
    manifest = freeze(owner)
    evaluate(owner, team, judge)
    reviewer.page.goto(f"{server.url}/projects/{slug}/")
    triage(reviewer)
    hold(owner, team)
    choose_english(owner, team)

    assert faults == {}
    assert manifest == english_manifest
    requests = judge.take_requests()
    assert len(requests) == len(NUMBERS) + len(RELEASED)
    assert requests == requests_in_english(team, judge)
