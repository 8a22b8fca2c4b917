"""How a report's time grows with its cases: `python -m benchmarks.reports`. It exits 1 past the target."""

import argparse
import cProfile
import gc
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from jurat.server.boot import boot
from labeling.imports.staging import import_entries

if TYPE_CHECKING:
    from common.files.source_file import TextFile
    from judging.models import JudgeVersion

GROWTH = 10
TARGET = 12
CLOCKS = {"CPU": time.process_time, "Elapsed": time.perf_counter}
RUBRIC = """
criteria:
  grounded: {question: "Is it grounded?", labels: [pass, fail], critical: true}
  accuracy: {question: "How accurate is it?", scale: {1: Wrong, 2: Poor, 3: Fair, 4: Right}, accept_from: 3}
"""
JUDGE = """
name: judge
budgets:
  false_accept: 0.1
  false_reject: 0.25
  unscored: 0.02
  slices: [{where: {language: ru}, false_accept: 0.1}]
"""
LANGUAGES = ("en", "de", "ru", "ja", "es")
VOTERS = ("a", "b", "c", "d", "e")


def build_project(size: int) -> "JudgeVersion":
    """Groups of four, two votes and a scored verdict on each case, and three metadata fields."""
    from common.files.source_file import TextFile
    from judging.judges.versions import add_judge
    from judging.verdicts.imports import import_verdicts
    from labeling.imports.cases import CaseImporter
    from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
    from labeling.projects.setup import create_project

    draw = random.Random(size)

    def answers() -> dict[str, str]:
        return {"grounded": draw.choice(["pass"] * 5 + ["fail"]), "accuracy": draw.choice("1233344444")}

    cases: list[dict[str, Any]] = []
    votes, labels, verdicts = [], [], []
    for number in range(size):
        case, truth = {"case": f"c{number}"}, answers()
        cases.append(
            {
                "id": f"c{number}",
                "input": f"Question {number // 4}?",
                "answer": f"Answer {number}. " + "Some words. " * draw.randrange(40),
                "language": draw.choice(LANGUAGES),
                "tenant": f"t{draw.randrange(12)}",
                "ticket": f"T-{number}",
            }
        )
        first, second = draw.sample(VOTERS, 2)
        other = truth if draw.random() < 0.85 else answers()
        votes += [case | {"annotator": first} | truth, case | {"annotator": second} | other]
        if other != truth:
            labels.append(case | truth)
        if draw.random() < 0.99:
            said = truth if draw.random() < 0.9 else answers()
            verdicts.append(case | said | {"score": f"{draw.random():.6f}", "explanation": "It reads so."})

    project = create_project(slug=f"cases-{size}", rubric=TextFile("rubric", RUBRIC.encode()))
    version, _created = add_judge(project=project, file=TextFile("judge", JUDGE.encode()))
    for importer, rows in ((CaseImporter, cases), (VoteImporter, votes), (LabelImporter, labels)):
        import_entries(importer(project, _table(rows)))
    import_verdicts(project=project, file=_table(verdicts), judge=version.name)
    return version


def write_report(version: "JudgeVersion") -> None:
    """From the database to the JSON, as `jurat report --format json` does."""
    from reports.calibration.build import project_report

    project_report(version).to_json()


def seconds(version: "JudgeVersion") -> dict[str, float]:
    gc.collect()
    starts = {name: clock() for name, clock in CLOCKS.items()}
    write_report(version)
    return {name: clock() - starts[name] for name, clock in CLOCKS.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000, help="in the smaller project")
    parser.add_argument("--rounds", type=int, default=5, help="the fastest counts")
    parser.add_argument("--profile", action="store_true", help="profile the smaller project's report instead")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="jurat-benchmark-") as home:
        os.environ.update(JURAT_HOME=home, DATABASE_URL="", REDIS_URL="")
        boot()
        small = build_project(options.cases)
        write_report(small)  # loads what is imported on first use
        if options.profile:
            with cProfile.Profile() as profile:
                write_report(small)
            profile.print_stats("cumulative")
            return 0
        large = build_project(options.cases * GROWTH)
        # By turns, so that a slow spell of the machine falls on both.
        rounds = [(seconds(small), seconds(large)) for _round in range(options.rounds)]

    ratios = {}
    for name in CLOCKS:
        quick, slow = (min(times[name] for times in size) for size in zip(*rounds, strict=True))
        ratios[name] = slow / quick
        print(
            f"{name} time: {quick:.2f} s for {options.cases:,} cases, and {slow:.2f} s for "
            f"{options.cases * GROWTH:,}: {ratios[name]:.1f} times as long."
        )
    print(f"The target is at most {TARGET}, in CPU time, which other work on the machine disturbs less.")
    return int(ratios["CPU"] > TARGET)


def _table(rows: Iterable[object]) -> "TextFile":
    from common.files.source_file import TextFile

    return TextFile("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode())


if __name__ == "__main__":
    sys.exit(main())
