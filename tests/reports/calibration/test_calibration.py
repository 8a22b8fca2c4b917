import json

import pytest

from reports.calibration.build import project_report
from reports.calibration.schema import Confusion, Counts
from reports.render import wording
from tests.labeling.disputing import decide
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.splitting import split_cases

ANSWERS = {"p": PASS, "f": FAIL, "u": {"correct": "uncertain"}, "-": {"correct": ""}}


def judged(*pairs, judge="name: judge", **columns):
    """Each pair is a label and a verdict, such as "fp". A verdict of " " is a missing row."""
    project = build.make_project()
    numbered = list(enumerate(pairs))
    build.add_cases(
        project, [case_row(n, **{name: values[n] for name, values in columns.items()}) for n, _ in numbered]
    )
    build.add_labels(project, [{"case": f"c{n}", **ANSWERS[label]} for n, (label, _) in numbered])
    build.make_judge(project, judge)
    rows = [{"case": f"c{n}", **ANSWERS[verdict]} for n, (_, verdict) in numbered if verdict != " "]
    return project_report(build.add_verdicts(project, rows))


def test_each_case_lands_in_its_cell_and_unscored_ones_in_none(db):
    report = judged(*["pp"] * 4, *["pf"] * 1, *["fp"] * 2, *["ff"] * 3, "fu", "f-", "p ")

    assert report.confusion == Confusion(tp=4, fp=2, tn=3, fn=1)
    assert report.cases == Counts(
        total=13, labelled=13, disputed=0, excluded=0, unlabelled=0, scored=10, unscored=3
    )
    assert report.unscored_causes == {"uncertain": 1, "blank": 1, "missing": 1}
    rates = report.false_accept_rate, report.false_reject_rate, report.raw_agreement, report.unscored_rate
    assert [(rate.count, rate.n) for rate in rates] == [(2, 5), (1, 5), (7, 10), (3, 13)]
    assert report.kappa.value == pytest.approx(0.4)
    assert [(case.case, case.answer, case.failed) for case in report.false_accepts] == [
        ("c5", "Answer 5.", ["correct"]),
        ("c6", "Answer 6.", ["correct"]),
    ]
    assert report.outcome is None


def test_garbage_on_every_bad_case_is_undefined_and_never_a_rate_of_zero(db):
    report = judged(*["pp"] * 5, *["fu"] * 10, judge="{name: judge, budgets: {false_accept: 0.5}}")

    data = json.loads(report.to_json())
    assert (data["false_accept_rate"]["value"], data["false_accept_rate"]["reason"]) == (None, "no_cases")
    assert (data["kappa"]["value"], data["kappa"]["reason"]) == (None, "one_class")
    assert (data["cases"]["unscored"], data["outcome"]) == (10, "not_enough_evidence")
    assert wording.headline(report).startswith("No bad answer has a verdict")


@pytest.mark.parametrize(
    ("pairs", "outcome", "finding"),
    [
        (["ff"] * 59, "pass", "At most 5.0%, with 95% confidence."),
        (
            ["ff"] * 58,
            "not_enough_evidence",
            "Within budget on these cases, but it could be as high as 5.03%. "
            "It takes 59 independent cases, and has 58.",
        ),
        (["ff"] * 9 + ["fp"], "fail", "Over budget on these cases."),
        (["ff", "fp"] * 5, "fail", "Over budget, by more than chance."),
    ],
    ids=range(4),
)
def test_a_budget_has_three_outcomes(db, pairs, outcome, finding):
    report = judged(*pairs, judge="{name: judge, budgets: {false_accept: 0.05}}")
    assert (report.outcome, wording.budget_finding(report.budgets[0])) == (outcome, finding)


def test_a_slice_over_its_own_budget_fails_a_judge_that_passes_overall(db):
    judge = (
        "{name: judge, budgets: {false_accept: 0.2, slices: [{where: {Language: ru}, false_accept: 0.2}]}}"
    )

    report = judged("fp", "ff", *["ff"] * 40, judge=judge, language=["RU ", "ru", *["en"] * 40])

    assert [(check.rate.n, check.outcome) for check in report.budgets] == [(42, "pass"), (2, "fail")]
    assert report.outcome == "fail"


def test_slices_follow_metadata_and_pass_over_fields_that_are_ids(db):
    tags = [["long", "refusal"], ["long"], [], None]
    report = judged("fp", "ff", "pf", "pu", language=["ru", "RU", "en", "en"], tags=tags, ticket=list("abcd"))

    assert [(part.field, part.value, part.confusion, part.unscored) for part in report.slices] == [
        ("language", "en", Confusion(tp=0, fp=0, tn=0, fn=1), 1),
        ("language", "ru", Confusion(tp=0, fp=1, tn=1, fn=0), 0),
        ("tags", "long", Confusion(tp=0, fp=1, tn=1, fn=0), 0),
        ("tags", "refusal", Confusion(tp=0, fp=1, tn=0, fn=0), 0),
    ]
    assert report.unsliced_fields == ["ticket"]


