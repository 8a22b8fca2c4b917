"""Evaluating a product's answers: in a project, or in CI with no server."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from django.conf import settings

from common.errors import Refused
from common.files.source_file import TextFile
from jurat.cli.common import (
    BUDGET_FAILS,
    NOT_ENOUGH_EVIDENCE,
    HtmlFile,
    JudgeName,
    Language,
    LanguageOption,
    Slug,
    check_outputs,
    exit_for,
    language_for,
    open_judge,
    open_project,
    read_document,
    read_table,
    warn,
)
from jurat.cli.connections import ContextSize, FunctionOption, PythonOption, SourceOption, named_function
from jurat.cli.progress import Concurrency, SpendingCap, wait_for_run
from jurat.server.boot import boot

if TYPE_CHECKING:
    from releases.models import Evaluation
    from releases.report.schema import EvaluationReport

GATE_CONCURRENCY = 8

evaluation_app = typer.Typer(help="Judge a product's answers for a release.", no_args_is_help=True)


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"
    HTML = "html"
    MARKDOWN = "markdown"
    JUNIT = "junit"


OutputOption = Annotated[Output, typer.Option("--format", case_sensitive=False, help="For standard output.")]
Answers = Annotated[Path, typer.Option(help="The product's answers.")]


def gate(
    cases: Answers,
    manifest: Annotated[Path | None, typer.Option(help="The frozen judge.")] = None,
    expect_hash: Annotated[
        str | None, typer.Option(help="The manifest's hash, as you have pinned it.")
    ] = None,
    canaries: Annotated[
        Path | None, typer.Option(help="Its canaries, if they are not beside it as NAME.canaries.json.")
    ] = None,
    uncalibrated: Annotated[
        bool, typer.Option("--uncalibrated", help="Use --rubric and --judge instead.")
    ] = False,
    rubric: Annotated[Path | None, typer.Option(help="With --uncalibrated, the rubric file.")] = None,
    judge: Annotated[Path | None, typer.Option(help="With --uncalibrated, the judge file.")] = None,
    verdicts: Annotated[Path | None, typer.Option(help="Recorded verdicts, in place of calls.")] = None,
    base_url: Annotated[str | None, typer.Option(help="The endpoint to call.")] = None,
    key_env: Annotated[str | None, typer.Option(help="The variable that holds its key.")] = None,
    context_size: ContextSize = None,
    function: FunctionOption = None,
    python: PythonOption = None,
    sources: SourceOption = None,
    members: Annotated[
        Path | None, typer.Option(help="For a panel: YAML with each member's base_url, function or verdicts.")
    ] = None,
    call_seconds: Annotated[
        int, typer.Option(min=1, envvar="JURAT_CALL_SECONDS", help="How long one call may take.")
    ] = 300,
    provider: Annotated[
        str | None, typer.Option(help="With --uncalibrated: openai, anthropic or http.")
    ] = None,
    baseline: Annotated[Path | None, typer.Option(help="The JSON of an earlier run.")] = None,
    policy: Annotated[Path | None, typer.Option(help="The release policy.")] = None,
    concurrency: Annotated[int, typer.Option(help="Calls at a time.")] = GATE_CONCURRENCY,
    format_name: OutputOption = Output.TEXT,
    json_file: Annotated[Path | None, typer.Option("--json", help="Also write the JSON here.")] = None,
    html_file: HtmlFile = None,
    language: LanguageOption = Language.ENGLISH,
    markdown_file: Annotated[
        Path | None, typer.Option("--markdown", help="Also write the summary here.")
    ] = None,
    junit_file: Annotated[Path | None, typer.Option("--junit", help="Also write JUnit XML here.")] = None,
) -> None:
    """Judge a file of answers and apply the release policy, with no server and nothing left behind."""
    if (manifest and (uncalibrated or rubric or judge)) or not (
        manifest or (uncalibrated and rubric and judge)
    ):
        raise Refused("Give --manifest, or else all of --uncalibrated, --rubric and --judge.")
    if expect_hash is not None and not manifest:
        raise Refused("--expect-hash is the hash of a --manifest.")
    if verdicts and (base_url or key_env):
        raise Refused("Give --verdicts or --base-url, not both.")
    if function and (verdicts or base_url):
        raise Refused("A --function takes neither --verdicts nor --base-url.")
    if members and (verdicts or base_url or function):
        raise Refused("With --members, give each member's endpoint, function or verdicts in that file.")
    if key_env and not base_url:
        raise Refused("Give --base-url too. The gate never takes an endpoint from a manifest.")
    files = {
        Output.JSON: json_file,
        Output.HTML: html_file,
        Output.MARKDOWN: markdown_file,
        Output.JUNIT: junit_file,
    }
    check_outputs(
        [*files.values()],
        inputs=[cases, manifest, canaries, rubric, judge, verdicts, members, baseline, policy],
    )
    boot("base")
    settings.JURAT_CALL_SECONDS = call_seconds
    from jurat.standalone.gate import Uncalibrated, gate_files
    from jurat.standalone.sources import Endpoint, Members, Source
    from releases.decisions.policy import Policy
    from reports.canaries.file import beside
    from reports.manifests.file import MAX_BYTES
    from reports.manifests.frozen_judge import FrozenJudge

    chosen: FrozenJudge | Uncalibrated
    if manifest:
        chosen = FrozenJudge.read(TextFile.read(manifest, limit=MAX_BYTES), expected_hash=expect_hash)
        if "canaries" in chosen.manifest and not canaries and beside(manifest).exists():
            canaries = beside(manifest)
            check_outputs([*files.values()], inputs=[canaries])
    else:
        assert rubric
        assert judge
        chosen = Uncalibrated(read_document(rubric), read_document(judge))
    source: Source | Members = None
    if members:
        source = Members(read_document(members), members.absolute().parent)
    elif verdicts:
        source = read_table(verdicts)
    elif (named := named_function(function, python, sources)) or base_url:
        source = Endpoint(base_url, key_env, provider, context_size, named)
    report = gate_files(
        judge=chosen,
        canaries=TextFile.read(canaries, limit=MAX_BYTES) if canaries else None,
        cases=read_table(cases),
        source=source,
        baseline=read_table(baseline) if baseline else None,
        policy=Policy.parse(read_document(policy)) if policy else Policy(),
        concurrency=concurrency,
        warn=warn,
    )
    for name, path in files.items():
        if path:
            path.write_bytes(_rendered(report, name, language))
    _print_and_exit(report, format_name, language)


@evaluation_app.command("add")
def add(
    slug: Slug,
    judge: JudgeName,
    cases: Answers,
    verdicts: Annotated[Path | None, typer.Option(help="For a judge whose verdicts are imported.")] = None,
    baseline: Annotated[int | None, typer.Option(help="The number of an earlier evaluation.")] = None,
    name: Annotated[str, typer.Option(help="The release's name; by default, the file's.")] = "",
    audit: Annotated[
        int | None, typer.Option(help="Cases for people to label; 50 if there are experts.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For the audit's draw.")] = None,
    spend_test_cases: Annotated[
        bool, typer.Option("--spend-test-cases", help="Go on even if some answers are held-back test cases.")
    ] = False,
    concurrency: Concurrency = None,
    spending_cap: SpendingCap = None,
    format_name: OutputOption = Output.TEXT,
    language: LanguageOption = Language.ENGLISH,
) -> None:
    """Judge a batch, draw its audit and fill the reviewers' queue. Waits for the judge, not for people."""
    version = open_judge(slug, judge)
    from releases.evaluations.lifecycle import Batch, find_evaluation, start_evaluation
    from releases.review.audits import usual_audit_size

    batch = Batch(
        cases=read_table(cases),
        verdicts=read_table(verdicts) if verdicts else None,
        baseline=None if baseline is None else find_evaluation(version.project, baseline),
        name=name,
        audit_size=usual_audit_size(version.project) if audit is None else audit,
        seed=seed,
        spend_test_cases=spend_test_cases,
    )
    evaluation, notes = start_evaluation(
        version=version, batch=batch, concurrency=concurrency, spending_cap=spending_cap
    )
    for note in [*notes, f"This is evaluation {evaluation.number}."]:
        warn(note)
    _finish(evaluation, format_name, language)


