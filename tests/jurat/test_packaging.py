"""Jurat as people install it, run far from the checkout. The install from git takes the last commit."""

import json
import re
import subprocess
import threading

import pytest

from tests.api.test_example import run_the_example
from tests.jurat.visitor import Visitor
from tests.releases.releasing import Team, read_the_answer, rows_of
from tests.support import build
from tests.support.environments import environment_with, uv
from tests.support.fake_llm import FakeLLM, Response, completion
from tests.support.install import PATIENCE_SECONDS
from tests.support.needs import ROOT, SAMPLE

pytestmark = pytest.mark.packaging


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed_command(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        uv("build", "--wheel", "--out-dir", folder, ROOT)
        (source,) = folder.glob("*.whl")
    else:
        source = f"git+{ROOT.as_uri()}"
    return [str(environment_with(folder / "venv", source).with_name("jurat"))]


@pytest.fixture
def installed(install, installed_command):
    install.command = installed_command
    install.env.pop("PYTHONPATH", None)
    return install


def test_demo_serves_its_pages_and_their_files(installed):
    owner = Visitor(installed.serve("demo"))

    assert owner.submit("/", action="/demo/owner/").path == "/projects/support/"
    report = owner.get("/projects/support/reports/brief-prompt/1/")

    assert "This judge lets through" in report.text
    files = {path: owner.get(path) for path in re.findall(r'"(/static/[^"]+)"', report.text)}
    assert {file.status for file in files.values()} == {200}
    assert files["/static/jurat.css"].text.startswith((ROOT / "static" / "jurat.css").read_text()[:40])
    assert any("htmx" in path and "hx-" in file.text for path, file in files.items())


def test_calibrate_writes_text_and_html(installed):
    files = {
        "rubric": "rubric.yaml",
        "cases": "cases.jsonl",
        "votes": "votes.csv",
        "labels": "labels.csv",
        "verdicts": "verdicts-brief.csv",
    }
    arguments = ["calibrate", *(f"--{option}={SAMPLE / name}" for option, name in files.items())]

    text = installed.run(*arguments).stdout
    html = installed.run(*arguments, "--format=html").stdout

    headline = re.search(r"This judge lets through [\d.]+% of bad answers\.", text)[0]
    assert f"<h1>{headline}</h1>" in html
    assert re.search(r"<style>.*:root.*</style>", html, re.DOTALL)
    for language, opening in (("ru", "Этот судья пропускает"), ("zh-hans", "评判器")):
        translated = installed.run(*arguments, "--format=html", f"--language={language}").stdout
        assert opening in re.search("<h1>.*</h1>", translated)[0]


@pytest.fixture
def gate(db, installed, fake_llm):
    """Runs `jurat gate` on these answers, and gives its report if it wrote one."""
    manifest = installed.write("manifest.json", Team(fake_llm).manifest.text)
    installed.env["DATABASE_URL"] = "would be refused, if it were read"
    fake_llm.requests.clear()

    def run(answers, *options, status, url=fake_llm.url):
        (cases := installed.folder / "answers.jsonl").write_bytes(build.jsonl(rows_of(answers)).source)
        named = ["--manifest", manifest, "--cases", cases, "--base-url", url, "--format", "json"]
        done = installed.run("gate", *named, *options, status=status)
        assert (installed.home.exists(), list(installed.temporary.iterdir())) == (False, [])
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


from_the_wheel = pytest.mark.parametrize("installed_command", ["wheel"], indirect=True)


@from_the_wheel
def test_gate_exits_0_with_every_output_and_calls_the_endpoint_concurrently(gate, installed, fake_llm):
    together = threading.Barrier(4, timeout=PATIENCE_SECONDS / 2)
    files = {"json": "r.json", "html": "r.html", "markdown": "r.md", "junit": "r.xml"}

    def answer_in_fours(request):
        if "first" not in request.material:
            together.wait()
        return read_the_answer(request)

    fake_llm.respond = answer_in_fours
    options = files | {"policy": installed.write("policy.yaml", "pass_rate: 0.3\n")}
    report = gate(["first", "muddle", "a", "b", "c"], *(f"--{k}={v}" for k, v in options.items()), status=0)

    written = {name: (installed.folder / path).read_text() for name, path in files.items()}
    assert (report["pass_rate"]["count"], json.loads(written["json"])) == (4, report)
    assert all("On clarity." in written[name] for name in ("html", "markdown", "junit"))
    assert re.search(r"<style>.*:root.*</style>", written["html"], re.DOTALL)


@from_the_wheel
def test_gate_exits_1_for_a_new_critical_fail_or_a_judge_that_changed(gate, installed, fake_llm):
    assert "pinned" in gate(["fine"], "--expect-hash", "0" * 64, status=1)
    assert fake_llm.requests == []
    assert gate(["fine", "promise"], status=1)["new_critical"] == 1

    fake_llm.respond = lambda request: Response(read_the_answer(request).body | {"model": "cheaper"})
    assert "Another model answered" in gate(["fine"], status=1)["gates"][0]["finding"]
    installed.write(
        "manifest.json", (installed.folder / "manifest.json").read_text().replace("Clear", "Short")
    )
    assert "has been changed" in gate(["fine"], status=1)


@from_the_wheel
def test_gate_exits_2_for_bad_input_before_any_call(gate, installed, fake_llm):
    policy = installed.write("policy.yaml", "critical_fails: 0\nmargin: 5\n")

    assert "policy.yaml, line 2" in gate(["fine"], "--policy", policy, status=2)
    assert "NO_SUCH_KEY" in gate(["fine"], "--key-env", "NO_SUCH_KEY", status=2)
    assert fake_llm.requests == []


@from_the_wheel
def test_gate_exits_3_for_an_unscored_case_and_for_a_dead_endpoint(gate, installed, fake_llm):
    fake_llm.respond = lambda request: (
        completion("No") if "odd" in request.material else read_the_answer(request)
    )
    assert gate(["fine", "odd"], status=3)["stages"]["unscored"] == 1

    lenient = installed.write("policy.yaml", "unscored: 1\nnot_enough_evidence: warn\n")
    with FakeLLM() as gone:
        pass
    assert gate(["fine"] * 3, "--policy", lenient, url=gone.url, status=3)["stages"]["unscored"] == 3


@pytest.fixture(scope="module", params=["wheel", "git"])
def python(request, tmp_path_factory):
    """With the client and an older Django. It is made before `fake_llm` takes the root certificates away."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        uv("build", "--wheel", "--out-dir", folder, ROOT / "client")
        (package,) = folder.glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}#subdirectory=client"
    return environment_with(folder / "venv", package, "django<5")


def test_the_client_drives_the_loop_from_beside_another_django(install, fake_llm, python):
    run_the_example(install, fake_llm, [python, "-I"])

    check = "import django, importlib.util as u; print(django.VERSION[0], u.find_spec('jurat'))"
    assert subprocess.check_output([python, "-I", "-c", check], text=True) == "4 None\n"
