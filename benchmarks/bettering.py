"""How often searching fools whoever searches, and how often it helps.

    .venv/bin/python -m benchmarks.bettering [FOLDER OF NQ301]

Everything is seeded. Exits with 1 if either simulation is wrong in more than 6% of its runs.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jurat.server.boot import boot
from stats.budgets import Outcome, check_budget
from stats.combinations import Contender, Limits, search
from stats.panel_rule import Says
from stats.rates import Counts, grouped_rate

LIMITS = Limits(false_accept=0.1, false_reject=0.25, unscored=0.05, deferred=0.2)
COMBINING_RUNS, IMPROVING_RUNS, SPLITS = 200, 300, 20
JUDGES, DEV_CASES, TEST_CASES, ALL_CASES = 20, 300, 600, 60_000
TARGET = 0.06


def main() -> int:
    boot("base")
    passed, wrongly = combining()
    print(f"Combining: of {COMBINING_RUNS} runs, {passed} pass the exam, {wrongly} of them wrongly.")
    claims = improving()
    print(f"Improving a judge of noise: a gain is claimed in {claims} of {IMPROVING_RUNS} runs.")
    if sys.argv[1:]:
        on_public_data(Path(sys.argv[1]))
    return int(wrongly > TARGET * COMBINING_RUNS or claims > TARGET * IMPROVING_RUNS)


def combining() -> tuple[int, int]:
    """The judges let 10% to 13% through, and share most of their errors, so their panels do too."""
    draw, passed, wrongly = np.random.default_rng(1), 0, 0
    for _run in range(COMBINING_RUNS):
        good, hardness = draw.random(ALL_CASES) < 0.5, draw.normal(size=ALL_CASES).astype(np.float32)
        says = []
        for _judge in range(JUDGES):
            doubt = hardness + 0.15 * draw.standard_normal(ALL_CASES, dtype=np.float32)
            errs = doubt > np.where(good, draw.uniform(1, 1.3), draw.uniform(1.13, 1.28))
            says.append(np.where(good != errs, Says.ACCEPT, Says.REJECT))
        dev, test = slice(DEV_CASES), slice(DEV_CASES, DEV_CASES + TEST_CASES)
        found = search([Contender(one[dev]) for one in says], good[dev], np.arange(DEV_CASES), LIMITS)
        chosen = found.best.says([Contender(one) for one in says])
        exam, truth = _flags(chosen[test], good[test]), _flags(chosen, good)
        limits = (LIMITS.false_accept, LIMITS.false_reject, LIMITS.deferred)
        rates = (grouped_rate((flag, place) for place, flag in enumerate(flags)) for flags in exam)
        if all(check_budget(rate, most) == Outcome.PASS for rate, most in zip(rates, limits, strict=True)):
            passed += 1
            wrongly += any(flags.mean() > most for flags, most in zip(truth, limits, strict=True))
    return passed, wrongly


def _flags(says: Counts, good: np.typing.NDArray[np.bool_]) -> list[np.typing.NDArray[np.bool_]]:
    return [says[~good] == Says.ACCEPT, says[good] == Says.REJECT, says == Says.DEFER]


def improving() -> int:
    """The real search, with a judge that errs on 3 cases in 10 under any prompt, each time on others."""
    from judging.judges.definition import JudgeDefinition
    from judging.verdicts.results import Result
    from reports.calibration.scored_cases import ScoredCase, with_results
    from reports.improving.gain import Parts, gain_between
    from reports.improving.search import Wording, best_wording

    draw, definition, claims = random.Random(1), JudgeDefinition(name="noise"), 0

    def judge(wording: Wording, cases: Sequence[ScoredCase]) -> list[ScoredCase]:
        errs = {case.pk: random.Random(f"{wording.text} {case.id}").random() < 0.3 for case in cases}
        return with_results(cases, {case.pk: Result(accepted=case.good != errs[case.pk]) for case in cases})

    def rewrite(_wording: Wording, _cases: Sequence[ScoredCase]) -> Wording:
        return Wording(str(draw.random()))

    for run in range(IMPROVING_RUNS):
        ids = [f"{run}-{number}" for number in range(200)]
        cases = [
            ScoredCase(pk, one, one, {}, {}, "settled", {}, "", draw.random() < 0.6)
            for pk, one in enumerate(ids)
        ]
        parts, start = Parts.of(cases, set()), Wording("start")
        best = best_wording(start, parts.learn, parts.pick, definition, judge, rewrite)
        claims += gain_between(judge(start, parts.check), judge(best, parts.check), definition).is_shown
    return claims


def on_public_data(folder: Path) -> None:
    """Each split is in halves, and is undone before the next."""
    from django.db import transaction

    from benchmarks.public_projects import load
    from judging.judges.versions import add_judge, judge_file
    from judging.runs.split_first import draw_split
    from labeling.splits.locks import lock_test_split
    from reports.combining.finding import find_combination, save_combination
    from reports.exams.sittings import start_exam

    project, outcomes = load(folder), Counter[str]()
    alone = judge_file(json.dumps({"name": "gpt-4", "budgets": vars(LIMITS)}))
    for seed in range(1, SPLITS + 1):
        with transaction.atomic():
            draw_split(project=project, test=0.5, seed=seed)
            lock_test_split(project=project)
            outcomes[
                f"GPT-4 alone: {start_exam(version=add_judge(project=project, file=alone)[0]).exam.outcome}"
            ] += 1
            if (found := find_combination(project, LIMITS)).meets:
                version = save_combination(project=project, combined=found, name="found")
                outcomes[f"The combination: {start_exam(version=version).exam.outcome}"] += 1
                outcomes[f"Chosen: {found.keys['panel']}"] += 1
            else:
                outcomes["The combination: none on dev"] += 1
            transaction.set_rollback(True)
    for what, count in sorted(outcomes.items()):
        print(f"{what}, in {count} of {SPLITS} splits")


if __name__ == "__main__":
    sys.exit(main())
