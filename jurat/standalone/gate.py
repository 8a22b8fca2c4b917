"""The gate on files alone, by way of a throwaway project and the workflows that every project uses."""

import json
import time
from collections.abc import Callable, Sequence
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
from judging.runs.progress import progress_of
from judging.runs.worker import work_through
from judging.wording import advice_on, pause_note, spending
from jurat.standalone.canaries import replay
from jurat.standalone.sources import Endpoint, Members, Source
from labeling.models import Project
from labeling.projects.setup import create_project
from releases.decisions.gates import gated
from releases.decisions.policy import Policy
from releases.evaluations.baselines import Baseline
from releases.evaluations.imports import holds_both_sides
from releases.evaluations.lifecycle import Batch, conclude, start_evaluation
from releases.evaluations.matching import unprefixed_id
from releases.report.build import fingerprint, judge_facts
from releases.report.figures import summarise
from releases.report.results import Results
from releases.report.schema import FORMAT, EvaluationReport, JudgeFacts
from reports.canaries.file import Entry, read_canaries
from reports.manifests.frozen_judge import FrozenJudge
from stats.canaries import Health

SLUG = "gate"
PROGRESS_SECONDS = 5


@dataclass(frozen=True)
class Uncalibrated:
    rubric: TextFile
    judge: TextFile


def gate_files(
    *,
    judge: FrozenJudge | Uncalibrated,
    canaries: TextFile | None = None,
    cases: TextFile,
    source: Source | Members,
    baseline: TextFile | None,
    policy: Policy,
    concurrency: int,
    warn: Callable[[str], object],
) -> EvaluationReport:
    """`source` is recorded verdicts, the endpoint to call, or such for each member of a panel."""
    frozen = judge if isinstance(judge, FrozenJudge) else None
    entries_of_canaries = _read_canaries(frozen, canaries)
    project = create_project(
        slug=SLUG,
        rubric=judge.rubric_file if isinstance(judge, FrozenJudge) else judge.rubric,
        votes_per_case=1,
    )
    verdicts: TextFile | dict[str, TextFile] | None = source if isinstance(source, TextFile) else None
    if frozen and frozen.members:
        if not isinstance(source, Members):
            raise Refused(f"{frozen} is a panel. Say how to reach its members, with --members.", "no_members")
        each = source.for_each(frozen.members)
        for place, (member, own) in enumerate(zip(frozen.members, each, strict=True)):
            _install_frozen(project, member, own, f"{SLUG}-{place}", is_member=True)
        verdicts = {
            str(one): own for one, own in zip(frozen.members, each, strict=True) if isinstance(own, TextFile)
        }
        version = frozen.as_version(project.rubric_version)
        version.save()
    elif isinstance(source, Members):
        raise Refused("--members is for the manifest of a panel.", "not_a_panel")
    elif isinstance(judge, FrozenJudge):
        version = _install_frozen(project, judge, source, SLUG)
    else:
        version = _install_uncalibrated(project, judge, source)
    before = None
    if baseline:
        before = _read_baseline(baseline, version, frozen)
        if before.judge.is_imported and not version.kind.is_imported:
            raise baseline.error(None, "Jurat did not obtain this baseline's verdicts. Run its cases again")
    if before and holds_both_sides(version.project, cases):
        raise Refused("These cases hold their own baseline, so they take no --baseline.", "own_baseline")

    batch = Batch(cases, verdicts=verdicts)
    evaluation, notes = start_evaluation(version=version, batch=batch, concurrency=concurrency)
    earlier = None
    if baseline and before:
        earlier = Baseline.from_report(PurePath(baseline.name).name, before)
        scored = {unprefixed_id(case.id) for case in before.cases if case.candidate.accepted is not None}
        if scored.isdisjoint(map(unprefixed_id, evaluation.cases.values_list("external_id", flat=True))):
            raise baseline.error(None, "none of its scored cases has an `id` that is among these answers")
    trouble, replayed = "", None
    if entries_of_canaries:
        replayed, why_stopped = replay(version, entries_of_canaries, concurrency)
    if frozen and version.kind.is_imported:
        notes.append(
            "No canaries can be replayed on recorded verdicts, so a change of their judge would not show."
        )
    if replayed and replayed.outcome != Health.STEADY:
        # Its verdicts would cost money, and could only mislead, here or as a later baseline.
        trouble = " ".join(
            filter(None, [_("The answers were not judged, because of the canaries."), why_stopped])
        )
        conclude(evaluation)
    elif run := evaluation.run:
        work_through(run, after_turn=_telling_progress(run, warn))
        run.refresh_from_db()
        progress, trouble = progress_of(run), run.why_stopped
        notes += filter(None, [spending(run, progress), *advice_on(run, progress, are_own_cases=True)])
        # Even if the run stopped: what it never reached is unscored.
        conclude(evaluation)
    for note in notes:
        warn(note)

    results = Results(evaluation, earlier)
    facts = judge_facts(
        results,
        manifest_hash=frozen.hash if frozen else None,
        stale=[],
        provisional=frozen.provisional if frozen else None,
    )
    facts = replace(facts, canaries=replayed)
    if frozen and (others := {*facts.answered_by} - {*frozen.answered_by}):
        facts = replace(facts, stale=[_other_model_answered(sorted(others), frozen.answered_by)])
    if baseline and before and not facts.stale and _had_another_model(before.judge, facts, frozen):
        raise baseline.error(None, "another model answered in this baseline. Run its cases again")
    report, shown = summarise(results, facts)
    return gated(replace(report, cases=results.in_full(shown), trouble=trouble), policy)


