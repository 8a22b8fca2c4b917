from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import Refused
from jurat.cli import bettering, checklists
from jurat.cli.common import JudgeName, Slug, open_judge, open_project, say, warn
from jurat.cli.progress import Concurrency, SpendingCap, carry_out

if TYPE_CHECKING:
    from judging.models import JudgeVersion, Verdict

judge_app = typer.Typer(help="Add, try, run and probe judges.", no_args_is_help=True)

OnlyEstimate = Annotated[
    bool, typer.Option("--estimate", help="Print the tokens and cost, and make no call.")
]
AllCases = Annotated[
    bool,
    typer.Option(
        "--all",
        help="Split nothing first. Before a split it judges every case, and none is then a fresh test.",
    ),
]


for command in (
    checklists.add,
    checklists.show,
    checklists.lab,
    checklists.audit,
    checklists.propose,
    bettering.combine,
    bettering.improve,
):
    judge_app.command()(command)


@judge_app.command("list")
def list_judges(slug: Slug) -> None:
    """Show every version of every judge."""
    project = open_project(slug)
    from judging.runs.completion import unfinished_versions
    from judging.wording import made_of, stage_name

    versions = list(project.judgeversions.order_by("name", "number"))
    unfinished = unfinished_versions(versions)
    for version in versions:
        parts = [str(version), made_of(version)]
        if version.pk in unfinished:
            parts.append(stage_name(unfinished[version.pk]))
        say("  ".join(parts))
    if not versions:
        warn("The project has no judge yet. Add one with `jurat judge add`.")


@judge_app.command("prompt")
def prompt(
    slug: Slug,
    name: JudgeName,
    case: Annotated[str | None, typer.Option(help="The id of a dev case; by default, the first.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each whole request.")] = False,
) -> None:
    """Print exactly what the model would be sent."""
    version = open_judge(slug, name)
    from judging.judges.previews import preview

    shown = preview(version, case_id=case)
    if shown.note:
        warn(shown.note)
    messages = [
        "\n\n".join(f"--- {one.role}\n{one.text}" for one in sent.payload.messages) for sent in shown.requests
    ]
    for text in shown.bodies if as_json or not version.definition.model else messages:
        say(text)


@judge_app.command("try")
def try_out(
    slug: Slug,
    name: JudgeName,
    cases: Annotated[int, typer.Option(help="How many, good and bad by turns.")] = 5,
    concurrency: Concurrency = None,
) -> None:
    """Judge a few dev cases, and print the verdicts beside the labels."""
    version = _open_to_run(slug, name)
    from judging.judges.previews import trial_results
    from judging.models import Run
    from judging.runs.plans import Plan
    from judging.wording import cause_name

    carry_out(Plan(version, Run.Purpose.TRIAL, cases), concurrency, None)
    for one in (tried := trial_results(version, cases)):
        people = "accept" if one.good else "reject"
        say(f"{one.case.external_id}: judge {one.result.says.name.lower()}, people {people}")
        lines = [f"{cause_name(one.result.unscored_cause)}."] if one.result.unscored_cause else []
        lines += [line for verdict in one.result.verdicts for line in _reasons(verdict)]
        lines += one.result.explanation.splitlines() if one.result.members else []
        for text, matched in one.replies:
            lines.append(f"Read from: {matched[:200]}" if matched else f"Reply: {text[:500]}")
        for line in dict.fromkeys(lines) if one.result.is_barred else lines:
            say("  " + " ".join(line.split()))
    if not tried:
        warn("No dev case has a label yet, so the verdicts are withheld.")


def _reasons(verdict: "Verdict") -> Iterator[str]:
    if verdict.order and verdict.evidence:
        # The judge's explanations speak of A and B.
        yield f"With the {verdict.order.removesuffix('_first')} as A:"
    for failure in verdict.failed_checks:
        yield f"{failure['field']}: {failure['message']}"
    for name, item in sorted(verdict.evidence.items()):
        yield f"{name}: {verdict.answers[name]}. {item['explanation']}"
        yield from (f"Error found: {error}" for error in item.get("errors", ()))
        if item["invented"] or item["quote"].strip():
            yield f"{'Quote that is not in the case' if item['invented'] else 'Quote'}: {item['quote']}"
    if verdict.explanation:
        yield verdict.explanation


