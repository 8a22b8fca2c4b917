"""Fresh Python environments, which need the network."""

import os
import subprocess
import sys

from tests.support.needs import program


def uv(*arguments):
    # `uv run` says in UV where it is.
    subprocess.run([os.environ.get("UV") or program("uv"), "--quiet", *arguments], check=True)


def environment_with(folder, *packages):
    """Its Python."""
    uv("venv", "--no-project", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, *packages)
    return folder / "bin" / "python"
