"""The messages that the source marks, and a made-up language that has them all."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from string import ascii_letters
from tempfile import TemporaryDirectory

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from jurat import PACKAGES
from tests.support.needs import ROOT, program

SOURCES = ("jurat", "templates", *PACKAGES)
# It passes for Ukrainian, so that Django's own messages have no Latin letters either, and 0.5 is 0,5.
PSEUDO = "uk"
_LETTERS = "ґбцдєфгхийклмнїпщрстувшжыз"
_TO_CYRILLIC = str.maketrans(ascii_letters, _LETTERS + _LETTERS.upper())
NOT_WORDS = re.compile(r"(%\(\w+\)[sd]|%[sd%]|<[^<>]+>|&\w+;)")
# Its a, e and o, which the Russian text of a probe does not have.
IN_PSEUDO = re.compile("[ґєї]")


def read_catalogue(path):
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


@cache
def marked_messages():
    """As `make messages` finds them, but in a folder of its own."""
    program("xgettext")
    with TemporaryDirectory() as folder:
        for name in SOURCES:
            Path(folder, name).symlink_to(ROOT / name)
        Path(folder, "locale").mkdir()
        command = ["makemessages", "--locale", PSEUDO, "--symlinks", "--ignore", "jurat/locale"]
        environment = {"PATH": str(Path(program("xgettext")).parent)}
        subprocess.run([sys.executable, "-m", "django", *command], cwd=folder, env=environment, check=True)
        found = read_catalogue(Path(folder, "locale", PSEUDO, "LC_MESSAGES", "django.po"))
    return [message for message in found if message.id]


def disguised(text):
    parts = NOT_WORDS.split(text)
    parts[::2] = [part.translate(_TO_CYRILLIC) for part in parts[::2]]
    return "".join(parts)


def write_pseudo_catalogue(folder):
    catalogue = Catalog(PSEUDO, fuzzy=False)
    for message in marked_messages():
        if message.context == "date format":
            continue
        if message.pluralizable:
            translation = (disguised(message.id[1]),) * catalogue.num_plurals
        else:
            translation = disguised(message.id)
        catalogue.add(message.id, translation, context=message.context)
    path = folder / PSEUDO / "LC_MESSAGES" / "django.mo"
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        write_mo(file, catalogue)