def test_cases_that_share_a_group_widen_the_interval(db):
    report = judged(*["fp"] * 10, *["ff"] * 30, group=[f"g{n // 10}" for n in range(40)])

    assert report.false_accept_rate.effective_n == pytest.approx(4)
    assert any("40 bad answers count as 4 independent" in note for note in wording.caveats(report))


def test_one_dominant_class_is_pointed_out_with_ac1(db):
    report = judged(*["pp"] * 18, "pf", "fp")

    assert (report.kappa.value < 0, report.ac1.value > 0.85, report.shows_ac1) == (True, True, True)
    assert any("Gwet's AC1" in note for note in wording.caveats(report))


def voted(*votes):
    project = build.make_project(cases=len(votes))
    rows = [
        {"case": f"c{number}", "annotator": name, **ANSWERS[answer]}
        for number, answers in enumerate(votes, start=1)
        for name, answer in zip("abc", answers, strict=False)
    ]
    build.add_votes(project, rows)
    return build.add_verdicts(project, [{"case": case.external_id, **PASS} for case in project.cases])


def test_disputes_are_left_out_of_the_rates_aloud_and_kept_in_peoples_agreement(db):
    version = voted("pp", "pp", "ff", "pf", "p")

    report = project_report(version)

    assert report.cases == Counts(
        total=5, labelled=3, disputed=1, excluded=0, unlabelled=1, scored=3, unscored=0
    )
    assert wording.left_out(report)[0].startswith("1 disputed case is left out")
    [pair] = report.humans.pairs
    assert (pair.a, pair.b, pair.n, pair.kappa.value) == ("a", "b", 4, pytest.approx(0.5))

    build.add_labels(version.project, [{"case": "c4", **FAIL}])
    ruled = project_report(version)
    assert (ruled.humans, ruled.confusion.fp) == (report.humans, 2)


def test_an_excluded_case_is_counted_aloud_and_is_in_no_rate(db):
    version = voted("ff", "pf", "ff")
    before = project_report(version)
    for case in ("c2", "c3"):
        decide(build.member(version.project, "adjudicator"), {}, case, cause="broken_case", excluded=True)

    report = project_report(version)

    assert report.cases == Counts(
        total=3, labelled=1, disputed=0, excluded=2, unlabelled=0, scored=1, unscored=0
    )
    assert (report.false_accept_rate.n, report.humans) == (1, before.humans)
    [note] = wording.left_out(report)
    assert note.startswith("2 ")
    assert "excluded" in note


def test_three_votes_give_three_pairs_and_an_uncertain_one_gives_none(db):
    humans = project_report(voted("ppf", "ffu")).humans

    assert (humans.raw_agreement.count, humans.raw_agreement.n, humans.uncertain) == (2, 4, 1)
    assert [(pair.a, pair.b, pair.n) for pair in humans.pairs] == [
        ("a", "b", 2),
        ("a", "c", 1),
        ("b", "c", 1),
    ]


def test_a_single_vote_per_case_is_stated(db):
    project = build.make_project(cases=1, votes_per_case=1)
    build.vote_next(build.member(project, "expert"), FAIL)

    report = project_report(build.add_verdicts(project, [{"case": "c1", **PASS}]))

    assert any("A single vote settles a case" in note for note in wording.caveats(report))
    assert (report.humans.pairs, report.humans.alpha.value) == ([], None)


def test_after_a_split_the_report_is_of_dev_alone(db):
    version = voted(*["ff"] * 10)
    split_cases(project=version.project, test=0.4, reserve=0.2, seed=1)

    report = project_report(version)

    dev = set(version.project.cases.filter(split="dev").values_list("external_id", flat=True))
    assert (report.scope, report.cases.total) == ("dev", 4)
    assert {case.case for case in report.false_accepts} == dev


def test_repeats_are_never_extra_cases(db):
    project = build.make_project(cases=1)
    build.add_labels(project, [{"case": "c1", **FAIL}])
    rows = [
        {"case": "c1", "repeat": 2, **FAIL},
        {"case": "c1", "repeat": 1, **PASS},
        {"case": "c1", "repeat": 3, **FAIL},
    ]

    assert project_report(build.add_verdicts(project, rows)).confusion == Confusion(tp=0, fp=1, tn=0, fn=0)
