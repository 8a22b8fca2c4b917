"""A report from files alone, by way of a throwaway project and the importers that every project uses."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from common.errors import Refused
from common.files.sheets.layout import VERDICT, VOTE, Layout
from common.files.sheets.speakers import heading_of
from common.files.source_file import TextFile
from common.text import fold, listed
from judging.judges.versions import add_judge, bare_judge_file, find_version, judge_name_of_file
from judging.verdicts.imports import VerdictImporter
from labeling.imports.column_roles import Sample, guess_layout, sample_of
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.models import Case
from labeling.projects.setup import create_project
from labeling.rubrics.definition import RESERVED_NAMES, SIDES, Rubric
from reports.calibration.build import build_report
from reports.calibration.schema import Report
from transfer.imports.sheet import import_file

USUAL_VOTES = 2


def calibrate_files(
    *,
    rubric: TextFile | None,
    cases: TextFile,
    votes: TextFile | None,
    labels: TextFile | None,
    verdicts: TextFile | None,
    judge: TextFile | None,
    min_votes: int | None,
    warn: Callable[[str], object],
    layout: Layout | None = None,
    is_sheet: bool = False,
) -> Report:
    """It covers every case, whatever its split: whoever holds the files can see all of them anyway.

    In a sheet, columns of votes, labels and verdicts are looked for.
    """

    def pass_on(file: TextFile, notes: list[str]) -> None:
        for note in notes:
            warn(file.problem(None, note))

    layout = layout or Layout()
    if verdicts:
        layout = replace(layout, said={**layout.said, VERDICT: []})
    if is_sheet or not rubric:
        pairwise = bool(rubric and Rubric.parse(rubric).is_pairwise)
        sample = sample_of(cases, pairwise=pairwise, named=layout.columns)
        rubric = rubric or _plain_rubric(sample, layout)
        layout, notes = guess_layout(sample, Rubric.parse(rubric), layout)
        pass_on(cases, notes)
        questions = Rubric.parse(rubric).questions
        asked = Counter(
            heading_of(column, layout, questions).question for column in layout.said.get(VOTE, ())
        )
        voters = max([*asked.values(), *(len(entry.votes) for entry in sample.entries)], default=0)
        if voters == 1 and min_votes is None and not votes:
            min_votes = 1
    needed = USUAL_VOTES if min_votes is None else min_votes
    project = create_project(slug="calibrate", rubric=rubric, votes_per_case=needed)

    version = None
    if judge or verdicts:
        name = judge_name_of_file(verdicts.name if verdicts else "")
        source = judge or bare_judge_file(
            name, threshold=layout.threshold, lower_is_better=layout.lower_is_better
        )
        version = add_judge(project=project, file=source)[0]
        layout = replace(layout, judge=version.name)
    imported = import_file(project=project, file=cases, layout=layout, with_splits=False)
    pass_on(cases, imported.notes)
    if not (votes or labels or imported.beside.keys() & {"votes", "labels"}):
        cause = "No column holds people's votes or labels. Name them: --map vote=COLUMN, --map label=COLUMN."
        raise cases.error(None, cause)
    if len(imported.judges) > 1:
        cause = f"The file has several judges: {listed(imported.judges)}. Choose one with --map verdict=NAME."
        raise cases.error(None, cause)
    for importer, file in ((VoteImporter, votes), (LabelImporter, labels)):
        if file:
            pass_on(file, import_entries(importer(project, file, words=layout.words)).notes)
    if verdicts and version:
        pass_on(verdicts, import_entries(VerdictImporter(version, verdicts, words=layout.words)).notes)
    elif version and not imported.judges:
        raise Refused(
            "There are no verdicts for the judge. Give --verdicts, or --map verdict=COLUMN.", "no_verdicts"
        )

    if short := project.cases.filter(status=Case.Status.OPEN, vote_count__gt=0).count():
        warn(f"Cases with fewer than {needed} votes: {short}. To let fewer do, lower --min-votes.")
    if version or imported.judges:
        version = version or find_version(project, imported.judges[0])
        return replace(build_report(version, project.cases, scope="all"), project="")
    report = build_report(
        add_judge(project=project, file=bare_judge_file("none"))[0], project.cases, scope="all"
    )
    return replace(report, project="", judge=replace(report.judge, name=""))


def _plain_rubric(sample: Sample, layout: Layout) -> TextFile:
    """A yes or no to each question that people answered. A sheet has one, unless its maps name more."""
    present = {*map(fold, [*sample.columns, *layout.fields])}
    if present >= set(SIDES) and "answer" not in present:
        source: object = {"kind": "pairwise", "preference": {"question": "Which answer is better?"}}
    else:
        asked = sample.questions or list({fold(name): name for name in layout.questions.values()}.values())
        names = (
            [name for name in asked if fold(name) not in RESERVED_NAMES]
            if len(asked) > 1 or layout.questions
            else []
        )
        source = {
            "criteria": {name: {"question": "Is the answer acceptable?"} for name in names or ["acceptable"]}
        }
    return TextFile("the rubric made for this file", json.dumps(source, ensure_ascii=False).encode())
