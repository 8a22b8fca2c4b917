"""Jurat's words and marks around a judge's reasons and a report's figures are the reader's."""

from django.utils import translation

from reports.calibration.schema import CaseSummary
from reports.render.reasons import reasons_of
from reports.render.wording import with_basis
from stats.rates import grouped_rate


def test_a_panels_verdicts_are_translated_and_its_members_reasons_are_not():
    said = "strict@1: reject. The file is empty.\nSo: accept.\nkind@12: accept."
    summary = CaseSummary("a", "Why?", "So.", None, [], said)

    assert reasons_of(summary) == said
    with translation.override("ru"):
        assert (
            reasons_of(summary) == "strict@1: отклонить. The file is empty.\nSo: accept.\nkind@12: принять."
        )


def test_a_figure_has_chinese_punctuation():
    with translation.override("zh-hans"):
        shown = with_basis(grouped_rate([(1, 1), (0, 1)]))

    assert set("（；）") <= set(shown)
    assert not set("(;)") & set(shown)
