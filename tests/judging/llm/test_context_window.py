"""A reply to a prompt that the server has cut is no verdict."""

import json

import pytest

from judging.connections import set_limits, set_price
from judging.models import Run, Verdict
from tests.judging.driving import either_sdk, judge_on, run_judge
from tests.support.build import add_cases, case_row
from tests.support.fake_llm import verdict, with_usage

pytestmark = pytest.mark.django_db

PROSE = "The refund is sent within five days of the parcel coming back to us. "


def server_with(window, *, kept, characters_per_token=4):
    """It keeps so many tokens of a prompt that overflows, and answers all the same."""

    def respond(request):
        tokens = int(len(json.dumps(request.body, ensure_ascii=False)) / characters_per_token)
        return with_usage(verdict(correct="pass"), tokens if tokens <= window else kept, 20)

    return respond


def judged(fake_llm, text, *, provider="openai", context_size=None):
    version = judge_on(provider, fake_llm, cases=0)
    set_limits(name="local", context_size=context_size)
    set_price(name="local", model="some-model", input_price=1e6, output_price=0)
    add_cases(version.project, [case_row(1, context=text)])
    run_judge(version)
    return Verdict.objects.get()


def prose(characters):
    return (PROSE * characters)[:characters]


@either_sdk
@pytest.mark.parametrize("kept", [2048, 2050, 4095, 4096])
def test_a_long_case_in_a_small_window_is_too_long(fake_llm, provider, kept):
    fake_llm.respond = server_with(4096, kept=kept)

    found = judged(fake_llm, prose(17_000), provider=provider)

    assert (found.fault, found.answers) == ("too_long", {})
    assert Run.objects.get().spent == 2 * kept


def test_so_is_dense_text_that_has_few_characters_for_its_count(fake_llm):
    fake_llm.respond = server_with(4096, kept=2050, characters_per_token=1.5)

    assert judged(fake_llm, "退款将在五天内发出。" * 600).fault == "too_long"


@pytest.mark.parametrize("text", [prose(17_000), "x" + " " * 30_000 + "y"], ids=["prose", "blanks"])
def test_a_long_case_that_fits_takes_one_call(fake_llm, text):
    fake_llm.respond = lambda request: with_usage(
        verdict(correct="pass"), len(request.material.split()) * 2, 9
    )

    assert (judged(fake_llm, text).fault, len(fake_llm.requests)) == ("", 1)


def test_a_count_that_only_happens_to_be_a_windows_size_is_no_cut(fake_llm):
    counts = iter([4096, 4260])
    fake_llm.respond = lambda request: with_usage(verdict(correct="pass"), next(counts), 20)

    assert judged(fake_llm, prose(17_000)).answers == {"correct": "pass"}


def test_a_case_past_the_stated_size_is_not_sent(fake_llm):
    found = judged(fake_llm, prose(17_000), context_size=4096)

    assert (found.fault, fake_llm.requests) == ("too_long", [])
    assert "4096" in found.explanation


@pytest.mark.parametrize("kept", [1502, 2995])
def test_a_stated_size_shows_a_cut_in_an_unusual_window(fake_llm, kept):
    fake_llm.respond = server_with(3000, kept=kept, characters_per_token=2)

    assert judged(fake_llm, "0123456789" * 600, context_size=3000).fault == "too_long"


def test_with_a_larger_window_a_retry_judges_it(fake_llm):
    fake_llm.respond = server_with(4096, kept=2050)
    version = judged(fake_llm, prose(17_000)).version
    fake_llm.respond = server_with(32_768, kept=0)

    run_judge(version, purpose=Run.Purpose.RETRY)

    assert Verdict.objects.latest("pk").answers == {"correct": "pass"}
