"""Every marked message has a finished translation, which can be filled in as the English can."""

import re
from collections import Counter

import pytest
from django.conf import settings
from django.utils import translation

from tests.languages.catalogues import marked_messages, read_catalogue

OTHER_LANGUAGES = [code for code, _name in settings.LANGUAGES if code != settings.LANGUAGE_CODE]
PLACEHOLDER = re.compile(r"%\(\w+\)[sd]")
TAG = re.compile(r"</?[a-z][^<>]*>")


@pytest.fixture(scope="module", params=OTHER_LANGUAGES)
def language(request):
    return request.param


@pytest.fixture(scope="module")
def messages(language):
    path = settings.LOCALE_PATHS[0] / translation.to_locale(language) / "LC_MESSAGES" / "django.po"
    return [message for message in read_catalogue(path) if message.id]


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def test_it_has_the_marked_messages_and_no_others(messages):
    """If not, run `make messages`."""
    assert {(one.context, one.id) for one in messages} == {(one.context, one.id) for one in marked_messages()}


def test_none_is_missing_or_fuzzy(messages):
    assert [one.id for one in messages if one.fuzzy or not all(forms(one.string))] == []


def test_each_has_the_values_and_tags_of_the_english(messages):
    def fits(english, translated, is_format):
        has_stray_percent = is_format and "%" in PLACEHOLDER.sub("", translated).replace("%%", "")
        return (
            set(PLACEHOLDER.findall(translated)) == set(PLACEHOLDER.findall(english))
            and Counter(TAG.findall(translated)) == Counter(TAG.findall(english))
            and not has_stray_percent
        )

    assert [
        translated
        for one in messages
        for translated in forms(one.string)
        if not fits(forms(one.id)[-1], translated, any(map(PLACEHOLDER.search, forms(one.id))))
    ] == []


def test_none_could_end_an_attribute_that_it_is_put_in(messages):
    """Django takes a template's translations as HTML."""
    assert [
        translated
        for one in messages
        for translated in forms(one.string)
        for sign in '"<&'
        if translated.count(sign) > forms(one.id)[-1].count(sign)
    ] == []


def test_the_compiled_catalogue_is_current(language, messages):
    """If not, run `.tools/uv sync --reinstall-package jurat`."""
    with translation.override(language):
        for one in messages:
            if one.context is None and not one.pluralizable:
                assert translation.gettext(one.id) == one.string