@evaluation_app.command("resume")
def resume(
    slug: Slug,
    number: int,
    spending_cap: SpendingCap = None,
    format_name: OutputOption = Output.TEXT,
    language: LanguageOption = Language.ENGLISH,
) -> None:
    """Go on with an evaluation whose run has stopped."""
    project = open_project(slug)
    from judging.runs.lifecycle import resume_run
    from releases.evaluations.lifecycle import find_evaluation, is_concluded

    evaluation = find_evaluation(project, number)
    evaluation.check_not_cancelled()
    if not is_concluded(evaluation) and evaluation.run:
        resume_run(run=evaluation.run, spending_cap=spending_cap)
    _finish(evaluation, format_name, language)


@evaluation_app.command("show")
def show(
    slug: Slug,
    number: int,
    as_decided: Annotated[
        bool, typer.Option("--as-decided", help="As they stood at its latest decision.")
    ] = False,
    format_name: OutputOption = Output.TEXT,
    language: LanguageOption = Language.ENGLISH,
) -> None:
    """Print an evaluation's gates and figures as they stand."""
    project = open_project(slug)
    from releases.decisions.as_decided import report_as_decided
    from releases.evaluations.lifecycle import find_evaluation, is_concluded
    from releases.report.build import evaluation_report

    evaluation = find_evaluation(project, number)
    if as_decided:
        if (decision := evaluation.decisions.order_by("pk").last()) is None:
            raise Refused(f"Evaluation {number} has no decision.")
        report = report_as_decided(decision)
    elif is_concluded(evaluation):
        report = evaluation_report(evaluation)
    elif evaluation.is_cancelled:
        warn(f"Evaluation {number} was cancelled before the judge had finished.")
        raise typer.Exit(BUDGET_FAILS)
    else:
        warn(f"The judge has not finished evaluation {number}.")
        raise typer.Exit(NOT_ENOUGH_EVIDENCE)
    _print_and_exit(report, format_name, language)


