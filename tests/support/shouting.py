"""A stand-in for Russian, in which the messages about files are in capitals and their values are not."""

import re
from functools import cache
from io import BytesIO
from pathlib import Path

import pytest
from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo

from common.language import retelling

ROOT = Path(__file__).parents[2]
FOLDERS = ("common/files", "labeling/imports", "transfer")
# As pages have them. Each could be taken for a user's value, or for another program's words.
OTHERS = ("Cases", "New cases", "pass", "Stopped", "%(low)s to %(high)s", "The endpoint said: %(message)s")


def shouted(message):
    return re.sub(
        r"%\(\w+\)[sd]|[a-z]", lambda found: found[0] if found[0][1:] else found[0].upper(), message
    )


@cache
def _compiled():
    keywords = {"_": None, "gettext_lazy": None, "ngettext": (1, 2)}
    found = [one[2] for name in FOLDERS for one in extract_from_dir(ROOT / name, keywords=keywords)]
    catalogue = Catalog("ru", fuzzy=False)
    for message in (*found, *OTHERS):
        if isinstance(message, str):
            catalogue.add(message, shouted(message))
        else:
            catalogue.add(message, [f"{shouted(message[1])}[{form}]" for form in ("ONE", "FEW", "MANY")])
    catalogue.add(", ", "、", context="between the items of a list")
    write_mo(compiled := BytesIO(), catalogue)
    return compiled.getvalue()


@pytest.fixture
def shouting(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("locale")
    (folder / "ru/LC_MESSAGES").mkdir(parents=True)
    (folder / "ru/LC_MESSAGES/django.mo").write_bytes(_compiled())
    settings.LOCALE_PATHS = [folder]
    retelling._messages.cache_clear()
    yield
    retelling._messages.cache_clear()