@judge_app.command("run")
def run(
    slug: Slug,
    name: JudgeName,
    concurrency: Concurrency = None,
    repeats: Annotated[
        int | None, typer.Option(help="Judge each case so often, to measure stability.")
    ] = None,
    retry_unscored: Annotated[
        bool, typer.Option("--retry-unscored", help="Ask again where it is unscored.")
    ] = False,
    spending_cap: SpendingCap = None,
    only_estimate: OnlyEstimate = False,
    all_cases: AllCases = False,
) -> None:
    """Split the cases that have no split, and judge those in dev. Waits, and resumes where it left off."""
    if retry_unscored and repeats is not None:
        raise Refused("Give --repeats or --retry-unscored, not both.")
    version = _open_to_run(slug, name)
    from judging.models import Run
    from judging.runs.plans import Plan
    from judging.runs.split_first import forecast_run
    from judging.wording import forecast_in_words

    if version.members and not version.kind.can_run:
        print(f"The members of {version} have imported verdicts, so it needs no run.")
        return
    plan = Plan(version, Run.Purpose.RETRY if retry_unscored else Run.Purpose.DEV, repeats)
    if only_estimate:
        print(forecast_in_words(forecast_run(plan, all_cases=all_cases)))
    elif finished := carry_out(plan, concurrency, spending_cap, all_cases=all_cases):
        judged = finished.calls.filter(state="done").values("case").distinct().count()
        print(f"Cases judged by {finished.version}: {judged:,}.")
    elif retry_unscored:
        print(f"No verdict of {version} is unscored.")
    else:
        print(f"Every case already has a verdict from {version}.")


@judge_app.command("stop")
def stop(slug: Slug, name: JudgeName) -> None:
    """Cancel the run under way, wherever it was started. What it has stored stays."""
    version = open_judge(slug, name)
    from judging.runs.lifecycle import active_run, stop_run

    if running := active_run(version):
        stop_run(run=running)
    print(f"Stopped the run of {version}." if running else f"{version} is not running.")


@judge_app.command("probe")
def probe(
    slug: Slug,
    name: JudgeName,
    cases: Annotated[
        int | None, typer.Option(help="Bad answers to alter, and as many good; 20 by default.")
    ] = None,
    beside: Annotated[str | None, typer.Option(help="A second judge, for shared blind spots.")] = None,
    writer_field: Annotated[
        str | None, typer.Option(help="The metadata that names an answer's model.")
    ] = None,
    concurrency: Concurrency = None,
    spending_cap: SpendingCap = None,
    only_estimate: OnlyEstimate = False,
    all_cases: AllCases = False,
) -> None:
    """Test a judge on dev cases for bias, injection and leaked labels."""
    version = _open_to_run(slug, name)
    from judging.judges.versions import find_version
    from judging.models import Run
    from judging.runs.plans import Plan
    from judging.runs.split_first import forecast_run
    from judging.verdicts.showings import record_showing
    from judging.wording import forecast_in_words
    from labeling.visibility import cases_with_open_verdicts
    from reports.probes.summary import survey
    from reports.render.text import probes_text

    plan = Plan(version, Run.Purpose.PROBE, cases)
    second = find_version(version.project, beside) if beside else None
    if only_estimate:
        print(forecast_in_words(forecast_run(plan, all_cases=all_cases)))
        return
    # Made first as well, so that a mistyped option is refused before any call is paid for.
    found = survey(version, second=second, writer_field=writer_field)
    if not found.labelled:
        raise Refused("Probes need labelled dev cases, and there are none yet.")
    if version.kind.is_called:
        carry_out(plan, concurrency, spending_cap, all_cases=all_cases)
        found = survey(version, second=second, writer_field=writer_field)
    else:
        warn(f"{version} calls no model, so the probes that alter a case are left out.")
    if not found.by_writer:
        warn(
            "To test for self-preference, name the metadata that holds an answer's model with --writer-field."
        )
    record_showing(filter(None, [version, second]), cases_with_open_verdicts(version.project))
    say(probes_text(found).rstrip())


def _open_to_run(slug: str, name: str) -> "JudgeVersion":
    named = open_judge(slug, name)
    from judging.judges.versions import follow_source

    if (version := follow_source(named)) != named:
        warn(f"The function's source has changed, so this is a new, uncalibrated version: {version}.")
    return version
