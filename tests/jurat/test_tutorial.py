"""The tutorial's commands, run as they are written, print what it says and exit as it says."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from tests.jurat.visitor import PASSWORD, Visitor, link_path
from tests.support.install import PATIENCE_SECONDS

ROOT = Path(__file__).parents[2]
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()


class Reader:
    """Someone in a clone, who pastes each `sh` block and finds each line of a `text` block in its output."""

    def __init__(self, install):
        self.install = install
        self.server = None
        self.output = ""
        self.terminal = ["set -e"]
        (install.folder / "bin").mkdir()
        install.write("bin/jurat", f'#!/bin/sh\nexec {shlex.join(install.command)} "$@"').chmod(0o755)
        install.env["PATH"] = f"{install.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        install.env["HOME"] = str(install.folder)
        del install.env["JURAT_HOME"]

    def follow(self, text):
        for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            if language == "text":
                for line in block.splitlines():
                    assert line in " ".join(self.output.split()), self.output
            elif served := re.fullmatch(r"JURAT_HOME=~/(\S+) jurat serve\n", block):
                self._serve(served[1])
            else:
                assert language == "sh"
                self._paste(block)

    def _serve(self, home):
        self.install.env["JURAT_HOME"] = str(self.install.folder / home)
        self.server = self.install.serve()
        del self.install.env["JURAT_HOME"]

    def _paste(self, block):
        # Only the last command of a block may say that it fails.
        commands, _, status = block.partition("# exits ")
        commands = f"{commands.rstrip()} && echo 'exit 0' || echo \"exit $?\""
        done = subprocess.run(
            ["bash", "-c", "\n".join([*self.terminal, commands])],
            env=self.install.env,
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )
        self.output = done.stdout
        assert self.output.endswith(f"exit {int(status or 0)}\n"), f"{block}\n{self.output}"
        self.terminal += re.findall(r"^(?:cd|export) .*", block, re.MULTILINE)


def test_the_tutorial_leads_from_a_sheet_to_a_gated_release(install):
    until_the_exam, from_the_freeze = TUTORIAL.split("Now **freeze** the judge")
    reader = Reader(install)
    reader.follow(until_the_exam)

    me = Visitor(reader.server)
    me.submit(link_path(reader.server.output, "setup"), username="me", password=PASSWORD, again=PASSWORD)
    exam = re.search(r"<http://127.0.0.1:8000(/\S+)>", TUTORIAL)[1]
    pages = [me.get(exam), me.get(f"{exam}review/")]
    pages.append(me.submit(f"{exam}review/", action=f"{exam}open/", review=""))
    case = re.search(r'action="(\?id=\w+)"', pages[-1].text)[1]
    me.submit(
        f"{exam}review/{case}", action=f"{exam}review/{case}", cause="judge_wrong", note="It missed this."
    )
    shown = " ".join(page.text for page in pages)
    step = " ".join(until_the_exam.rpartition("\n## ")[2].split())
    assert [button for button in re.findall(r"\*\*(.+?)\*\*", step) if button not in shown] == []

    reader.follow(from_the_freeze)
    assert 'id="workbench"' in me.get("/projects/shop/label/").text
