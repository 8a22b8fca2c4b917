"""Programs and data that a user's machine may lack. CI must have them all."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "examples" / "support"


def skip_or_fail(reason):
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"{reason} (under CI, that is a failure)")
    pytest.skip(reason)


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or skip_or_fail(f"{names[0]} is not on PATH")


def public_data(name):
    folder = Path(os.environ.get("JURAT_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / name).exists():
        skip_or_fail(f"the public data {name} is not in {folder}; JURAT_TEST_DATA names that folder")
    return folder / name


def postgres_program(name):
    """Debian keeps each version's programs off PATH."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda one: float(one.parent.name))
    return folders[-1] / name if folders else Path(program(name))
