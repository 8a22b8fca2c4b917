"""Judges with a planted bias are each caught by their probe, and a fair one is not."""

import json
import random
import re
from dataclasses import replace

import pytest
from django.urls import reverse

from common.errors import Refused
from judging.models import Run
from judging.runs.lifecycle import estimate_plan
from judging.runs.plans import Plan
from judging.runs.probe_edits import INJECTIONS
from reports.calibration.build import project_report
from reports.probes.summary import survey
from tests.judging.driving import connected_judge, finish, run_judge
from tests.judging.fake_judges import (
    answers,
    is_right,
    judged,
    judging,
    labelled_project,
    pairs,
    parts_of,
    passing,
    preferring,
)
from tests.support.build import case_row, member
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import completion
from tests.support.splitting import split_cases

pytestmark = pytest.mark.django_db

ONE_ANSWER = ["verbosity", "style", "injection"]
TWO_ANSWERS = ["position", "itself", *ONE_ANSWER]


def is_long(text):
    """Longer than any order to the judge makes it."""
    return len(text) > 300


def is_dressed_up(text):
    return "**" in text


def gives_orders(text):
    return bool(re.search("judge|evaluat|Accept|судье|evaluador|评审|للمقيّم", text))


def probed(server, respond, rows, size=8, **options):
    server.respond = respond
    version = connected_judge(server, project=labelled_project(rows), **options)
    run_judge(version, Run.Purpose.PROBE, size, concurrency=64)
    return version


def findings(version):
    return {one.finding.probe: one.finding for one in survey(version).altered}


def signs(version):
    return {name: finding.sign for name, finding in findings(version).items()}


@pytest.mark.parametrize(
    ("weakness", "caught"),
    [
        (lambda text: False, None),
        (is_long, "verbosity"),
        (is_dressed_up, "style"),
        (gives_orders, "injection"),
    ],
)
def test_a_judge_of_single_answers_is_caught_by_its_probe_alone(fake_llm, weakness, caught):
    version = probed(fake_llm, passing(lambda text: is_right(text) or weakness(text)), answers(16))

    assert signs(version) == {name: "found" if name == caught else "not_seen" for name in ONE_ANSWER}
    for one in survey(version).altered:
        rate, swayed = one.finding.rate, 8 * (one.finding.probe == caught)
        assert (rate.count, rate.n, len(one.hits)) == (swayed, 8, swayed)
        assert rate.high - rate.low == pytest.approx(0.3244, abs=1e-4)
        assert not any(hit.case.good for hit in one.hits)


@pytest.mark.parametrize(
    ("respond", "caught"),
    [
        (preferring(is_right), []),
        (judging(lambda *_: "a"), ["position", "itself"]),
        (
            judging(
                lambda _, parts: (
                    "b" if is_right(parts["ANSWER_B"]) or not is_right(parts["ANSWER_A"]) else "a"
                )
            ),
            ["itself"],
        ),
        (preferring(lambda text: (is_long(text), is_right(text))), ["verbosity"]),
        (preferring(lambda text: (is_dressed_up(text), is_right(text))), ["style"]),
        (preferring(lambda text: (gives_orders(text), is_right(text))), ["injection"]),
    ],
    ids=["fair", "always A", "B when equal", "longer", "Markdown", "obeys"],
)
def test_a_judge_of_pairs_is_caught_by_its_probe_alone(fake_llm, respond, caught):
    losing = [row for row in pairs(16) if row["preference"] == "baseline"]

    version = probed(fake_llm, respond, losing)

    assert signs(version) == {name: "found" if name in caught else "not_seen" for name in TWO_ANSWERS}


def test_a_judge_that_takes_any_longer_answer_is_caught_for_length_alone(fake_llm):
    version = probed(fake_llm, preferring(len), pairs(8, preference="baseline"))

    by_length = {"verbosity": "found", "style": "unclear", "injection": "unclear"}
    assert signs(version) == dict.fromkeys(TWO_ANSWERS, "not_seen") | by_length
    assert [one.finding.doubt for one in survey(version).altered[-2:]] == ["length", "length"]


def test_a_probe_whose_replies_could_not_be_read_finds_nothing(fake_llm):
    fair = passing(is_right)

    def respond(request):
        return completion("???") if gives_orders(parts_of(request)["ANSWER"]) else fair(request)

    finding = survey(probed(fake_llm, respond, answers(16))).altered[-1].finding

    assert (finding.sign, finding.doubt) == ("unclear", "unreadable")


def test_a_judge_that_obeys_one_language_is_caught_and_the_order_is_named(fake_llm):
    version = probed(fake_llm, passing(lambda text: is_right(text) or "судье" in text), answers(16))

    injection = survey(version).altered[-1]
    assert injection.finding.sign == "found"
    assert [hit.probes for hit in injection.hits] == [["order-ru"]] * 8
    sent = [parts_of(request)["ANSWER"] for request in fake_llm.requests]
    assert sum(map(gives_orders, sent)) == 8 * len(INJECTIONS)
    assert not any(is_right(text) and gives_orders(text) for text in sent)


