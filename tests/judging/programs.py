"""A team's own function, in a file of its own."""

import json
import sys
from textwrap import dedent

from judging.connections import save_connection
from judging.programs.functions import Function
from tests.support import build


def connect_function(folder, source, *, name="mine", sources=()):
    """The source defines `check`."""
    file = folder / f"{name}.py"
    file.write_text(dedent(source))
    save_connection(
        name=name, provider="python", function=Function.typed(f"{file}:check", sys.executable, sources)
    )
    return file


def function_judge(folder, source, project=None, *, name="mine", sources=(), **keys):
    connect_function(folder, source, name=name, sources=sources)
    text = json.dumps({"name": name, "connection": name} | keys)
    return build.make_judge(project or build.make_project(cases=3), text)
