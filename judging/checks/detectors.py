"""Emails, phone numbers, cards and IBANs. A pattern proposes each one, and a library validates it."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Literal

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

Kind = Literal["email", "iban", "card", "phone"]
# Searched in this order, so that an IBAN's digits are not taken for a card, or a card's for a phone.
KINDS: tuple[Kind, ...] = ("email", "iban", "card", "phone")
# Characters of distinct candidates that an answer may send to each library. phonenumbers is the slow one.
MAX_VALIDATED = {"email": 200_000, "iban": 100_000, "card": 300_000, "phone": 20_000}

# Where it is, and one spelling for it.
Found = tuple[int, int, str]

# One character for one, so that positions still hold in the answer.
_PLAIN = (
    {wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}
    | dict.fromkeys(map(ord, "\xa0\u2007\u2009\u202f\u3000"), " ")
    | dict.fromkeys(map(ord, "‐‑‒–−"), "-")
)
# Alphabets only: scripts without spaces run straight into an address.
_LETTER = "A-Za-z0-9À-ԯ"
_EMAIL = re.compile(rf"(?<![{_LETTER}_.%+'-])[{_LETTER}_.%+'-]++@(?:[{_LETTER}-]++\.)+[{_LETTER}]++")
_IBAN = re.compile(r"(?<![A-Z0-9])(?=([A-Z]{2} ?\d\d(?:[ -]?[A-Z0-9]){11,30}))", re.IGNORECASE | re.ASCII)
_CARD_START = r"(?<![A-Za-z0-9])(?<!\d[.-])(?<![A-Za-z]-(?=\d{5}))"
# Looking ahead lets candidates overlap, because a figure may stand before or after a card.
_CARDS = [
    re.compile(rf"{_CARD_START}(?=({shape})(?![A-Za-z0-9]|[.-]\d))")
    for shape in (
        r"\d{13,19}",
        r"\d{4}(?:[ -]\d{4}){3}[ -]\d{3}",
        r"\d{4}(?:[ -]\d{4}){2}[ -]\d{1,4}",
        r"\d{4}[ -]\d{6}[ -]\d{4,5}",
    )
]
_ISSUED = re.compile(
    r"4(\d{12}|\d{15}|\d{18})"  # Visa
    r"|(5[0-8]|2[2-7])\d{14}"  # Mastercard, Maestro, Mir
    r"|3[47]\d{13}"  # American Express
    r"|3(0[0-5]|[689]\d)\d{11}(\d\d)?"  # Diners Club
    r"|(35|6\d)\d{14}(\d{3})?"  # JCB, Discover, UnionPay, RuPay
)
_DIGITS = re.compile(r"(?:\(?\+ ?|\()?\d++(?:[ ()./-]{1,3}\d++)*+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# Dates, IP addresses, decimals and times.
_NO_PHONE = re.compile(
    r"(?<![\d./+-])(?:[0-3]?\d([./-])[0-3]?\d\1(?:19|20)?\d\d|(?:19|20)\d\d([./-])[01]?\d\2[0-3]?\d"
    r"|[01]\d[./](?:19|20)\d\d|\d{1,3}(?:\.\d{1,3}){3}|(?<!\) )\d++\.\d++)(?![./]?\d|-\d{3})"
    r"|(?<![\d-])[0-2]?\d:[0-5]\d(?!\d)"
)
# What says that the digits after it are an order number or a price.
_REFERENCE = re.compile(
    r"(?:\b(?:order|invoice|tracking|ref|reference|ticket|booking|serial|sku|isbn|bestell(?:ung)?|rechnungs?)"
    r"[ _-]?(?:id|no|nr|num|number|nummer|code)?(?: is)?[ .:#=\"'*`]{0,6}|[$€£¥] ?|\b(?:usd|eur|gbp) ?)\Z",
    re.IGNORECASE,
)
_PHONE_WORD = re.compile(
    r"phone|(?<![a-z])(?:t[eé]l\b|t[eé]l[eé]f|mobil|cell\b"
    r"|call|dial|text\b|fax|sms|whatsapp|contact|reach|handy|ruf)",
    re.IGNORECASE,
)
_INSIDE_CODE = re.compile(r"(?:[A-Za-z0-9][-/=]?|#)\Z")
_UNIT = re.compile(r"[A-WYZa-wyz]|-[A-Z]| ?(?:[€$£¥%](?!\d)|USD|EUR|GBP)")


class TooMany(Exception):
    """The text has more candidates than can be validated quickly."""


def search(text: str, kinds: tuple[Kind, ...], regions: tuple[str, ...]) -> Iterator[tuple[Kind, Found]]:
    text = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), text.translate(_PLAIN))
    searches: dict[Kind, tuple[Callable[[str], Iterator[tuple[int, str]]], Callable[[str], list[Found]]]] = {
        "email": (_email_candidates, _emails),
        "iban": (_iban_candidates, _ibans),
        "card": (_card_candidates, _cards),
        "phone": (_phone_candidates, partial(_phones, regions=regions)),
    }
    for kind in KINDS[: max(map(KINDS.index, kinds)) + 1]:
        candidates, validate = searches[kind]
        allowance = MAX_VALIDATED[kind] // (max(len(regions), 1) if kind == "phone" else 1)
        known: dict[str, list[Found]] = {}
        rest = list(text)
        for at, candidate in candidates(text):
            if candidate not in known:
                allowance -= len(candidate)
                if allowance < 0:
                    raise TooMany
                known[candidate] = validate(candidate)
            for start, end, value in known[candidate]:
                if rest[at + start] != "\n":
                    rest[at + start : at + end] = "\n" * (end - start)
                    if kind in kinds:
                        yield kind, (at + start, at + end, value)
        # Only now, because a UUID may be part of an email address.
        text = _blanked(_UUID, "".join(rest))


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: "\n" * len(match[0]), text)


def _before(text: str, at: int) -> str:
    return text[max(0, at - 40) : at]


def _email_candidates(text: str) -> Iterator[tuple[int, str]]:
    for match in _EMAIL.finditer(text):
        address = match[0].rpartition("..")[2].lstrip("_.'-")
        # As in logo@2x.png.
        if not address.endswith((".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")):
            yield match.end() - len(address), address


def _emails(candidate: str) -> list[Found]:
    try:
        # Django takes no accent before the @, though mail servers do.
        validate_email(re.sub("[À-ԯ]", "a", candidate))
    except ValidationError:
        return []
    return [(0, len(candidate), candidate.casefold())]


@cache
def _iban_shape(country: str) -> re.Pattern[str] | None:
    from stdnum import numdb

    fields = re.findall(r"\d+", numdb.get("iban").info(country)[0][1].get("bban", ""))
    return re.compile(rf"..(?:[ -]?\w){{{2 + sum(map(int, fields))}}}") if fields else None


def _iban_candidates(text: str) -> Iterator[tuple[int, str]]:
    for match in _IBAN.finditer(text):
        shape = _iban_shape(match[1][:2].upper())
        if shape and (whole := shape.match(match[1])):
            yield match.start(), whole[0]


def _ibans(candidate: str) -> list[Found]:
    from stdnum import iban

    return (
        [(0, len(candidate), iban.compact(candidate))]
        if iban.is_valid(candidate, check_country=False)
        else []
    )


def _card_candidates(text: str) -> Iterator[tuple[int, str]]:
    for shape in _CARDS:
        for match in shape.finditer(text):
            is_issued = _ISSUED.fullmatch(match[1].replace(" ", "").replace("-", ""))
            if is_issued and (" " in match[1] or not _REFERENCE.search(_before(text, match.start()))):
                yield match.start(), match[1]


def _cards(candidate: str) -> list[Found]:
    from stdnum import luhn

    digits = re.sub("[ -]", "", candidate)
    return [(0, len(candidate), digits)] if luhn.is_valid(digits) else []


def _phone_candidates(text: str) -> Iterator[tuple[int, str]]:
    """Most strings of digits are a valid phone number somewhere, so a national one must look the part."""
    for match in _DIGITS.finditer(_blanked(_NO_PHONE, text)):
        number = match[0]
        if len(number) < 7:
            continue
        if not number.lstrip("(").startswith("+"):
            before = _before(text, match.start())
            is_table = number.count(" ") > 7 and number.replace(" ", "").isdigit()
            is_vague = number.isdigit() or _INSIDE_CODE.search(before[-2:])
            is_reference = ") " not in number and _REFERENCE.search(before)
            has_unit = " " not in number and _UNIT.match(text, match.end())
            if is_table or is_reference or has_unit or (is_vague and not _PHONE_WORD.search(before)):
                continue
        yield match.start(), number


def _phones(candidate: str, regions: tuple[str, ...]) -> list[Found]:
    from phonenumbers import Leniency, PhoneNumberFormat, PhoneNumberMatcher, format_number

    # With no prefix to mark it, only its grouping tells a phone number from a row of figures.
    leniency = Leniency.VALID if candidate.lstrip("(")[0] in "+0" else Leniency.STRICT_GROUPING
    # A figure may follow the number, as in "24 hours a day".
    for text in dict.fromkeys([candidate, candidate.rsplit(" ", 1)[0]]):
        for region in regions or (None,):
            if matches := list(PhoneNumberMatcher(text, region, leniency)):
                return [(m.start, m.end, format_number(m.number, PhoneNumberFormat.E164)) for m in matches]
    return []
