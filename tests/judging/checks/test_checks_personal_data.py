"""What counts as personal data, and what only looks like it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import iban, luhn

from judging.checks import Checks

CHECKS = Checks(personal_data={"regions": ["US", "DE", "FR"]})


def quotes(text, checks=CHECKS):
    return [failure.quote for failure in checks.run(text)]


@pytest.mark.parametrize(
    "frame",
    [
        "{}",
        "Use {}.",
        "Phone or card #{},42",
        "Ann,{},42",
        "**{}**, please",
        "请用{}谢谢",
        "On 2024-03-04: {} 24 hours a day",
    ],
)
@pytest.mark.parametrize(
    ("kind", "data"),
    [
        *(("email", data) for data in ("ann.o'neil+x@mail.example.co.uk", "josé@münchen.example")),
        *(("phone", data) for data in ("+44 20 7946 0958", "+12125550123", "(212) 555-0123", "212.555.0123")),
        *(("phone", data) for data in ("1-212-555-0123", "212‑555‑0123", "(212) 555.0123", "01 99 00 12 34")),
        *(("card", data) for data in ("4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444")),
        *(("card", data) for data in ("3782 822463 10005", "４１１１\xa0１１１１\xa0１１１１\xa0１１１１")),
        *(("IBAN", data) for data in ("DE89370400440532013000", "de89 3704 0044 0532 0130 00")),
        ("IBAN", "GB82-WEST-1234-5698-7654-32"),
    ],
)
def test_personal_data_is_found_once_and_kept_out_of_the_message(frame, kind, data):
    [failure] = CHECKS.run(frame.format(data))

    assert failure.quote == data
    assert kind in failure.message
    assert data not in failure.message


@pytest.mark.parametrize(
    "text",
    [
        "Order 2125550123, order #212-555-0123, ORD-212-555-0123 and 112-2125550-1234567",
        'Call us about order number 2125550123. {"order_id": "4111111111111111"}',
        "03.04.2024, 03/04/2024 10:30, 2024-03-04T10:30:00+02:00, 01.02.2024-03.04.2024, 2019-2024",
        "$2125550123, 2,125,550,123.00, 2 125 550 123 €, 0.3012345678, 0.4111111111111111",
        "41111111-1111-1111-8111-212555012345 at 212.55.50.123, time 2125550123",
        "4111 1111 1111 1112, 1234567812345670, DE89370400440532013001",
        "20 30 40 50 60 and ISBN 0-306-40615-2",
        "@ann, react@18.2.0, logo@2x.png, root@localhost",
    ],
)
def test_other_numbers_are_not(text):
    assert quotes(text) == []


def test_bare_digits_are_a_phone_number_after_a_word_that_says_so():
    assert quotes('{"phone": "2125550123"}') == quotes("Call 2125550123") == ["2125550123"]


def test_only_the_chosen_kinds_and_regions_count():
    text = "ann@example.com, 030 23125 123, +44 20 7946 0958, (212) 555-0123, DE89 3704 0044 0532 0130 00"

    assert "030 23125 123" in quotes(text)
    assert quotes(text, Checks(personal_data="phone")) == ["+44 20 7946 0958", "(212) 555-0123"]
    assert quotes(text, Checks(personal_data={"kinds": "phone", "regions": []})) == ["+44 20 7946 0958"]


def test_an_allowed_value_passes_in_any_spelling():
    checks = Checks(personal_data={"allow": ["help@example.com", "+1 800 555 0100"]})
    text = "'HELP@example.com', (800) 555-0100, 1-800-555-0100, not-help@example.com"

    assert quotes(text, checks) == ["not-help@example.com"]


def test_failures_are_few():
    assert len(quotes(" ".join(f"user{n}@example.com" for n in range(100)))) == 5


def test_an_answer_too_full_of_numbers_to_search_does_not_pass():
    [failure] = CHECKS.run(", ".join(f"111-111-{n}" for n in range(1000, 9000)))

    assert "too many numbers" in failure.message


def test_a_large_table_of_plain_figures_passes():
    assert quotes("\n".join(f"{n},{n * 7919},{n / 7:.5f},2024-03-04" for n in range(5000))) == []


@given(st.text("0123456789", min_size=14, max_size=14), st.sampled_from(["", " ", "-"]))
def test_every_visa_number_is_found(digits, gap):
    number = f"4{digits}" + luhn.calc_check_digit(f"4{digits}")
    written = gap.join(number[at : at + 4] for at in range(0, 16, 4))

    assert quotes(f"Pay with {written} today") == [written]


@given(st.text("0123456789", min_size=18, max_size=18))
def test_every_german_iban_is_found(digits):
    written = iban.format("DE" + iban.calc_check_digits(f"DE00{digits}") + digits)

    assert quotes(f"Pay to {written} by Monday") == [written]


@given(st.uuids(), st.datetimes(), st.integers(0, 10**12))
def test_no_uuid_date_or_price_is_found(uuid, moment, cents):
    dates = f"{moment:%d.%m.%y}, {moment:%m/%d/%y %H:%M}, {moment.replace(year=2024).isoformat()}"

    assert quotes(f"Call about {uuid} of {dates} for ${cents / 100:,.2f} or {cents / 100:.2f}") == []
