"""A report reads in the reader's language, and nothing that is stored or exported depends on it."""

import re
from contextlib import contextmanager

import pytest
from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation.trans_real import DjangoTranslation

from judging.models import Verdict
from judging.verdicts.results import Result
from reports.exams.sittings import exam_report
from reports.improving.lifecycle import SILENCE, latest_improvement
from reports.manifests.freezing import freeze
from reports.models import Improvement
from reports.render import slice_names, wording
from reports.render.charts import Axis, Chart
from tests.labeling.voting.helpers import revise
from tests.reports.examining import add_labelled, examined, locked_project, new_version
from tests.support import build
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db

SLICED = """budgets:
  {false_accept: 0.05, false_reject: 0.25, unscored: 0.05,
   slices: [{where: {lang: de, topic: tax}, false_accept: 0.05}]}
"""
RUSSIAN = {"Accept-Language": "ru"}


@pytest.fixture(autouse=True)
def every_message_differs(monkeypatch):
    """Whatever the catalogues hold."""

    def gettext(self, message):
        return message if self.language() == "en" else f"«{message.rpartition(chr(4))[2]}»"

    monkeypatch.setattr(DjangoTranslation, "gettext", gettext)
    monkeypatch.setattr(
        DjangoTranslation,
        "ngettext",
        lambda self, one, many, count: gettext(self, one if count == 1 else many),
    )


@contextmanager
def undone_in(language, zone):
    with translation.override(language), timezone.override(zone), transaction.atomic():
        yield
        transaction.set_rollback(True)


def in_each_language(make):
    made = set()
    for language, zone in (("en", "UTC"), ("ru", "Europe/Moscow"), ("zh-hans", "Asia/Shanghai")):
        with undone_in(language, zone):
            made.add(make())
    return made


def test_an_exam_and_its_manifest_are_byte_for_byte_the_same_in_every_language():
    project = locked_project(bad=25, good=25, lang=lambda number: "de", topic=lambda number: "tax")
    version = new_version(project, budgets=SLICED)

    [stored] = in_each_language(lambda: examined(version).stored_report)
    examined(version)
    [manifest] = in_each_language(lambda: freeze(version=version, provisional=True).text)

    assert '"field": "lang, topic"' in stored
    assert '"false_accept (lang = de, topic = tax)"' in manifest
    freeze(version=version, provisional=True)
    proved = exam_report(version.exams.get()).provisional
    assert "In the slice (lang = de, topic = tax), it lets through at most 11.3%" in (
        wording.provisional_in_words(proved)
    )


@pytest.mark.parametrize("path", ["exams/1/report.json", "reports/judge/1/report.json"])
def test_the_json_of_a_stale_judge_is_the_same_in_every_language(path):
    version = new_version(locked_project())
    examined(version)
    member = build.member(version.project, "owner")
    revise(member, "correct")
    owner = signed_in(member)

    english = owner.get(f"/projects/support/{path}").text

    assert "of the rubric changed its meaning" in english
    assert owner.get(f"/projects/support/{path}", headers=RUSSIAN).text == english


def test_why_a_search_ended_is_stored_in_english():
    version = new_version(locked_project())
    Improvement.objects.create(version=version, created_at=timezone.now() - 2 * SILENCE)

    assert in_each_language(lambda: latest_improvement(version).trouble) == {
        "Nothing is at work on it. The server may have been restarted."
    }


@pytest.mark.parametrize("path", ["", "report.html"])
def test_labels_get_a_decimal_comma_and_coordinates_never_do(path):
    project = build.make_project()
    add_labelled(project, "dev", bad=8, good=8)
    costs = "costs: {false_accept: 2.5, false_reject: 1, bad_share: 0.125}"
    build.make_judge(project, f"name: judge\nthreshold: 0.45\nbudgets: {{false_accept: 0.075}}\n{costs}")
    ids = project.cases.order_by("pk").values_list("external_id", flat=True)
    build.add_verdicts(
        project, [{"case": one, "score": place / 16} for place, one in enumerate(ids, start=1)]
    )
    owner = signed_in(build.member(project, "owner"))
    url = f"/projects/support/reports/judge/1/{path}"

    russian = owner.get(url, headers=RUSSIAN)

    assert '<html lang="ru"' in russian.text
    assert "lets through 12,5 % of bad answers; the budget is 7,5 %" in words_of(russian)
    assert "costs 2,5," in words_of(russian)
    assert re.search(r'text-anchor="middle">0,\d+</text>', russian.text)
    numbers = re.findall(r' (?:[xy][12]?|c[xy]|d|min|max|value)="([^"]+)"', russian.text)
    assert len(numbers) > 100
    assert [one for one in numbers if "," in one] == []
    points = " ".join(re.findall(r' points="([^"]+)"', russian.text)).split()
    assert {point.count(",") for point in points} == {1}


def test_a_label_in_another_script_is_given_more_room():
    def width(label):
        chart = Chart("", Axis("", 0, 1), Axis("", 0, 1))
        chart.mark(label, 0.5, 0.5)
        [placed] = chart.labels()
        return placed.box.right - placed.box.left

    assert width("当前阈值") >= 4 * 11.5 > width("safe")
    # As Chromium draws it.
    assert width("самый дешёвый") >= 109


def test_only_jurats_own_slices_are_reworded():
    with translation.override("ru"):
        assert (
            slice_names.value_name("101 to 1,200 characters", "answer length")
            == "«101 to 1\xa0200 characters»"
        )
        assert (
            slice_names.value_name("1,201 characters or more", "answer length")
            == "«1\xa0201 characters or more»"
        )
        assert slice_names.value_name("1 to 9 characters", "size") == "1 to 9 characters"
        assert [*map(slice_names.field_name, ["answer length", "topic"])] == ["«answer length»", "topic"]


@pytest.mark.parametrize(
    ("verdict", "is_jurats"),
    [
        ({"failed_checks": [{"message": "The answer is too long."}]}, True),
        ({"fault": "error", "explanation": "The call timed out."}, True),
        ({"explanation": "Run it."}, False),
        ({"failed_checks": [{"message": "The answer is too long."}], "explanation": "Run it."}, False),
    ],
)
def test_a_judges_own_explanation_is_never_taken_for_one_of_jurats(verdict, is_jurats):
    assert Result(verdicts=[Verdict(**verdict)]).is_explained_by_jurat == is_jurats