def _read_canaries(frozen: FrozenJudge | None, file: TextFile | None) -> list[Entry]:
    if not (frozen and "canaries" in frozen.manifest):
        if file:
            raise file.error(None, "this judge was not frozen with canaries")
        return []
    if file is None:
        cause = (
            f"{frozen} was frozen with canaries, and their file is missing. It lies beside the "
            "manifest: for judge.json, it is judge.canaries.json. Freeze the judge again to write "
            "it, download it from the exam's page, or name it with --canaries."
        )
        raise Refused(cause, "no_canaries")
    return read_canaries(file, frozen.manifest)


def _other_model_answered(now: Sequence[str], then: Sequence[str]) -> str:
    cause = _("Another model answered: %(now)s, where in the exam it was %(then)s.")
    if not then:
        cause = _("Another model answered: %(now)s, where in the exam it was an unnamed one.")
    return cause % {"now": listed(map(quoted, now)), "then": listed(map(quoted, then))}


def _had_another_model(before: JudgeFacts, now: JudgeFacts, frozen: FrozenJudge | None) -> bool:
    if frozen and frozen.members:
        # Which of a panel's members are asked depends on the answers.
        return not {*before.answered_by} <= {*frozen.answered_by}
    return bool(before.answered_by) and not {*now.answered_by} <= {*before.answered_by}


def _telling_progress(run: Run, warn: Callable[[str], object]) -> Callable[[], None]:
    due = time.monotonic()

    def tell() -> None:
        nonlocal due
        if time.monotonic() >= due:
            progress, due = progress_of(run), time.monotonic() + PROGRESS_SECONDS
            warn(f"{progress.done:,} of {progress.total:,} judged. {pause_note(progress)}".strip())

    return tell


def _install_frozen(
    project: Project, frozen: FrozenJudge, source: Source, connection_name: str, *, is_member: bool = False
) -> JudgeVersion:
    def option(name: str) -> str:
        return f"its `{name.replace('-', '_')}` under --members" if is_member else f"--{name}"

    if frozen.provider and not isinstance(source, Endpoint):
        wanted = option("function" if frozen.provider == "python" else "base-url")
        if source is None:
            raise Refused(f"Jurat calls {frozen} itself. Give {wanted}.", "no_endpoint")
        raise Refused(
            f"Jurat calls {frozen} itself, and cannot tell that a file's verdicts are its own. "
            f"Give {wanted}.",
            "verdicts_not_taken",
        )
    version = frozen.as_version(project.rubric_version, _connect(connection_name, source, frozen.provider))
    if source is None and version.kind.is_imported:
        raise Refused(
            f"The verdicts of {frozen} are imported. Give them as {option('verdicts')}.", "no_verdicts"
        )
    version.save()
    return version


def _install_uncalibrated(project: Project, judge: Uncalibrated, source: Source) -> JudgeVersion:
    definition, connection = JudgeDefinition.parse(judge.judge), _connect(SLUG, source, None)
    if definition.panel or definition.examples:
        raise judge.judge.error(None, "a panel or `examples` need their project. Freeze the judge there")
    if connection and not (connection.is_program or definition.model):
        raise judge.judge.error(None, "it names no `model` for the endpoint")
    keys = definition.model_dump(mode="json", exclude={"connection"}, exclude_defaults=True)
    text = json.dumps(keys | ({"connection": SLUG} if connection else {}), ensure_ascii=False)
    version = add_judge(project=project, file=TextFile(judge.judge.name, text.encode()))[0]
    if source is None and version.kind.is_imported:
        raise Refused("Give --base-url for the model, or --verdicts that were recorded.", "no_verdicts")
    return version


def _connect(name: str, source: Source, examined_through: str | None) -> Connection | None:
    if not isinstance(source, Endpoint):
        return None
    provider = source.provider or examined_through or Connection.Provider.OPENAI
    save_connection(
        name=name,
        provider=Connection.Provider.PYTHON if source.function else provider,
        base_url=source.base_url,
        key_env=source.key_env,
        function=source.function,
    )
    return set_limits(name=name, context_size=source.context_size)


def _read_baseline(file: TextFile, version: JudgeVersion, frozen: FrozenJudge | None) -> EvaluationReport:
    refusal = "this is not a report that `jurat gate` wrote as JSON"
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
        cause = (
            f"this baseline was judged by another judge ({report.judge.name}, "
            f"{report.judge.fingerprint[:12]}), and two judges cannot be compared. Run the "
            "baseline's cases through this one"
        )
        raise file.error(None, cause)
    if len(report.cases) != report.total:
        cause = (
            f"this report lists {len(report.cases)} of its {report.total} cases. Download it again "
            "once its audit is over"
        )
        raise file.error(None, cause)
    return report