@evaluation_app.command("cancel")
def cancel(
    slug: Slug, number: int, reason: Annotated[str, typer.Option(help="Why, for the record.")]
) -> None:
    """Stop an evaluation's run, audit and review for good. What they found goes on counting."""
    project = open_project(slug)
    from releases.evaluations.lifecycle import cancel_evaluation, find_evaluation

    cancel_evaluation(evaluation=find_evaluation(project, number), reason=reason)
    typer.echo(f"Evaluation {number} is cancelled.")


@evaluation_app.command("past-cases")
def past_cases(slug: Slug) -> None:
    """Print the regression set as JSON Lines, for your product to answer afresh."""
    project = open_project(slug)
    from releases.review.regression_set import regression_lines

    sys.stdout.buffer.writelines(line.encode() for line in regression_lines(project))


def _finish(evaluation: "Evaluation", format_name: Output, language: Language) -> None:
    from releases.evaluations.lifecycle import conclude_evaluations
    from releases.report.build import evaluation_report

    if evaluation.run and evaluation.run.is_running:
        advice = f"Go on with `jurat evaluation resume {evaluation.project.slug} {evaluation.number}`."
        try:
            wait_for_run(evaluation.run, how_to_go_on=advice)
        except Refused as stop:
            evaluation.check_not_cancelled()
            # Not bad input: the evaluation is stored, and lacks verdicts.
            warn(f"{stop}\n{advice}")
            raise typer.Exit(NOT_ENOUGH_EVIDENCE) from None
    conclude_evaluations(evaluation.project)
    evaluation.check_not_cancelled()
    _print_and_exit(evaluation_report(evaluation), format_name, language)


def _print_and_exit(report: "EvaluationReport", format_name: Output, language: Language) -> None:
    sys.stdout.buffer.write(_rendered(report, format_name, language))
    exit_for(report.outcome)


def _rendered(report: "EvaluationReport", format_name: Output, language: Language) -> bytes:
    from releases.report.formats import RENDERERS
    from releases.report.retelling import retold_report

    with language_for(format_name, language):
        shown = retold_report(report) if format_name == Output.HTML else report
        return RENDERERS[format_name](shown).encode()