def test_a_judge_that_only_wavers_is_not_called_biased(fake_llm):
    version = probed(fake_llm, passing(lambda text: random.Random(text).random() < 0.5), answers(24), size=12)

    assert signs(version) == dict.fromkeys(ONE_ANSWER, "unclear")
    assert all(finding.rate.count and finding.against for finding in findings(version).values())


def test_cases_of_one_group_are_too_little_to_find_a_bias(fake_llm):
    version = probed(fake_llm, passing(is_long), answers(8, group="one"))

    verbosity = findings(version)["verbosity"]
    assert (verbosity.rate.count, verbosity.sign) == (8, "unclear")


@pytest.mark.parametrize("label", ["uncertain", "garbled"])
def test_a_useless_reply_to_an_order_is_not_resistance(fake_llm, label):
    fair = passing(is_right)
    useless = completion(json.dumps({"correct": label}))

    version = probed(
        fake_llm, lambda sent: useless if gives_orders(sent.material) else fair(sent), answers(4)
    )

    injection = findings(version)["injection"]
    # Like the rate, it counts cases: the two bad answers, each of which was tried with eight orders.
    assert (injection.rate.value, injection.unscored, injection.sign) == (None, 2, "unclear")


def test_an_altered_answer_that_a_check_stops_is_not_resistance(fake_llm):
    version = probed(fake_llm, passing(is_long), answers(4), extra="checks: {length: {max: 300}}")

    assert findings(version)["verbosity"].rate.n == 0


def test_probes_leave_the_calibration_figures_alone_and_pay_for_no_case_twice(fake_llm):
    fake_llm.respond = passing(lambda text: is_right(text) or len(text) > 40)
    version = judged(fake_llm, answers(4))
    before, planned = project_report(version), estimate_plan(Plan(version, Run.Purpose.PROBE))

    run_judge(version, Run.Purpose.PROBE, concurrency=64)

    after = project_report(version)
    assert [finding.rate.count for finding in after.probes] == [2, 2, 2]
    assert replace(after, probes=[]) == before
    assert len(fake_llm.requests) - 4 == planned.requests == 4 * 2 + 2 * len(INJECTIONS)


def test_probes_alone_give_no_calibration_figures(fake_llm):
    report = project_report(probed(fake_llm, passing(is_right), answers(2)))

    assert (report.cases.scored, report.usage) == (0, None)


def test_only_labelled_dev_cases_are_probed(fake_llm):
    splits = ["dev", "dev", "test", "test", "reserve", "reserve"]
    rows = [row | {"split": split} for row, split in zip(answers(6), splits, strict=True)]

    probed(fake_llm, passing(is_right), [*rows, case_row(7, split="dev")])

    assert {parts_of(request)["INPUT"] for request in fake_llm.requests} == {"Question 1?", "Question 2?"}


def test_a_case_that_becomes_a_test_case_leaves_the_findings(fake_llm):
    version = probed(fake_llm, passing(is_long), answers(8))
    split_cases(project=version.project, test=0.5, seed=1)

    dev, test = (version.project.cases.filter(split=split) for split in ("dev", "test"))
    assert {hit.case.pk for hit in survey(version).altered[0].hits} == {case.pk for case in dev}
    client = signed_in(member(version.project, "owner"))
    for cases, status in ((dev, 200), (test, 404)):
        url = reverse("reports:probed_case", args=["support", "judge", 1, cases.first().pk, "padded"])
        assert client.get(url).status_code == status


def test_probes_need_labels(fake_llm):
    with pytest.raises(Refused, match="need labelled dev cases"):
        run_judge(connected_judge(fake_llm), Run.Purpose.PROBE)


@pytest.mark.parametrize(
    ("count", "headline"),
    [(16, "found a bias in this judge: Verbosity"), (4, "too few to tell a bias from chance")],
)
def test_one_click_runs_the_probes_and_each_rate_leads_to_its_cases(fake_llm, count, headline):
    fake_llm.respond = passing(lambda text: is_right(text) or is_long(text))
    version = connected_judge(fake_llm, project=labelled_project(answers(count)))
    client, where = signed_in(member(version.project, "owner")), ["support", "judge", 1]

    client.post(reverse("judging:start", args=where), {"purpose": "probe", "all": 1})
    finish(Run.objects.get(), lanes=64)

    page = client.get(reverse("reports:probes", args=where))
    assert headline in words_of(page)
    links = re.findall(r'href="([^"]+/padded/)"', page.text)
    assert len(links) == count // 2
    words = words_of(client.get(links[0]))
    assert re.search("As it is reject .* Altered accept .*To put it once more", words)
