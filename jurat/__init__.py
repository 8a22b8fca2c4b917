"""Jurat's packages have plain names, such as `reports` and `stats`, which a user's own modules may have too.

So they are always taken from beside this one, whatever is on `PYTHONPATH`.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

PACKAGES = ("transfer", "releases", "reports", "judging", "accounts", "labeling", "common", "stats")


class _OwnPackages:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in PACKAGES:
            return None
        return PathFinder.find_spec(name, [str(Path(__file__).parent.parent)])


sys.meta_path.insert(0, _OwnPackages)
