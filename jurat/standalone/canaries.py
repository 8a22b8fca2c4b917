"""Replaying a manifest's canaries from their file, in the gate's throwaway project."""

import json
from collections.abc import Sequence

from common.files.source_file import TextFile
from judging.models import JudgeVersion
from judging.runs.lifecycle import start_run
from judging.runs.worker import work_through
from labeling.imports.staging import import_entries
from labeling.models import CaseSet
from releases.evaluations.imports import AnswerImporter
from releases.report.schema import Canaries
from reports.canaries.asking import canary_plan, heard_in, says_of
from reports.canaries.file import Entry
from stats.canaries import Tally, tally


def replay(version: JudgeVersion, entries: Sequence[Entry], concurrency: int) -> tuple[Canaries, str]:
    """Of the judge that did worst, with why its calls stopped if they did."""
    found = {
        judge: _replay_own(judge, own, concurrency)
        for judge in version.speakers
        if (own := [one for one in entries if one.judge == str(judge)])
    }
    worst = max(found, key=lambda judge: found[judge][0].concern)
    counts, trouble = found[worst]
    return Canaries.of(worst, counts), trouble


def _replay_own(judge: JudgeVersion, entries: Sequence[Entry], concurrency: int) -> tuple[Tally, str]:
    keys = _store(judge, [one for one in entries if one.text is not None])
    run = start_run(canary_plan(judge, keys.values()), concurrency=concurrency)
    if run:
        work_through(run)
        run.refresh_from_db()
    by_key = heard_in(run, judge) if run else {}
    expected = {place: says_of(one.accepted) for place, one in enumerate(entries)}
    heard = {place: by_key[keys[one.id]] for place, one in enumerate(entries) if one.id in keys}
    return tally(expected, heard), run.why_stopped if run else ""


def _store(judge: JudgeVersion, entries: Sequence[Entry]) -> dict[str, int]:
    """In a set of their own, which no report reads. Gives each one's key, by its id."""
    if not entries:
        return {}
    rows = "".join(json.dumps({"id": one.id, **(one.text or {})}) + "\n" for one in entries)
    case_set = CaseSet(project=judge.project)
    import_entries(AnswerImporter(judge, case_set, TextFile("canaries.jsonl", rows.encode())))
    return dict(case_set.cases.values_list("external_id", "pk"))
