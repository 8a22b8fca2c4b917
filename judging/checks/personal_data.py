"""The personal data check: what to look for, and what to let through."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field, model_validator

from common.files.yaml_documents import Mistake, Section
from common.text import quoted
from judging.checks.detectors import KINDS, Kind, TooMany, search
from labeling.rubrics.definition import Keyword, OneOrMany, Text


def _check_region(region: str) -> str:
    import phonenumbers

    if region.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise Mistake(
            _("expected a country's code, such as US, GB or DE, not %(value)s") % {"value": quoted(region)}
        )
    return region.upper()


class PersonalData(Section):
    kinds: Annotated[tuple[Annotated[Kind, Keyword], ...], Field(min_length=1), OneOrMany] = KINDS
    regions: Annotated[tuple[Annotated[Text, AfterValidator(_check_region)], ...], OneOrMany] = ("US",)
    allow: Annotated[tuple[Text, ...], OneOrMany] = ()

    def problems(self, text: str) -> Iterator[tuple[str, str]]:
        messages = {
            "email": _("The answer contains an email address."),
            "phone": _("The answer contains a phone number."),
            "card": _("The answer contains a payment card number."),
            "iban": _("The answer contains an IBAN."),
        }
        seen = {value for entry in self.allow for value in _values(entry, self.regions)}
        try:
            for kind, (start, end, value) in search(text, self.kinds, self.regions):
                if value not in seen:
                    seen.add(value)
                    yield messages[kind], text[start:end]
        except TooMany:
            # What could not be searched must not pass as clean.
            yield _("The answer has too many numbers or addresses to search for personal data."), ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for index, entry in enumerate(self.allow):
            if len(entry) > 320 or not _values(entry, self.regions):
                raise Mistake(_("expected a whole, valid email, phone number, card or IBAN"), "allow", index)
        return self


@lru_cache(maxsize=4096)
def _values(entry: str, regions: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(found[2] for _kind, found in search(f"phone: {entry}", KINDS, regions))
