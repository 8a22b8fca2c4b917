"""Jurat as people install it, run far from the checkout. The install from git takes the last commit."""

import os
import re
import subprocess
import sys

import pytest

from tests.jurat.visitor import Visitor
from tests.support.needs import ROOT, SAMPLE, program

pytestmark = pytest.mark.packaging


def uv(*arguments):
    # `uv run` says in UV where it is.
    subprocess.run([os.environ.get("UV") or program("uv"), "--quiet", *arguments], check=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed_command(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        uv("build", "--wheel", "--out-dir", folder, ROOT)
        (source,) = folder.glob("*.whl")
    else:
        source = f"git+{ROOT.as_uri()}"
    uv("venv", "--no-project", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", source)
    return [str(folder / "venv" / "bin" / "jurat")]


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
