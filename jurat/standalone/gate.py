"""The gate on files alone, by way of a throwaway project and the workflows that every project uses."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePath

from django.utils.translation import gettext as _
from pydantic import ValidationError

from common.errors import Refused
from common.files.source_file import TextFile
from common.text import listed, quoted
from judging.connections import save_connection, set_limits
from judging.judges.definition import JudgeDefinition
from judging.judges.versions import add_judge
from judging.models import Connection, JudgeVersion, Run
from judging.programs.functions import Function
from judging.runs.lifecycle import progress_of
from judging.runs.worker import work_through
from judging.wording import advice_on, pause_note, spending
from labeling.projects.setup import create_project
from releases.decisions.gates import gated
from releases.decisions.policy import Policy
from releases.evaluations.baselines import Baseline
from releases.evaluations.imports import holds_both_sides
from releases.evaluations.lifecycle import Batch, conclude, start_evaluation
from releases.evaluations.matching import unprefixed_id
from releases.report.build import fingerprint, judge_facts
from releases.report.figures import compare, summarise
from releases.report.schema import FORMAT, EvaluationReport
from reports.manifests.frozen_judge import FrozenJudge

SLUG = "gate"
PROGRESS_SECONDS = 5


@dataclass(frozen=True)
class Endpoint:
    """A manifest names its provider. A judge file does not."""

    base_url: str | None = None
    key_env: str | None = None
    provider: str | None = None
    context_size: int | None = None
    function: Function | None = None


@dataclass(frozen=True)
class Uncalibrated:
    rubric: TextFile
    judge: TextFile


def gate_files(
    *,
    judge: FrozenJudge | Uncalibrated,
    cases: TextFile,
    source: TextFile | Endpoint | None,
    baseline: TextFile | None,
    policy: Policy,
    concurrency: int,
    warn: Callable[[str], object],
) -> EvaluationReport:
    """`source` is recorded verdicts or the endpoint to call. A judge of checks alone needs neither."""
    frozen = judge if isinstance(judge, FrozenJudge) else None
    if frozen and frozen.provider and not isinstance(source, Endpoint):
        option = "--function" if frozen.provider == Connection.Provider.PYTHON else "--base-url"
        if source is None:
            raise Refused(
                _("Jurat calls %(judge)s itself. Give %(option)s.") % {"judge": frozen, "option": option},
                "no_endpoint",
            )
        cause = _(
            "Jurat calls %(judge)s itself, and cannot tell that a file's verdicts are its own. "
            "Give %(option)s."
        )
        raise Refused(cause % {"judge": frozen, "option": option}, "verdicts_not_taken")
    version = _install(judge, source if isinstance(source, Endpoint) else None)
    if source is None and not version.kind.can_run:
        if frozen:
            raise Refused(
                _("The verdicts of %s are imported. Give them as --verdicts.") % frozen, "no_verdicts"
            )
        raise Refused(_("Give --base-url for the model, or --verdicts that were recorded."), "no_verdicts")
    before = None
    if baseline:
        before = _read_baseline(baseline, version, frozen)
        if before.judge.is_imported and version.kind.can_run:
            raise baseline.error(
                None, _("Jurat did not obtain this baseline's verdicts. Run its cases again")
            )
    if before and holds_both_sides(version.project, cases):
        raise Refused(_("These cases hold their own baseline, so they take no --baseline."), "own_baseline")

    batch = Batch(cases, verdicts=source if isinstance(source, TextFile) else None)
    evaluation, notes = start_evaluation(version=version, batch=batch, concurrency=concurrency)
    earlier = None
    if baseline and before:
        earlier = Baseline.from_report(PurePath(baseline.name).name, before)
        scored = {unprefixed_id(case.id) for case in before.cases if case.candidate.accepted is not None}
        if scored.isdisjoint(map(unprefixed_id, evaluation.cases.values_list("external_id", flat=True))):
            raise baseline.error(None, _("none of its scored cases has an `id` that is among these answers"))
    trouble = ""
    if run := evaluation.run:
        work_through(run, after_turn=_telling_progress(run, warn))
        run.refresh_from_db()
        progress, trouble = progress_of(run), run.why_stopped
        notes += filter(None, [spending(run, progress), *advice_on(run, progress)])
        # Even if the run stopped: what it never reached is unscored.
        conclude(evaluation)
    for note in notes:
        warn(note)

    entries, earlier = compare(evaluation, earlier)
    facts = judge_facts(version, entries, manifest_hash=frozen.hash if frozen else None, stale=[])
    if frozen and (others := {*facts.answered_by} - {*frozen.answered_by}):
        names = {
            "now": listed(map(quoted, sorted(others))),
            "then": listed(map(quoted, frozen.answered_by)) or _("an unnamed one"),
        }
        facts = replace(
            facts, stale=[_("Another model answered: %(now)s, where in the exam it was %(then)s.") % names]
        )
    if (
        baseline
        and before
        and before.judge.answered_by
        and {*facts.answered_by} - {*before.judge.answered_by}
        and not facts.stale
    ):
        raise baseline.error(None, _("another model answered in this baseline. Run its cases again"))
    report = summarise(evaluation, entries, facts, baseline=earlier, hidden=())
    return gated(replace(report, trouble=trouble), policy)


def _telling_progress(run: Run, warn: Callable[[str], object]) -> Callable[[], None]:
    due = time.monotonic()

    def tell() -> None:
        nonlocal due
        if time.monotonic() >= due:
            progress, due = progress_of(run), time.monotonic() + PROGRESS_SECONDS
            counts = {"done": f"{progress.done:,}", "total": f"{progress.total:,}"}
            warn(f"{_('%(done)s of %(total)s judged.') % counts} {pause_note(progress)}".strip())

    return tell


def _install(judge: FrozenJudge | Uncalibrated, endpoint: Endpoint | None) -> JudgeVersion:
    rubric, examined = (
        (judge.rubric_file, judge.provider) if isinstance(judge, FrozenJudge) else (judge.rubric, None)
    )
    project = create_project(slug=SLUG, rubric=rubric, votes_per_case=1)
    connection = None
    if endpoint:
        provider = endpoint.provider or examined or Connection.Provider.OPENAI
        if endpoint.function:
            provider = Connection.Provider.PYTHON
        save_connection(
            name=SLUG,
            provider=provider,
            base_url=endpoint.base_url,
            key_env=endpoint.key_env,
            function=endpoint.function,
        )
        connection = set_limits(name=SLUG, context_size=endpoint.context_size)
    if isinstance(judge, FrozenJudge):
        version = judge.as_version(project.rubric_version, connection)
        version.save()
        return version
    definition = JudgeDefinition.parse(judge.judge)
    if connection and not (connection.is_program or definition.model):
        raise judge.judge.error(None, _("it names no `model` for the endpoint"))
    keys = definition.model_dump(mode="json", exclude={"connection"}, exclude_defaults=True)
    source = json.dumps(keys | ({"connection": SLUG} if endpoint else {}), ensure_ascii=False)
    return add_judge(project=project, file=TextFile(judge.judge.name, source.encode()))[0]


def _read_baseline(file: TextFile, version: JudgeVersion, frozen: FrozenJudge | None) -> EvaluationReport:
    refusal = _("this is not a report that `jurat gate` wrote as JSON")
    try:
        report = EvaluationReport.from_json(file.open().read())
    except ValidationError as error:
        first = error.errors()[0]
        detail = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise file.error(None, f"{refusal} ({detail})") from None
    except UnicodeError:
        report = None
    if report is None or report.format != FORMAT:
        raise file.error(None, refusal)
    is_same = report.judge.fingerprint == fingerprint(version)
    if frozen:
        # A report from before the freeze has the version's own fingerprint.
        is_same = report.judge.fingerprint == frozen.hash or (is_same and report.judge.name == str(frozen))
    if not is_same:
        cause = _(
            "this baseline was judged by another judge (%(name)s, %(hash)s), and two judges cannot "
            "be compared. Run the baseline's cases through this one"
        )
        raise file.error(None, cause % {"name": report.judge.name, "hash": report.judge.fingerprint[:12]})
    if len(report.cases) != report.total:
        cause = _(
            "this report lists %(listed)d of its %(total)d cases. Download it again once its audit is over"
        )
        raise file.error(None, cause % {"listed": len(report.cases), "total": report.total})
    return report
