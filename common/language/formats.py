"""Numbers and times, as the reader writes them."""

from datetime import date, datetime
from functools import cache

from babel import Locale, numbers
from django.conf import settings
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import get_language, pgettext


def numeral(value: float, spec: str = ",") -> str:
    """`spec` is one of Python's, such as `.1%` or `,.2f`. So every language shows the same digits."""
    return respelled(format(value, spec))


def respelled(english: str) -> str:
    """In Russian, 1,250.5% becomes 1 250,5 %."""
    language = get_language()
    if language in (None, settings.LANGUAGE_CODE):
        return english
    return english.translate(_signs(language))


@cache
def _signs(language: str) -> dict[int, str]:
    locale = Locale.parse(language, sep="-")
    signs = {
        ",": numbers.get_group_symbol(locale),
        ".": numbers.get_decimal_symbol(locale),
        "%": numbers.format_percent(0, locale=locale).replace("0", ""),
    }
    return str.maketrans(signs)


def day(when: date) -> str:
    if isinstance(when, datetime):
        when = timezone.localtime(when)
    # Translators: the letters are those of Django's `date` filter.
    return date_format(when, pgettext("date format", "j M Y"))


def moment(when: datetime) -> str:
    """It names the zone, since a page may be passed on to someone in another."""
    # Translators: the letters are those of Django's `date` filter.
    return date_format(timezone.localtime(when), pgettext("date format", "j M Y, H:i e"))
